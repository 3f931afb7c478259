//! The unit cube in which the equation is solved, and the choice of the points that it must hold.
//!
//! Kazhdan's cube, 1.1 times the cloud's longest side, is the middle half of the domain along each axis. The rest
//! costs only a few coarse bricks, and keeps every kernel clear of the boundary.

use glam::{DVec3, Vec3};
use mvskit_geometry::{Bounds, PositionSlice, Progress};
use rayon::prelude::*;

use crate::samples::unit_normal;
use crate::{Cloud, Error, MIN_POINTS, PointCounts, Result};

const CUBE_SCALE: f64 = 1.1;
/// Where the cloud's centre goes. A third of a cell off the middle, or a flat cloud would lie on the nodes.
const CENTRE: f64 = 0.5 - 1.0 / 768.0;
/// A point is far if it is this many times the bulk's longest side away from the bulk.
const FAR: f64 = 8.0;
/// A cloud is a line if it is thinner than this share of its length.
const MIN_WIDTH: f64 = 1e-4;

/// The level whose cells are as large as those of Kazhdan's octree at `depth`.
pub const fn level_of_depth(depth: u32) -> u32 {
    depth + 1
}

pub struct Domain {
    origin: DVec3,
    side: f64,
}

impl Domain {
    /// The domain of a cloud, the indices of the points to use, and the count of the others.
    pub fn around(cloud: Cloud, progress: &dyn Progress) -> Result<(Self, Vec<u32>, PointCounts)> {
        let point = |index: &u32| cloud.positions.get(*index as usize);
        let input = cloud.positions.len();
        let mut used: Vec<u32> = (0..input as u32).into_par_iter().filter(|index| point(index).is_finite()).collect();
        let not_finite = input - used.len();
        let without_normal = cloud
            .normals
            .map_or(0, |normals| leave_out(&mut used, |index| unit_normal(normals[*index as usize]).is_none()));
        let reach = reach(cloud.positions, &used);
        let far = leave_out(&mut used, |index| !reach.touches(Bounds::around([point(index)])));
        if used.len() < MIN_POINTS {
            return Err(Error::TooFewPoints(used.len()));
        }

        let bounds = used
            .par_chunks(1 << 14)
            .map(|chunk| Bounds::around(chunk.iter().map(point)))
            .reduce(|| Bounds::EMPTY, Bounds::union);
        let extent = (bounds.max - bounds.min).max_element();
        if extent > 0.0 && !(1e-30..=1e30).contains(&extent) {
            return Err(Error::Extent(extent));
        }
        let first = point(&used[0]);
        let distant = used.iter().map(point).find(|point| point.distance(first) >= extent / 4.0).unwrap_or(first);
        let along = (distant - first).normalize_or_zero();
        if used.iter().all(|index| along.cross(point(index) - first).length() <= MIN_WIDTH * extent) {
            return Err(Error::Collinear);
        }

        for (count, reason) in [
            (not_finite, "not finite"),
            (without_normal, "the normal is zero or not finite. --estimate-normals would use every point"),
            (far, "so far from the rest that one grid cannot resolve both"),
        ] {
            if count > 0 {
                progress.warn(&format!("left out {count} of {input} points: {reason}"));
            }
        }
        let side = 2.0 * CUBE_SCALE * extent;
        let counts = PointCounts { input, used: used.len(), not_finite, far, without_normal };
        Ok((Self { origin: bounds.centre() - CENTRE * side, side }, used, counts))
    }

    #[inline]
    pub fn to_unit(&self, point: DVec3) -> Vec3 {
        // The origin is coarsely rounded if the cloud is only a few units in the last place across.
        ((point - self.origin) / self.side).as_vec3().clamp(Vec3::splat(0.25), Vec3::splat(0.74))
    }

    #[inline]
    pub fn to_world(&self, position: Vec3) -> DVec3 {
        self.origin + position.as_dvec3() * self.side
    }

    pub fn cell_size(&self, depth: u32) -> f64 {
        self.side / f64::from(1 << level_of_depth(depth))
    }
}

/// Removes the indices that are `unwanted`, and gives their number.
fn leave_out(indices: &mut Vec<u32>, unwanted: impl Fn(&u32) -> bool + Sync) -> usize {
    let before = indices.len();
    if indices.par_iter().any(&unwanted) {
        indices.retain(|index| !unwanted(index));
    }
    before - indices.len()
}

/// The box outside which points are far. The bulk lacks the outermost 1% at each end of each axis.
fn reach(positions: PositionSlice, indices: &[u32]) -> Bounds {
    let everywhere = Bounds { min: DVec3::NEG_INFINITY, max: DVec3::INFINITY };
    if indices.len() < MIN_POINTS {
        return everywhere;
    }
    let mut bulk = Bounds::EMPTY;
    for axis in 0..3 {
        let sample = indices.iter().step_by(indices.len().div_ceil(1 << 16));
        let mut values: Vec<f64> = sample.map(|&index| positions.get(index as usize)[axis]).collect();
        let (skipped, last) = (values.len().div_ceil(100), values.len() - 1);
        bulk.min[axis] = *values.select_nth_unstable_by(skipped, f64::total_cmp).1;
        bulk.max[axis] = *values.select_nth_unstable_by(last - skipped, f64::total_cmp).1;
    }
    let size = (bulk.max - bulk.min).max_element();
    if size > 0.0 { bulk.grown(FAR * size) } else { everywhere }
}
