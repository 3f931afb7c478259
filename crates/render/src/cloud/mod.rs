//! A cloud as small discs, each just large enough to close the gaps around its point.
//!
//! The discs' sizes follow the local density, so a sparse surface hides what is behind it as a dense one does.

mod fit;

use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec3Swizzles};
use mvskit_geometry::{Camera, Image, PositionSlice, Positions, Progress};

use crate::{Maps, Result, check_size};

/// A disc is averaged with the nearest if it is within this many radii of the smaller of the two.
const THICKNESS: f32 = 3.0;

/// A cloud prepared for rendering.
pub struct Discs {
    centres: Positions,
    discs: Vec<Disc>,
}

#[derive(Clone, Copy, Default)]
struct Disc {
    /// Of either sign; zero if the neighbours give none.
    normal: Vec3,
    radius: f32,
    /// The neighbours lie near the disc's plane. Otherwise it is turned to face each camera.
    is_flat: bool,
}

/// A disc on one pixel's ray.
struct Fragment {
    pixel: usize,
    depth: f32,
    /// From 1 at the disc's centre to 0 at its rim.
    nearness: f32,
    radius: f32,
    normal_in_cam: Vec3A,
}

impl Discs {
    /// Fits a disc to each point's neighbours. Points that are not finite, and repeats, are left out.
    pub fn new(points: PositionSlice, progress: &dyn Progress) -> Result<Self> {
        fit::discs(points, progress)
    }

    /// Depth, and normals if wanted, on one thread.
    pub fn render(&self, camera: &Camera, with_normals: bool) -> Result<Maps> {
        let size = camera.intrinsics.size;
        check_size(size)?;
        // For each pixel, the nearest disc's depth and radius.
        let mut front = vec![[f32::INFINITY; 2]; size.area()];
        self.fragments(camera, |Fragment { pixel, depth, radius, .. }| {
            if depth < front[pixel][0] {
                front[pixel] = [depth, radius];
            }
        });
        // The nearest disc alone would move a noisy surface towards the camera.
        let (mut sums, mut normals) =
            (vec![Vec2::ZERO; size.area()], with_normals.then(|| Image::filled(size, Vec3::ZERO)));
        self.fragments(camera, |Fragment { pixel, depth, nearness, radius, normal_in_cam }| {
            let ([nearest, front_radius], weight) = (front[pixel], nearness * nearness);
            if depth - nearest <= THICKNESS * radius.min(front_radius) {
                sums[pixel] += Vec2::new(depth - nearest, 1.0) * weight;
                if let Some(normals) = &mut normals {
                    normals.pixels_mut()[pixel] += Vec3::from(normal_in_cam) * weight;
                }
            }
        });
        let depth = Image::from_fn(size, |x, y| {
            let (sum, [nearest, _]) = (sums[y * size.width + x], front[y * size.width + x]);
            if sum.y > 0.0 { nearest + sum.x / sum.y } else { 0.0 }
        });
        Ok(Maps { depth, normals: normals.map(|sums| sums.map(|sum| sum.normalize_or_zero().to_array())) })
    }

    #[inline(always)]
    fn fragments(&self, camera: &Camera, mut visit: impl FnMut(Fragment)) {
        let Camera { intrinsics, cam_from_world } = camera;
        let [matrix, inverse, rotation] = [intrinsics.matrix(), intrinsics.matrix().inverse(), cam_from_world.rotation]
            .map(|matrix| Mat3A::from(matrix.as_mat3()));
        let (width, last) =
            (intrinsics.size.width, Vec2::new(intrinsics.size.width as f32, intrinsics.size.height as f32) - 1.0);
        let (first_row, second_row) = (matrix.row(0), matrix.row(1));
        for (centre_in_world, disc) in self.centres.iter().zip(&self.discs) {
            let (centre, radius) = ((*cam_from_world * centre_in_world).as_vec3a(), disc.radius);
            if centre.z <= radius {
                continue;
            }
            let normal = rotation * Vec3A::from(disc.normal);
            let plane = if disc.is_flat { normal } else { -centre.normalize() };
            let at = (matrix * centre).xy() / centre.z;
            // How far the disc reaches from `at`, along each axis of the image.
            let squared = |row: Vec3A, at: f32| (row - Vec3A::Z * at).cross(plane).length_squared();
            let reach = Vec2::new(squared(first_row, at.x).sqrt(), squared(second_row, at.y).sqrt())
                * (radius / (centre.z - radius));
            let (low, high) = ((at - reach).max(Vec2::ZERO), (at + reach).min(last));
            if !low.cmple(high).all() {
                continue;
            }
            let side = normal.dot(centre);
            let normal_in_cam = if side == 0.0 { -centre.normalize() } else { normal * -side.signum() };
            let (offset, per_area) = (plane.dot(centre), (radius * radius).recip());
            // Rounds up without a call to the C library.
            let ceil = |value: f32| value as i32 + i32::from((value as i32 as f32) < value);
            for y in ceil(low.y)..high.y as i32 + 1 {
                let start = inverse.z_axis + inverse.y_axis * y as f32;
                for x in ceil(low.x)..high.x as i32 + 1 {
                    let ray = start + inverse.x_axis * x as f32;
                    let depth = offset / plane.dot(ray);
                    let nearness = 1.0 - (ray * depth - centre).length_squared() * per_area;
                    if nearness > 0.0 {
                        visit(Fragment {
                            pixel: y as usize * width + x as usize,
                            depth,
                            nearness,
                            radius,
                            normal_in_cam,
                        });
                    }
                }
            }
        }
    }
}
