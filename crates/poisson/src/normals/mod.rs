//! Normals for a cloud that has none: a plane through each point's neighbours, then a choice of side.

mod orient;
mod visibility;

use glam::Vec3;
use mvskit_geometry::{Camera, PlaneFit, PositionSlice, Progress};
use mvskit_spatial::PointIndex;
use rayon::prelude::*;

use crate::settings::check_normal_neighbours;
use crate::{Error, MAX_POINTS, Result};

/// How many neighbours each point passes its orientation to.
const LINKS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Plane {
    /// Of unit length and either sign, or zero.
    normal: Vec3,
    /// The side of the square of surface that the point stands for.
    spacing: f32,
    /// Neighbours, from the nearest to the farthest of those that the plane was fitted to.
    links: [u32; LINKS],
}

/// Unit normals, each fitted to a point's `neighbours` nearest, and zero where those span no plane.
///
/// They face the cameras that see them. Without cameras they agree with their neighbours, and point out of closed
/// surfaces. The points must be finite.
pub fn estimate_normals(
    points: PositionSlice,
    cameras: &[Camera],
    neighbours: usize,
    progress: &dyn Progress,
) -> Result<Vec<[f32; 3]>> {
    check_normal_neighbours(neighbours)?;
    if points.len() > MAX_POINTS {
        return Err(Error::TooManyPoints(points.len()));
    }
    if points.is_empty() {
        return Ok(Vec::new());
    }
    progress.stage("Estimating normals", points.len() as u64);
    let planes = fit_planes(points, neighbours, progress)?;
    progress.stage("Orienting normals", 0);
    let votes = if cameras.is_empty() {
        vec![0.0; planes.len()]
    } else {
        visibility::votes(points, &planes, cameras, progress)?
    };
    let flips = orient::flips(points, &planes, votes, progress)?;
    Ok((planes, flips)
        .into_par_iter()
        .map(|(plane, flip)| if flip { -plane.normal } else { plane.normal }.to_array())
        .collect())
}

fn fit_planes(points: PositionSlice, neighbours: usize, progress: &dyn Progress) -> Result<Vec<Plane>> {
    let index = PointIndex::cancellable(points, progress)?;
    let fitted = index.map_neighbourhoods(neighbours, |_, nearest| Plane::through(&index, nearest), progress)?;
    let mut planes = vec![Plane::default(); points.len()];
    index.input_indices().iter().zip(fitted).for_each(|(&input, plane)| planes[input as usize] = plane);
    Ok(planes)
}

impl Plane {
    fn through(index: &PointIndex, nearest: &[u32]) -> Self {
        let (count, point) = (nearest.len(), |position: &u32| index.points().get(*position as usize));
        let radius = point(&nearest[0]).distance(point(&nearest[count - 1]));
        // The far links bridge gaps between clumps and between the lines of a scan.
        let link = |k: usize| if k < LINKS / 2 { k + 1 } else { (k + 1) * count / LINKS };
        Self {
            normal: PlaneFit::through(nearest.iter().map(point)).map_or(Vec3::ZERO, |fit| fit.normal.as_vec3()),
            spacing: (radius * (std::f64::consts::PI / count as f64).sqrt()) as f32,
            links: std::array::from_fn(|k| index.input_indices()[nearest[link(k).min(count - 1)] as usize]),
        }
    }
}
