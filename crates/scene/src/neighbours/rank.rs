//! Which other views show a view's surfaces best.

use glam::DVec3;
use mvskit_geometry::Camera;

use crate::View;

/// The most sources that are listed for a view.
pub const MAX_SOURCES: usize = 20;
/// Only this many of the nearest cameras are considered.
const MAX_CANDIDATES: usize = 256;
/// Narrower angles measure depth less precisely, and wider ones change the surface's look.
const BEST_ANGLE_DEG: f64 = 10.0;
const WIDE_ANGLE_SIGMA_DEG: f64 = 15.0;
const MAX_ANGLE_DEG: f64 = 70.0;
/// Below this parallax, two cameras count as standing in one place.
const MIN_PARALLAX_PX: f64 = 1.0;
/// A view that sees a point at its best divides that point's need of more views by one plus this.
const NEED_MET: f32 = 0.5;

/// Another view that shows the same surfaces.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Source {
    /// Its position in the scene's views, which is not its id.
    pub index: usize,
    /// Up to 1, for a view that sees every point at the best angle and at the same scale.
    pub score: f64,
}

struct Candidate {
    index: usize,
    /// From 0 to 1, how well it sees each point.
    votes: Vec<f32>,
    /// Falls as views beside it are chosen.
    novelty: f64,
}

/// The best sources for `views[reference]`, given points that it sees.
pub fn rank_sources(views: &[View], reference: usize, points_in_world: &[DVec3]) -> Vec<Source> {
    let centre = |index: usize| views[index].camera.centre_in_world();
    let votes = |index: usize| votes(&views[reference].camera, &views[index].camera, points_in_world);
    let mut candidates: Vec<_> = nearest_cameras(views, reference)
        .into_iter()
        .map(|index| Candidate { index, votes: votes(index), novelty: 1.0 })
        .filter(|candidate| candidate.votes.iter().any(|&vote| vote > 0.0))
        .collect();
    // How much each point still needs a view. So a part that few views show gets those few.
    let mut needs = vec![1.0 / points_in_world.len() as f32; points_in_world.len()];
    let mut chosen = Vec::new();
    while chosen.len() < MAX_SOURCES {
        let score = |candidate: &Candidate| {
            candidate.novelty
                * f64::from(candidate.votes.iter().zip(&needs).map(|(vote, need)| vote * need).sum::<f32>())
        };
        let scores = candidates.iter().map(score).enumerate().rev();
        let Some((place, score)) = scores.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let Candidate { index, votes, .. } = candidates.remove(place);
        needs.iter_mut().zip(votes).for_each(|(need, vote)| *need /= 1.0 + NEED_MET * vote);
        let best = Source { index, score };
        // A view beside a chosen one shares its occlusions, and adds little.
        for other in &mut candidates {
            let baseline = centre(other.index).distance(centre(reference));
            other.novelty *= (3.0 * centre(other.index).distance(centre(best.index)) / baseline).clamp(0.2, 1.0);
        }
        chosen.push(best);
    }
    chosen
}

/// The views that stand elsewhere and do not face the other way, nearest first.
pub(super) fn nearest_cameras(views: &[View], reference: usize) -> Vec<usize> {
    let own = &views[reference].camera;
    let axis = |camera: &Camera| camera.cam_from_world.rotation.row(2);
    let mut others: Vec<(f64, usize)> = (views.iter().enumerate())
        .filter(|(_, view)| axis(&view.camera).dot(axis(own)) > 0.0)
        .map(|(index, view)| (view.camera.centre_in_world().distance(own.centre_in_world()), index))
        .filter(|&(distance, _)| distance > 0.0)
        .collect();
    let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    if others.len() > MAX_CANDIDATES {
        others.select_nth_unstable_by(MAX_CANDIDATES, order);
        others.truncate(MAX_CANDIDATES);
    }
    others.sort_unstable_by(order);
    others.into_iter().map(|(_, index)| index).collect()
}

fn votes(reference: &Camera, source: &Camera, points_in_world: &[DVec3]) -> Vec<f32> {
    let centres = [reference, source].map(Camera::centre_in_world);
    let size = source.intrinsics.size;
    let vote = |&point: &DVec3| {
        let (pixel, depth) = source.project(point);
        let inside = (0.0..size.width as f64).contains(&pixel.x) && (0.0..size.height as f64).contains(&pixel.y);
        let angle = (centres[0] - point).angle_between(centres[1] - point);
        let has_parallax = angle * reference.intrinsics.focal_px.x >= MIN_PARALLAX_PX;
        let angle_deg = angle.to_degrees();
        if !(depth > 0.0 && inside && has_parallax && angle_deg < MAX_ANGLE_DEG) {
            return 0.0;
        }
        let excess = (angle_deg - BEST_ANGLE_DEG).max(0.0) / WIDE_ANGLE_SIGMA_DEG;
        let zoom = source.intrinsics.focal_px.x / depth * reference.project(point).1 / reference.intrinsics.focal_px.x;
        (angle_deg / BEST_ANGLE_DEG).min(1.0) * (-0.5 * excess * excess).exp() * (1.3 * zoom.min(1.0 / zoom)).min(1.0)
    };
    points_in_world.iter().map(|point| vote(point) as f32).collect()
}
