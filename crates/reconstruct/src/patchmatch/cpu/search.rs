//! PatchMatch's propagation and random search.
//!
//! Rows are visited in order and read the rows already done, so a good plane crosses a band in one pass.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::cost::Group;
use super::{Context, Plane};
use crate::lanes::{Floats, LANES, Mask, Words, only, splat, to_floats, to_words};
use crate::patchmatch::field::{Band, COST, Field, Row, VARIANCE, VIEWS};
use crate::patchmatch::model::{self, PERTURBATIONS, REGIONS, SMOOTHNESS_TAPS};

pub(super) struct Pass<'a> {
    pub context: &'a Context<'a>,
    pub before: &'a Field,
    pub downwards: bool,
    pub exhaustive: bool,
    pub number: u32,
}

/// A plane with the views that it is scored in.
#[derive(Clone, Copy)]
struct Hypothesis<S: Simd> {
    plane: Plane<S>,
    views: Words<S>,
}

/// The best hypotheses so far for a group of pixels.
struct Contest<'a, S: Simd> {
    context: &'a Context<'a>,
    group: &'a Group<'a, S>,
    /// For each tap, the neighbour's disparity halfway to it, and its weight.
    taps: [(Floats<S>, Floats<S>); SMOOTHNESS_TAPS.len()],
    best: Hypothesis<S>,
    cost: Floats<S>,
    /// The cost with the penalty added.
    total: Floats<S>,
}

