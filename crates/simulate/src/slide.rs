//! What a projector's slide puts on a surface.

use fearless_simd::{Simd, f32x16, prelude::*};
use glam::{DVec2, Vec2, Vec3};
use mvskit_geometry::{Camera, Image};
use mvskit_render::lanes::{LANES, Vec3x16};

/// Where sixteen pixels of the camera fall in a projector's frame, which runs from 0 to 1.
pub struct Footprints {
    /// `None` outside the frame.
    centres: [Option<Vec2>; LANES],
    widths: [Vec2; LANES],
}

impl Footprints {
    /// The pixels look along `heading`, and are `width` wide where they meet the surface.
    #[inline(always)]
    pub fn new<S: Simd>(projector: &Camera, [points, normals, heading]: [Vec3x16<S>; 3], width: f32x16<S>) -> Self {
        let size = DVec2::new(projector.intrinsics.size.width as f64, projector.intrinsics.size.height as f64);
        let world_from_cam = projector.cam_from_world.rotation.transpose().as_mat3();
        let focal = (projector.intrinsics.focal_px / size).as_vec2();
        let mut footprints = Self { centres: [None; LANES], widths: [Vec2::ZERO; LANES] };
        for lane in 0..LANES {
            let [point, normal, heading] =
                [points, normals, heading].map(|all| Vec3::new(all.x[lane], all.y[lane], all.z[lane]));
            let in_cam = projector.cam_from_world * point.as_dvec3();
            let share = ((projector.intrinsics.project(in_cam) + 0.5) / size).as_vec2();
            let is_inside = in_cam.z > 0.0 && share.min_element() >= 0.0 && share.max_element() <= 1.0;
            footprints.centres[lane] = is_inside.then_some(share);
            // How fast a coordinate changes as the ray moves sideways and its point slides along the surface.
            let rate = |axis: usize| {
                let gradient = world_from_cam.col(axis) - world_from_cam.z_axis * (in_cam[axis] / in_cam.z) as f32;
                (gradient - normal * (gradient.dot(heading) / normal.dot(heading).min(-0.02))).length()
            };
            footprints.widths[lane] = Vec2::new(rate(0), rate(1)) * focal * (width[lane] / in_cam.z as f32);
        }
        footprints
    }
}

/// A slide, ready to be sampled.
pub enum Slide<'a> {
    /// Full light.
    Clear,
    /// One row or column. Each pixel of the camera gets the mean over its footprint, so fine stripes turn grey.
    Stripes { axis: usize, running_sums: Vec<f32> },
    /// Interpolated at each pixel's centre.
    Picture(&'a Image<u8>),
}

impl<'a> Slide<'a> {
    pub fn new(image: Option<&'a Image<u8>>) -> Self {
        match image.filter(|image| image.size().area() > 0) {
            None => Self::Clear,
            Some(image) if image.width() > 1 && image.height() > 1 => Self::Picture(image),
            Some(image) => {
                let sums = image.pixels().iter().scan(0u64, |sum, &level| {
                    *sum += u64::from(level);
                    Some(*sum as f32)
                });
                Self::Stripes {
                    axis: usize::from(image.height() > 1),
                    running_sums: [0.0].into_iter().chain(sums).collect(),
                }
            }
        }
    }

    /// The share of the projector's light in each footprint.
    #[inline(always)]
    pub fn light<S: Simd>(&self, simd: S, footprints: &Footprints) -> f32x16<S> {
        let mut light = [0.0; LANES];
        for ((light, centre), width) in light.iter_mut().zip(&footprints.centres).zip(&footprints.widths) {
            let Some(centre) = centre else { continue };
            *light = match self {
                Self::Clear => 1.0,
                Self::Stripes { axis, running_sums } => mean(running_sums, centre[*axis], width[*axis]),
                Self::Picture(image) => interpolate(image, *centre),
            };
        }
        f32x16::from_slice(simd, &light)
    }
}

#[inline(always)]
fn mean(running_sums: &[f32], centre: f32, width: f32) -> f32 {
    let cells = running_sums.len() - 1;
    let (centre, reach) = (centre * cells as f32, (0.5 * width * cells as f32).max(0.5));
    let (from, to) = ((centre - reach).max(0.0), (centre + reach).min(cells as f32));
    let sum = |at: f32| {
        let cell = (at as usize).min(cells - 1);
        (running_sums[cell], (running_sums[cell + 1] - running_sums[cell]) * (at - cell as f32))
    };
    let ((whole_to, part_to), (whole_from, part_from)) = (sum(to), sum(from));
    ((whole_to - whole_from) + (part_to - part_from)) / ((to - from) * 255.0)
}

fn interpolate(image: &Image<u8>, share: Vec2) -> f32 {
    let size = Vec2::new(image.width() as f32, image.height() as f32);
    let at = (share * size - 0.5).clamp(Vec2::ZERO, size - 1.0);
    let (x, y) = (at.x as usize, at.y as usize);
    let (right, below) = ((x + 1).min(image.width() - 1), (y + 1).min(image.height() - 1));
    let row =
        |y| f32::from(image[(x, y)]) + (f32::from(image[(right, y)]) - f32::from(image[(x, y)])) * (at.x - x as f32);
    (row(y) + (row(below) - row(y)) * (at.y - y as f32)) / 255.0
}
