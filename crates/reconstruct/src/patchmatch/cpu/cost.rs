//! The cost of planes for sixteen neighbouring pixels.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::atlas::{Pattern, Samples, Warp};
use super::window::Windows;
use super::{Context, Plane};
use crate::lanes::{Floats, Lookup, Mask, Words, counting_from, gather, splat, to_words};
use crate::patchmatch::model;

/// The most views that a [`Ranking`] holds.
pub(super) const RANKS: usize = 8;

/// Sixteen pixels of one row, ready to be matched.
pub(super) struct Group<'a, S: Simd> {
    context: &'a Context<'a>,
    pattern: Pattern<S>,
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub windows: Windows<S>,
    /// Working space.
    samples: RefCell<Samples<S>>,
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
        let (zero, samples) = (splat(simd, 0.0), RefCell::new(Samples::new(simd)));
        Self { context, pattern: Pattern::new(simd), x: zero, y: zero, windows: Windows::new(simd), samples }
    }

    /// Takes up the pixels from (`x`, `y`) on.
    #[inline(always)]
    pub fn move_to(&mut self, simd: S, x: usize, y: usize) {
        (self.x, self.y) = (counting_from(simd, x), splat(simd, y as f32));
        self.windows.take(simd, &self.context.guide, x, y);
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
        let source = Lookup::new(views);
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
        if !visible.any_true() {
            return ViewCost { photometric: splat(simd, model::UNSEEN_COST), disagreement: splat(simd, f32::MAX) };
        }
        let placement = atlas.place(&warp, reach, source.get(&table.top).bitcast());

        let mut disagreement = splat(simd, 0.0);
        if check_depth {
            let zoom = source.get(&table.earlier_scale);
            let (width, first): (Words<S>, Words<S>) =
                (source.get(&table.earlier_width).bitcast(), source.get(&table.earlier_first).bitcast());
            let index = to_words((centre[1] + 0.5) * zoom) * width + to_words((centre[0] + 0.5) * zoom) + first;
            disagreement = gather(earlier_disparities, visible.select(index, first)) * landed[2] - plane.disparity;
        }

        let samples = &mut *self.samples.borrow_mut();
        atlas.sample(&{ self.pattern }, &placement, visible, samples);
        let correlation = self.windows.correlations(samples, visible);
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
        let price = if self.context.has_earlier { model::INCONSISTENCY_COST } else { 0.0 };
        cost.photometric.min(model::MAX_COST) + distance * price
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
