//! Depths for a thumbnail's corners, from corners near their epipolar lines in other views.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec3Swizzles};

use super::MIN_POINTS;
use super::thumbnail::Thumbnail;

const MAX_CORNERS: usize = 300;
const PATCH_SIDE: usize = 7;
/// How far a corner may lie from the epipolar line, and two views' matches from each other.
const TOLERANCE_PX: f32 = 1.5;
const MIN_CORRELATION: f32 = 0.8;
/// A match that no third view confirms must be this good, and lead its rivals by this much.
const LONE_CORRELATION: f32 = 0.9;
const LONE_LEAD: f32 = 0.1;

type Patch = [f32; PATCH_SIDE * PATCH_SIDE];

#[derive(Clone, Copy)]
struct Match {
    inverse_depth: f32,
    px_per_inverse_depth: f32,
    correlation: f32,
    lead: f32,
}

/// Points that `reference` sees, confirmed by as many of `partners` as the scene allows, up to three.
pub(super) fn points_in_world(reference: &Thumbnail, partners: &[&Thumbnail]) -> Vec<DVec3> {
    let centre = reference.camera.centre_in_world();
    // Lengths are in longest baselines, so that f32 serves whatever the scene's unit.
    let unit = partners.iter().map(|other| other.camera.centre_in_world().distance(centre)).fold(0.0, f64::max);
    let pairs: Vec<_> = partners.iter().map(|source| Pair::new(reference, source, unit)).collect();
    let matched: Vec<(Vec2, usize, Match)> = (reference.corners.iter())
        .step_by(reference.corners.len().div_ceil(MAX_CORNERS).max(1))
        .filter_map(|&corner| {
            let own = patch(reference, corner, Vec2::X, Vec2::Y)?;
            let matches: Vec<_> = pairs.iter().filter_map(|pair| pair.best_match(corner, &own)).collect();
            consensus(&matches).map(|(votes, best)| (corner, votes, best))
        })
        .collect();
    let with_votes = |least: usize| matched.iter().filter(move |(_, votes, _)| *votes >= least);
    let least = [3, 2].into_iter().find(|&least| with_votes(least).count() >= 4 * MIN_POINTS).unwrap_or(1);
    with_votes(least)
        .filter(|(_, votes, best)| *votes > 1 || (best.correlation > LONE_CORRELATION && best.lead > LONE_LEAD))
        .map(|(corner, _, best)| reference.camera.unproject(corner.as_dvec2(), unit / f64::from(best.inverse_depth)))
        .collect()
}

/// The match that most others confirm, and their number, itself included.
fn consensus(matches: &[Match]) -> Option<(usize, Match)> {
    let confirms = |one: &Match, other: &Match| {
        other.px_per_inverse_depth <= one.px_per_inverse_depth
            && (one.inverse_depth - other.inverse_depth).abs() * other.px_per_inverse_depth < TOLERANCE_PX
    };
    let votes = matches.iter().map(|one| (matches.iter().filter(|other| confirms(one, other)).count(), *one));
    votes.max_by(|a, b| a.0.cmp(&b.0).then(a.1.correlation.total_cmp(&b.1.correlation)))
}

/// A reference pixel p at inverse depth q lands on `at_infinity * p + epipole * q` in the source.
struct Pair<'a> {
    source: &'a Thumbnail,
    at_infinity: Mat3,
    epipole: Vec3,
}

impl<'a> Pair<'a> {
    fn new(reference: &Thumbnail, source: &'a Thumbnail, unit: f64) -> Self {
        let (at_infinity, epipole) = super::pixel_transfer(&reference.camera, &source.camera);
        Self { source, at_infinity: at_infinity.as_mat3(), epipole: (epipole / unit).as_vec3() }
    }

    fn best_match(&self, corner: Vec2, own: &Patch) -> Option<Match> {
        let far = self.at_infinity * corner.extend(1.0);
        let line = far.cross(self.epipole);
        let line = line / line.xy().length();
        let near_line = self.source.corners.iter().filter(|other| line.dot(other.extend(1.0)).abs() < TOLERANCE_PX);
        let (mut best, mut second) = (None::<Match>, 0.0f32);
        for found in near_line.filter_map(|&other| self.compare(far, other, own)) {
            second = second.max(best.map_or(0.0, |best| best.correlation.min(found.correlation)));
            if best.is_none_or(|best| found.correlation > best.correlation) {
                best = Some(found);
            }
        }
        // A match at infinity gives no depth, but it had to compete, or a look-alike would have won.
        let has_parallax = |best: &Match| best.inverse_depth * best.px_per_inverse_depth > TOLERANCE_PX;
        let best = best.filter(|best| best.correlation > MIN_CORRELATION && has_parallax(best))?;
        Some(Match { lead: best.correlation - second, ..best })
    }

    /// Compares the patches as if the surface at `other` faced the reference camera.
    fn compare(&self, far: Vec3, other: Vec2, own: &Patch) -> Option<Match> {
        let direction = self.epipole.xy() - other * self.epipole.z;
        let inverse_depth = (other * far.z - far.xy()).dot(direction) / direction.length_squared();
        let landed = far + self.epipole * inverse_depth;
        let px_per_inverse_depth = direction.length() / landed.z;
        let is_in_front = landed.z > 0.0 && inverse_depth * px_per_inverse_depth > -TOLERANCE_PX;
        if !is_in_front {
            return None;
        }
        let pixel = landed.xy() / landed.z;
        let step = |column: Vec3| (column.xy() - pixel * column.z) / landed.z;
        let theirs = patch(self.source, pixel, step(self.at_infinity.x_axis), step(self.at_infinity.y_axis))?;
        let correlation = own.iter().zip(theirs).map(|(a, b)| a * b).sum();
        Some(Match { inverse_depth, px_per_inverse_depth, correlation, lead: 0.0 })
    }
}

/// The values around `centre`, with mean 0 and length 1. `None` if they are flat or leave the image.
fn patch(thumbnail: &Thumbnail, centre: Vec2, right: Vec2, down: Vec2) -> Option<Patch> {
    let mut values: Patch = [0.0; _];
    let first = centre - (right + down) * (PATCH_SIDE / 2) as f32;
    for (row, values) in values.chunks_exact_mut(PATCH_SIDE).enumerate() {
        for (column, value) in values.iter_mut().enumerate() {
            *value = thumbnail.sample(first + right * column as f32 + down * row as f32)?;
        }
    }
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    let length = values.iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt();
    (length > 1.0).then(|| values.map(|value| (value - mean) / length))
}
