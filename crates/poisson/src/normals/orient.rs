//! Making normals agree along a minimum spanning forest of the neighbour graph (after Hoppe et al., 1992).
//!
//! Patches grow across the safest links first, and pool their points' votes. Two patches that the cameras have
//! settled are never joined, so a wrong link across a crease cannot turn a whole object inside out.

use glam::DVec3;
use mvskit_geometry::{Cancelled, PositionSlice, Progress};
use mvskit_spatial::Forest;
use rayon::prelude::*;

use super::{LINKS, Plane};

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

#[derive(Default)]
struct Patch {
    root: usize,
    count: f64,
    sum_of_points: DVec3,
    sum_of_normals: DVec3,
    /// The sum of the normals' parts away from the patch's own middle. Positive if it bulges towards them.
    bulge: f64,
}

/// Votes for the patches that no camera saw: the way that each bulges, which is right for objects, and the way that
/// the largest faces, which is right for the flat pieces of a scene that was captured from one side.
fn guess_unseen(points: PositionSlice, planes: &[Plane], members: &[(usize, bool)], votes: &mut [f32]) {
    let mut patches = Vec::new();
    let mut places = vec![0_u32; members.len()];
    for (point, &(root, _)) in members.iter().enumerate() {
        if root == point {
            places[root] = patches.len() as u32;
            patches.push(Patch { root, ..Patch::default() });
        }
        let patch = &mut patches[places[root] as usize];
        patch.count += 1.0;
        patch.sum_of_points += points.get(point);
    }
    for (point, &(root, flipped)) in members.iter().enumerate() {
        let normal = planes[point].normal.as_dvec3() * if flipped { -1.0 } else { 1.0 };
        let patch = &mut patches[places[root] as usize];
        patch.sum_of_normals += normal;
        patch.bulge += normal.dot((points.get(point) - patch.sum_of_points / patch.count).normalize_or_zero());
    }
    let Some(largest) = patches.iter().max_by(|a, b| a.count.total_cmp(&b.count)) else { return };
    let side = if votes[largest.root] == 0.0 { largest.bulge } else { f64::from(votes[largest.root]) };
    let front = largest.sum_of_normals / largest.count * side.signum();
    for patch in patches {
        if votes[patch.root] == 0.0 {
            votes[patch.root] = (patch.bulge + 2.0 * front.length() * front.dot(patch.sum_of_normals)) as f32;
        }
    }
}
