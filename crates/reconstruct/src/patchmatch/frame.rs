//! Between the scene's cameras and depths, and the kernel's unitless disparities.

use glam::{Vec2, Vec3};
use mvskit_geometry::{Camera, Image, Size};
use mvskit_scene::neighbours::{Source, pixel_transfer};
use mvskit_scene::{DepthRange, View};

use super::background::distance;
use super::field::{DISPARITY, Field};
use super::problem::{Problem, SourceView};
use super::pyramid::{Picture, camera_at};
use crate::DepthMaps;

/// The range comes from a few corners, so guesses reach this share of it further at each end.
const RANGE_MARGIN: f64 = 0.25;
/// A disparity with this variance has half the confidence of an exact one.
const HALF_CONFIDENCE_VARIANCE: f32 = 0.25;

/// One view at one scale.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub level: usize,
    pub camera: Camera,
    /// Disparity is this over depth.
    disparity_times_depth: f64,
}

impl Frame {
    pub fn new(views: &[View], index: usize, sources: &[Source], level: usize) -> Self {
        let camera = camera_at(&views[index].camera, level);
        let baselines = sources.iter().map(|source| baseline(&camera, &views[source.index].camera));
        let typical = baselines.sum::<f64>() / sources.len().max(1) as f64;
        Self { level, camera, disparity_times_depth: camera.intrinsics.focal_px.x * typical }
    }

    pub fn problem<'a>(
        &self,
        reference: &'a Picture,
        sources: Vec<SourceView<'a>>,
        range: DepthRange,
        seed: u32,
    ) -> Problem<'a> {
        let (least, most) = (self.disparity_times_depth / range.far, self.disparity_times_depth / range.near);
        let margin = RANGE_MARGIN * (most - least);
        Problem {
            reference,
            sources,
            min_disparity: (least - margin).max(least / 2.0) as f32,
            max_disparity: (most + margin) as f32,
            focal_px: self.camera.intrinsics.focal_px.x as f32,
            seed,
        }
    }

    /// `source` as seen from this frame, with its disparities in an `earlier` frame if it has any.
    pub fn source_view<'a>(
        &self,
        source: &Self,
        picture: &'a Picture,
        earlier: Option<(Self, Image<f32>)>,
    ) -> SourceView<'a> {
        let (at_infinity, epipole) = pixel_transfer(&self.camera, &source.camera);
        let px_times_depth = source.camera.intrinsics.focal_px.x * baseline(&self.camera, &source.camera);
        let (earlier_disparity, earlier_scale) = match earlier {
            Some((frame, mut disparity)) => {
                let ours_per_theirs = (self.disparity_times_depth / frame.disparity_times_depth) as f32;
                disparity.pixels_mut().iter_mut().for_each(|value| *value *= ours_per_theirs);
                (disparity, 2f32.powi(source.level as i32 - frame.level as i32))
            }
            None => (Image::filled(Size::new(1, 1), 0.0), 0.0),
        };
        SourceView {
            grey: &picture.channels[0],
            at_infinity: at_infinity.as_mat3(),
            epipole: (epipole / self.disparity_times_depth).as_vec3(),
            px_per_disparity: (px_times_depth / self.disparity_times_depth) as f32,
            earlier_disparity,
            earlier_scale,
        }
    }

    pub fn depth_maps(&self, field: &Field) -> DepthMaps {
        let size = field.size();
        let normal_from_plane = self.camera.intrinsics.matrix().transpose().as_mat3();
        let depth = disparities(field).map(|&disparity| {
            if disparity > 0.0 { (self.disparity_times_depth / f64::from(disparity)) as f32 } else { 0.0 }
        });
        let confidence = Image::from_fn(size, |x, y| {
            let [disparity, _, _, cost, variance, _] = field.pixel(x, y);
            let confidence = (1.0 - cost) / (1.0 + variance / HALF_CONFIDENCE_VARIANCE);
            if disparity > 0.0 { confidence.clamp(0.0, 1.0) } else { 0.0 }
        });
        let normal_in_cam = Image::from_fn(size, |x, y| {
            let [disparity, slope_x, slope_y, ..] = field.pixel(x, y);
            let plane = Vec3::new(slope_x, slope_y, disparity - slope_x * x as f32 - slope_y * y as f32);
            if disparity > 0.0 { (normal_from_plane * -plane).normalize_or_zero().to_array() } else { [0.0; 3] }
        });
        DepthMaps { depth, confidence, normal_in_cam }
    }
}

fn baseline(one: &Camera, other: &Camera) -> f64 {
    one.centre_in_world().distance(other.centre_in_world())
}

pub(super) fn disparities(field: &Field) -> Image<f32> {
    Image::from_fn(field.size(), |x, y| field.pixel(x, y)[DISPARITY])
}

/// The field of `fine`, in which each pixel continues the plane of the most alike of its four nearest in `coarse`.
pub(super) fn doubled(field: &Field, coarse: &Picture, fine: &Picture) -> Field {
    let size = field.size();
    let nearest_two = |fine: usize, length: usize| {
        [fine / 2, (fine / 2 + 2 * (fine % 2)).saturating_sub(1)].map(|coarse| coarse.min(length - 1))
    };
    Field::from_fn(fine.size(), |x, y| {
        if !fine.foreground[(x, y)] {
            return [0.0; _];
        }
        let ([x0, x1], [y0, y1], colour) = (nearest_two(x, size.width), nearest_two(y, size.height), fine.colour(x, y));
        let unlikeness = |&(x, y): &(usize, usize)| {
            if coarse.foreground[(x, y)] { distance(colour, coarse.colour(x, y)) / 8 } else { u8::MAX }
        };
        let parent = [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].into_iter().min_by_key(unlikeness).unwrap_or((x0, y0));
        let [disparity, slope_x, slope_y, cost, variance, views] = field.pixel(parent.0, parent.1);
        let offset = Vec2::new(x as f32 - 2.0 * parent.0 as f32, y as f32 - 2.0 * parent.1 as f32) - 0.5;
        [2.0 * disparity + slope_x * offset.x + slope_y * offset.y, slope_x, slope_y, cost, 4.0 * variance, views]
    })
}
