//! Semi-global matching in two stages: along columns, and then along rows on what the columns found.
//!
//! Feeding one stage into the next lets every pixel hear from the whole image, not only from its own row
//! and column. The lanes of a vector are neighbouring paths, never disparities, so no step has to reduce
//! across lanes and any range costs just its length. Tiles are transposed between the stages.

use fearless_simd::{dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;
use mvskit_geometry::Image;
use mvskit_geometry::simd::level;
use rayon::prelude::*;

use crate::cost::{Costs, OUTSIDE, fill_costs};
use crate::features::plane;
use crate::lanes::{LANES, Line, Pool, least_share, load, transpose};

/// The price of a change of disparity between neighbours, by their colour difference.
struct Penalties {
    /// For a change of one pixel.
    step: Line,
    /// For any larger change.
    jump: Line,
}

impl Penalties {
    /// Each pair is the price within one colour and across a strong edge. It starts to fall after a difference
    /// of `noise` levels, and is halfway at 3.
    const fn new(step: [usize; 2], jump: [usize; 2], noise: usize) -> Self {
        const fn falling([flat, edge]: [usize; 2], noise: usize) -> Line {
            let (mut prices, mut contrast, half) = ([0; LANES], 0, (3 - noise).pow(2));
            while contrast < LANES {
                prices[contrast] = (edge + (flat - edge) * half / (half + contrast.saturating_sub(noise).pow(2))) as u8;
                contrast += 1;
            }
            prices
        }
        Self { step: falling(step, noise), jump: falling(jump, noise) }
    }
}

/// How strongly neighbours are held to one disparity.
pub struct Smoothness {
    along_columns: Penalties,
    along_rows: Penalties,
}

impl Smoothness {
    /// Holds blank regions within one band of rows, even if an image is dim and so noisier.
    pub const STIFF: Self = Self {
        along_columns: Penalties::new([32, 3], [100, 10], 1),
        along_rows: Penalties::new([80, 6], [220, 30], 1),
    };
    /// Carries disparities across blank regions.
    pub const FIRM: Self = Self {
        along_columns: Penalties::new([24, 3], [100, 10], 0),
        along_rows: Penalties::new([50, 6], [160, 30], 0),
    };
    /// Follows slopes more freely, when planes hold the blank regions.
    pub const SUPPLE: Self = Self {
        along_columns: Penalties::new([16, 3], [100, 10], 0),
        along_rows: Penalties::new([32, 6], [160, 20], 0),
    };
}

/// A disparity for one pixel to lean towards.
#[derive(Clone, Copy, Default)]
pub struct Hint {
    /// The disparity's place in the range.
    pub level: u16,
    /// The cost of each pixel of distance from `level`, up to two.
    pub weight: u8,
}

/// What each pixel chose.
pub struct Winners {
    pub disparity: Image<f32>,
    pub cost: Image<u8>,
}

/// The disparity of least cost at each pixel, on all threads if `parallel`.
pub fn best_disparities(
    costs: &Costs,
    smoothness: &Smoothness,
    hints: Option<&Image<Hint>>,
    parallel: bool,
    pool: &Pool,
) -> Winners {
    let size = costs.own.size;
    let (tiles, bands, pitch) = (size.width.div_ceil(LANES), size.height.div_ceil(LANES), pitch(costs));
    let (tile_len, column_len) = (LANES * pitch, bands * LANES * pitch);
    let share =
        |count: usize, scratch_len: usize| if parallel { least_share(count, scratch_len * LANES) } else { count };
    let columns = (0..tiles).into_par_iter().with_min_len(share(tiles, column_len)).map(|tile| {
        let (penalties, mut column, mut downward) = (&smoothness.along_columns, pool.take(column_len), pool.take(column_len));
        dispatch!(level(), simd => sweep_columns(simd, costs, hints, penalties, tile * LANES, &mut column, &mut downward));
        column
    });
    let columns: Vec<_> = columns.collect();
    let (mut disparity, mut cost) = (Image::filled(size, 0.0), Image::filled(size, 0));
    let rows = disparity
        .pixels_mut()
        .par_chunks_mut(LANES * size.width)
        .zip(cost.pixels_mut().par_chunks_mut(LANES * size.width));
    rows.enumerate().with_min_len(share(bands, tile_len)).for_each(|(band, rows)| {
        let tiles: Vec<_> = columns.iter().map(|column| &column[band * tile_len..]).collect();
        let (penalties, mut rightward) = (&smoothness.along_rows, pool.take(tile_len));
        dispatch!(level(), simd => sweep_rows(simd, costs, penalties, band * LANES, &tiles, &mut rightward, rows));
    });
    Winners { disparity, cost }
}

/// Lines from one step of a path to the next. An odd number keeps a tile's rows in different cache sets.
fn pitch(costs: &Costs) -> usize {
    costs.range.levels() | 1
}

/// 64 paths, side by side.
#[derive(Clone)]
struct Paths<S: Simd> {
    /// The cost of the best path that ends at each disparity, and one more that is never best.
    totals: Vec<u8x64<S>>,
    least: u8x64<S>,
}

impl<S: Simd> Paths<S> {
    #[inline(always)]
    fn new(simd: S, levels: usize) -> Self {
        let mut totals = vec![u8x64::splat(simd, 0); levels + 1];
        totals[levels] = u8x64::splat(simd, u8::MAX);
        Self { totals, least: u8x64::splat(simd, 0) }
    }

    /// Moves on by one pixel, across a colour difference of `edge`. For each disparity, `visit` is given one of
    /// `items` and what the path so far adds to it, and returns the new pixel's own cost.
    #[inline(always)]
    fn advance<T>(
        &mut self,
        penalties: &Penalties,
        edge: u8x64<S>,
        items: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, u8x64<S>) -> u8x64<S>,
    ) {
        let simd = edge.simd;
        let edge = edge.min(LANES as u8 - 1);
        let step = load(simd, &penalties.step).swizzle_dyn(edge);
        let jump = load(simd, &penalties.jump).swizzle_dyn(edge);
        let totals = std::cell::Cell::from_mut(&mut self.totals[..]).as_slice_of_cells();
        let (mut below, mut here) = (u8x64::splat(simd, u8::MAX), totals[0].get());
        let mut least = below;
        for ((total, above), item) in totals.iter().zip(&totals[1..]).zip(items) {
            let above = above.get();
            let message = (here.min(below.min(above).saturating_add(step)) - self.least).min(jump);
            let sum = visit(item, message).saturating_add(message);
            total.set(sum);
            least = least.min(sum);
            (below, here) = (here, above);
        }
        self.least = least;
    }
}

