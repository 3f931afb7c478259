//! The plane of a blank region, from where its outline lies in the other views.
//!
//! Brightness near the outline is reduced to how unlike the region it is. What lies behind the region differs from
//! view to view, and this makes it look the same in all.

use glam::{DMat3, DVec3, IVec2, Vec2, Vec3};
use mvskit_geometry::upper_median;

use super::problem::{Problem, SourceView};
use super::pyramid::GREY_PARTS;

/// A pixel of a region, and the step that leaves the region from there.
pub(super) type Exit = (IVec2, IVec2);

/// The outline is sampled at up to so many exits, at these steps out of the region.
const MAX_EXITS: usize = 80;
const ACROSS_PX: [i32; 8] = [-8, -3, -1, 0, 1, 2, 4, 9];
/// The pixels that tell the region's own brightness.
const INSIDE_SAMPLES: usize = 15;
/// This share of the outline's median contrast counts as wholly unlike the region. It must be over these grey levels.
const CONTRAST_SHARE: f32 = 0.6;
const MIN_CONTRAST: f32 = 3.0;
/// The sources that are compared, of which the better half count.
const SOURCES: usize = 4;
/// A plane is accepted if the mean squared difference in unlikeness is under this.
const MAX_COST: f32 = 0.04;
/// The cost of a sample that a source does not frame.
const UNSEEN_COST: f32 = 0.25;
/// Guesses are made from so many matches: the plane that most lie on, and the best of a few that face the camera.
const MAX_MATCHES: usize = 200;
const FACING_GUESSES: usize = 9;
/// A guess is improved in at most so many rounds, by steps that shrink between these.
const MAX_ROUNDS: usize = 40;
const FIRST_STEP_PX: f32 = 8.0;
const LAST_STEP_PX: f32 = 0.05;

/// The edge of a blank region, as the reference shows it.
pub(super) struct Outline<'a> {
    problem: &'a Problem<'a>,
    /// Places on both sides of it, each with how unlike the region it is, from 0 to 1.
    samples: Vec<(Vec2, f32)>,
    inside: Vec<Vec2>,
    /// A brightness this far from the region's is wholly unlike it.
    contrast: f32,
    centre: Vec2,
    radius: Vec2,
}

impl<'a> Outline<'a> {
    /// `None` if it is too faint.
    pub fn new(problem: &'a Problem, exits: &[Exit], pixels: &[IVec2]) -> Option<Self> {
        let grey = &problem.reference.grey;
        let value = |at: IVec2| {
            (at.min_element() >= 0 && (at.x as usize) < grey.width() && (at.y as usize) < grey.height())
                .then(|| f32::from(grey[(at.x as usize, at.y as usize)]) / GREY_PARTS)
        };
        let (exits, inside) = (evenly(exits, (exits.len() / 4).clamp(1, MAX_EXITS)), evenly(pixels, INSIDE_SAMPLES));
        let level = upper_median(&mut inside.iter().filter_map(|&at| value(at)).collect::<Vec<_>>())?;
        let mut contrasts: Vec<f32> =
            exits.iter().filter_map(|&(at, out)| Some((value(at + out * 3)? - level).abs())).collect();
        let contrast = CONTRAST_SHARE * upper_median(&mut contrasts)?;
        let places = exits.iter().flat_map(|&(at, out)| ACROSS_PX.map(|steps| at + out * steps));
        let samples =
            places.filter_map(|at| Some((at.as_vec2(), ((value(at)? - level).abs() / contrast).min(1.0)))).collect();
        let (low, high) = exits
            .iter()
            .fold((Vec2::MAX, Vec2::MIN), |(low, high), (at, _)| (low.min(at.as_vec2()), high.max(at.as_vec2())));
        let inside = inside.iter().map(|at| at.as_vec2()).collect();
        (contrast > MIN_CONTRAST).then(|| Self {
            problem,
            samples,
            inside,
            contrast,
            centre: low.midpoint(high),
            radius: (high - low) / 2.0 + 1.0,
        })
    }

    /// The plane whose dot product with (x, y, 1) is the disparity, starting from `matches` of (x, y, disparity).
    pub fn plane(&self, matches: &[Vec3]) -> Option<Vec3> {
        let mut matches = evenly(matches, MAX_MATCHES);
        let slanted = consensus_plane(&matches);
        matches.sort_by(|a, b| a.z.total_cmp(&b.z));
        let facing = evenly(&matches, FACING_GUESSES)
            .into_iter()
            .map(|point| Vec3::Z * point.z)
            .min_by(|a, b| self.cost(*a).total_cmp(&self.cost(*b)));
        let mut improved = slanted.into_iter().chain(facing).map(|guess| self.descend(guess));
        improved.find(|&(_, cost)| cost < MAX_COST).map(|(plane, _)| plane)
    }

