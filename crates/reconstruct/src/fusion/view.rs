//! A view's maps, laid out to be sampled sixteen pixels at a time.

use fearless_simd::prelude::*;
use glam::{DVec2, DVec3, Mat3, Vec3};
use mvskit_geometry::{Camera, Image, Intrinsics, Rgb, Size};
use mvskit_scene::neighbours::pixel_transfer;
use serde::{Deserialize, Serialize};

use crate::lanes::{Floats, LANES, Mask, Words, gather, gather_pairs, to_floats, to_words};

/// How a depth map that is smaller than its image lies on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grid {
    /// Both cover the same frame, as after resizing an image.
    Frame,
    /// Their first pixels' centres coincide, as in MVSNet and its descendants, which only multiply K. A map that
    /// is a whole fraction of the image's width may also lack up to 31 of its rows, at the bottom.
    Mvsnet,
    /// The same, but the map always covers all rows, as CasMVSNet resizes to a multiple of 32.
    MvsnetResized,
}

impl Grid {
    /// The camera of a map of `size` for an image with `camera`.
    pub fn camera(self, camera: &Camera, size: Size) -> Camera {
        let full = camera.intrinsics;
        let intrinsics = match self {
            Self::Frame => full.resized(size),
            Self::Mvsnet | Self::MvsnetResized => {
                let factor = full.size.width / size.width.max(1);
                let is_cropped = self == Self::Mvsnet
                    && factor * size.width == full.size.width
                    && full.size.height.checked_sub(factor * size.height).is_some_and(|lost| lost < 32);
                let height = if is_cropped { factor * size.height } else { full.size.height };
                let scale = DVec2::new(size.width as f64 / full.size.width as f64, size.height as f64 / height as f64);
                Intrinsics {
                    size,
                    focal_px: full.focal_px * scale,
                    centre_px: full.centre_px * scale,
                    skew_px: full.skew_px * scale.x,
                }
            }
        };
        Camera { intrinsics, ..*camera }
    }

    /// The image's colours at the pixels of a map with the `small` intrinsics.
    pub(super) fn colours(self, image: Image<Rgb>, full: &Intrinsics, small: &Intrinsics) -> Image<Rgb> {
        if image.size() == small.size {
            return image;
        }
        let scale = full.focal_px / small.focal_px;
        let shift = if self == Self::Frame { 0.5 } else { 1.001 };
        Image::from_fn(small.size, |x, y| {
            let pixel = (DVec2::new(x as f64, y as f64) - small.centre_px) * scale + full.centre_px + shift;
            image[((pixel.x as usize).min(image.width() - 1), (pixel.y as usize).min(image.height() - 1))]
        })
    }
}

/// An image inside a frame of zeros, so that samples need no test for its edges.
pub(super) struct Padded {
    values: Vec<f32>,
    size: Size,
}

/// Where sixteen bilinear samples lie in any [`Padded`] of one size.
pub(super) struct Taps<S: Simd> {
    /// The upper left tap.
    pub index: Words<S>,
    pub is_on_image: Mask<S>,
    stride: u32,
    share: [Floats<S>; 2],
}

impl Padded {
    pub fn new(size: Size, mut values: impl Iterator<Item = f32>) -> Self {
        let mut padded = Self { values: vec![0.0; (size.height + 3) * (size.width + LANES)], size };
        for y in 0..size.height {
            let start = padded.index(0, y);
            padded.values[start..][..size.width].iter_mut().zip(&mut values).for_each(|(slot, value)| *slot = value);
        }
        padded
    }

    #[inline(always)]
    pub fn index(&self, x: usize, y: usize) -> usize {
        (y + 1) * (self.size.width + LANES) + x + 1
    }

    #[inline(always)]
    pub fn get(&self, x: usize, y: usize) -> f32 {
        self.values[self.index(x, y)]
    }

    /// Sixteen pixels from (`x`, `y`) on; zeros past the row's end.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, x: usize, y: usize) -> Floats<S> {
        Floats::from_slice(simd, &self.values[self.index(x, y)..][..LANES])
    }

    /// Pixels outside `valid`, and those off the image, will sample zeros.
    #[inline(always)]
    pub fn taps<S: Simd>(&self, [x, y]: [Floats<S>; 2], valid: Mask<S>) -> Taps<S> {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let valid = valid & x.simd_gt(-1.0) & x.simd_lt(width) & y.simd_gt(-1.0) & y.simd_lt(height);
        let outside = Floats::splat(x.simd, -1.0);
        let (x, y) = (valid.select(x, outside), valid.select(y, outside));
        let (left, top, stride) = (x.floor(), y.floor(), (self.size.width + LANES) as u32);
        Taps {
            index: to_words(top + 1.0) * stride + to_words(left + 1.0),
            is_on_image: valid,
            stride,
            share: [x - left, y - top],
        }
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, index: Words<S>) -> Floats<S> {
        gather(&self.values, index)
    }

    /// Upper left, upper right, lower left, lower right.
    #[inline(always)]
    pub fn corners<S: Simd>(&self, taps: &Taps<S>) -> [Floats<S>; 4] {
        let (upper, lower) =
            (gather_pairs(&self.values, taps.index), gather_pairs(&self.values, taps.index + taps.stride));
        [upper.0, upper.1, lower.0, lower.1]
    }

    #[inline(always)]
    pub fn bilinear<S: Simd>(&self, taps: &Taps<S>) -> Floats<S> {
        taps.mix(self.corners(taps))
    }
}

