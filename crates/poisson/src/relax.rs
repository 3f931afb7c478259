//! Smoothing one level's equation: Gauss-Seidel between bricks, and Chebyshev steps inside each while it is in cache.
//!
//! At each node the stiffness of trilinear elements, plus the pull of the samples, equals the flux. The cheaper
//! seven-point stencil is too stiff at high frequencies: at the same point weight it fits the points less closely.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::IVec3;
use mvskit_geometry::{Cancelled, Progress, simd};
use rayon::prelude::*;

use crate::field::{self, Block, CORNER_STEPS, Padded, STRIDES, flat, flat_mut, padded_index};
use crate::grid::{ABSENT, Brick, Grid, SIDE, corner, octant_of, slot};
use crate::samples::Sample;

/// The reciprocals of the roots of the Chebyshev polynomial of degree 4 on 0.15 to 1.5, in pairs that keep the values
/// small. The scaled operator has no eigenvalue above 1.5, and those below 0.15 are the level above's business.
const STEP_SIZES: [f32; 4] = [0.690, 4.966, 0.923, 1.765];

/// The stencil's centre. Neighbours weigh 0 across a face, -1/6 across an edge and -1/12 across a corner.
const STIFFNESS: f32 = 8.0 / 3.0;

/// Whole vectors that cover a brick's own nodes in a flattened [`Padded`].
const SPAN: std::ops::Range<usize> = 108..892;

pub struct System<'a> {
    pub grid: &'a Grid,
    pub level: u32,
    /// The solution on the level above.
    pub above: &'a [Block],
    /// The right-hand side is their sum. An empty one is zero.
    pub fluxes: [&'a [Block]; 2],
    pub bins: Vec<&'a [Sample]>,
    /// How strongly one point pulls the function to zero.
    pub screening: f32,
}

/// A sample's term in the equations of its cell's corners.
struct Anchor {
    first_node: usize,
    weights: [f32; 8],
    pulls: [f32; 8],
}

struct Sums {
    diagonals: [f32; 1000],
    across: [f32; 1000],
}

impl System<'_> {
    pub fn sweep(&self, values: &mut [Block], progress: &dyn Progress) -> Result<(), Cancelled> {
        let mut start = 0;
        for bricks in self.grid.at(self.level).chunk_by(|a, b| octant_of(a.coordinates) == octant_of(b.coordinates)) {
            progress.check()?;
            let (before, rest) = values.split_at_mut(start);
            let (current, after) = rest.split_at_mut(bricks.len());
            let end = start + bricks.len();
            (current, bricks).into_par_iter().with_min_len(8).for_each_init(Vec::new, |anchors, (block, brick)| {
                let others = Others { before, after, end };
                dispatch!(simd::level(), simd => relax(simd, self, brick, others, anchors, block));
            });
            progress.advance(bricks.len() as u64);
            start = end;
        }
        Ok(())
    }
}

/// The blocks of the other octants, which stand still meanwhile.
#[derive(Clone, Copy)]
struct Others<'a> {
    before: &'a [Block],
    after: &'a [Block],
    end: usize,
}

#[simd]
fn relax<S: Simd>(
    _simd: S,
    system: &System,
    brick: &Brick,
    others: Others,
    anchors: &mut Vec<Anchor>,
    block: &mut Block,
) {
    let own = brick.neighbours[slot(IVec3::ZERO)];
    let mut values = field::inherited(system.grid, system.above, brick);
    let neighbour = |index: u32| match (index as usize).checked_sub(others.end) {
        _ if index == own => Some(&*block),
        Some(later) => others.after.get(later),
        None => others.before.get(index as usize),
    };
    field::gather(brick, neighbour, IVec3::ZERO, &mut values);

    let mut flux = Padded::<f32>::default();
    for part in system.fluxes.iter().filter_map(|part| part.get(own as usize)) {
        field::for_each_row(|z, y, row| {
            flat_mut(&mut flux)[row].iter_mut().zip(part[z][y]).for_each(|(node, value)| *node += value);
        });
    }
    let gains = prepare(system, brick, anchors);
    let mut spare = values;
    let sums = &mut Sums { diagonals: [0.0; 1000], across: [0.0; 1000] };
    for sizes in STEP_SIZES.as_chunks::<2>().0 {
        step(&values, &flux, &gains, anchors, sizes[0], sums, &mut spare);
        step(&spare, &flux, &gains, anchors, sizes[1], sums, &mut values);
    }
    field::for_each_row(|z, y, row| block[z][y].copy_from_slice(&flat(&values)[row]));
}