impl Pass<'_> {
    #[simd]
    pub fn run<S: Simd>(&self, simd: S, band: &mut Band) {
        let mut group = Group::new(simd, self.context);
        let rows = band.rows();
        for count in 0..rows.len() {
            let y = if self.downwards { rows.start + count } else { rows.end - 1 - count };
            for x in (0..self.before.size().width).step_by(LANES) {
                let active = self.context.is_searched(simd, x as isize, y as isize);
                if active.any_true() {
                    self.improve(&mut group, band, (x as isize, y as isize), active);
                }
            }
        }
    }

    /// The newest values of the row `down` from `y`.
    #[inline(always)]
    fn row<'r>(&'r self, band: &'r Band, y: isize, down: isize) -> Row<&'r [f32]> {
        let is_done = down != 0 && (down < 0) == self.downwards;
        band.row(y + down).filter(|_| is_done).unwrap_or_else(|| self.before.row(y + down))
    }

    #[inline(always)]
    fn improve<S: Simd>(&self, group: &mut Group<S>, band: &mut Band, (x, y): (isize, isize), active: Mask<S>) {
        let (simd, old) = (group.x.simd, self.before.row(y));
        let own = Hypothesis { plane: Plane::load(simd, old, x), views: old.load(simd, VIEWS, x).bitcast() };
        let (old_cost, variance) = (old.load(simd, COST, x), old.load(simd, VARIANCE, x));
        let mut offers = [own; REGIONS.len()];
        // Most pixels match well and agree with their neighbours. They are left as they are.
        let mut is_open = old_cost.simd_gt(model::POOR_COST) | !own.plane.exists() | Mask::splat(simd, self.exhaustive);
        for (offer, region) in offers.iter_mut().zip(REGIONS) {
            *offer = self.cheapest(simd, band, (x, y), region);
            is_open |= offer.plane.exists() & offer.plane.distance(&own.plane).simd_gt(model::MIN_CHANGE_PX);
        }
        is_open &= active;
        let (mut best, mut cost) = (own, old_cost);
        if is_open.any_true() {
            group.move_to(simd, x as usize, y as usize);
            let contest = self.contest(group, band, (x, y), own, &offers, is_open);
            best = Hypothesis {
                plane: contest.best.plane.or(is_open, &own.plane),
                views: is_open.select(contest.best.views, own.views),
            };
            cost = is_open.select(contest.cost, cost);
        }
        let mut row = band.row_mut(y as usize);
        best.plane.store(&mut row, x, active);
        row.store(COST, x, cost);
        row.store(VARIANCE, x, variance);
        row.store(VIEWS, x, best.views.bitcast::<Floats<S>>());
    }

    #[inline(always)]
    fn contest<'g, S: Simd>(
        &'g self,
        group: &'g Group<S>,
        band: &Band,
        (x, y): (isize, isize),
        own: Hypothesis<S>,
        offers: &[Hypothesis<S>],
        active: Mask<S>,
    ) -> Contest<'g, S> {
        let (simd, context) = (group.x.simd, self.context);
        let mut random = Random::new(group, context.problem.seed, self.number);
        let ranks = !own.plane.exists() | Mask::splat(simd, self.exhaustive);
        let mut best = Hypothesis { plane: own.plane.or(own.plane.exists(), &random.plane(context)), ..own };
        let mut cost = splat(simd, 0.0);
        if (active & !ranks).any_true() {
            for rank in 0..context.best_views as u32 {
                cost += group.total_in(&own.plane, (own.views >> (4 * rank)) & 0xf, active & !ranks)
                    * (1.0 / context.best_views as f32);
            }
        }
        if (active & ranks).any_true() {
            let ranking = group.rank_views(&best.plane, active & ranks);
            cost = ranks.select(ranking.mean_of_best(context.best_views), cost);
            best.views = ranks.select(ranking.packed_views(), best.views);
        }
        let own = best.plane;
        let mut contest = Contest { context, group, taps: [(cost, cost); _], best, cost, total: cost };
        for (tap, (right, down)) in contest.taps.iter_mut().zip(SMOOTHNESS_TAPS) {
            let neighbour = Plane::load(simd, self.row(band, y, down), x + right);
            let weight = context.likeness(simd, (x, y), (right, down), model::ROUGHNESS_COLOUR_REACH)
                + model::MIN_ROUGHNESS_WEIGHT;
            *tap = (neighbour.at(-0.5 * right as f32, -0.5 * down as f32), only(neighbour.exists(), weight));
        }
        contest.total += contest.penalty(&own);

        for offered in offers {
            let differs = offered.plane.distance(&contest.best.plane).simd_gt(model::MIN_CHANGE_PX);
            contest.challenge(simd, offered, active & differs, self.exhaustive);
        }
        let is_textured =
            group.windows.variance().simd_gt(model::MIN_TEXTURE_VARIANCE) | Mask::splat(simd, self.exhaustive);
        for _ in 0..model::random_planes(self.exhaustive) {
            let is_poor = active & is_textured & contest.cost.simd_gt(model::POOR_COST);
            if is_poor.any_true() {
                // The view that it is tried in first. The better sources come up more often.
                let pick = random.signed();
                let views = to_words(pick * pick * (context.problem.sources.len() as f32 - 0.01));
                contest.challenge(simd, &Hypothesis { plane: random.plane(context), views }, is_poor, true);
            }
        }
        let converged = model::converged_cost(self.exhaustive);
        for (shift_px, slant) in PERTURBATIONS {
            let Hypothesis { plane, views } = contest.best;
            let slope = plane.disparity * (slant / context.problem.focal_px);
            let plane = Plane {
                disparity: plane.disparity + random.signed() * shift_px,
                slope_x: plane.slope_x + random.tangent() * slope,
                slope_y: plane.slope_y + random.tangent() * slope,
            };
            contest.challenge(
                simd,
                &Hypothesis { plane, views },
                active & is_textured & contest.cost.simd_gt(converged),
                false,
            );
        }
        contest
    }

    /// The plane of a region's cheapest pixel, continued to this one.
    #[inline(always)]
    fn cheapest<S: Simd>(
        &self,
        simd: S,
        band: &Band,
        (x, y): (isize, isize),
        region: &[(isize, isize)],
    ) -> Hypothesis<S> {
        let zero = splat(simd, 0.0);
        let mut best =
            Hypothesis { plane: Plane { disparity: zero, slope_x: zero, slope_y: zero }, views: zero.bitcast() };
        let mut least = splat(simd, f32::MAX);
        for &(right, ahead) in region {
            let down = if self.downwards { ahead } else { -ahead };
            let row = self.row(band, y, down);
            let (plane, cost) = (Plane::load(simd, row, x + right), row.load(simd, COST, x + right));
            let is_better = plane.exists() & cost.simd_lt(least);
            least = is_better.select(cost, least);
            best.plane = plane.with_disparity(plane.at(-right as f32, -down as f32)).or(is_better, &best.plane);
            best.views = is_better.select(row.load(simd, VIEWS, x + right).bitcast(), best.views);
        }
        best
    }
}

