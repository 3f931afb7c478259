//! Building the tree: halve boxes down to blocks of 256 points, then pack each block into full leaves.

use std::ops::Range;

use fearless_simd::{Select, Simd, dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::Vec3A;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Bounds, Cancelled, Coordinate, PositionSlice, Progress, simd, with_slice};
use rayon::prelude::*;

use super::{Frame, Node, PointIndex};
use crate::lanes::LANES;

const BLOCK: usize = LANES * LANES;
/// Smaller parts stay on one thread, and so reuse one spare buffer that is in cache.
const MIN_PARALLEL: usize = 1 << 16;

/// x, y, z and the bits of the input index, which are only ever moved.
type Columns<'a> = [&'a mut [f32]; 4];

#[derive(Clone, Copy)]
struct Box3 {
    min: Vec3A,
    max: Vec3A,
}

impl Box3 {
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline(always)]
    fn with(self, point: Vec3A) -> Self {
        self.union(Self { min: point, max: point })
    }

    #[inline(always)]
    fn widest_axis(self) -> usize {
        (self.max - self.min).max_position()
    }
}

impl Node {
    fn new(boxes: impl IntoIterator<Item = Box3>, children: Vec<Node>, points: Range<usize>) -> Self {
        let mut node = Self { corners: [[[0.0; LANES]; 3]; 2], occupied: 0, children, points };
        for (lane, bounds) in boxes.into_iter().enumerate() {
            node.occupied |= 1 << lane;
            for axis in 0..3 {
                node.corners[0][axis][lane] = bounds.min[axis];
                node.corners[1][axis][lane] = bounds.max[axis];
            }
        }
        node
    }

    fn over(siblings: Vec<(Box3, Node)>) -> (Box3, Node) {
        let (boxes, children): (Vec<_>, _) = siblings.into_iter().unzip();
        (boxes.iter().copied().fold(Box3::EMPTY, Box3::union), Node::new(boxes, children, 0..0))
    }
}

pub fn index(points: PositionSlice, progress: &dyn Progress) -> Result<PointIndex, Cancelled> {
    let count = points.len();
    let frame = Frame::fitting(points);
    let bounds = Bounds::of(points);
    let mut columns: [Vec<f32>; 4] = std::array::from_fn(|_| zeroed_vec(count + LANES));
    let [x, y, z, indices] = columns.each_mut().map(|column| column[..count].par_chunks_mut(MIN_PARALLEL));
    with_slice!(points, points => (points.par_chunks(MIN_PARALLEL), x, y, z, indices)
    .into_par_iter()
    .enumerate()
    .for_each(|(chunk, (points, x, y, z, indices))| {
        for (k, &point) in points.iter().enumerate() {
            [x[k], y[k], z[k]] = frame.narrow(Coordinate::widen(point));
            indices[k] = f32::from_bits((chunk * MIN_PARALLEL + k) as u32);
        }
    }));

    let mut spare: [Vec<f32>; 4] = std::array::from_fn(|_| zeroed_vec(count));
    let whole = Part {
        columns: columns.each_mut().map(|column| &mut column[..count]),
        first: 0,
        bounds: Box3 { min: frame.narrow(bounds.min).into(), max: frame.narrow(bounds.max).into() },
    };
    let mut block_sizes = Vec::new();
    let siblings = whole.build(spare.each_mut().map(Vec::as_mut_slice), points, &mut block_sizes, progress);
    drop(spare);
    progress.check()?;

    let [x, y, z, indices] = columns;
    let mut input_indices: Vec<u32> = bytemuck::cast_vec(indices);
    input_indices.truncate(count);
    // Padding is never the nearest: its squared distance overflows.
    let narrowed = [x, y, z].map(|mut column| {
        column[count..].fill(f32::INFINITY);
        column
    });
    let points = points.select(&input_indices);
    Ok(PointIndex { points, input_indices, bounds, frame, narrowed, root: Node::over(siblings).1, block_sizes })
}

