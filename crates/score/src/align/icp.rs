//! Iterative closest points.

use glam::{DAffine3, DQuat, DVec3};
use mvskit_geometry::{Progress, upper_median};
use mvskit_spatial::PointIndex;
use nalgebra::{SMatrix, SVector};
use rayon::prelude::*;

use super::Fit;
use crate::{Error, Result};

const MAX_ROUNDS: usize = 100;
const MIN_PAIRS: usize = 30;
/// Pairs lose their weight from this multiple of the median distance on.
const WEIGHT_WIDTH: f64 = 2.5;

/// Moves `points` onto `target` from where they are, pairing those that are `usable` and within `reach`.
///
/// Each round is a Gauss-Newton step on the distances themselves. That lets points slide along the surface,
/// where fitting to the paired points would hold them back for hundreds of rounds.
pub fn icp(
    points: &[DVec3],
    target: &PointIndex,
    usable: &(dyn Fn(DVec3) -> bool + Sync),
    reach: f64,
    with_scale: bool,
    progress: &dyn Progress,
) -> Result<Fit> {
    progress.stage("Aligning", 0);
    let mut target_from_source = DAffine3::IDENTITY;
    let (mut round, mut settled) = (0, false);
    loop {
        progress.check()?;
        let pair = |point: &DVec3| {
            let moved = Some(target_from_source.transform_point3(*point)).filter(|&moved| usable(moved))?;
            target.nearest(moved, reach).map(|nearest| (moved, moved - nearest.point))
        };
        let pairs: Vec<(DVec3, DVec3)> = points.par_iter().filter_map(pair).collect();
        if pairs.len() < MIN_PAIRS {
            let cause =
                "ICP starts with almost no point near the reference. Give --cameras or --transform to start from";
            return Err(Error::Alignment(cause));
        }
        if settled || round == MAX_ROUNDS {
            let squared = pairs.iter().map(|(_, offset)| offset.length_squared()).sum::<f64>() / pairs.len() as f64;
            return Ok(Fit { target_from_source, residual: squared.sqrt(), pairs: pairs.len() });
        }
        let mut distances: Vec<f64> = pairs.iter().map(|(_, offset)| offset.length()).collect();
        let median = upper_median(&mut distances).unwrap_or_default();
        let (step, movement) = best_step(&pairs, WEIGHT_WIDTH * median, with_scale);
        target_from_source = step * target_from_source;
        settled = movement <= 0.002 * median;
        round += 1;
    }
}

/// The similarity that most shrinks the weighted offsets along their own directions, and how far it moves the points.
fn best_step(pairs: &[(DVec3, DVec3)], weight_width: f64, with_scale: bool) -> (DAffine3, f64) {
    let count = pairs.len() as f64;
    let centre = pairs.iter().map(|(point, _)| point).sum::<DVec3>() / count;
    let radius = (pairs.iter().map(|(point, _)| point.distance_squared(centre)).sum::<f64>() / count).sqrt();
    // A little damping leaves alone what the surface does not fix, such as a sphere's rotation.
    let mut normal_matrix = SMatrix::<f64, 7, 7>::identity() * (1e-4 * count);
    let mut gradient = SVector::<f64, 7>::zeros();
    for &(point, offset) in pairs {
        let Some(direction) = offset.try_normalize() else { continue };
        let (arm, distance) = ((point - centre) / radius, offset.length());
        let turn = arm.cross(direction);
        let growth = if with_scale { arm.dot(direction) } else { 0.0 };
        let row = SVector::from([direction.x, direction.y, direction.z, turn.x, turn.y, turn.z, growth]);
        let weight = (1.0 + (distance / weight_width).powi(2)).powi(-2);
        normal_matrix += row * row.transpose() * weight;
        gradient += row * (weight * distance);
    }
    let step = normal_matrix.cholesky().map(|factors| -factors.solve(&gradient));
    let Some(step) = step.filter(|step| step.norm().is_finite()) else { return (DAffine3::IDENTITY, 0.0) };
    let about_centre = DAffine3::from_scale_rotation_translation(
        DVec3::splat((step[6] / radius).exp()),
        DQuat::from_scaled_axis(DVec3::new(step[3], step[4], step[5]) / radius),
        centre + DVec3::new(step[0], step[1], step[2]),
    );
    (about_centre * DAffine3::from_translation(-centre), step.norm())
}