    /// The nearest plane of least cost, by a pattern search, and that cost.
    fn descend(&self, mut plane: Vec3) -> (Vec3, f32) {
        let tilts =
            [Vec3::new(1.0, 0.0, -self.centre.x) / self.radius.x, Vec3::new(0.0, 1.0, -self.centre.y) / self.radius.y];
        let moves = [Vec3::Z, tilts[0], tilts[1], (Vec3::Z + tilts[0]) / 2.0, (Vec3::Z - tilts[0]) / 2.0];
        let (mut cost, mut step_px) = (self.cost(plane), (self.radius.min_element() / 8.0).min(FIRST_STEP_PX));
        for _ in 0..MAX_ROUNDS {
            let before = cost;
            for change in moves.into_iter().flat_map(|change| [change, -change]) {
                let tried = self.cost(plane + change * step_px);
                if tried < cost {
                    (plane, cost) = (plane + change * step_px, tried);
                }
            }
            if cost == before {
                step_px /= 2.0;
                let is_hopeless = step_px < 1.0 && cost > 3.0 * MAX_COST;
                if step_px < LAST_STEP_PX || is_hopeless {
                    break;
                }
            }
        }
        (plane, cost)
    }

    fn cost(&self, plane: Vec3) -> f32 {
        let mut costs: Vec<f32> = self
            .problem
            .sources
            .iter()
            .take(SOURCES)
            .map(|source| self.cost_in(source, plane).unwrap_or(1.0))
            .collect();
        costs.sort_by(f32::total_cmp);
        let best = &costs[..costs.len().div_ceil(2)];
        best.iter().sum::<f32>() / best.len() as f32
    }

    fn cost_in(&self, source: &SourceView, plane: Vec3) -> Option<f32> {
        let seen = |at: Vec2| source.brightness(at, plane.dot(at.extend(1.0)));
        let level = upper_median(&mut self.inside.iter().filter_map(|&at| seen(at)).collect::<Vec<_>>())?;
        let error = |&(at, own): &(Vec2, f32)| {
            seen(at).map_or(UNSEEN_COST, |value| (((value - level).abs() / self.contrast).min(1.0) - own).powi(2))
        };
        Some(self.samples.iter().map(error).sum::<f32>() / self.samples.len() as f32)
    }
}

/// At most `count` of `items`, evenly spread.
fn evenly<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|pick| items[(2 * pick + 1) * items.len() / (2 * count)]).collect()
}

/// The plane that most of `points` lie on, by RANSAC.
fn consensus_plane(points: &[Vec3]) -> Option<Vec3> {
    let on =
        |plane: Vec3| points.iter().copied().filter(move |point| (plane.dot(point.with_z(1.0)) - point.z).abs() < 1.0);
    // Knuth's linear congruential generator, whose high bits are random enough.
    let mut state = 1u64;
    let mut draw = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        points[(state >> 33) as usize % points.len()]
    };
    let guesses = (0..points.len()).filter_map(|_| fitted([draw(), draw(), draw()].into_iter()));
    fitted(on(guesses.max_by_key(|&plane| on(plane).count())?))
}

/// By least squares. `None` if the points are on a line.
fn fitted(points: impl Iterator<Item = Vec3>) -> Option<Vec3> {
    let (mut normal, mut right) = (DMat3::ZERO, DVec3::ZERO);
    for point in points.map(|point| point.as_dvec3()) {
        let terms = point.with_z(1.0);
        normal += DMat3::from_cols(terms * terms.x, terms * terms.y, terms);
        right += terms * point.z;
    }
    (normal.determinant() > 0.5).then(|| (normal.inverse() * right).as_vec3())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_of_wrong_matches_do_not_move_the_plane_and_a_line_gives_none() {
        let plane = Vec3::new(0.05, -0.02, 20.0);
        let on_plane = |at: Vec2| at.extend(plane.dot(at.extend(1.0)));
        let ring = (0..90).map(|step| {
            on_plane(100.0 + 40.0 * Vec2::from_angle(step as f32 * 0.07))
                - Vec3::Z * if step % 3 == 0 { 4.0 + step as f32 / 9.0 } else { 0.0 }
        });
        let found = consensus_plane(&ring.collect::<Vec<_>>()).unwrap();
        assert!(found.abs_diff_eq(plane, 1e-3), "{found}");
        let line: Vec<_> = (0..50).map(|step| on_plane(Vec2::splat(step as f32))).collect();
        assert_eq!((consensus_plane(&line), consensus_plane(&[])), (None, None));
    }
}
