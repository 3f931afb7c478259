//! The cost of planes for sixteen neighbouring pixels.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, u8x64};
use fearless_simd_macros::simd;

use super::atlas::{PARTS_PER_LEVEL, Pattern, Samples, Warp};
use super::{Context, Plane};
use crate::lanes::{Floats, LANES, Mask, Words, counting_from, gather, set_lanes, splat, to_words};
use crate::patchmatch::model;

/// The most views that a [`Ranking`] holds.
pub(super) const RANKS: usize = 8;

/// One reference window, as its even and its odd samples.
#[derive(Clone, Copy)]
struct Patch<S: Simd> {
    /// They sum to 1.
    weights: [Floats<S>; 2],
    /// The weights times the differences from the mean.
    weighted_values: [Floats<S>; 2],
    mean: f32,
}

/// Sixteen pixels of one row, ready to be matched.
pub(super) struct Group<'a, S: Simd> {
    context: &'a Context<'a>,
    pattern: Pattern<S>,
    pub x: Floats<S>,
    pub y: Floats<S>,
    patches: [Patch<S>; LANES],
    variance: Floats<S>,
    /// Working space, one for each channel.
    samples: RefCell<[Samples<S>; 3]>,
}

/// What one source says of a plane.
#[derive(Clone, Copy)]
pub(super) struct ViewCost<S: Simd> {
    pub photometric: Floats<S>,
    /// The source's earlier disparity less the plane's: positive where it saw something nearer.
    pub disagreement: Floats<S>,
}

/// Costs in rising order. The low four bits of each hold its view's number, so that sorting carries it along.
pub(super) struct Ranking<S: Simd>(pub [Floats<S>; RANKS]);

impl<S: Simd> Ranking<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self([splat(simd, 1024.0); RANKS])
    }

    #[inline(always)]
    pub fn insert(&mut self, cost: Floats<S>, view: usize) {
        let mut carried: Floats<S> = (((cost + 1e-6).bitcast::<Words<S>>() & !0xf) | view as u32).bitcast();
        for held in &mut self.0 {
            (*held, carried) = (held.min(carried), held.max(carried));
        }
    }

    #[inline(always)]
    pub fn view(&self, rank: usize) -> Words<S> {
        self.0[rank].bitcast::<Words<S>>() & 0xf
    }

    /// The best seven views in four bits each, which is never a NaN's bit pattern.
    #[inline(always)]
    pub fn packed_views(&self) -> Words<S> {
        let mut packed = self.view(0);
        for rank in 1..RANKS - 1 {
            packed |= self.view(rank) << (4 * rank as u32);
        }
        packed
    }

    #[inline(always)]
    pub fn mean_of_best(&self, count: usize) -> Floats<S> {
        let mut sum = self.0[0];
        for cost in &self.0[1..count] {
            sum += *cost;
        }
        sum * (1.0 / count as f32)
    }
}

