//! Greedy thinning inside one tile, as far as it can be decided without looking outside.

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::Coordinate;
use mvskit_geometry::simd::set_bits;

use super::Rule;
use super::grid::{Grid, TILE_BITS};
use crate::lanes::{self, LANES, RELATIVE_SLACK};

const TILE_STEPS: u32 = 1 << TILE_BITS;
/// Fuller tiles are left undecided, which bounds each thread's memory.
const MAX_POINTS: usize = 1 << 20;
/// Undecided points do not remove each other, so a dense clump of them would cost quadratic time.
const MAX_BLOCKS_PER_POINT: usize = 32;

/// Sixteen points that are neighbours in cell order, relative to a point of the tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block([[f32; LANES]; 3]);

/// Indices into [`Tile::flags`].
const DROPPED: usize = 0;
const UNDECIDED: usize = 1;

/// Buffers that one thread reuses from tile to tile. A slot is a position in cell order.
pub struct Tile<T> {
    points: Vec<[T; 3]>,
    cells: Vec<u32>,
    ranks: Vec<u32>,
    cells_per_edge: u32,
    cell_starts: Vec<u32>,
    blocks: Vec<Block>,
    point_of_slot: Vec<u32>,
    /// One bit for each slot of a block.
    flags: Vec<[u16; 2]>,
    /// Rank above slot, sorted into bands of rank but not within them.
    queue: Vec<u64>,
    band_starts: Vec<u32>,
}

/// What a tile settled, as indices of the cloud. Points in neither list are dropped.
#[derive(Default)]
pub struct Verdict {
    pub kept: Vec<u32>,
    pub undecided: Vec<u32>,
}

impl<T: Coordinate> Tile<T> {
    pub fn new() -> Self {
        Self {
            points: Vec::new(),
            cells: Vec::new(),
            ranks: Vec::new(),
            cells_per_edge: 1,
            cell_starts: Vec::new(),
            blocks: Vec::new(),
            point_of_slot: Vec::new(),
            flags: Vec::new(),
            queue: Vec::new(),
            band_starts: Vec::new(),
        }
    }

    #[inline(always)]
    fn cell_along(&self, steps_in_tile: u32) -> u32 {
        (steps_in_tile * self.cells_per_edge) >> TILE_BITS
    }

    #[inline(always)]
    fn cell(&self, [x, y, z]: [u32; 3]) -> u32 {
        (z * self.cells_per_edge + y) * self.cells_per_edge + x
    }

    /// Sorts the points by cell and, roughly, by rank.
    #[inline(always)]
    fn load(&mut self, rule: &Rule<T>, grid: &Grid, members: &[u32]) {
        let count = members.len();
        self.points.clear();
        self.points.extend(members.iter().map(|&member| rule.points[member as usize]));
        // A ball then touches at most two cells along each axis, and there are not many more cells than points.
        self.cells_per_edge = (TILE_STEPS / (2 * grid.reach_steps + 1)).min((6.0 * count as f32).cbrt() as u32);
        let mut cells = std::mem::take(&mut self.cells);
        cells.resize(count, 0);
        for (cell, &point) in cells.iter_mut().zip(&self.points) {
            *cell = self.cell(grid.steps(T::widen(point)).map(|steps| self.cell_along(steps % TILE_STEPS)));
        }
        self.cells = cells;
        self.ranks.resize(count, 0);
        for (rank, &member) in self.ranks.iter_mut().zip(members) {
            *rank = rule.order.rank(member);
        }

        let bands = count.div_ceil(24);
        let band = |rank: u32| ((u64::from(rank) * bands as u64) >> 32) as usize;
        count_up(
            &mut self.cell_starts,
            self.cells_per_edge.pow(3) as usize,
            self.cells.iter().map(|&cell| cell as usize),
        );
        count_up(&mut self.band_starts, bands, self.ranks.iter().map(|&rank| band(rank)));

        self.point_of_slot.resize(count, 0);
        self.queue.resize(count, 0);
        for (index, (&cell, &rank)) in self.cells.iter().zip(&self.ranks).enumerate() {
            let slot = take_place(&mut self.cell_starts, cell as usize);
            self.point_of_slot[slot] = index as u32;
            self.queue[take_place(&mut self.band_starts, band(rank))] = u64::from(rank) << 32 | slot as u64;
        }

        let origin = T::widen(self.points[count / 2]);
        self.blocks.resize(count.div_ceil(LANES), Block([[0.0; LANES]; 3]));
        for (Block([x, y, z]), indices) in self.blocks.iter_mut().zip(self.point_of_slot.chunks(LANES)) {
            for (lane, &index) in indices.iter().enumerate() {
                [x[lane], y[lane], z[lane]] = lanes::narrow(T::widen(self.points[index as usize]) - origin);
            }
        }
        self.flags.clear();
        self.flags.resize(self.blocks.len(), [0; 2]);
        if !count.is_multiple_of(LANES) {
            self.flags[count / LANES][DROPPED] = u16::MAX << (count % LANES);
        }
    }

    #[inline(always)]
    fn has(&self, flag: usize, slot: usize) -> bool {
        self.flags[slot / LANES][flag] >> (slot % LANES) & 1 != 0
    }