/// Fills `column` with the costs of the 64 columns from `x`, joined with what lies above and below, transposed.
#[simd]
fn sweep_columns<S: Simd>(
    simd: S,
    costs: &Costs,
    hints: Option<&Image<Hint>>,
    penalties: &Penalties,
    x: usize,
    column: &mut [Line],
    downward: &mut [Line],
) {
    let (levels, height) = (costs.range.levels(), costs.own.size.height);
    let pitch = pitch(costs);
    // Reading fresh memory before writing it would fault twice.
    column[height * pitch..].fill([0; LANES]);
    let mut paths = Paths::new(simd, levels);
    for y in 0..height {
        let lines = &mut column[y * pitch..][..levels];
        fill_costs(simd, costs, x, y, OUTSIDE, lines);
        if let Some(hints) = hints {
            lean(simd, &hints.row(y)[x..], lines);
        }
        let edge = load(simd, &costs.own.row(plane::EDGE_ABOVE, y)[x..]);
        paths.advance(
            penalties,
            edge,
            lines.iter().zip(&mut downward[y * pitch..][..levels]),
            #[inline(always)]
            |(cost, kept), message| {
                *kept = *message;
                load(simd, cost)
            },
        );
    }
    let mut paths = Paths::new(simd, levels);
    for y in (0..height).rev() {
        let edge = load(simd, &costs.own.row(plane::EDGE_ABOVE, (y + 1).min(height - 1))[x..]);
        let lines = column[y * pitch..][..levels].iter_mut().zip(&downward[y * pitch..][..levels]);
        paths.advance(
            penalties,
            edge,
            lines,
            #[inline(always)]
            |(line, from_above), from_below| {
                let cost = load(simd, line);
                // At full weight, the rows would count the evidence of a column once for each of its pixels.
                *line = *cost.saturating_add(from_below.saturating_add(load(simd, from_above)) >> 2);
                cost
            },
        );
        if y % LANES == 0 {
            for level in 0..levels {
                transpose(simd, &mut column[y * pitch + level..], pitch);
            }
        }
    }
}

/// Raises the costs in `lines` of the disparities away from each lane's hint.
#[inline(always)]
fn lean<S: Simd>(simd: S, hints: &[Hint], lines: &mut [Line]) {
    let mut raise = [0; LANES];
    raise.iter_mut().zip(hints).for_each(|(raise, hint)| *raise = 2 * hint.weight);
    for line in lines.iter_mut() {
        *line = *(load(simd, line) + load(simd, &raise));
    }
    for (lane, hint) in hints.iter().take(LANES).enumerate().filter(|(_, hint)| hint.weight > 0) {
        for (offset, share) in [(-1, 1), (0, 2), (1, 1)] {
            if let Some(line) = lines.get_mut(usize::from(hint.level).wrapping_add_signed(offset)) {
                line[lane] -= share * hint.weight;
            }
        }
    }
}

