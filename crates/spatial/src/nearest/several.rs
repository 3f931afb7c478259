//! The several nearest points to one query.

use fearless_simd::{Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::DVec3;
use mvskit_geometry::simd::{self, set_bits};

use super::search::nearest_lane;
use super::{Neighbour, Node, PointIndex};
use crate::lanes::{self, LANES, RELATIVE_SLACK, gap_squared};

struct Search<'a> {
    exact: DVec3,
    narrowed: [f32; 3],
    count: usize,
    /// A point with a larger squared f32 distance is not among the nearest.
    bound: f32,
    /// Squared distances and positions in the index, ascending.
    best: &'a mut [(f64, usize)],
    filled: usize,
}

impl PointIndex {
    /// Replaces `found` with the `count` points nearest to `query`, nearest first, or with all if there are fewer.
    ///
    /// Time grows with the square of `count`, which is meant to be tens rather than thousands.
    pub fn nearest_several(&self, query: DVec3, count: usize, found: &mut Vec<Neighbour>) {
        found.clear();
        let count = count.min(self.points.len());
        if count == 0 || !query.is_finite() {
            return;
        }
        let best = &mut vec![(0.0, 0); count];
        let mut search =
            Search { exact: query, narrowed: self.frame.narrow(query), count, bound: f32::INFINITY, best, filled: 0 };
        dispatch!(simd::level(), simd => walk(simd, self, &self.root, &mut search));
        found.extend(search.best[..search.filled].iter().map(|&(squared, position)| Neighbour {
            index: self.input_indices[position] as usize,
            point: self.points.get(position),
            distance: squared.sqrt(),
        }));
    }
}

#[simd]
fn walk<S: Simd>(simd: S, index: &PointIndex, node: &Node, search: &mut Search) {
    let gaps = gap_squared(node.boxes(simd), [lanes::splat(simd, search.narrowed); 2]);
    let mut pending = node.occupied & gaps.simd_le(search.bound).to_bitmask();
    while pending != 0 {
        let child = nearest_lane(simd, gaps, pending);
        if let Some(child) = node.children.get(child) {
            walk(simd, index, child, search);
        } else {
            let first = node.first_point + child * LANES;
            search.scan(simd, index, first);
            // A node's only leaf may stand for any number of copies of a point, which follow it.
            if node.occupied == 1 {
                let end = (first + search.count).min(index.points.len());
                (first + LANES..end).step_by(LANES).for_each(|next| search.scan(simd, index, next));
            }
        }
        pending &= !(1 << child) & gaps.simd_le(search.bound).to_bitmask();
    }
}

impl Search<'_> {
    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, index: &PointIndex, first: usize) {
        let [x, y, z] = index.leaf(first);
        let leaf = [f32x16::from_slice(simd, x), f32x16::from_slice(simd, y), f32x16::from_slice(simd, z)];
        let squared = lanes::distance_squared(leaf, lanes::splat(simd, self.narrowed));
        for position in set_bits(squared.simd_le(self.bound).to_bitmask()).map(|lane| first + lane) {
            if position < index.points.len() {
                self.offer((index.points.get(position).distance_squared(self.exact), position));
            }
        }
        if self.filled == self.count {
            let farthest = (self.best[self.count - 1].0.sqrt() * index.frame.scale) as f32;
            self.bound = (farthest * (1.0 + RELATIVE_SLACK) + lanes::slack(self.narrowed)).powi(2);
        }
    }

    #[inline(always)]
    fn offer(&mut self, candidate: (f64, usize)) {
        let mut place = self.filled;
        while place > 0 && candidate < self.best[place - 1] {
            place -= 1;
        }
        // A short leaf is read on into the next, so a point can be offered twice.
        if place < self.count && (place == 0 || self.best[place - 1] != candidate) {
            self.filled = (self.filled + 1).min(self.count);
            self.best.copy_within(place..self.filled - 1, place + 1);
            self.best[place] = candidate;
        }
    }
}
