//! The several nearest neighbours of each of a cloud's own points.
//!
//! The sixteen points of a leaf search together, one in each lane. Each keeps a sorted list, through which a candidate
//! sinks by minima and maxima, with no branch.

use fearless_simd::{Simd, dispatch, f32x16, f64x8, prelude::*, u64x8};
use fearless_simd_macros::simd;
use mvskit_geometry::simd::{self, set_bits};
use mvskit_geometry::{Cancelled, Progress};
use rayon::prelude::*;

use super::search::nearest_lane;
use super::{Node, PointIndex};
use crate::lanes::{self, LANES, Points, RELATIVE_SLACK, gap_squared};

/// A key is a squared distance whose last bits are the point's position, so keys differ and order as distances do.
const POSITION_BITS: u64 = u32::MAX as u64;

/// Sixteen f64 lanes.
type Wide<S> = [f64x8<S>; 2];

struct Search<'a, S: Simd> {
    index: &'a PointIndex,
    exact: [Wide<S>; 3],
    narrowed: Points<S>,
    slack: f32x16<S>,
    /// A box with a larger squared f32 distance holds none of the nearest.
    bound: f32x16<S>,
    /// Each lane's least keys, ascending.
    best: Vec<Wide<S>>,
}

impl PointIndex {
    /// For each of [`points`](Self::points), what `describe` makes of its position and of those of its `count` nearest.
    ///
    /// They come nearest first, so the point or a copy of it leads; a smaller cloud gives all its points. Distances
    /// within a millionth of each other count as equal. Advances `progress` by one for each point.
    pub fn map_neighbourhoods<T: Clone + Default + Send>(
        &self,
        count: usize,
        describe: impl Fn(usize, &[u32]) -> T + Sync,
        progress: &dyn Progress,
    ) -> Result<Vec<T>, Cancelled> {
        let count = count.clamp(1, self.points.len().max(1));
        let mut results = Vec::new();
        results.par_extend(rayon::iter::repeat_n(T::default(), self.points.len()));
        self.batches(&mut results).into_par_iter().with_max_len(1).try_for_each(|(mut first, sizes, results)| {
            progress.check()?;
            progress.advance(results.len() as u64);
            let (mut found, mut results) = (vec![0; LANES * count], results.iter_mut());
            for &size in sizes {
                let end = first + size as usize;
                for leaf in (first..end).step_by(LANES).map(|start| start..end.min(start + LANES)) {
                    dispatch!(simd::level(), simd => search(simd, self, leaf.start, leaf.len(), &mut found));
                    for ((position, nearest), result) in leaf.zip(found.chunks(count)).zip(&mut results) {
                        *result = describe(position, nearest);
                    }
                }
                first = end;
            }
            Ok(())
        })?;
        Ok(results)
    }
}

/// Fills a sixteenth of `found` for each of the `len` points from `first`.
#[simd]
fn search<S: Simd>(simd: S, index: &PointIndex, first: usize, len: usize, found: &mut [u32]) {
    let count = found.len() / LANES;
    let (mut exact, mut narrowed, mut slack) = ([[0.0; LANES]; 3], [[0.0; LANES]; 3], [0.0; LANES]);
    for lane in 0..LANES {
        let position = first + lane.min(len - 1);
        let (point, in_frame) = (index.points.get(position), index.narrowed.each_ref().map(|axis| axis[position]));
        for axis in 0..3 {
            (exact[axis][lane], narrowed[axis][lane]) = (point[axis], in_frame[axis]);
        }
        slack[lane] = lanes::slack(in_frame);
    }
    let mut search = Search {
        index,
        exact: [wide(simd, &exact[0]), wide(simd, &exact[1]), wide(simd, &exact[2])],
        narrowed: lanes::load(simd, &narrowed),
        slack: f32x16::from_slice(simd, &slack),
        bound: f32x16::splat(simd, f32::INFINITY),
        best: vec![[f64x8::splat(simd, f64::INFINITY); 2]; count],
    };
    walk(simd, &index.root, &mut search, (1 << len) - 1);
    for (rank, [low, high]) in search.best.iter().enumerate() {
        for (lane, key) in low.as_slice().iter().chain(high.as_slice()).enumerate() {
            found[lane * count + rank] = key.to_bits() as u32;
        }
    }
}

#[inline(always)]
fn wide<S: Simd>(simd: S, values: &[f64; LANES]) -> Wide<S> {
    [f64x8::from_slice(simd, &values[..LANES / 2]), f64x8::from_slice(simd, &values[LANES / 2..])]
}

/// The `active` lanes take turns to lead the way, so that one that lies apart does not search in the others' order.
#[simd]
fn walk<S: Simd>(simd: S, node: &Node, search: &mut Search<S>, active: u64) {
    let mut pending = node.occupied;
    for leader in set_bits(active).map(|lane| lane % LANES) {
        let point = [search.narrowed[0][leader], search.narrowed[1][leader], search.narrowed[2][leader]];
        let gaps = gap_squared(node.boxes(simd), [lanes::splat(simd, point); 2]);
        while let wanted @ 1.. = pending & gaps.simd_le(search.bound[leader]).to_bitmask() {
            let child = nearest_lane(simd, gaps, wanted);
            pending &= !(1 << child);
            if let Some(below) = node.children.get(child) {
                let gaps = gap_squared(node.child_box(simd, child), [search.narrowed; 2]);
                walk(simd, below, search, active & gaps.simd_le(search.bound).to_bitmask());
            } else {
                // A node's only leaf may stand for any number of copies of a point.
                let most = if node.occupied == 1 { LANES.max(search.best.len()) } else { LANES };
                let first = node.points.start + child * LANES;
                search.scan(simd, first..node.points.end.min(first + most));
            }
        }
    }
}

impl<S: Simd> Search<'_, S> {
    #[inline(always)]
    fn scan(&mut self, simd: S, positions: std::ops::Range<usize>) {
        let last = self.best.len() - 1;
        for position in positions {
            let point = self.index.points.get(position);
            let mut keys = [f64x8::splat(simd, 0.0); 2];
            for (half, key) in keys.iter_mut().enumerate() {
                let [x, y, z] = &self.exact;
                let (x, y, z) = (x[half] - point.x, y[half] - point.y, z[half] - point.z);
                // Keys stay normal numbers, which no mode of the processor flushes to zero.
                let squared: u64x8<S> = (x * x + y * y + z * z).max(f64::MIN_POSITIVE).min(f64::MAX).bitcast();
                *key = (squared & !POSITION_BITS | position as u64).bitcast();
            }
            if (keys[0].simd_lt(self.best[last][0]) | keys[1].simd_lt(self.best[last][1])).any_true() {
                for held in &mut self.best {
                    for half in 0..2 {
                        (held[half], keys[half]) = (held[half].min(keys[half]), held[half].max(keys[half]));
                    }
                }
            }
        }
        let mut reach = [0.0; LANES];
        for (reach, keys) in reach.chunks_exact_mut(LANES / 2).zip(self.best[last]) {
            let distances = keys.sqrt() * (self.index.frame.scale * (1.0 + f64::from(RELATIVE_SLACK)));
            reach.iter_mut().zip(distances.as_slice()).for_each(|(reach, &distance)| *reach = distance as f32);
        }
        let reach = f32x16::from_slice(simd, &reach) * (1.0 + RELATIVE_SLACK) + self.slack;
        self.bound = reach * reach;
    }
}