impl<'a, S: Simd> Group<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, context: &'a Context<'a>) -> Self {
        let (zero, pattern) = (splat(simd, 0.0), Pattern::new(simd));
        let patch = Patch { weights: [zero; 2], weighted_values: [zero; 2], mean: 0.0 };
        Self {
            context,
            pattern,
            x: zero,
            y: zero,
            patches: [patch; LANES],
            variance: zero,
            samples: RefCell::new(std::array::from_fn(|_| Samples::new(simd))),
        }
    }

    /// Takes up the `active` ones of the pixels from (`x`, `y`) on. Samples are weighted by likeness to the centre,
    /// so that a window on an edge matches only its own side.
    #[simd]
    pub fn move_to(&mut self, simd: S, x: usize, y: usize, active: Mask<S>) {
        let Context { atlas, guide, .. } = self.context;
        (self.x, self.y) = (counting_from(simd, x), splat(simd, y as f32));
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let warp = Warp { centre: [self.x, self.y], right: [one, zero], down: [zero, one] };
        let reach = warp.reach(&self.pattern);
        let samples = self.samples.get_mut();
        for (samples, &top) in samples.iter_mut().zip(&atlas.tops) {
            atlas.sample(&self.pattern, &atlas.place(&warp, reach, Words::splat(simd, top as u32)), active, samples);
        }
        let row = guide.row(y as isize);
        let mut centres = [zero; 3];
        for (channel, centre) in centres.iter_mut().enumerate() {
            *centre = row.load(simd, channel, x as isize) * PARTS_PER_LEVEL;
        }
        let mut sums = [LaneSums::new(simd); 3];
        for lane in set_lanes(active) {
            let (grey, red, blue) = (samples[0].get(lane), samples[1].get(lane), samples[2].get(lane));
            let patch = &mut self.patches[lane];
            let mut capped = zero;
            for half in 0..2 {
                let value = grey[half] - centres[0][lane];
                let unlikeness =
                    value.abs() + (red[half] - centres[1][lane]).abs() + (blue[half] - centres[2][lane]).abs();
                (patch.weighted_values[half], patch.weights[half]) = (value, unlikeness);
                capped += unlikeness.min(model::MAX_CONTRAST * PARTS_PER_LEVEL);
            }
            sums[0].set(lane, capped);
        }
        let contrast = sums[0].totals(simd) * (1.0 / model::SAMPLES as f32);
        let per_part = 1.0 / (contrast * model::REACH_PER_CONTRAST + model::COLOUR_REACH * PARTS_PER_LEVEL);
        for lane in set_lanes(active) {
            let patch = &mut self.patches[lane];
            let mut squares = zero;
            for half in 0..2 {
                let (value, unlikeness) = (patch.weighted_values[half], patch.weights[half]);
                let nearness = 1.0 - self.pattern.squared_distances[half] * model::REACH_PER_SQUARED_PX;
                let likeness = (nearness - unlikeness * per_part[lane]).max(model::MIN_LIKENESS);
                patch.weights[half] = (likeness * likeness) * (likeness * likeness);
                patch.weighted_values[half] = patch.weights[half] * value;
                squares += patch.weighted_values[half] * value;
            }
            sums[0].set(lane, patch.weights[0] + patch.weights[1]);
            sums[1].set(lane, patch.weighted_values[0] + patch.weighted_values[1]);
            sums[2].set(lane, squares);
        }
        let per_weight = 1.0 / sums[0].totals(simd).max(1e-9);
        let mean = sums[1].totals(simd) * per_weight;
        self.variance = (sums[2].totals(simd) * per_weight - mean * mean).max(0.0);
        for lane in set_lanes(active) {
            let patch = &mut self.patches[lane];
            patch.mean = centres[0][lane] + mean[lane];
            for half in 0..2 {
                patch.weights[half] *= per_weight[lane];
                patch.weighted_values[half] =
                    patch.weighted_values[half] * per_weight[lane] - patch.weights[half] * mean[lane];
            }
        }
    }

    /// Scores each `active` pixel's plane in its own one of `views`.
    #[inline(never)]
    #[simd]
    pub fn cost_in(
        &self,
        simd: S,
        plane: &Plane<S>,
        views: Words<S>,
        active: Mask<S>,
        check_depth: bool,
    ) -> ViewCost<S> {
        let Context { atlas, table, earlier_disparities, .. } = self.context;
        let source = SourceLanes::new(views);
        // The homogeneous pixel, and its derivatives along the reference's x and y.
        let (mut landed, mut right, mut down) = ([self.x; 3], [self.x; 3], [self.x; 3]);
        for axis in 0..3 {
            let (along_x, along_y) = (source.get(&table.at_infinity[0][axis]), source.get(&table.at_infinity[1][axis]));
            let (origin, epipole) = (source.get(&table.at_infinity[2][axis]), source.get(&table.epipole[axis]));
            landed[axis] = along_x * self.x + along_y * self.y + origin + epipole * plane.disparity;
            right[axis] = along_x + epipole * plane.slope_x;
            down[axis] = along_y + epipole * plane.slope_y;
        }
        let scale = 1.0 / landed[2];
        let centre = [landed[0] * scale, landed[1] * scale];
        let warp = Warp {
            centre,
            right: [(right[0] - centre[0] * right[2]) * scale, (right[1] - centre[1] * right[2]) * scale],
            down: [(down[0] - centre[0] * down[2]) * scale, (down[1] - centre[1] * down[2]) * scale],
        };
        let area = warp.right[0] * warp.down[1] - warp.right[1] * warp.down[0];
        let reach = warp.reach(&self.pattern);
        let visible = active
            & landed[2].simd_gt(0.0)
            & area.simd_gt(source.get(&table.min_area))
            & area.simd_lt(model::AREA_CHANGE[1])
            & warp.is_inside(reach, [source.get(&table.size[0]), source.get(&table.size[1])]);
        let placement = atlas.place(&warp, reach, source.get(&table.top).bitcast());

        let mut disagreement = splat(simd, 0.0);
        if check_depth {
            let zoom = source.get(&table.earlier_scale);
            let (width, first): (Words<S>, Words<S>) =
                (source.get(&table.earlier_width).bitcast(), source.get(&table.earlier_first).bitcast());
            let index = to_words((centre[1] + 0.5) * zoom) * width + to_words((centre[0] + 0.5) * zoom) + first;
            disagreement = gather(earlier_disparities, visible.select(index, first)) * landed[2] - plane.disparity;
        }

        let mut sums = [LaneSums::new(simd); 3];
        let samples = &mut self.samples.borrow_mut()[0];
        atlas.sample(&{ self.pattern }, &placement, visible, samples);
        for lane in set_lanes(visible) {
            let patch = &self.patches[lane];
            let [even, odd] = samples.get(lane);
            let (even, odd) = (even - patch.mean, odd - patch.mean);
            let weighted = [even * patch.weights[0], odd * patch.weights[1]];
            sums[0].set(lane, weighted[0] + weighted[1]);
            sums[1].set(lane, weighted[0].mul_add(even, weighted[1] * odd));
            sums[2].set(lane, patch.weighted_values[0].mul_add(even, patch.weighted_values[1] * odd));
        }
        let (mean, noise) = (sums[0].totals(simd), model::NOISE_VARIANCE * PARTS_PER_LEVEL * PARTS_PER_LEVEL);
        let variance = (sums[1].totals(simd) - mean * mean).max(0.0);
        let correlation = (sums[2].totals(simd) + noise) / ((variance + noise) * (self.variance + noise)).sqrt();
        ViewCost {
            photometric: visible.select((1.0 - correlation).max(0.0), splat(simd, model::UNSEEN_COST)),
            disagreement: visible.select(disagreement, splat(simd, f32::MAX)),
        }
    }

    /// Photometric and geometric cost together.
    #[inline(always)]
    pub fn total_in(&self, plane: &Plane<S>, views: Words<S>, active: Mask<S>) -> Floats<S> {
        let cost = self.cost_in(views.simd, plane, views, active, self.context.has_earlier);
        let distance = (cost.disagreement.abs() * (1.0 / model::INCONSISTENCY_REACH_PX)).min(1.0);
        cost.photometric.min(model::MAX_COST) + distance * model::INCONSISTENCY_COST
    }

    /// All sources, by [`Self::total_in`].
    #[inline(always)]
    pub fn rank_views(&self, plane: &Plane<S>, active: Mask<S>) -> Ranking<S> {
        let simd = self.x.simd;
        let mut ranking = Ranking::new(simd);
        for view in 0..self.context.problem.sources.len() {
            ranking.insert(self.total_in(plane, Words::splat(simd, view as u32), active), view);
        }
        ranking
    }
}

