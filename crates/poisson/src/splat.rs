//! Spreading samples over nodes: their counts for the density, and their normals for the equation.
//!
//! Each brick collects from the samples around it, so no two threads write to one node.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};
use mvskit_geometry::{simd, upper_median};
use rayon::prelude::*;

use crate::density::{Density, Estimate};
use crate::field::{self, Block};
use crate::grid::{Brick, Grid, ROOT, bricks_near, resolution};
use crate::samples::{Pyramid, Sample};

/// How many cells a cubic B-spline reaches from its node.
const REACH: f32 = 2.0;

/// The values and the slopes at `local` of the cubic B-splines on a brick's nodes, along each axis.
#[inline(always)]
fn splines(local: Vec3) -> [[[f32; 8]; 4]; 2] {
    // The fourth row only fills the vectors.
    let mut offsets = [[0.0; 8]; 4];
    for axis in 0..3 {
        for (node, offset) in offsets[axis].iter_mut().enumerate() {
            *offset = local[axis] - node as f32;
        }
    }
    let [mut values, mut slopes] = [[[0.0; 8]; 4]; 2];
    let outputs = values.as_flattened_mut().iter_mut().zip(slopes.as_flattened_mut());
    for ((value, slope), offset) in outputs.zip(offsets.as_flattened()) {
        let (outer, inner) = ((REACH - offset.abs()).max(0.0), (1.0 - offset.abs()).max(0.0));
        *value = (outer * outer * outer - 4.0 * inner * inner * inner) * (1.0 / 6.0);
        *slope = (outer * outer - 4.0 * inner * inner) * 0.5_f32.copysign(-offset);
    }
    [values, slopes]
}

/// The number of points under the cubic B-spline of each node.
pub fn counts(grid: &Grid, level: u32, samples: &[Sample]) -> Vec<Block> {
    let bins = grid.bin(level, samples, |sample| sample.position);
    let mut counts = field::zeros(grid.at(level));
    (&mut counts, grid.at(level))
        .into_par_iter()
        .for_each(|(block, brick)| dispatch!(simd::level(), simd => count_into(simd, brick, &bins, block)));
    counts
}

#[simd]
fn count_into<S: Simd>(_simd: S, brick: &Brick, bins: &[&[Sample]], block: &mut Block) {
    brick.for_each_near(
        bins,
        |sample| sample.position,
        REACH,
        #[inline(always)]
        |sample, local| {
            let [[x, y, z, _], _] = splines(local);
            let plane = outer(x, y);
            for (nodes, z) in block.iter_mut().zip(z) {
                for (node, weight) in nodes.as_flattened_mut().iter_mut().zip(plane.as_flattened()) {
                    *node += weight * (z * sample.count);
                }
            }
        },
    );
}

#[inline(always)]
fn outer(x: [f32; 8], y: [f32; 8]) -> [[f32; 8]; 8] {
    let mut plane = [[0.0; 8]; 8];
    for (row, y) in plane.iter_mut().zip(y) {
        for (value, x) in row.iter_mut().zip(x) {
            *value = x * y;
        }
    }
    plane
}

/// The normals, each spread as widely as its points are apart: over the two levels around its density.
pub struct Sources<'a> {
    samples: &'a [Sample],
    /// Each sample's normal times the area that it stands for.
    moments: Vec<Vec3>,
    levels: Vec<f32>,
    /// For each level from the root down, the samples with a share in it.
    members: Vec<Vec<u32>>,
    /// The area of surface for each point, over the whole cloud.
    pub mean_area: f32,
    pub median_depth: f32,
}

impl<'a> Sources<'a> {
    pub fn new(pyramid: &'a Pyramid, mut normals: Vec<Vec3>, density: &Density) -> Self {
        let samples = pyramid.finest();
        let estimates: Vec<Estimate> = samples.par_iter().map(|sample| density.at(sample.position)).collect();
        (&mut normals, samples, &estimates)
            .into_par_iter()
            .for_each(|(normal, sample, estimate)| *normal *= sample.count * estimate.area);
        let (coarsest, finest) = (ROOT as f32, pyramid.finest_level() as f32);
        let levels: Vec<f32> = estimates.par_iter().map(|estimate| estimate.level.clamp(coarsest, finest)).collect();
        let members_of =
            |level: u32| (0..levels.len() as u32).filter(|&index| share(levels[index as usize], level) > 0.0).collect();
        let members = (ROOT..=pyramid.finest_level()).into_par_iter().map(members_of).collect();

        let mut depths: Vec<f32> =
            estimates.iter().step_by(estimates.len().div_ceil(1 << 16)).map(|one| one.depth()).collect();
        let median_depth = upper_median(&mut depths).unwrap_or_default();
        let mean_area = pyramid.mean_of(|index, _| estimates[index].area);
        Self { samples, moments: normals, levels, members, mean_area, median_depth }
    }

    #[inline(always)]
    fn position(&self, index: &u32) -> Vec3 {
        self.samples[*index as usize].position
    }

    /// For each level from the root down, the bricks that its normals reach.
    pub fn wanted_bricks(&self) -> Vec<Vec<IVec3>> {
        (ROOT..)
            .zip(&self.members)
            .map(|(level, members)| bricks_near(level, members, |index| self.position(index), REACH as i32))
            .collect()
    }

    /// The right-hand side that one level's normals make, with that level's cell as the unit of length.
    pub fn flux(&self, grid: &Grid, level: u32) -> Vec<Block> {
        let bins = grid.bin(level, &self.members[(level - ROOT) as usize], |index| self.position(index));
        let mut flux = field::zeros(grid.at(level));
        (&mut flux, grid.at(level))
            .into_par_iter()
            .for_each(|(block, brick)| dispatch!(simd::level(), simd => flux_into(simd, self, brick, &bins, block)));
        flux
    }
}

#[inline(always)]
fn share(sample_level: f32, level: u32) -> f32 {
    1.0 - (sample_level - level as f32).abs()
}

/// Adds, for each node, the derivative of its spline along each moment.
#[simd]
fn flux_into<S: Simd>(_simd: S, sources: &Sources, brick: &Brick, bins: &[&[u32]], block: &mut Block) {
    let cells_per_area = resolution(brick.level).powi(2);
    brick.for_each_near(
        bins,
        |index| sources.position(index),
        REACH,
        #[inline(always)]
        |&index, local| {
            let weight = share(sources.levels[index as usize], brick.level) * cells_per_area;
            let moment = sources.moments[index as usize] * weight;
            let [[x, y, z, _], [slope_x, slope_y, slope_z, _]] = splines(local);
            let plane = outer(x, y);
            let mut slopes = outer(slope_x, y);
            for (slope, other) in slopes.as_flattened_mut().iter_mut().zip(outer(x, slope_y).as_flattened()) {
                *slope = *slope * moment.x + other * moment.y;
            }
            for ((nodes, z), slope_z) in block.iter_mut().zip(z).zip(slope_z) {
                let nodes = nodes.as_flattened_mut().iter_mut();
                for ((node, value), slope) in nodes.zip(plane.as_flattened()).zip(slopes.as_flattened()) {
                    *node += slope * z + value * (slope_z * moment.z);
                }
            }
        },
    );
}
