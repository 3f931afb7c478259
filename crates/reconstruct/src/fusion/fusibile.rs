//! The rule of Gipuma's fusibile.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rows::{Harvest, Point, Reference, count, dot, in_lane};
use super::rule::Fusibile;
use super::tally::require;
use super::view::MapView;
use crate::lanes::{Floats, LANES, Mask, Words, only, set_lanes, splat, to_floats};

/// The rule, with what it carries from one reference view to the next.
pub(super) struct State {
    rule: Fusibile,
    /// The first camera's, which the rule uses for all.
    focal_px: f32,
    /// For each view, the pixels that have confirmed a point. A view is never marked while it is the reference,
    /// so threads do not change the result. Empty unless pixels are used once.
    used: Vec<Vec<AtomicBool>>,
}

impl State {
    pub fn new(rule: Fusibile, views: &[&MapView]) -> Self {
        let marks = |view: &&MapView| (0..view.depth.len()).map(|_| AtomicBool::new(false)).collect();
        let used = if rule.uses_pixels_once { views.iter().map(marks).collect() } else { Vec::new() };
        Self { rule, focal_px: views[0].camera.intrinsics.focal_px.x as f32, used }
    }
}

#[simd]
pub(super) fn fuse_row<S: Simd>(simd: S, state: &State, reference: &Reference, y: usize, harvest: &mut Harvest) {
    let (rule, zero) = (&state.rule, splat(simd, 0.0));
    let min_cosine = rule.max_normal_angle_deg.to_radians().cos();
    let cam_from_world = reference.view.camera.cam_from_world.rotation.as_mat3();
    let mut confirming = Vec::with_capacity(reference.sources.len());
    for x in reference.columns() {
        let tally = &mut harvest.tally;
        let mut pixels = reference.pixels(simd, x, y, tally);
        if let Some(used) = state.used.get(reference.index) {
            let marks = used[reference.view.depth.index(x, y)..][..LANES].iter().rev();
            let bits = marks.fold(0, |bits, mark| bits << 1 | u64::from(mark.load(Ordering::Relaxed)));
            require(&mut pixels.alive, !Mask::from_bitmask(simd, bits), &mut tally.duplicate);
        }
        if !pixels.alive.any_true() {
            continue;
        }
        let mut own_normal = [zero; 3];
        if let Some(maps) = &reference.view.normal_in_world {
            own_normal = [maps[0].load(simd, x, y), maps[1].load(simd, x, y), maps[2].load(simd, x, y)];
        }
        let (mut position, mut normal) = (reference.to_points.apply(pixels.position, pixels.depth), own_normal);
        let mut colour = reference.view.colour.as_ref().map_or(
            [zero; 3],
            #[inline(always)]
            |map| channels(map.load(simd, x, y)),
        );
        let (mut seeing, mut agreeing, mut consistent) = (zero, zero, zero);
        confirming.clear();
        for source in &reference.sources {
            let ([x, y], depth) = source.there.project(pixels.position, pixels.depth);
            let size = source.view.camera.intrinsics.size;
            let (width, height) = (size.width as f32, size.height as f32);
            let inside = pixels.alive & x.simd_ge(0.0) & x.simd_lt(width) & y.simd_ge(0.0) & y.simd_lt(height);
            if !inside.any_true() {
                continue;
            }
            let taps = source.view.depth.taps([x.min(width - 1.0), y.min(height - 1.0)], inside);
            let source_depth = source.view.depth.bilinear(&taps);
            let disparity_times_depth = state.focal_px * source.centre_in_reference.length();
            let difference = (disparity_times_depth / depth - disparity_times_depth / source_depth).abs();
            let mut passes = inside & difference.simd_lt(rule.max_disparity_px);
            (seeing, agreeing) = (seeing + count(source_depth.simd_gt(0.0)), agreeing + count(passes));
            if !passes.any_true() {
                continue;
            }
            let mut source_normal = [zero; 3];
            if let (Some(maps), Some(_)) = (&source.view.normal_in_world, &reference.view.normal_in_world) {
                source_normal = [maps[0].bilinear(&taps), maps[1].bilinear(&taps), maps[2].bilinear(&taps)];
                passes &= dot(own_normal, source_normal).simd_gt(min_cosine);
            }
            let source_position = source.to_points_in_reference.apply([x.floor(), y.floor()], source_depth);
            let source_colour = source.view.colour.as_ref().map_or(
                [zero; 3],
                #[inline(always)]
                |map| channels(map.at(taps.index)),
            );
            for axis in 0..3 {
                position[axis] += only(passes, source_position[axis]);
                normal[axis] += only(passes, source_normal[axis]);
                colour[axis] += only(passes, source_colour[axis]);
            }
            consistent += count(passes);
            confirming.extend(state.used.get(source.index).map(|used| (used, taps.index, passes)));
        }
        let needed = rule.min_views as f32;
        require(&mut pixels.alive, seeing.simd_ge(needed), &mut tally.unseen);
        require(&mut pixels.alive, agreeing.simd_ge(needed), &mut tally.depth);
        require(&mut pixels.alive, consistent.simd_ge(needed), &mut tally.normal);
        for &(used, index, passes) in &confirming {
            for lane in set_lanes(passes & pixels.alive) {
                used[index[lane] as usize].store(true, Ordering::Relaxed);
            }
        }
        for lane in set_lanes(pixels.alive) {
            let views = consistent[lane] + 1.0;
            harvest.points.push(Point {
                position_in_cam: in_lane(&position, lane) / views,
                normal_in_cam: (cam_from_world * in_lane(&normal, lane)).normalize_or_zero(),
                colour: (in_lane(&colour, lane) / views).to_array().map(|value| value as u8),
            });
        }
    }
}

#[inline(always)]
fn channels<S: Simd>(packed: Floats<S>) -> [Floats<S>; 3] {
    let packed: Words<S> = packed.bitcast();
    [to_floats(packed & 0xff), to_floats((packed >> 8) & 0xff), to_floats(packed >> 16)]
}
