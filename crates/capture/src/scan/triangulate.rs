//! Where the rays of two pixels come closest, in the right camera's frame.

use glam::{DVec2, Mat3, Vec2, Vec3};
use mvskit_geometry::{Image, Rigid, Size};
use rayon::prelude::*;

use crate::Optics;

/// Rays are interpolated between pixels this far apart, which is true to a thousandth of a pixel.
const GRID_PX: usize = 4;

/// The rays of a camera, with its lens undone.
struct Rays {
    /// x / z and y / z. NaN where the lens puts no ray.
    slopes: Image<Vec2>,
    focal_px: f32,
}

impl Rays {
    fn new(optics: &Optics) -> Self {
        let Size { width, height } = optics.intrinsics.size;
        let mut slopes = Image::filled(Size::new(width / GRID_PX + 2, height / GRID_PX + 2), Vec2::NAN);
        slopes.pixels_mut().par_chunks_mut(width / GRID_PX + 2).enumerate().for_each(|(y, row)| {
            for (x, slope) in row.iter_mut().enumerate() {
                let ray = optics.ray(DVec2::new(x as f64, y as f64) * GRID_PX as f64);
                *slope = ray.map_or(Vec2::NAN, |ray| ray.truncate().as_vec2());
            }
        });
        Self { slopes, focal_px: (optics.intrinsics.focal_px.element_sum() / 2.0) as f32 }
    }

    #[inline]
    fn at(&self, pixel: Vec2) -> Vec3 {
        let at = pixel / GRID_PX as f32;
        let node = |at: f32, nodes: usize| (at as u32).min(nodes as u32 - 2);
        let (x, y) = (node(at.x, self.slopes.width()), node(at.y, self.slopes.height()));
        let row = |y: u32| {
            self.slopes[(x as usize, y as usize)].lerp(self.slopes[(x as usize + 1, y as usize)], at.x - x as f32)
        };
        row(y).lerp(row(y + 1), at.y - y as f32).extend(1.0)
    }
}

/// Two calibrated cameras.
pub struct Pair {
    left: Rays,
    right: Rays,
    right_from_left: Mat3,
    /// The left camera's centre.
    pub left_centre: Vec3,
}

impl Pair {
    pub fn new([left, right]: [&Optics; 2], right_from_left: Rigid) -> Self {
        let (rotation, left_centre) = (right_from_left.rotation.as_mat3(), right_from_left.translation.as_vec3());
        Self { left: Rays::new(left), right: Rays::new(right), right_from_left: rotation, left_centre }
    }

    /// The point midway between the rays, and how far they miss each other, in pixels: infinitely if they diverge.
    #[inline]
    pub fn meet(&self, left_px: Vec2, right_px: Vec2) -> (Vec3, f32) {
        let (left, right) = (self.right_from_left * self.left.at(left_px), self.right.at(right_px));
        let across = right.cross(left);
        let scaled = across / across.length_squared();
        let [left_depth, right_depth] = [right, left].map(|other| self.left_centre.cross(other).dot(scaled));
        let (on_left, on_right) = (self.left_centre + left * left_depth, right * right_depth);
        let pixel = (left_depth / self.left.focal_px + right_depth / self.right.focal_px) / 2.0;
        let is_ahead = left_depth > 0.0 && right_depth > 0.0;
        (on_left.midpoint(on_right), if is_ahead { on_left.distance(on_right) / pixel } else { f32::INFINITY })
    }
}