impl<S: Simd> Contest<'_, S> {
    /// The price of not meeting the neighbours' planes halfway, where smooth curves pay nothing, and of lying at an
    /// unwanted depth.
    #[inline(always)]
    fn penalty(&self, plane: &Plane<S>) -> Floats<S> {
        let mut sum = splat(plane.disparity.simd, 0.0);
        for (&(halfway, weight), (right, down)) in self.taps.iter().zip(SMOOTHNESS_TAPS) {
            let gap = (plane.at(0.5 * right as f32, 0.5 * down as f32) - halfway).abs();
            sum += gap.min(model::ROUGHNESS_REACH_PX) * weight;
        }
        let [least, most] = self.context.problem.wanted_disparities;
        let is_unwanted = plane.disparity.simd_lt(least) | plane.disparity.simd_gt(most);
        sum * (model::ROUGHNESS_COST / (model::ROUGHNESS_REACH_PX * SMOOTHNESS_TAPS.len() as f32))
            + only(is_unwanted, splat(sum.simd, model::UNWANTED_COST))
    }

    /// Scores `rival` for the `active` pixels, giving up on each as soon as it is clearly behind. If
    /// `ranks_all`, it must do well in its first view, and is then scored in all.
    #[inline(never)]
    #[simd]
    fn challenge(&mut self, simd: S, rival: &Hypothesis<S>, active: Mask<S>, ranks_all: bool) {
        let penalty = self.penalty(&rival.plane);
        let to_beat = self.total - penalty;
        let mut alive = active & self.context.is_plausible(&rival.plane) & to_beat.simd_gt(0.0);
        let (count, mut views, mut sum) = (self.context.best_views, rival.views, splat(simd, 0.0));
        for rank in 0..if ranks_all { 1 } else { count } {
            if !alive.any_true() {
                return;
            }
            sum += self.group.total_in(&rival.plane, (views >> (4 * rank as u32)) & 0xf, alive);
            let allowance = if ranks_all {
                to_beat.min(model::MAX_COST)
            } else {
                to_beat * (rank + 1) as f32 + model::GIVE_UP_MARGIN
            };
            alive &= sum.simd_lt(allowance.min(to_beat * count as f32));
        }
        if ranks_all && alive.any_true() {
            let ranking = self.group.rank_views(&rival.plane, alive);
            (views, sum) = (ranking.packed_views(), ranking.mean_of_best(count) * count as f32);
        }
        let cost = sum * (1.0 / count as f32);
        let wins = alive & cost.simd_lt(to_beat);
        self.best =
            Hypothesis { plane: rival.plane.or(wins, &self.best.plane), views: wins.select(views, self.best.views) };
        self.cost = wins.select(cost, self.cost);
        self.total = wins.select(cost + penalty, self.total);
    }
}

/// Numbers that depend only on the pixel, the view and the pass.
struct Random<S: Simd>(Words<S>);

impl<S: Simd> Random<S> {
    #[inline(always)]
    fn new(group: &Group<S>, seed: u32, pass: u32) -> Self {
        let pixel = to_words(group.x) * 0x85eb_ca6b + to_words(group.y) * 0xc2b2_ae35;
        Self(pixel ^ seed.wrapping_mul(256).wrapping_add(pass).wrapping_mul(0x27d4_eb2f))
    }

    /// Uniform from -1 to 1.
    #[inline(always)]
    fn signed(&mut self) -> Floats<S> {
        self.0 += 0x9e37_79b9;
        let mixed = (self.0 ^ (self.0 >> 16)) * 0x7feb_352d;
        to_floats((mixed ^ (mixed >> 15)) * 0x846c_a68b) * (1.0 / 2_147_483_648.0)
    }

    #[inline(always)]
    fn tangent(&mut self) -> Floats<S> {
        let uniform = self.signed();
        uniform / (model::TANGENT_POLE - uniform * uniform)
    }

    /// At any slant, and either in the likely range or anywhere at all.
    #[inline(always)]
    fn plane(&mut self, context: &Context) -> Plane<S> {
        let [least, most] = context.problem.likely_disparities;
        let (draw, share) = (self.signed(), self.signed().abs());
        let disparity =
            draw.simd_gt(0.0).select(share * (most - least) + least, share * share * context.problem.nearest_disparity);
        let slope = disparity * (1.0 / context.problem.focal_px);
        Plane { disparity, slope_x: self.tangent() * slope, slope_y: self.tangent() * slope }
    }
}
