//! A ball, whose scan tells how accurate a rig is.

use glam::{DMat3, DMat4, DVec3, DVec4};
use mvskit_geometry::{PlaneFit, PositionSlice};
use rayon::prelude::*;
use serde::Serialize;

use super::plane::{height, largest_plane};
use super::{SAMPLE, draws};
use crate::{Error, Result};

/// Points within this distance of the sphere, and not on the table, count as measurements of the ball.
pub const SHELL_MM: f64 = 10.0;

const FEWEST_POINTS: usize = 50;
/// A cap that reaches 35 degrees from its middle is this thick, in radii. Thinner ones may be planes.
const LEAST_THICKNESS: f64 = 0.05;

/// A sphere, and how well a cloud agrees with it. No point is left out for its own error unless it is counted here.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct SphereFit {
    /// The centre.
    pub centre_mm: DVec3,
    /// The radius.
    pub radius_mm: f64,
    /// The root mean square distance of the inliers from the sphere.
    pub deviation_mm: f64,
    /// The same, of the inliers and the outliers.
    pub deviation_with_outliers_mm: f64,
    /// The points within the band, to which the sphere is fitted.
    pub inliers: usize,
    /// The points outside the band but within [`SHELL_MM`].
    pub outliers: usize,
    /// The points within the band of the largest plane, which are neither.
    pub table: usize,
    /// All other points.
    pub elsewhere: usize,
}

#[derive(Clone, Copy)]
struct Sphere {
    centre: DVec3,
    radius: f64,
}

impl Sphere {
    fn through([a, b, c, d]: [DVec3; 4]) -> Option<Self> {
        let edges = [b - a, c - a, d - a];
        let matrix =
            Some(DMat3::from_cols(edges[0], edges[1], edges[2]).transpose()).filter(|m| m.determinant() != 0.0)?;
        let offset = matrix.inverse() * DVec3::from(edges.map(DVec3::length_squared)) / 2.0;
        offset.is_finite().then(|| Self { centre: a + offset, radius: offset.length() })
    }

    fn error(&self, point: DVec3) -> f64 {
        self.centre.distance(point) - self.radius
    }

    fn within(&self, points: &[DVec3], band: f64) -> Vec<DVec3> {
        let squares = (self.radius - band).max(0.0).powi(2)..=(self.radius + band).powi(2);
        points.iter().copied().filter(|&point| squares.contains(&self.centre.distance_squared(point))).collect()
    }

    /// Least squares on the points within the band, which are chosen anew at each step of Gauss and Newton's method.
    fn refined(mut self, points: &[DVec3], band: f64, steps: usize) -> Option<Self> {
        for _ in 0..steps {
            let (mut normal, mut gradient) = (DMat4::ZERO, DVec4::ZERO);
            for point in self.within(points, band) {
                let row = (point - self.centre).normalize_or_zero().extend(1.0);
                normal += DMat4::from_cols(row * row.x, row * row.y, row * row.z, row);
                gradient += row * self.error(point);
            }
            let step = Some(normal).filter(|normal| normal.determinant() > 0.0)?.inverse() * gradient;
            self = Self { centre: self.centre + step.truncate(), radius: self.radius + step.w };
            if step.length() < 1e-7 {
                break;
            }
        }
        Some(self)
    }

    /// The points within the band less those just outside it, of which a surface that only crosses the sphere has as
    /// many. 0 if they might as well lie on a plane.
    fn support(&self, points: &[DVec3], band: f64) -> usize {
        let around = self.within(points, 3.0 * band);
        let near = self.within(&around, band);
        let is_round = |plane: PlaneFit| plane.variances[0].sqrt() > (LEAST_THICKNESS * self.radius).max(band);
        if PlaneFit::through(near.iter().copied()).is_some_and(is_round) {
            (2 * near.len()).saturating_sub(around.len())
        } else {
            0
        }
    }
}

/// Finds the ball in a cloud that may also hold the table and strays, and fits it to the points within `band_mm`.
pub fn fit_sphere(points: PositionSlice, band_mm: f64) -> Result<SphereFit> {
    if !(band_mm > 0.0 && band_mm <= SHELL_MM) {
        return Err(Error::Band(band_mm));
    }
    let sample = points.spread_sample(SAMPLE);
    let rough = search(&sample, band_mm).ok_or(Error::NoBall)?;
    let away: Vec<_> = sample.into_iter().filter(|&point| rough.error(point).abs() > SHELL_MM).collect();
    let plane = largest_plane(&away, band_mm);
    let is_table = |point: DVec3| plane.is_some_and(|plane| height(plane, point).abs() <= band_mm);
    let table = points.iter().filter(|&point| is_table(point)).count();
    let near: Vec<_> =
        points.iter().filter(|&point| rough.error(point).abs() < 2.0 * SHELL_MM && !is_table(point)).collect();

    let sphere = rough.refined(&near, band_mm, 20).ok_or(Error::NoBall)?;
    let [(inliers, deviation_mm), (in_shell, deviation_with_outliers_mm)] = [band_mm, SHELL_MM].map(|reach| {
        let errors = sphere.within(&near, reach).into_iter().map(|point| sphere.error(point));
        (errors.len(), (errors.clone().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt())
    });
    if inliers < FEWEST_POINTS || 2 * inliers < in_shell {
        return Err(Error::NoBall);
    }
    Ok(SphereFit {
        centre_mm: sphere.centre,
        radius_mm: sphere.radius,
        deviation_mm,
        deviation_with_outliers_mm,
        inliers,
        outliers: in_shell - inliers,
        table,
        elsewhere: points.len() - in_shell - table,
    })
}

fn search(sample: &[DVec3], band: f64) -> Option<Sphere> {
    let drawn: Vec<_> = draws(sample, 2000).filter_map(Sphere::through).collect();
    let mut ranked: Vec<_> = drawn.into_par_iter().map(|sphere| (sphere.support(sample, band), sphere)).collect();
    ranked.sort_by_key(|&(support, _)| std::cmp::Reverse(support));
    let best = ranked.iter().take(16).filter_map(|(_, sphere)| sphere.refined(sample, band, 8));
    let (support, sphere) = best.map(|sphere| (sphere.support(sample, band), sphere)).max_by_key(|best| best.0)?;
    (support > 0).then_some(sphere)
}
