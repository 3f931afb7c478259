//! Between the scene's cameras and depths, and the kernel's unitless disparities.

use std::sync::LazyLock;

use bytemuck::Pod;
use glam::Vec3;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Camera, Image, Size};
use mvskit_scene::neighbours::{Source, pixel_transfer};
use mvskit_scene::{DepthRange, View};

use super::field::{COST, DISPARITY, Field, SLOPE_X, SLOPE_Y, VARIANCE};
use super::model::{COARSE_PROBE_PX, FINE_PROBE_PX};
use super::problem::{Problem, SourceView};
use super::pyramid::{Picture, camera_at};
use crate::DepthMaps;

/// The range comes from a few corners, so guesses reach this share of it further at each end.
const RANGE_MARGIN: f64 = 0.25;
/// Guesses reach as near as a match that has moved by this share of the frame's long side,
const MAX_SHIFT_SHARE: f32 = 0.5;
/// in the source where it moves least. No source counts as slower than this, in pixels for each disparity.
const MIN_SHIFT_RATE: f32 = 0.25;
/// A disparity with this variance has half the confidence of an exact one.
const HALF_CONFIDENCE_VARIANCE: f32 = 0.25;

pub(super) static NO_DISPARITY: LazyLock<Image<f32>> = LazyLock::new(|| Image::filled(Size::new(1, 1), 0.0));

/// One view at one scale.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    index: usize,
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
        Self { index, level, camera, disparity_times_depth: camera.intrinsics.focal_px.x * typical }
    }

    /// The search looks first in the `likely` range. It has no limit but the user's `limits`.
    pub fn problem<'a>(
        &self,
        (reference, searched): (&'a Picture, &'a Image<bool>),
        sources: Vec<SourceView<'a>>,
        (likely, limits): (DepthRange, Option<[f64; 2]>),
        view_id: u32,
        stage: usize,
    ) -> Problem<'a> {
        let disparities = |[near, far]: [f64; 2]| [far, near].map(|depth| self.disparity_times_depth / depth);
        let [least, most] = disparities([likely.near, likely.far]);
        let margin = RANGE_MARGIN * (most - least);
        let likely = [(least - margin).max(least / 2.0), most + margin].map(|disparity| disparity as f32);
        let wanted = disparities(limits.unwrap_or([0.0, f64::INFINITY])).map(|end| (end.abs() as f32).min(f32::MAX));
        let slowest = sources.iter().map(|source| source.px_per_disparity).fold(1.0, f32::min).max(MIN_SHIFT_RATE);
        let long_side = reference.size().width.max(reference.size().height) as f32;
        let nearest_disparity = likely[1].max(MAX_SHIFT_SHARE * long_side / slowest);
        let both = [likely[0].max(wanted[0]), likely[1].min(wanted[1])];
        Problem {
            reference,
            searched,
            sources,
            likely_disparities: if both[0] < both[1] { both } else { wanted.map(|end| end.min(nearest_disparity)) },
            nearest_disparity,
            wanted_disparities: wanted,
            focal_px: self.camera.intrinsics.focal_px.x as f32,
            seed: view_id.wrapping_mul(64).wrapping_add(stage as u32),
            stage,
            probe_px: if self.level == 0 { FINE_PROBE_PX } else { COARSE_PROBE_PX },
        }
    }

    /// `source` as seen from this frame, with its disparities in an `earlier` frame if it has any.
    pub fn source_view<'a>(
        &self,
        source: &Self,
        picture: &'a Picture,
        earlier: Option<&'a (Self, Image<f32>)>,
    ) -> SourceView<'a> {
        let (at_infinity, epipole) = pixel_transfer(&self.camera, &source.camera);
        let px_times_depth = source.camera.intrinsics.focal_px.x * baseline(&self.camera, &source.camera);
        let (earlier_disparity, earlier_factor, earlier_scale) = match earlier {
            Some((frame, disparity)) => {
                let ours_per_theirs = (self.disparity_times_depth / frame.disparity_times_depth) as f32;
                (disparity, ours_per_theirs, 2f32.powi(source.level as i32 - frame.level as i32))
            }
            None => (&*NO_DISPARITY, 0.0, 0.0),
        };
        SourceView {
            index: source.index,
            grey: &picture.grey,
            at_infinity: at_infinity.as_mat3(),
            epipole: (epipole / self.disparity_times_depth).as_vec3(),
            px_per_disparity: (px_times_depth / self.disparity_times_depth) as f32,
            earlier_disparity,
            earlier_factor,
            earlier_scale,
        }
    }

    pub fn depth_maps(&self, field: &Field) -> DepthMaps {
        let size = field.size();
        let normal_from_plane = self.camera.intrinsics.matrix().transpose().as_mat3();
        let depth = map_rows(size, |y, row| {
            for (depth, &disparity) in row.iter_mut().zip(field.channel(y, DISPARITY)) {
                *depth = if disparity > 0.0 { (self.disparity_times_depth / f64::from(disparity)) as f32 } else { 0.0 };
            }
        });
        let confidence = map_rows(size, |y, row| {
            let [disparity, cost, variance] = [DISPARITY, COST, VARIANCE].map(|channel| field.channel(y, channel));
            for (((confidence, &disparity), cost), variance) in row.iter_mut().zip(disparity).zip(cost).zip(variance) {
                let unbounded = (1.0 - cost) / (1.0 + variance / HALF_CONFIDENCE_VARIANCE);
                *confidence = if disparity > 0.0 { unbounded.clamp(0.0, 1.0) } else { 0.0 };
            }
        });
        let normal_in_cam = map_rows(size, |y, row| {
            let [disparity, slope_x, slope_y] = [DISPARITY, SLOPE_X, SLOPE_Y].map(|channel| field.channel(y, channel));
            let planes = (0..).zip(disparity).zip(slope_x.iter().zip(slope_y));
            for (normal, ((x, &disparity), (&slope_x, &slope_y))) in row.iter_mut().zip(planes) {
                if disparity > 0.0 {
                    let plane = Vec3::new(slope_x, slope_y, disparity - slope_x * x as f32 - slope_y * y as f32);
                    *normal = (normal_from_plane * -plane).normalize_or_zero().to_array();
                }
            }
        });
        DepthMaps { depth, confidence, normal_in_cam }
    }
}

/// An image whose rows are zero until `fill` is given them.
fn map_rows<P: Pod>(size: Size, fill: impl Fn(usize, &mut [P])) -> Image<P> {
    let mut pixels = zeroed_vec(size.area());
    pixels.chunks_exact_mut(size.width.max(1)).enumerate().for_each(|(y, row)| fill(y, row));
    Image::from_pixels(size, pixels).expect("there is one pixel for each")
}

fn baseline(one: &Camera, other: &Camera) -> f64 {
    one.centre_in_world().distance(other.centre_in_world())
}