/// Looks up each lane's source in the columns of a `SourceTable`.
pub(super) struct SourceLanes<S: Simd>(u8x64<S>);

impl<S: Simd> SourceLanes<S> {
    #[inline(always)]
    pub fn new(views: Words<S>) -> Self {
        Self((views * 0x0404_0404 + 0x0302_0100).bitcast())
    }

    #[inline(always)]
    pub fn get(&self, column: &[f32; LANES]) -> Floats<S> {
        Floats::load_array_ref(self.0.simd, column).swizzle_dyn(self.0)
    }
}

/// One sum over samples for each pixel. The last additions are shared by all sixteen.
#[derive(Clone, Copy)]
struct LaneSums<S: Simd>([f32x4<S>; LANES]);

impl<S: Simd> LaneSums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([f32x4::splat(simd, 0.0); LANES])
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, terms: Floats<S>) {
        let (low, high) = terms.split();
        let (low, high) = (low + high).split();
        self.0[lane] = low + high;
    }

    #[inline(always)]
    fn totals(&self, simd: S) -> Floats<S> {
        let mut blocks = [splat(simd, 0.0); 4];
        for (block, parts) in blocks.iter_mut().zip(self.0.chunks_exact(4)) {
            *block = parts[0].combine(parts[1]).combine(parts[2].combine(parts[3]));
        }
        add_pairs(add_pairs(blocks[0], blocks[1]), add_pairs(blocks[2], blocks[3]))
    }
}

#[inline(always)]
fn add_pairs<S: Simd>(first: Floats<S>, second: Floats<S>) -> Floats<S> {
    let (even, odd) = first.deinterleave(second);
    even + odd
}
