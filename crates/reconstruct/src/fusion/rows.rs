//! What every rule does with the pixels of a reference view.

use fearless_simd::prelude::*;
use glam::Vec3;
use mvskit_geometry::{Image, Rgb, Size};

use super::tally::Tally;
use super::view::{MapView, Pair, Transfer};
use crate::lanes::{Floats, LANES, Mask, counting_from, set_lanes, splat};

/// A view whose pixels are being judged.
pub(super) struct Reference<'a> {
    /// Its position in the scene.
    pub index: usize,
    pub view: &'a MapView,
    pub sources: Vec<Pair<'a>>,
    pub to_points: Transfer,
    /// `None` if the views hold their own.
    pub colours: Option<Image<Rgb>>,
    pub normal_in_cam: Option<Image<[f32; 3]>>,
    /// False if the normals were derived from the depths.
    pub has_own_normals: bool,
}

/// Sixteen pixels of one row.
pub(super) struct Pixels<S: Simd> {
    pub x: usize,
    pub y: usize,
    pub position: [Floats<S>; 2],
    pub depth: Floats<S>,
    /// Infinite if there is no such map.
    pub confidence: Floats<S>,
    /// Those that no test has rejected yet.
    pub alive: Mask<S>,
}

pub(super) struct Point {
    pub position_in_cam: Vec3,
    pub normal_in_cam: Vec3,
    pub colour: Rgb,
}

/// What some rows gave.
#[derive(Default)]
pub(super) struct Harvest {
    pub points: Vec<Point>,
    pub tally: Tally,
}

impl Reference<'_> {
    pub fn size(&self) -> Size {
        self.view.camera.intrinsics.size
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.size().width).step_by(LANES)
    }

    /// The pixels from (`x`, `y`) on. Those without a depth are counted and rejected.
    #[inline(always)]
    pub fn pixels<S: Simd>(&self, simd: S, x: usize, y: usize, tally: &mut Tally) -> Pixels<S> {
        let depth = self.view.depth.load(simd, x, y);
        let alive = depth.simd_gt(0.0);
        tally.no_depth += (self.size().width - x).min(LANES) as u64 - u64::from(alive.to_bitmask().count_ones());
        let confidence = match &self.view.confidence {
            Some(confidence) => confidence.load(simd, x, y),
            None => splat(simd, f32::INFINITY),
        };
        Pixels { x, y, position: [counting_from(simd, x), splat(simd, y as f32)], depth, confidence, alive }
    }

    /// Zeros if there are no normals.
    #[inline(always)]
    pub fn normals<S: Simd>(&self, pixels: &Pixels<S>) -> [Floats<S>; 3] {
        let mut normals = [splat(pixels.depth.simd, 0.0); 3];
        if let Some(image) = &self.normal_in_cam {
            for (lane, normal) in image.row(pixels.y)[pixels.x..].iter().take(LANES).enumerate() {
                (normals[0][lane], normals[1][lane], normals[2][lane]) = (normal[0], normal[1], normal[2]);
            }
        }
        normals
    }

    /// Gives a point for each pixel that is still alive, on its own ray at `depth`.
    #[inline(always)]
    pub fn keep<S: Simd>(
        &self,
        pixels: &Pixels<S>,
        depth: Floats<S>,
        normals: [Floats<S>; 3],
        colour: impl Fn(usize) -> Rgb,
        harvest: &mut Harvest,
    ) {
        let positions = self.to_points.apply(pixels.position, depth);
        for lane in set_lanes(pixels.alive) {
            harvest.points.push(Point {
                position_in_cam: in_lane(&positions, lane),
                normal_in_cam: in_lane(&normals, lane),
                colour: colour(lane),
            });
        }
    }
}

#[inline(always)]
pub(super) fn in_lane<S: Simd>(vectors: &[Floats<S>; 3], lane: usize) -> Vec3 {
    Vec3::new(vectors[0][lane], vectors[1][lane], vectors[2][lane])
}

#[inline(always)]
pub(super) fn dot<S: Simd>(a: [Floats<S>; 3], b: [Floats<S>; 3]) -> Floats<S> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// 1 where `mask` is set, and 0 elsewhere.
#[inline(always)]
pub(super) fn count<S: Simd>(mask: Mask<S>) -> Floats<S> {
    crate::lanes::only(mask, splat(mask.token(), 1.0))
}