/// Lists the brick's anchors, and gives the factor from each node's residual to its change.
///
/// That is zero for the rim, and for nodes on the edge of the level, which keep the values of the level above.
#[inline(always)]
fn prepare(system: &System, brick: &Brick, anchors: &mut Vec<Anchor>) -> Padded {
    // Whole row sums of the screening, rather than its diagonal, keep the steps stable at any point weight.
    let mut diagonal: Padded = [[[STIFFNESS; 10]; 10]; 10];
    anchors.clear();
    brick.for_each_near(
        &system.bins,
        |sample| sample.position,
        1.0,
        #[inline(always)]
        |sample, local| {
            let (cell, weights) = field::trilinear(local, SIDE - 1);
            let mut anchor = Anchor { first_node: padded_index(cell), weights, pulls: weights };
            let nodes = &mut flat_mut(&mut diagonal)[anchor.first_node..][..112];
            for (pull, step) in anchor.pulls.iter_mut().zip(CORNER_STEPS) {
                *pull *= system.screening * sample.count;
                nodes[step] += *pull;
            }
            anchors.push(anchor);
        },
    );

    let mut gains = Padded::<f32>::default();
    field::for_each_row(|_, _, row| {
        let diagonal = &flat(&diagonal)[row.clone()];
        flat_mut(&mut gains)[row].iter_mut().zip(diagonal).for_each(|(gain, diagonal)| *gain = diagonal.recip());
    });
    for back in (1..8).map(corner) {
        if brick.neighbours[slot(-back)] == ABSENT && (brick.coordinates - back).min_element() >= 0 {
            let [x, y, z] = back.to_array().map(|back| if back == 1 { 1 } else { 8 });
            for row in gains[1..=z].iter_mut().flat_map(|plane| &mut plane[1..=y]) {
                if x == 1 { row[1] = 0.0 } else { *row = [0.0; 10] }
            }
        }
    }
    for anchor in anchors {
        let gains = &flat(&gains)[anchor.first_node..][..112];
        anchor.pulls.iter_mut().zip(CORNER_STEPS).for_each(|(pull, step)| *pull *= gains[step]);
    }
    gains
}

#[inline(always)]
fn step(
    values: &Padded,
    flux: &Padded,
    gains: &Padded,
    anchors: &[Anchor],
    size: f32,
    sums: &mut Sums,
    next: &mut Padded,
) {
    let (values, flux, gains, next) = (flat(values), flat(flux), flat(gains), flat_mut(next));
    // Sums within each plane: over a node's four diagonal neighbours, and what it adds to the nodes above and below.
    let Sums { diagonals, across } = sums;
    let row = STRIDES[1];
    for node in row + 1..values.len() - row - 1 {
        let beside = |node: usize| values[node - 1] + values[node + 1];
        diagonals[node] = beside(node - row) + beside(node + row);
        across[node] = (beside(node) + (values[node - row] + values[node + row])) + 0.5 * diagonals[node];
    }
    for node in SPAN {
        let around = diagonals[node] + (across[node - STRIDES[2]] + across[node + STRIDES[2]]);
        let residual = flux[node] + around * (1.0 / 6.0) - STIFFNESS * values[node];
        next[node] = values[node] + size * gains[node] * residual;
    }
    for anchor in anchors {
        let (values, next) = (&values[anchor.first_node..][..112], &mut next[anchor.first_node..][..112]);
        let term = |k: usize| {
            anchor.weights[k] * values[CORNER_STEPS[k]] + anchor.weights[k + 4] * values[CORNER_STEPS[k + 4]]
        };
        let excess = size * ((term(0) + term(2)) + (term(1) + term(3)));
        for (pull, step) in anchor.pulls.iter().zip(CORNER_STEPS) {
            next[step] -= pull * excess;
        }
    }
}
