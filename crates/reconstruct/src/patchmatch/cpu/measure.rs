//! Sub-pixel disparity and its variance, from two probes beside each plane in each view that sees it.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::cost::{Group, Ranking, SourceLanes};
use super::{Context, Plane};
use crate::lanes::{Floats, LANES, Words, only, splat};
use crate::patchmatch::field::{Band, COST, Field, VARIANCE, VIEWS};
use crate::patchmatch::model;

#[simd]
pub(super) fn run<S: Simd>(simd: S, context: &Context, before: &Field, band: &mut Band) {
    let mut group = Group::new(simd, context);
    for y in band.rows() {
        for x in (0..before.size().width).step_by(LANES) {
            let plane = Plane::load(simd, before.row(y as isize), x as isize);
            let active = plane.exists();
            if !active.any_true() {
                continue;
            }
            group.move_to(simd, x, y, active);
            let mut ranking = Ranking::new(simd);
            for view in 0..context.problem.sources.len() {
                let cost = group.cost_in(simd, &plane, Words::splat(simd, view as u32), active, false);
                ranking.insert(cost.photometric, view);
            }

            // Each view's parabola counts inversely to its cost, which is what its match leaves unexplained.
            let (mut gradient, mut curvature) = (splat(simd, 0.0), splat(simd, 0.0));
            let limit = (ranking.0[0] * model::PROBED_COST_RATIO + model::PROBED_COST_MARGIN).min(model::MAX_COST);
            for rank in 0..model::PROBED_VIEWS.min(context.problem.sources.len()) {
                let (cost, views) = (ranking.0[rank], ranking.view(rank));
                let sees = active & cost.simd_lt(limit);
                if !sees.any_true() {
                    break;
                }
                let step = model::PROBE_PX / SourceLanes::new(views).get(&context.table.px_per_disparity);
                let nearer =
                    group.cost_in(simd, &plane.with_disparity(plane.disparity + step), views, sees, false).photometric;
                let farther =
                    group.cost_in(simd, &plane.with_disparity(plane.disparity - step), views, sees, false).photometric;
                let weight = only(
                    sees & nearer.max(farther).simd_lt(model::UNSEEN_COST),
                    1.0 / ((cost + model::MIN_PROBED_COST) * step * step),
                );
                gradient += weight * step * 0.5 * (nearer - farther);
                curvature +=
                    weight * (nearer + farther - cost * 2.0).max((nearer - farther).abs() * model::MIN_CURVATURE_SHARE);
            }
            let curvature = curvature + model::VARIANCE_SCALE / model::MAX_VARIANCE;
            let moved = plane.with_disparity(
                plane.disparity - (gradient / curvature).max(-model::MAX_MOVE_PX).min(model::MAX_MOVE_PX),
            );

            let (mut row, x) = (band.row_mut(y), x as isize);
            moved.or(context.is_plausible(&moved), &plane).store(&mut row, x, active);
            let mut cost = splat(simd, 0.0);
            for ranked in &ranking.0[..context.best_views] {
                cost += ranked.min(1.0) * (1.0 / context.best_views as f32);
            }
            row.store(COST, x, cost);
            row.store(VARIANCE, x, model::VARIANCE_SCALE / curvature);
            row.store(VIEWS, x, ranking.packed_views().bitcast::<Floats<S>>());
        }
    }
}
