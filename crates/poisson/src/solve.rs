//! Cascadic multigrid: each level starts from the one above, and feels the normals of all levels.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};
use mvskit_geometry::{Progress, simd};
use rayon::prelude::*;

use crate::Result;
use crate::field::{self, Block, Padded};
use crate::grid::{ABSENT, Brick, Grid, ROOT, SIDE, corner, resolution};
use crate::relax::System;
use crate::samples::Pyramid;
use crate::splat::Sources;

/// The function whose level set is the surface. It is lower inside.
pub struct Solution {
    pub grid: Grid,
    /// The whole function on each level, not a correction. Along the edge of a level it equals the level above.
    values: Vec<Vec<Block>>,
    pub iso_value: f32,
}

impl Solution {
    fn on(&self, level: u32) -> &[Block] {
        level.checked_sub(ROOT).map_or(&[], |rank| &self.values[rank as usize])
    }

    /// The function on and around a brick.
    #[inline(always)]
    pub fn around(&self, brick: &Brick) -> Padded {
        let mut values = field::inherited(&self.grid, self.on(brick.level - 1), brick);
        field::gather(brick, |index| self.on(brick.level).get(index as usize), IVec3::ZERO, &mut values);
        values
    }

    fn value_in(&self, brick: &Brick, position: Vec3) -> f32 {
        field::value_at(self.on(brick.level), brick, position, |node| {
            let position = (brick.coordinates * SIDE + node).as_vec3() / resolution(brick.level);
            self.value_in(&self.grid.at(brick.level - 1)[brick.parent as usize], position)
        })
    }
}

/// Small levels cost little and carry the smooth part, which nothing below can mend, so they get more sweeps.
fn sweeps(bricks: &[Brick], largest_level: usize) -> usize {
    (2 * (largest_level.max(2048) / bricks.len()).isqrt()).min(64)
}

pub fn solve(pyramid: &Pyramid, sources: Sources, point_weight: f32, progress: &dyn Progress) -> Result<Solution> {
    let grid = Grid::graded(sources.wanted_bricks())?;
    let levels = ROOT..=grid.finest_level();
    let largest_level = levels.clone().map(|level| grid.at(level).len()).max().unwrap_or_default();
    let work =
        levels.clone().map(|level| grid.at(level)).map(|bricks| bricks.len() * (1 + sweeps(bricks, largest_level)));
    progress.stage("Solving", work.sum::<usize>() as u64);

    // For each level from the finest up, the flux of its own normals and that of all finer ones.
    let mut fluxes: Vec<[Vec<Block>; 2]> = Vec::new();
    for level in levels.clone().rev() {
        progress.check()?;
        let finer = fluxes.last().map_or_else(Vec::new, |below| restricted(grid.at(level), below));
        fluxes.push([sources.flux(&grid, level), finer]);
        progress.advance(grid.at(level).len() as u64);
    }
    let screening = point_weight * sources.mean_area;
    drop(sources);

    let mut solution = Solution { grid, values: Vec::new(), iso_value: 0.0 };
    let mut coarser_flux = Vec::new();
    for (level, [mut flux, finer_flux]) in levels.zip(fluxes.into_iter().rev()) {
        let (grid, above) = (&solution.grid, solution.on(level - 1));
        // A cell has an eighth of the volume, and its side is the unit of length.
        add_inherited(grid, level, &coarser_flux, 0.25, &mut flux);
        coarser_flux = flux;
        let mut values = field::zeros(grid.at(level));
        add_inherited(grid, level, above, 1.0, &mut values);
        let system = System {
            grid,
            level,
            above,
            fluxes: [&coarser_flux, &finer_flux],
            bins: grid.bin(level, pyramid.at(level), |sample| sample.position),
            screening: screening * resolution(level).powi(2),
        };
        for _ in 0..sweeps(grid.at(level), largest_level) {
            system.sweep(&mut values, progress)?;
        }
        solution.values.push(values);
    }
    solution.iso_value =
        pyramid.mean_of(|_, sample| solution.value_in(solution.grid.leaf_at(sample.position), sample.position));
    Ok(solution)
}

fn add_inherited(grid: &Grid, level: u32, above: &[Block], scale: f32, field: &mut [Block]) {
    #[simd]
    fn add<S: Simd>(_simd: S, grid: &Grid, above: &[Block], brick: &Brick, scale: f32, block: &mut Block) {
        let inherited = field::inherited(grid, above, brick);
        field::for_each_row(|z, y, row| {
            block[z][y].iter_mut().zip(&field::flat(&inherited)[row]).for_each(|(node, value)| *node += scale * value);
        });
    }
    (field, grid.at(level))
        .into_par_iter()
        .for_each(|(block, brick)| dispatch!(simd::level(), simd => add(simd, grid, above, brick, scale, block)));
}

/// The sum of two fluxes of the level below, as if their normals had been spread over `bricks`.
///
/// Galerkin's restriction would keep the step as sharp as it is below. A coarse level cannot centre such a step on
/// the samples, so their pull would shift all the space on either side, and bend the surface across holes.
fn restricted(bricks: &[Brick], below: &[Vec<Block>; 2]) -> Vec<Block> {
    #[simd]
    fn add<S: Simd>(_simd: S, child: &Brick, below: &[Block], first: [usize; 3], block: &mut Block) {
        for (plane, coarse) in block[first[2]..].iter_mut().zip(field::restrict(below, child)) {
            for (row, coarse) in plane[first[1]..].iter_mut().zip(coarse) {
                // The unit of length doubles.
                row[first[0]..].iter_mut().zip(coarse).for_each(|(node, value)| *node += 0.5 * value);
            }
        }
    }
    let mut flux = field::zeros(bricks);
    (&mut flux, bricks).into_par_iter().for_each(|(block, brick)| {
        for octant in 0..8 {
            // An absent child's nodes still get something from the bricks next to it.
            let child = brick.child(bricks, octant);
            if child.neighbours == [ABSENT; 27] {
                continue;
            }
            let first = corner(octant).to_array().map(|half| 4 * half as usize);
            for below in below.iter().filter(|flux| !flux.is_empty()) {
                dispatch!(simd::level(), simd => add(simd, &child, below, first, block));
            }
        }
    });
    flux
}
