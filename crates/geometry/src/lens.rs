//! Lens distortion, and resampling images to remove it.

use glam::{DVec2, Vec2};
use rayon::prelude::*;

use crate::{Image, Intrinsics, Rgb};

/// How a lens moves the point (x / z, y / z) before K applies. The coefficients are OpenCV's and COLMAP's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lens {
    /// Not at all.
    Pinhole,
    /// Brown and Conrady's model.
    RadialTangential {
        /// k1 to k3 multiply, and k4 to k6 divide.
        radial: [f64; 6],
        /// p1 and p2.
        tangential: [f64; 2],
    },
    /// The radius is a polynomial in the angle from the axis.
    Fisheye {
        /// k1 to k4.
        radial: [f64; 4],
        /// p1 and p2.
        tangential: [f64; 2],
        /// sx1 and sy1.
        prism: [f64; 2],
    },
    /// Devernay and Faugeras's model.
    FieldOfView {
        /// In radians.
        omega: f64,
    },
}

impl Lens {
    /// Brown and Conrady's model from its first few radial coefficients. [`Lens::Pinhole`] if all are zero.
    pub fn radial_tangential(radial: &[f64], tangential: [f64; 2]) -> Self {
        if radial.iter().chain(&tangential).all(|&coefficient| coefficient == 0.0) {
            return Self::Pinhole;
        }
        Self::RadialTangential { radial: padded(radial), tangential }
    }

    /// A fisheye from its first few radial coefficients.
    pub fn fisheye(radial: &[f64]) -> Self {
        Self::Fisheye { radial: padded(radial), tangential: [0.0; 2], prism: [0.0; 2] }
    }

    /// Where the lens puts the ray through (`slope`, 1).
    #[inline]
    pub fn distort(&self, slope: DVec2) -> DVec2 {
        let series = |terms: &[f64], square: f64| 1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) * square);
        let decentring = |[p1, p2]: [f64; 2], point: DVec2| {
            let towards = DVec2::new(p2, p1);
            2.0 * point * point.dot(towards) + towards * point.length_squared()
        };
        let with_radius = |radius: f64| slope.normalize_or_zero() * radius;
        match *self {
            Self::RadialTangential { radial, tangential } => {
                let square = slope.length_squared();
                slope * (series(&radial[..3], square) / series(&radial[3..], square)) + decentring(tangential, slope)
            }
            Self::Fisheye { radial, tangential, prism } => {
                let angle = with_radius(slope.length().atan());
                let square = angle.length_squared();
                angle * series(&radial, square) + decentring(tangential, angle) + DVec2::from(prism) * square
            }
            Self::FieldOfView { omega } if omega != 0.0 => {
                with_radius((2.0 * slope.length() * (omega / 2.0).tan()).atan() / omega)
            }
            Self::Pinhole | Self::FieldOfView { .. } => slope,
        }
    }
}

fn padded<const N: usize>(values: &[f64]) -> [f64; N] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.0))
}

/// Redraws what a camera saw through its lens as a pinhole camera in the same pose would see it.
/// Where the first saw nothing, images are black, depths 0 and masks false.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Undistortion {
    /// The intrinsics of the images that are given.
    pub taken: Intrinsics,
    /// Their lens.
    pub lens: Lens,
    /// The intrinsics of the images that are made.
    pub pinhole: Intrinsics,
}

impl Undistortion {
    /// A photograph, sampled bilinearly.
    pub fn image(&self, image: &Image<Rgb>) -> Image<Rgb> {
        self.redraw(image, [0; 3], |at| {
            let (left, top) = (at.x as usize, at.y as usize);
            let (right, bottom) = ((left + 1).min(image.width() - 1), (top + 1).min(image.height() - 1));
            let colour = |x, y| glam::Vec3A::from(image[(x, y)].map(f32::from));
            let row = |y| colour(left, y).lerp(colour(right, y), at.x - left as f32);
            (row(top).lerp(row(bottom), at.y - top as f32) + 0.5).to_array().map(|value| value as u8)
        })
    }

    /// A depth map, sampled by [`Image::depth_at`].
    pub fn depth(&self, depth: &Image<f32>) -> Image<f32> {
        self.redraw(depth, 0.0, |at| depth.depth_at(at.x, at.y))
    }

    /// A mask, sampled at the nearest pixel.
    pub fn mask(&self, mask: &Image<bool>) -> Image<bool> {
        self.redraw(mask, false, |at| mask[((at.x + 0.5) as usize, (at.y + 0.5) as usize)])
    }

    /// `sample` is given positions from the first to the last pixel's centre.
    fn redraw<P: Copy + Send + Sync>(
        &self,
        source: &Image<P>,
        blank: P,
        sample: impl Fn(Vec2) -> P + Sync,
    ) -> Image<P> {
        let last = Vec2::new(source.width() as f32, source.height() as f32) - 1.0;
        let mut drawn = Image::filled(self.pinhole.size, blank);
        if source.pixels().is_empty() {
            return drawn;
        }
        let width = drawn.width().max(1);
        drawn.pixels_mut().par_chunks_mut(width).enumerate().for_each(|(y, row)| {
            let first = self.pinhole.ray(DVec2::new(0.0, y as f64)).truncate();
            let step = DVec2::X / self.pinhole.focal_px.x;
            for (x, pixel) in row.iter_mut().enumerate() {
                let at = self.taken.project(self.lens.distort(first + step * x as f64).extend(1.0)).as_vec2();
                if at.cmpge(Vec2::splat(-0.5)).all() && at.cmple(last + 0.5).all() {
                    *pixel = sample(at.clamp(Vec2::ZERO, last));
                }
            }
        });
        drawn
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Size;

    #[test]
    fn each_model_moves_a_point_as_its_formula_says() {
        let close = |lens: Lens, slope: [f64; 2], expected: [f64; 2]| {
            assert!(lens.distort(slope.into()).abs_diff_eq(expected.into(), 1e-12), "{lens:?}");
        };
        close(Lens::radial_tangential(&[0.1, 0.01], [0.0; 2]), [0.0, 2.0], [0.0, 2.0 * (1.0 + 0.4 + 0.16)]);
        close(Lens::radial_tangential(&[0.0, 0.0, 0.0, 0.25], [0.0; 2]), [2.0, 0.0], [1.0, 0.0]);
        close(Lens::radial_tangential(&[], [0.01, 0.0]), [1.0, 2.0], [1.0 + 0.04, 2.0 + 0.13]);
        close(Lens::fisheye(&[]), [1.0, 0.0], [std::f64::consts::FRAC_PI_4, 0.0]);
        close(Lens::fisheye(&[0.3]), [0.0, 0.0], [0.0, 0.0]);
        close(Lens::FieldOfView { omega: std::f64::consts::FRAC_PI_2 }, [0.5, 0.0], [0.5, 0.0]);
    }

    #[test]
    fn an_undistorted_pixel_comes_from_where_the_lens_put_its_ray() {
        let size = Size::new(101, 101);
        let k = Intrinsics { size, focal_px: DVec2::splat(100.0), centre_px: DVec2::splat(50.0), skew_px: 0.0 };
        let undistortion = Undistortion { taken: k, lens: Lens::radial_tangential(&[0.625], [0.0; 2]), pinhole: k };
        let image = undistortion.image(&Image::from_fn(size, |x, y| [2 * x as u8, 2 * y as u8, 9]));
        // The slope 0.4 grows by a tenth.
        assert_eq!(image[(90, 50)], [2 * 94, 2 * 50, 9]);
        assert_eq!(image[(0, 0)], [0; 3]);
    }
}
