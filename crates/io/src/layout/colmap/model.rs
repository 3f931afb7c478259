//! What the text and binary forms of a model have in common.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};
use mvskit_geometry::{Lens, Rgb, Size};

use crate::{Error, Result, check_size};

pub(super) struct Model {
    pub cameras: BTreeMap<u32, Calibration>,
    pub poses: Vec<Pose>,
}

pub(super) struct Calibration {
    pub size: Size,
    /// With pixel centres at integers.
    pub k: DMat3,
    pub lens: Lens,
}

pub(super) struct Pose {
    pub image_id: u32,
    pub camera_id: u32,
    pub name: String,
    pub cam_from_world: DAffine3,
}

pub(super) struct Point {
    pub position: DVec3,
    pub color: Rgb,
    pub image_ids: Vec<u32>,
}

/// From QW, QX, QY, QZ, TX, TY, TZ.
pub(super) fn pose([w, x, y, z, translation @ ..]: [f64; 7]) -> DAffine3 {
    let rotation = DQuat::from_xyzw(x, y, z, w);
    DAffine3::from_rotation_translation(rotation / rotation.length(), translation.into())
}

/// A camera model. Its parameters are one or two focal lengths, the principal point, and the lens's coefficients.
pub(super) struct Kind {
    pub id: u32,
    pub name: &'static str,
    focal_lengths: usize,
    coefficients: usize,
    lens: fn(&[f64]) -> Lens,
}

const fn kind(
    id: u32,
    name: &'static str,
    focal_lengths: usize,
    coefficients: usize,
    lens: fn(&[f64]) -> Lens,
) -> Kind {
    Kind { id, name, focal_lengths, coefficients, lens }
}

fn radial(k: &[f64]) -> Lens {
    Lens::radial_tangential(k, [0.0; 2])
}

/// k1, k2, p1, p2, and then any further k.
fn opencv(k: &[f64]) -> Lens {
    Lens::radial_tangential(&[&k[..2], &k[4..]].concat(), [k[2], k[3]])
}

pub(super) const PINHOLE: Kind = kind(1, "PINHOLE", 2, 0, radial);

static KINDS: [Kind; 13] = [
    kind(0, "SIMPLE_PINHOLE", 1, 0, radial),
    PINHOLE,
    kind(2, "SIMPLE_RADIAL", 1, 1, radial),
    kind(3, "RADIAL", 1, 2, radial),
    kind(4, "OPENCV", 2, 4, opencv),
    kind(5, "OPENCV_FISHEYE", 2, 4, Lens::fisheye),
    kind(6, "FULL_OPENCV", 2, 8, opencv),
    kind(7, "FOV", 2, 1, |k| Lens::FieldOfView { omega: k[0] }),
    kind(8, "SIMPLE_RADIAL_FISHEYE", 1, 1, Lens::fisheye),
    kind(9, "RADIAL_FISHEYE", 1, 2, Lens::fisheye),
    kind(10, "THIN_PRISM_FISHEYE", 2, 8, |k| Lens::Fisheye {
        radial: [k[0], k[1], k[4], k[5]],
        tangential: [k[2], k[3]],
        prism: [k[6], k[7]],
    }),
    kind(14, "SIMPLE_FISHEYE", 1, 0, Lens::fisheye),
    kind(15, "FISHEYE", 2, 0, Lens::fisheye),
];

impl Kind {
    /// By its name in a text model, or its id in a binary one.
    pub fn find(path: &Path, name_or_id: &str) -> Result<&'static Self> {
        let is_it = |kind: &&Kind| kind.name.eq_ignore_ascii_case(name_or_id) || name_or_id.parse() == Ok(kind.id);
        KINDS.iter().find(is_it).ok_or_else(|| {
            let cause = format!("the camera model {name_or_id} is not supported");
            Error::invalid(path, cause, "Run `colmap image_undistorter`, and give its output")
        })
    }

    pub fn parameter_count(&self) -> usize {
        self.focal_lengths + 2 + self.coefficients
    }

    pub fn calibration(&self, path: &Path, [width, height]: [u64; 2], parameters: &[f64]) -> Result<Calibration> {
        let damaged = |cause: String| Error::invalid(path, cause, "Restore the file, or export the model again");
        if parameters.len() != self.parameter_count() || parameters.iter().any(|value| !value.is_finite()) {
            return Err(damaged(format!("a {} camera needs {} finite parameters", self.name, self.parameter_count())));
        }
        let (focal, rest) = parameters.split_at(self.focal_lengths);
        let focal = DVec2::new(focal[0], focal[self.focal_lengths - 1]);
        Ok(Calibration {
            size: check_size(path, Size::new(width as usize, height as usize))?,
            k: DMat3::from_scale_angle_translation(focal, 0.0, DVec2::from_slice(rest) - 0.5),
            lens: (self.lens)(&rest[2..]),
        })
    }
}
