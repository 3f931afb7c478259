//! Making normals agree along a minimum spanning forest of the neighbour graph (after Hoppe et al., 1992).
//!
//! Patches grow across the safest links first, and pool their points' votes. Two patches that the cameras have
//! settled are never joined, so a wrong link across a crease cannot turn a whole object inside out.

use glam::DVec3;
use mvskit_geometry::{Cancelled, PositionSlice, Progress};
use rayon::prelude::*;

use super::{LINKS, Plane};
use crate::forest::Forest;

/// Links are ranked by their risk in this many steps.
const RANKS: usize = 32;
/// The sum of votes that settles a patch.
const SETTLED: f32 = 8.0;

/// Which normals to reverse.
pub fn flips(
    points: PositionSlice,
    planes: &[Plane],
    mut votes: Vec<f32>,
    progress: &dyn Progress,
) -> Result<Vec<bool>, Cancelled> {
    let ranks: Vec<[u8; LINKS]> = (planes.par_iter().enumerate())
        .map(|(from, plane)| plane.links.map(|to| rank(points, planes, from, to as usize)))
        .collect();
    let mut ranked = vec![Vec::new(); RANKS];
    for (link, &rank) in ranks.as_flattened().iter().enumerate() {
        ranked[usize::from(rank)].push(link as u32);
    }
    drop(ranks);

    let mut patches = Forest::new(planes.len());
    for links in ranked {
        progress.check()?;
        for link in links.into_iter().map(|link| link as usize) {
            let (from, to) = (link / LINKS, planes[link / LINKS].links[link % LINKS] as usize);
            let ((a, from_flipped), (b, to_flipped)) = (patches.find(from), patches.find(to));
            if a != b && votes[a].abs().min(votes[b].abs()) < SETTLED {
                let flipped = from_flipped ^ to_flipped ^ (planes[from].normal.dot(planes[to].normal) < 0.0);
                let (root, other) = patches.join(a, b, flipped);
                votes[root] += if flipped { -votes[other] } else { votes[other] };
            }
        }
    }
    let members: Vec<(usize, bool)> = (0..planes.len()).map(|point| patches.find(point)).collect();
    guess_unseen(points, planes, &members, &mut votes);
    Ok(members.into_iter().map(|(root, flipped)| flipped ^ (votes[root] < 0.0)).collect())
}

/// A link is safe if the normals are parallel and it runs across them, not from one side of a thin wall to the other.
fn rank(points: PositionSlice, planes: &[Plane], from: usize, to: usize) -> u8 {
    let along = (points.get(to) - points.get(from)).normalize_or_zero().as_vec3();
    let (a, b) = (planes[from].normal, planes[to].normal);
    let safety = a.dot(b).abs() * (1.0 - (along.dot(a) * along.dot(b)).abs());
    ((1.0 - safety).max(0.0).sqrt() * RANKS as f32).min(RANKS as f32 - 1.0) as u8
}

/// Votes for the patches that no camera saw: away from the cloud's middle, which is right for closed ones, and the way
/// that the largest patch faces, which is right for the pieces of a scene that was captured from one side.
fn guess_unseen(points: PositionSlice, planes: &[Plane], members: &[(usize, bool)], votes: &mut [f32]) {
    let middle = points.iter().sum::<DVec3>() / points.len() as f64;
    // For each patch: its points, the sum of their normals, and the sum of the normals' outward parts.
    let mut patches: Vec<(usize, f64, DVec3, f64)> = Vec::new();
    let mut places = vec![0_u32; members.len()];
    for (point, &(root, flipped)) in members.iter().enumerate() {
        if root == point {
            places[root] = patches.len() as u32;
            patches.push((root, 0.0, DVec3::ZERO, 0.0));
        }
        let normal = planes[point].normal.as_dvec3() * if flipped { -1.0 } else { 1.0 };
        let (_, count, facing, outward) = &mut patches[places[root] as usize];
        *count += 1.0;
        *facing += normal;
        *outward += normal.dot((points.get(point) - middle).normalize_or_zero());
    }
    let Some(&(root, count, facing, outward)) = patches.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
    let side = if votes[root] == 0.0 { outward } else { f64::from(votes[root]) };
    let front = facing / count * side.signum();
    for (root, _, facing, outward) in patches {
        if votes[root] == 0.0 {
            votes[root] = (outward + 2.0 * front.length() * front.dot(facing)) as f32;
        }
    }
}
