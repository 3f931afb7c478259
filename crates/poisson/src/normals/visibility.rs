//! Which side of each normal the cameras are on, counting only those from which the point is not hidden.

use glam::{DVec3, IVec2};
use mvskit_geometry::{Camera, Cancelled, PositionSlice, Progress, upper_median};
use rayon::prelude::*;

use super::Plane;
use crate::{Error, Result};

/// The rest of a large cloud takes its side from neighbours.
const MAX_VOTERS: usize = 1 << 18;
/// The most squares along a side of a depth buffer.
const MAX_SQUARES: f64 = 1024.0;
/// How many squares' widths a visible point may lie behind the nearest one around it.
const TOLERANCE: f64 = 3.0;
/// Cosines are summed as integers, in any order.
const FULL_VOTE: f64 = 1024.0;

/// For each point, from 1 if its normal faces the cameras to -1 if it faces away. 0 is no opinion.
pub fn votes(points: PositionSlice, planes: &[Plane], cameras: &[Camera], progress: &dyn Progress) -> Result<Vec<f32>> {
    let stride = points.len().div_ceil(MAX_VOTERS);
    let voters: Vec<(DVec3, DVec3)> =
        (0..points.len()).step_by(stride).map(|index| (points.get(index), planes[index].normal.as_dvec3())).collect();
    let mut spacings: Vec<_> = planes.iter().step_by(stride).map(|plane| f64::from(plane.spacing)).collect();
    let spacing = upper_median(&mut spacings).unwrap_or_default() * (stride as f64).sqrt();

    let nothing = || vec![0_i64; voters.len()];
    let sums = (cameras.par_iter())
        .try_fold(nothing, |mut sums, camera| {
            progress.check()?;
            add_votes(camera, &voters, spacing, &mut sums);
            Ok::<_, Cancelled>(sums)
        })
        .try_reduce(nothing, |a, b| Ok(a.into_iter().zip(b).map(|(a, b)| a + b).collect()))?;
    if sums.iter().all(|&sum| sum == 0) {
        return Err(Error::OutOfView);
    }
    let mut votes = vec![0.0; points.len()];
    for (vote, sum) in votes.iter_mut().step_by(stride).zip(sums) {
        *vote = (sum as f64 / FULL_VOTE).clamp(-1.0, 1.0) as f32;
    }
    Ok(votes)
}

/// Draws the points into a depth buffer whose squares are as wide as the gaps between them.
fn add_votes(camera: &Camera, voters: &[(DVec3, DVec3)], spacing: f64, sums: &mut [i64]) {
    let size = glam::dvec2(camera.intrinsics.size.width as f64, camera.intrinsics.size.height as f64);
    let in_view: Vec<_> = (voters.iter().enumerate())
        .map(|(voter, (point, _))| (voter, camera.project(*point)))
        .filter(|(_, (pixel, depth))| *depth > 0.0 && pixel.min_element() >= 0.0 && pixel.cmplt(size).all())
        .collect();
    let mut depths: Vec<_> = in_view.iter().map(|(_, (_, depth))| *depth).collect();
    let Some(typical_depth) = upper_median(&mut depths) else { return };
    let focal_px = camera.intrinsics.focal_px.abs().max_element();
    let square_px = (spacing * focal_px / typical_depth).max(size.max_element() / MAX_SQUARES);
    // With a margin of one square all round.
    let squares = (size / square_px).as_ivec2() + 3;
    let place = |square: IVec2| (square.x + 1 + (square.y + 1) * squares.x) as usize;

    let mut nearest = vec![f64::INFINITY; squares.element_product() as usize];
    for &(_, (pixel, depth)) in &in_view {
        let nearest = &mut nearest[place((pixel / square_px).as_ivec2())];
        *nearest = nearest.min(depth);
    }
    let centre = camera.centre_in_world();
    for (voter, (pixel, depth)) in in_view {
        let square = (pixel / square_px).as_ivec2();
        let hidden_behind = depth * (1.0 - TOLERANCE * square_px / focal_px);
        if (0..9).all(|k| nearest[place(square + IVec2::new(k % 3, k / 3) - 1)] >= hidden_behind) {
            let (point, normal) = voters[voter];
            sums[voter] += (FULL_VOTE * normal.dot((centre - point).normalize_or_zero())) as i64;
        }
    }
}
