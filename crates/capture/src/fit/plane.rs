//! The table.

use glam::{DVec3, DVec4};
use mvskit_geometry::{PlaneFit, PositionSlice};

use super::{SAMPLE, draws};
use crate::{Error, Result};

/// How far the table's points may lie from its plane.
const TOLERANCE_MM: f64 = 1.0;
/// The table's normal is within about 20 degrees of z.
const LEVEL_COSINE: f64 = 0.94;
/// A plane must score this share of the points.
const LEAST_SHARE: f64 = 0.03;

/// The height of a point above a plane whose normal has unit length.
pub(super) fn height(plane: DVec4, point: DVec3) -> f64 {
    plane.dot(point.extend(1.0))
}

/// The nearly level plane that has the most points on it and the fewest under it. Its unit normal points up.
pub fn ground_plane(points: PositionSlice) -> Result<DVec4> {
    let sample = points.spread_sample(SAMPLE);
    let score = |plane: DVec4| {
        let vote = |height: f64| i64::from(height.abs() <= TOLERANCE_MM) - i64::from(height < -TOLERANCE_MM);
        if plane.z < LEVEL_COSINE { 0 } else { sample.iter().map(|&point| vote(height(plane, point))).sum() }
    };
    best_plane(&sample, TOLERANCE_MM, score).ok_or(Error::NoTable)
}

/// The plane with the most points within `tolerance`, if it has a fair share of them.
pub(super) fn largest_plane(points: &[DVec3], tolerance: f64) -> Option<DVec4> {
    let score = |plane| points.iter().filter(|&&point| height(plane, point).abs() <= tolerance).count() as i64;
    best_plane(points, tolerance, score)
}

fn best_plane(points: &[DVec3], tolerance: f64, score: impl Fn(DVec4) -> i64) -> Option<DVec4> {
    let through = |point: DVec3, normal: DVec3| normal.extend(-normal.dot(point)) * normal.z.signum();
    let candidates =
        draws(points, 1000).filter_map(|[a, b, c]| Some(through(a, (b - a).cross(c - a).try_normalize()?)));
    let mut plane = candidates.max_by_key(|&plane| score(plane))?;
    // Ever narrower, so that the feet of what stands on the plane do not lift it.
    for reach in [1.0, 1.0, 0.5, 0.5].map(|share| share * tolerance) {
        let near = points.iter().copied().filter(|&point| height(plane, point).abs() <= reach);
        let PlaneFit { centre, normal, .. } = PlaneFit::through(near)?;
        plane = through(centre, normal);
    }
    (score(plane) as f64 >= (LEAST_SHARE * points.len() as f64).max(20.0)).then_some(plane)
}
