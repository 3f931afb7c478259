//! How densely the surface is sampled around any position.
//!
//! As in Kazhdan's programs, points are counted under a quintic B-spline: at two levels above the finest, or at the
//! first level above that where there are enough of them. Here that kernel is a cubic one, read trilinearly.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::domain::level_of_depth;
use crate::field::{self, Block};
use crate::grid::{Grid, ROOT, corner, resolution};
use crate::samples::Pyramid;
use crate::splat;

/// The quintic B-spline at 0: what the kernel counts on a plane with one point to each cell.
const COUNT_ON_PLANE: f32 = 11.0 / 20.0;

pub struct Density {
    grid: Grid,
    counts: Vec<Vec<Block>>,
    samples_per_node: f32,
}

#[derive(Clone, Copy)]
pub struct Estimate {
    /// The level, with its fraction, at which a cell on the surface holds the wanted number of points.
    pub level: f32,
    /// The area of surface that one point stands for.
    pub area: f32,
}

impl Estimate {
    pub fn depth(self) -> f32 {
        (self.level - level_of_depth(0) as f32).max(0.0)
    }
}

impl Density {
    pub fn new(pyramid: &Pyramid, samples_per_node: f32) -> Self {
        let mut grid = Grid::root();
        let mut counts = vec![splat::counts(&grid, ROOT, pyramid.at(ROOT))];
        // A finer count is never much higher, so none is needed where this one is well short. Stray points get no bricks.
        let worth_refining = 0.5 * samples_per_node * COUNT_ON_PLANE;
        for level in ROOT + 1..=pyramid.finest_level() - 2 {
            let above = &counts[counts.len() - 1];
            let children: Vec<IVec3> = (grid.at(level - 1).par_iter())
                .flat_map_iter(|parent| {
                    let is_dense = |&octant: &usize| {
                        field::flat(&field::window(above, parent, octant)).iter().any(|&count| count >= worth_refining)
                    };
                    (0..8).filter(is_dense).map(|octant| 2 * parent.coordinates + corner(octant))
                })
                .collect();
            grid.push_level(children);
            counts.push(splat::counts(&grid, level, pyramid.at(level)));
        }
        Self { grid, counts, samples_per_node }
    }

    pub fn at(&self, position: Vec3) -> Estimate {
        let mut brick = self.grid.leaf_at(position);
        let mut finer_count: Option<f32> = None;
        loop {
            let counts = &self.counts[(brick.level - ROOT) as usize];
            let count = (field::value_at(counts, brick, position, |_| 0.0) / COUNT_ON_PLANE).max(1e-9);
            if count >= self.samples_per_node || brick.level == ROOT {
                // On a surface the count falls fourfold with each level, but the rate is measured where it can be.
                let fall = finer_count.filter(|_| count >= self.samples_per_node).map_or(4.0, |finer| count / finer);
                let level = brick.level as f32 + (count / self.samples_per_node).log2() / fall.log2();
                return Estimate { level, area: resolution(brick.level).powi(-2) / count };
            }
            finer_count = Some(count);
            brick = &self.grid.at(brick.level - 1)[brick.parent as usize];
        }
    }
}