/// Between upper left, upper right, lower left and lower right, by the shares of the way right and down.
#[inline(always)]
pub(super) fn mix<S: Simd>([a, b, c, d]: [Floats<S>; 4], share: [Floats<S>; 2]) -> Floats<S> {
    let (upper, lower) = (a + (b - a) * share[0], c + (d - c) * share[0]);
    upper + (lower - upper) * share[1]
}

impl<S: Simd> Taps<S> {
    #[inline(always)]
    pub fn mix(&self, corners: [Floats<S>; 4]) -> Floats<S> {
        mix(corners, self.share)
    }

    /// The index of the nearest tap, and its value among `corners`.
    #[inline(always)]
    pub fn nearest(&self, [a, b, c, d]: [Floats<S>; 4]) -> (Words<S>, Floats<S>) {
        let (right, below) = (self.share[0].simd_ge(0.5), self.share[1].simd_ge(0.5));
        let index = below.select(self.index + self.stride, self.index);
        (right.select(index + 1, index), below.select(right.select(d, c), right.select(b, a)))
    }
}

/// What fusion holds of one view.
pub(super) struct MapView {
    pub camera: Camera,
    /// 0 where the map has no finite, positive depth.
    pub depth: Padded,
    pub has_depths: bool,
    /// `None` if there is no such map, and the test on it is skipped.
    pub confidence: Option<Padded>,
    /// The bits hold red, green and blue. `None` if the rule takes each point's colour from its own view.
    pub colours: Option<Padded>,
}

impl MapView {
    /// A grid of the view's points, to choose its sources by.
    pub fn some_points_in_world(&self) -> Vec<DVec3> {
        let size = self.camera.intrinsics.size;
        let step = size.width.max(size.height).div_ceil(40).max(1);
        let pixels = (0..size.height).step_by(step).flat_map(|y| (0..size.width).step_by(step).map(move |x| (x, y)));
        let point = |(x, y)| self.camera.unproject(DVec2::new(x as f64, y as f64), self.depth.get(x, y).into());
        pixels.filter(|&(x, y)| self.depth.get(x, y) > 0.0).map(point).collect()
    }
}

/// `matrix * (x, y, 1) * depth + offset`.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    matrix: Mat3,
    pub offset: Vec3,
}

impl Transfer {
    /// To homogeneous pixels of `to`.
    pub fn between(from: &Camera, to: &Camera) -> Self {
        let (matrix, offset) = pixel_transfer(from, to);
        Self { matrix: matrix.as_mat3(), offset: offset.as_vec3() }
    }

    /// To points in the frame of `to`.
    pub fn to_points(from: &Camera, to: &Camera) -> Self {
        let to_from_from = to.cam_from_world * from.cam_from_world.inverse();
        let matrix = to_from_from.rotation * from.intrinsics.matrix().inverse();
        Self { matrix: matrix.as_mat3(), offset: to_from_from.translation.as_vec3() }
    }

    #[inline(always)]
    pub fn apply<S: Simd>(&self, [x, y]: [Floats<S>; 2], depth: Floats<S>) -> [Floats<S>; 3] {
        let mut result = [depth; 3];
        for (axis, value) in result.iter_mut().enumerate() {
            let row = self.matrix.row(axis);
            *value = (x * row.x + y * row.y + row.z) * depth + self.offset[axis];
        }
        result
    }

    /// The pixels that these land on, and their depths there.
    #[inline(always)]
    pub fn project<S: Simd>(&self, pixel: [Floats<S>; 2], depth: Floats<S>) -> ([Floats<S>; 2], Floats<S>) {
        let [x, y, depth] = self.apply(pixel, depth);
        let scale = 1.0 / depth;
        ([x * scale, y * scale], depth)
    }
}

/// A source, as seen from a reference view.
pub(super) struct Pair<'a> {
    /// Its position in the scene.
    pub index: usize,
    pub view: &'a MapView,
    pub there: Transfer,
    pub back: Transfer,
    pub centre_in_reference: Vec3,
}

impl<'a> Pair<'a> {
    pub fn new(reference: &Camera, index: usize, view: &'a MapView) -> Self {
        Self {
            index,
            view,
            there: Transfer::between(reference, &view.camera),
            back: Transfer::between(&view.camera, reference),
            centre_in_reference: Transfer::to_points(&view.camera, reference).offset,
        }
    }

    /// Carries pixels that `landed` in the source back at the source's depth: the squared distance from where
    /// they began, and the depth that they then have.
    #[inline(always)]
    pub fn round_trip<S: Simd>(
        &self,
        began: [Floats<S>; 2],
        landed: [Floats<S>; 2],
        source_depth: Floats<S>,
    ) -> [Floats<S>; 2] {
        let ([x, y], depth) = self.back.project(landed, source_depth);
        [(x - began[0]) * (x - began[0]) + (y - began[1]) * (y - began[1]), depth]
    }
}

/// A colour in a float's bits, which [`colour_channels`] takes apart.
#[inline(always)]
pub(super) fn colour_bits([red, green, blue]: Rgb) -> f32 {
    f32::from_le_bytes([red, green, blue, 0])
}

#[inline(always)]
pub(super) fn colour_channels<S: Simd>(bits: Floats<S>) -> [Floats<S>; 3] {
    let bits: Words<S> = bits.bitcast();
    [to_floats(bits & 0xff), to_floats((bits >> 8) & 0xff), to_floats(bits >> 16)]
}