    /// Lists the blocks that hold the cells around a point, and gives their number.
    #[inline(always)]
    fn blocks_around(&self, steps_in_tile: [u32; 3], reach_steps: u32, list: &mut Vec<u32>) -> usize {
        let low = steps_in_tile.map(|steps| self.cell_along(steps.saturating_sub(reach_steps)));
        let high = steps_in_tile.map(|steps| self.cell_along((steps + reach_steps).min(TILE_STEPS - 1)));
        let (mut count, mut next_block) = (0, 0);
        for (y, z) in [(low[1], low[2]), (high[1], low[2]), (low[1], high[2]), (high[1], high[2])] {
            let start = self.cell_starts[self.cell([low[0], y, z]) as usize];
            let end = self.cell_starts[self.cell([high[0], y, z]) as usize + 1];
            // Rows come in rising order or repeat, so this lists no block twice.
            let first = (start / LANES as u32).max(next_block);
            let added = if start < end { end.div_ceil(LANES as u32).saturating_sub(first) } else { 0 };
            next_block = first + added;
            // Writing whole groups and counting only part of them avoids a branch that is hard to predict.
            for group in (0..added.max(1)).step_by(LANES) {
                let at = count + group as usize;
                if list.len() < at + LANES {
                    list.resize(2 * (at + LANES), 0);
                }
                list[at..at + LANES].copy_from_slice(&std::array::from_fn::<_, LANES, _>(|k| first + group + k as u32));
            }
            count += added as usize;
        }
        count
    }

    /// Sets `flag` on every point of `blocks` within the radius of `slot`.
    #[inline(always)]
    fn flag_neighbours<S: Simd>(&mut self, simd: S, radius: f64, slot: usize, blocks: &[u32], flag: usize) {
        let centre = self.blocks[slot / LANES].0.each_ref().map(|axis| axis[slot % LANES]);
        let slack = lanes::slack(centre) + RELATIVE_SLACK * radius as f32;
        let surely_in = (radius as f32 - slack).max(0.0).powi(2);
        let surely_out = (radius as f32 + slack).powi(2);
        let centre = lanes::splat(simd, centre);
        for &block in blocks {
            let block = block as usize;
            let squared = lanes::distance_squared(lanes::load(simd, &self.blocks[block].0), centre);
            let mut within = squared.simd_lt(surely_in).to_bitmask() as u16;
            let close_calls = squared.simd_le(surely_out).to_bitmask() as u16 & !within;
            if close_calls != 0 {
                within |= self.within_exactly(radius, slot, block, close_calls);
            }
            self.flags[block][flag] |= within;
        }
    }

    #[cold]
    fn within_exactly(&self, radius: f64, slot: usize, block: usize, candidates: u16) -> u16 {
        let point = |slot: usize| T::widen(self.points[self.point_of_slot[slot] as usize]);
        set_bits((candidates & !self.flags[block][DROPPED]).into())
            .filter(|lane| point(slot).distance_squared(point(block * LANES + lane)) <= radius * radius)
            .fold(0, |within, lane| within | 1 << lane)
    }
}

/// Counts `keys` into `starts`, so that [`take_place`] sorts them and leaves each key's start at its index.
#[inline(always)]
fn count_up(starts: &mut Vec<u32>, distinct: usize, keys: impl Iterator<Item = usize>) {
    starts.clear();
    starts.resize(distinct + 1, 0);
    for key in keys {
        starts[key] += 1;
    }
    let mut total = 0;
    for start in starts {
        total += *start;
        *start = total;
    }
}

#[inline(always)]
fn take_place(starts: &mut [u32], key: usize) -> usize {
    starts[key] -= 1;
    starts[key] as usize
}

/// Visits `members` in order. A point is undecided if it could have a neighbour in another tile, or
/// has an earlier neighbour that is undecided. No undecided point has a kept neighbour.
#[simd]
pub fn decide<S: Simd, T: Coordinate>(
    simd: S,
    tile: &mut Tile<T>,
    rule: &Rule<T>,
    grid: &Grid,
    members: &[u32],
) -> Verdict {
    let mut verdict = Verdict::default();
    if members.len() > MAX_POINTS {
        verdict.undecided = members.to_vec();
        return verdict;
    }
    tile.load(rule, grid, members);
    let mut budget = MAX_BLOCKS_PER_POINT * members.len();
    let mut blocks = Vec::new();
    let mut queue = std::mem::take(&mut tile.queue);
    let interior = grid.reach_steps..TILE_STEPS - grid.reach_steps;
    for band in 0..tile.band_starts.len() - 1 {
        let band = &mut queue[tile.band_starts[band] as usize..tile.band_starts[band + 1] as usize];
        // Most points of a dense cloud are dropped before their band comes up, and need no sorting.
        let mut alive = 0;
        for index in 0..band.len() {
            let entry = band[index];
            band[alive] = entry;
            alive += usize::from(!tile.has(DROPPED, entry as u32 as usize));
        }
        band[..alive].sort_unstable();
        for &entry in &band[..alive] {
            let slot = entry as u32 as usize;
            if tile.has(DROPPED, slot) {
                continue;
            }
            let index = tile.point_of_slot[slot] as usize;
            if budget == 0 {
                verdict.undecided.push(members[index]);
                continue;
            }
            let steps = grid.steps(T::widen(tile.points[index])).map(|steps| steps % TILE_STEPS);
            let undecided =
                tile.has(UNDECIDED, slot) | !steps.iter().fold(true, |all, steps| all & interior.contains(steps));
            let count = tile.blocks_around(steps, grid.reach_steps, &mut blocks);
            budget = budget.saturating_sub(count);
            tile.flag_neighbours(
                simd,
                rule.radius,
                slot,
                &blocks[..count],
                if undecided { UNDECIDED } else { DROPPED },
            );
            if undecided { &mut verdict.undecided } else { &mut verdict.kept }.push(members[index]);
        }
    }
    tile.queue = queue;
    verdict
}
