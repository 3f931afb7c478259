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
    exhaustive: bool,
    /// For each tap, the neighbour's disparity halfway to it, and its weight.
    taps: [(Floats<S>, Floats<S>); SMOOTHNESS_TAPS.len()],
    best: Hypothesis<S>,
    cost: Floats<S>,
    /// The cost with the roughness added.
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
                let active = self.context.foreground(simd, x as isize, y as isize);
                if active.any_true() {
                    group.move_to(simd, x, y, active);
                    self.improve(&group, band, (x as isize, y as isize), active);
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
    fn improve<S: Simd>(&self, group: &Group<S>, band: &mut Band, (x, y): (isize, isize), active: Mask<S>) {
        let (simd, context) = (group.x.simd, self.context);
        let mut random = Random::new(group, context.problem.seed, self.number);
        let own = Plane::load(simd, self.before.row(y), x);
        let own = own.or(own.exists(), &random.plane(context));
        let ranking = group.rank_views(&own, active);
        let cost = ranking.mean_of_best(context.best_views);
        let best = Hypothesis { plane: own, views: ranking.packed_views() };
        let mut contest =
            Contest { context, group, exhaustive: self.exhaustive, taps: [(cost, cost); _], best, cost, total: cost };
        for (tap, (right, down)) in contest.taps.iter_mut().zip(SMOOTHNESS_TAPS) {
            let neighbour = Plane::load(simd, self.row(band, y, down), x + right);
            let weight = context.likeness(simd, (x, y), (right, down), model::ROUGHNESS_COLOUR_REACH)
                + model::MIN_ROUGHNESS_WEIGHT;
            *tap = (neighbour.at(-0.5 * right as f32, -0.5 * down as f32), only(neighbour.exists(), weight));
        }
        contest.total += contest.roughness(&own);

        for region in REGIONS {
            let offered = self.cheapest(simd, band, (x, y), region);
            let best = &contest.best.plane;
            let tilt = (offered.plane.slope_x - best.slope_x).abs() + (offered.plane.slope_y - best.slope_y).abs();
            let change = (offered.plane.disparity - best.disparity).abs() + tilt * model::TILT_LEVER_PX;
            contest.challenge(simd, &offered, active & change.simd_gt(model::MIN_CHANGE_PX));
        }
        let views = contest.best.views;
        for _ in 0..model::random_planes(self.exhaustive) {
            let is_poor = active & contest.cost.simd_gt(model::POOR_COST);
            contest.challenge(simd, &Hypothesis { plane: random.plane(context), views }, is_poor);
        }
        for (shift_px, slant) in PERTURBATIONS {
            let Hypothesis { plane, views } = contest.best;
            let slope = plane.disparity * (slant / context.problem.focal_px);
            let plane = Plane {
                disparity: plane.disparity + random.signed() * shift_px,
                slope_x: plane.slope_x + random.tangent() * slope,
                slope_y: plane.slope_y + random.tangent() * slope,
            };
            contest.challenge(simd, &Hypothesis { plane, views }, active & contest.cost.simd_gt(model::CONVERGED_COST));
        }

        let mut row = band.row_mut(y as usize);
        contest.best.plane.store(&mut row, x, active);
        row.store(COST, x, contest.cost);
        row.store(VARIANCE, x, self.before.row(y).load(simd, VARIANCE, x));
        row.store(VIEWS, x, contest.best.views.bitcast::<Floats<S>>());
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
    /// The price of not meeting the neighbours' planes halfway. Smooth curves pay nothing.
    #[inline(always)]
    fn roughness(&self, plane: &Plane<S>) -> Floats<S> {
        let mut sum = splat(plane.disparity.simd, 0.0);
        for (&(halfway, weight), (right, down)) in self.taps.iter().zip(SMOOTHNESS_TAPS) {
            let gap = (plane.at(0.5 * right as f32, 0.5 * down as f32) - halfway).abs();
            sum += gap.min(model::ROUGHNESS_REACH_PX) * weight;
        }
        sum * (model::ROUGHNESS_COST / (model::ROUGHNESS_REACH_PX * SMOOTHNESS_TAPS.len() as f32))
    }

    /// Scores `rival` for the `active` pixels, giving up on each as soon as it is clearly behind.
    #[inline(never)]
    #[simd]
    fn challenge(&mut self, simd: S, rival: &Hypothesis<S>, active: Mask<S>) {
        let roughness = self.roughness(&rival.plane);
        let to_beat = self.total - roughness;
        let mut alive = active & self.context.is_plausible(&rival.plane) & to_beat.simd_gt(0.0);
        let (count, mut views, mut sum) = (self.context.best_views, rival.views, splat(simd, 0.0));
        if self.exhaustive && alive.any_true() {
            let ranking = self.group.rank_views(&rival.plane, alive);
            (views, sum) = (ranking.packed_views(), ranking.mean_of_best(count) * count as f32);
        } else {
            for rank in 0..count {
                if !alive.any_true() {
                    return;
                }
                sum += self.group.total_in(&rival.plane, (views >> (4 * rank as u32)) & 0xf, alive);
                let allowance = to_beat * (rank + 1) as f32 + model::GIVE_UP_MARGIN;
                alive &= sum.simd_lt(allowance.min(to_beat * count as f32));
            }
        }
        let cost = sum * (1.0 / count as f32);
        let wins = alive & cost.simd_lt(to_beat);
        self.best =
            Hypothesis { plane: rival.plane.or(wins, &self.best.plane), views: wins.select(views, self.best.views) };
        self.cost = wins.select(cost, self.cost);
        self.total = wins.select(cost + roughness, self.total);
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

    /// Anywhere in the range, at any slant.
    #[inline(always)]
    fn plane(&mut self, context: &Context) -> Plane<S> {
        let (least, most) = (context.problem.min_disparity, context.problem.max_disparity);
        let disparity = self.signed() * (0.5 * (most - least)) + 0.5 * (most + least);
        let slope = disparity * (1.0 / context.problem.focal_px);
        Plane { disparity, slope_x: self.tangent() * slope, slope_y: self.tangent() * slope }
    }
}