struct Part<'a> {
    columns: Columns<'a>,
    first: usize,
    bounds: Box3,
}

fn split_columns(columns: Columns<'_>, at: usize) -> (Columns<'_>, Columns<'_>) {
    let [x, y, z, indices] = columns.map(|column| column.split_at_mut(at));
    ([x.0, y.0, z.0, indices.0], [x.1, y.1, z.1, indices.1])
}

fn reborrow<'a>(columns: &'a mut Columns) -> Columns<'a> {
    columns.each_mut().map(|column| &mut **column)
}

impl Part<'_> {
    /// Sorts the part in place, and gives up to sixteen nodes that together hold it. Gives none once cancelled.
    fn build(
        mut self,
        mut spare: Columns,
        input: PositionSlice,
        block_sizes: &mut Vec<u32>,
        progress: &dyn Progress,
    ) -> Vec<(Box3, Node)> {
        let count = self.columns[0].len();
        if count == 0 || count >= MIN_PARALLEL && progress.check().is_err() {
            return Vec::new();
        }
        if count <= BLOCK {
            block_sizes.push(count as u32);
            return vec![(self.bounds, dispatch!(simd::level(), simd => pack_block(simd, &mut self)))];
        }
        let axis = self.bounds.widest_axis();
        let (low, high) = (self.bounds.min[axis], self.bounds.max[axis]);
        let (at, boxes) = if low < high {
            let cut = low.midpoint(high).max(low.next_up());
            dispatch!(simd::level(), simd => partition(simd, &mut self.columns, &mut spare, axis, cut))
        } else {
            (count / 2, [self.bounds; 2])
        };
        // One leaf can stand for copies of a point. Searching all of them would take quadratic time.
        let input_point = |index: &f32| input.get(index.to_bits() as usize);
        let indices = &self.columns[3];
        let all_copies = low == high && indices.iter().all(|index| input_point(index) == input_point(&indices[0]));
        if all_copies {
            block_sizes.extend(indices.chunks(BLOCK).map(|block| block.len() as u32));
            return vec![(self.bounds, Node::new([self.bounds], Vec::new(), self.first..self.first + count))];
        }

        let (left, right) = split_columns(self.columns, at);
        let left = Part { columns: left, first: self.first, bounds: boxes[0] };
        let right = Part { columns: right, first: self.first + at, bounds: boxes[1] };
        let (mut left, mut right) = if count < MIN_PARALLEL {
            (
                left.build(reborrow(&mut spare), input, block_sizes, progress),
                right.build(spare, input, block_sizes, progress),
            )
        } else {
            let (left_spare, right_spare) = split_columns(spare, at);
            let mut right_sizes = Vec::new();
            let halves = rayon::join(
                || left.build(left_spare, input, block_sizes, progress),
                || right.build(right_spare, input, &mut right_sizes, progress),
            );
            block_sizes.append(&mut right_sizes);
            halves
        };
        while left.len() + right.len() > LANES {
            let larger = if left.len() >= right.len() { &mut left } else { &mut right };
            *larger = vec![Node::over(std::mem::take(larger))];
        }
        left.append(&mut right);
        left
    }
}

