//! Sub-pixel disparity, its variance and the evidence for it, from how each source matches the whole surface.
//!
//! A source is warped onto the reference once, each pixel by its own disparity, and again with the surface a little
//! nearer and a little farther. Neighbouring windows share those samples, which makes this ten times cheaper than
//! scoring each plane by itself.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::cost::Ranking;
use super::warped::{APRON, Probes, TILE_WIDTH, Warped};
use super::window::{WeightedWindows, correlation};
use super::{Context, Plane};
use crate::lanes::{Floats, LANES, counting_from, only, splat};
use crate::patchmatch::field::{Band, COST, DISPARITY, EVIDENCE, Field, VARIANCE, VIEWS};
use crate::patchmatch::model::{self, SAMPLES, WINDOW_RADIUS_PX};
use crate::patchmatch::problem::MAX_SOURCES;

#[simd]
pub(super) fn run<S: Simd>(simd: S, context: &Context, before: &Field, band: &mut Band) {
    let (sources, width, reach) = (&context.problem.sources, before.size().width, WINDOW_RADIUS_PX as isize);
    let mut warped = vec![Warped::new(); sources.len()];
    let mut windows = WeightedWindows::new(simd);
    for left in (0..width).step_by(TILE_WIDTH) {
        let rows = band.rows();
        for y in rows.start as isize - 2 * reach..rows.end as isize {
            for (warped, source) in warped.iter_mut().zip(sources) {
                warped.add_row(
                    simd,
                    source,
                    before,
                    left as isize - APRON as isize,
                    y + reach,
                    context.problem.probe_px,
                );
            }
            for x in (left..width.min(left + TILE_WIDTH)).step_by(LANES).filter(|_| y >= rows.start as isize) {
                let pixels = Pixels { context, before, x: x as isize, y, column: x - left + APRON };
                pixels.measure(simd, &warped, &mut windows, band);
            }
        }
    }
}

/// Sixteen pixels of one row.
struct Pixels<'a> {
    context: &'a Context<'a>,
    before: &'a Field,
    x: isize,
    y: isize,
    /// Of the first, in the warped tiles.
    column: usize,
}

impl Pixels<'_> {
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, warped: &[Warped], windows: &mut WeightedWindows<S>, band: &mut Band) {
        let Self { context, before, x, y, column } = *self;
        let (zero, plane) = (splat(simd, 0.0), Plane::load(simd, before.row(y), x));
        let active = plane.exists();
        if !active.any_true() {
            return;
        }
        windows.weigh(simd, &context.guide, x, y);
        // Samples on another surface say nothing about this one.
        let [mut whole, mut kept, mut bulge] = [zero; 3];
        for (root, [right, down]) in windows.roots.iter_mut().zip(windows.offsets) {
            let disparity = before.row(y + isize::from(down)).load(simd, DISPARITY, x + isize::from(right));
            let gap = disparity - plane.at(right.into(), down.into());
            whole = root.mul_add(*root, whole);
            *root *= only(disparity.simd_gt(0.0), (1.0 - gap * gap * model::SURFACE_REACH_PX.powi(-2)).max(0.0));
            (kept, bulge) = (root.mul_add(*root, kept), (*root * gap).mul_add(*root, bulge));
        }
        // The step is the whole window's, so it starts from the window's mean surface and not from the centre's noise.
        let bulge = bulge / kept;
        let share = (kept / whole * (1.0 / model::MIN_SURFACE_SHARE)).min(1.0);
        windows.normalise();
        let (mut weights, mut contrasts) = ([zero; SAMPLES], [zero; SAMPLES]);
        for sample in 0..SAMPLES {
            weights[sample] = windows.roots[sample] * windows.roots[sample];
            contrasts[sample] = weights[sample] * windows.values[sample];
        }
        let taps = Warped::taps(&windows.offsets, column, y);

        let position = [counting_from(simd, x as usize), splat(simd, y as f32)];
        let mut ranking = Ranking::new(simd);
        let mut probed = [([zero; 3], zero); MAX_SOURCES];
        for (view, (source, warped)) in context.problem.sources.iter().zip(warped).enumerate() {
            let probes = Probes::new(source, position, plane.disparity);
            let sees = active & probes.is_on_image;
            let mut costs = [splat(simd, model::UNSEEN_COST); 3];
            if sees.any_true() {
                for (probe, cost) in costs.iter_mut().enumerate() {
                    let [variance, covariance] = warped.moments(simd, probe, &taps, &weights, &contrasts);
                    let correlation = correlation(windows.variance, variance, covariance);
                    *cost = sees.select((1.0 - correlation * share).max(0.0), *cost);
                }
            }
            ranking.insert(costs[1], view);
            probed[view] = (costs, probes.px_per_disparity * (1.0 / context.problem.probe_px));
        }

        // Each view's parabola counts inversely to its cost, which is what its match leaves unexplained.
        let [mut gradient, mut curvature, mut evidence, mut seeing] = [zero; 4];
        let limit = (ranking.0[0] * model::PROBED_COST_RATIO + model::PROBED_COST_MARGIN).min(model::MAX_COST);
        let floor = model::ROUNDING_VARIANCE / (windows.variance + model::NOISE_VARIANCE) + model::MIN_PROBED_COST;
        for &([farther, cost, nearer], per_step) in &probed[..warped.len()] {
            let (bend, tilt) = (nearer + farther - cost * 2.0, nearer - farther);
            let weight = only(cost.simd_lt(limit), per_step / (cost + floor));
            gradient += weight * 0.5 * tilt;
            curvature += weight * per_step * bend.max(tilt.abs() * model::MIN_CURVATURE_SHARE);
            evidence += bend / (bend + (cost + floor) * model::HALF_EVIDENCE_RATIO);
            seeing += only(cost.simd_lt(model::UNSEEN_COST), splat(simd, 1.0));
        }
        let curvature = curvature + model::VARIANCE_SCALE / model::MAX_VARIANCE;
        let step = (gradient / curvature).max(-model::MAX_MOVE_PX).min(model::MAX_MOVE_PX);
        let moved = plane.with_disparity(plane.disparity + bulge - step);

        let mut row = band.row_mut(y as usize);
        moved.or(context.is_plausible(&moved), &plane).store(&mut row, x, active);
        let mut cost = zero;
        for ranked in &ranking.0[..context.best_views] {
            cost += ranked.min(1.0) * (1.0 / context.best_views as f32);
        }
        row.store(COST, x, only(active, cost));
        row.store(VARIANCE, x, only(active, model::VARIANCE_SCALE / curvature));
        row.store(EVIDENCE, x, only(active, evidence / seeing.max(1.0).sqrt()));
        row.store(VIEWS, x, only(active, ranking.packed_views().bitcast::<Floats<S>>()));
    }
}
