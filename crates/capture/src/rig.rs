//! One camera or a rigid pair, and the positions that it stood at.

use std::collections::BTreeMap;

use glam::{DMat2, DVec2, DVec3};
use mvskit_geometry::{Camera, Intrinsics, Lens, Rigid};
use serde::{Deserialize, Serialize};

/// A camera of the rig. A single camera is the left one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The first camera.
    Left,
    /// The second camera, which takes the photographs in DTU.
    Right,
}

impl std::fmt::Display for Side {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Left => "left",
            Self::Right => "right",
        })
    }
}

/// A camera without its pose.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Optics {
    /// K and the image size, of the images as taken and also of the undistorted ones.
    pub intrinsics: Intrinsics,
    /// The distortion.
    pub lens: Lens,
    /// The root mean square distance between found and projected corners. `None` if it was not calibrated.
    pub reprojection_px: Option<f64>,
}

impl Optics {
    /// Where a point lands in the image as taken.
    #[inline]
    pub fn project(&self, point_in_cam: DVec3) -> DVec2 {
        self.intrinsics.project(self.lens.distort(point_in_cam.truncate() / point_in_cam.z).extend(1.0))
    }

    /// The point at depth 1 that lands on `pixel`, by Newton's method. `None` where the lens puts no ray.
    pub fn ray(&self, pixel: DVec2) -> Option<DVec3> {
        const STEP: f64 = 1e-6;
        let wanted = self.intrinsics.ray(pixel).truncate();
        let mut slope = wanted;
        for _ in 0..20 {
            let at = self.lens.distort(slope);
            if at.distance_squared(wanted) < 1e-22 {
                return Some(slope.extend(1.0));
            }
            let [x, y] = DVec2::AXES.map(|axis| (self.lens.distort(slope + axis * STEP) - at) / STEP);
            slope -= DMat2::from_cols(x, y).inverse() * (at - wanted);
        }
        None
    }
}

/// Where the rig stood.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    /// The left camera's pose.
    pub left_from_world: Rigid,
    /// The right camera's pose, if the rig has one.
    pub right_from_world: Option<Rigid>,
    /// The root mean square error of this position's corners. `None` if it was not calibrated.
    pub reprojection_px: Option<f64>,
}

/// What calibrating gives. The world is the frame of the fixed [`Board`](crate::Board), in millimetres.
#[derive(Debug, Clone, PartialEq)]
pub struct Rig {
    /// The first or only camera.
    pub left: Optics,
    /// The second camera.
    pub right: Option<Optics>,
    /// By their numbers, which may have gaps.
    pub positions: BTreeMap<u32, Position>,
}

impl Rig {
    /// The camera that takes the photographs: the right one of a pair, as in DTU.
    pub fn photographer(&self) -> Side {
        if self.right.is_some() { Side::Right } else { Side::Left }
    }

    /// One of the cameras, if the rig has it.
    pub fn optics(&self, side: Side) -> Option<&Optics> {
        match side {
            Side::Left => Some(&self.left),
            Side::Right => self.right.as_ref(),
        }
    }

    /// The undistorted camera at a position, if the rig has both.
    pub fn camera(&self, side: Side, position: u32) -> Option<Camera> {
        let position = self.positions.get(&position)?;
        let cam_from_world = match side {
            Side::Left => position.left_from_world,
            Side::Right => position.right_from_world?,
        };
        Some(Camera { intrinsics: self.optics(side)?.intrinsics, cam_from_world })
    }
}