/// Moves the points below `cut` to the front, keeping their order. Gives their number and both sides' boxes.
#[simd]
fn partition<S: Simd>(
    simd: S,
    columns: &mut Columns,
    spare: &mut Columns,
    axis: usize,
    cut: f32,
) -> (usize, [Box3; 2]) {
    let count = columns[0].len();
    let whole = count / LANES * LANES;
    let mut lows = [[f32x16::splat(simd, f32::INFINITY); 3]; 2];
    let mut highs = [[f32x16::splat(simd, f32::NEG_INFINITY); 3]; 2];
    let (mut left, mut right) = (0, 0);
    for read in (0..whole).step_by(LANES) {
        let below = f32x16::from_slice(simd, &columns[axis][read..read + LANES]).simd_lt(cut);
        let sides = [below, !below];
        for column in 0..4 {
            let values = f32x16::from_slice(simd, &columns[column][read..read + LANES]);
            // The lanes past the moved ones overwrite only what has been read already.
            values.compress(sides[0]).store_slice(&mut columns[column][left..left + LANES]);
            values.compress(sides[1]).store_slice(&mut spare[column][right..right + LANES]);
            if column < 3 {
                for side in 0..2 {
                    lows[side][column] = sides[side].select(lows[side][column].min(values), lows[side][column]);
                    highs[side][column] = sides[side].select(highs[side][column].max(values), highs[side][column]);
                }
            }
        }
        let moved = below.to_bitmask().count_ones() as usize;
        left += moved;
        right += LANES - moved;
    }
    let mut boxes = [Box3::EMPTY; 2];
    for side in 0..2 {
        for axis in 0..3 {
            boxes[side].min[axis] = lows[side][axis].reduce_min();
            boxes[side].max[axis] = highs[side][axis].reduce_max();
        }
    }
    for read in whole..count {
        let row = columns.each_ref().map(|column| column[read]);
        let side = usize::from(row[axis] >= cut);
        for column in 0..4 {
            (columns[column][left], spare[column][right]) = (row[column], row[column]);
        }
        boxes[side] = boxes[side].with(Vec3A::from_slice(&row));
        left += 1 - side;
        right += side;
    }
    for column in 0..4 {
        columns[column][left..].copy_from_slice(&spare[column][..right]);
    }
    (left, boxes)
}

/// Cuts a block into slabs, and each slab across into leaves of exactly sixteen points, but for the last.
#[simd]
fn pack_block<S: Simd>(simd: S, block: &mut Part) -> Node {
    let count = block.columns[0].len();
    let leaves = count.div_ceil(LANES);
    let slab = leaves.div_ceil((leaves as f32).sqrt().round() as usize) * LANES;
    let mut rows = [[0.0; 4]; BLOCK];
    for (column, values) in block.columns.iter().enumerate() {
        rows.iter_mut().zip(values.iter()).for_each(|(row, &value)| row[column] = value);
    }
    let mut in_slabs = [[0.0; 4]; BLOCK];
    sort_along_widest(simd, &rows[..count], block.bounds, &mut in_slabs);
    for (slab, sorted) in in_slabs[..count].chunks(slab).zip(rows.chunks_mut(slab)) {
        sort_along_widest(simd, slab, box_around(slab), sorted);
    }
    for (column, values) in block.columns.iter_mut().enumerate() {
        values.iter_mut().zip(&rows).for_each(|(value, row)| *value = row[column]);
    }
    Node::new(rows[..count].chunks(LANES).map(box_around), Vec::new(), block.first..block.first + count)
}

#[inline(always)]
fn box_around(rows: &[[f32; 4]]) -> Box3 {
    rows.iter().fold(Box3::EMPTY, |bounds, row| bounds.with(Vec3A::from_slice(row)))
}

/// Places each row by counting the smaller keys, which for so few rows beats a sort that branches.
#[inline(always)]
fn sort_along_widest<S: Simd>(simd: S, rows: &[[f32; 4]], bounds: Box3, sorted: &mut [[f32; 4]]) {
    let axis = bounds.widest_axis();
    let mut keys = [0; BLOCK];
    for (index, (key, row)) in keys.iter_mut().zip(rows).enumerate() {
        // Non-negative floats order as their bits do, and the index makes the keys distinct.
        *key = (row[axis] - bounds.min[axis]).abs().to_bits() & !(BLOCK as u32 - 1) | index as u32;
    }
    for (group, group_keys) in rows.chunks(LANES).zip(keys.as_chunks::<LANES>().0) {
        let group_keys = u32x16::load_array_ref(simd, group_keys);
        let mut places = u32x16::splat(simd, 0);
        for &key in &keys[..rows.len()] {
            places += (u32x16::splat(simd, key) - group_keys) >> 31;
        }
        for (row, place) in group.iter().zip(places.to_array()) {
            sorted[place as usize] = *row;
        }
    }
}