/// Writes the disparities and costs of up to 64 `rows` from `top`, given their transposed `tiles` of costs.
#[simd]
fn sweep_rows<S: Simd>(
    simd: S,
    costs: &Costs,
    penalties: &Penalties,
    top: usize,
    tiles: &[&[Line]],
    rightward: &mut [Line],
    rows: (&mut [f32], &mut [u8]),
) {
    let (levels, width) = (costs.range.levels(), costs.own.size.width);
    let pitch = pitch(costs);
    let mut edges = vec![[0; LANES]; tiles.len() * LANES];
    for (tile, lines) in edges.chunks_mut(LANES).enumerate() {
        for (y, line) in (top..costs.own.size.height).zip(lines.iter_mut()) {
            *line = *load(simd, &costs.own.row(plane::EDGE_LEFT, y)[tile * LANES..]);
        }
        transpose(simd, lines, 1);
    }
    let costs_at = |x: usize| &tiles[x / LANES][x % LANES * pitch..][..levels];
    let columns = |tile: usize| tile * LANES..width.min((tile + 1) * LANES);
    // The rightward paths are kept only where they enter each tile, and walked again when they are needed.
    // That is faster than storing them all, because one tile stays in the cache.
    let mut entries = vec![Paths::new(simd, levels)];
    for tile in 0..tiles.len() - 1 {
        let mut paths = entries[tile].clone();
        for x in columns(tile) {
            paths.advance(
                penalties,
                load(simd, &edges[x]),
                costs_at(x).iter(),
                #[inline(always)]
                |cost, _| load(simd, cost),
            );
        }
        entries.push(paths);
    }
    let mut leftward = Paths::new(simd, levels);
    for (tile, paths) in entries.iter_mut().enumerate().rev() {
        for x in columns(tile) {
            let lines = costs_at(x).iter().zip(&mut rightward[x % LANES * pitch..][..levels]);
            paths.advance(
                penalties,
                load(simd, &edges[x]),
                lines,
                #[inline(always)]
                |(cost, kept), message| {
                    *kept = *message;
                    load(simd, cost)
                },
            );
        }
        for x in columns(tile).rev() {
            let beliefs = &mut rightward[x % LANES * pitch..][..levels];
            let edge = load(simd, &edges[(x + 1).min(width - 1)]);
            leftward.advance(
                penalties,
                edge,
                costs_at(x).iter().zip(beliefs.iter_mut()),
                #[inline(always)]
                |(cost, belief), from_right| {
                    let cost = load(simd, cost);
                    *belief = *cost.saturating_add(from_right.saturating_add(load(simd, belief)) >> 1);
                    cost
                },
            );
            let (places, least) = winners(simd, beliefs);
            for (lane, at) in (x..rows.0.len()).step_by(width).take(LANES).enumerate() {
                (rows.0[at], rows.1[at]) = (places[lane] + costs.range.min as f32, least[lane]);
            }
        }
    }
}

/// For each lane, the place of the least of `beliefs`, between lines by a parabola, and that least.
#[inline(always)]
fn winners<S: Simd>(simd: S, beliefs: &[Line]) -> ([f32; LANES], Line) {
    let (zero, worst) = (u8x64::splat(simd, 0), u8x64::splat(simd, u8::MAX));
    let (mut least, mut before, mut after, mut low, mut high) = (worst, worst, worst, zero, zero);
    let mut previous = worst;
    let mut just_won = zero.simd_gt(zero);
    for (block, lines) in beliefs.chunks(256).enumerate() {
        let least_so_far = least;
        let mut place = zero;
        for line in lines {
            let belief = load(simd, line);
            after = just_won.select(belief, after);
            just_won = belief.simd_lt(least);
            least = least.min(belief);
            before = just_won.select(previous, before);
            low = just_won.select(place, low);
            place += u8x64::splat(simd, 1);
            previous = belief;
        }
        high = least.simd_lt(least_so_far).select(u8x64::splat(simd, block as u8), high);
    }
    let at_end = just_won | (low | high).simd_eq(0);
    let (before, after) = (*at_end.select(zero, before - least), *at_end.select(zero, after - least));
    let (low, high) = (*low, *high);
    let mut places = [0.0; LANES];
    for (lane, place) in places.iter_mut().enumerate() {
        let (before, after) = (f32::from(before[lane]), f32::from(after[lane]));
        *place =
            f32::from(high[lane]) * 256.0 + f32::from(low[lane]) + (before - after) / (2.0 * (before + after) + 0.01);
    }
    (places, *least)
}
