//! Why a surface does not lie on its reference. Nothing here changes the surface.

use glam::{DMat3, DVec3};
use mvskit_geometry::{Bounds, PositionSlice};
use mvskit_spatial::PointIndex;
use rayon::prelude::*;

use crate::statistics::bulk;

/// Even methods with three views put most of a surface this close to the reference.
pub const NEAR_MM: f64 = 3.0;
const SAMPLE_POINTS: usize = 1000;
/// A surface with this share of its points near the reference is taken to be in place.
const IN_PLACE_SHARE: f64 = 0.5;
/// Below this share, something is said even if no cause is found. Backgrounds alone can take it down to a tenth.
const ASTRAY_SHARE: f64 = 0.05;
const UNITS: [(&str, f64); 6] = [("mm", 1.0), ("m", 1e3), ("dm", 1e2), ("cm", 10.0), ("in", 25.4), ("um", 1e-3)];

/// Millimetres in one of the units that have a name.
pub fn millimetres_in(unit: &str) -> Option<f64> {
    UNITS.iter().find(|(name, _)| *name == unit).map(|&(_, millimetres)| millimetres)
}

/// The likely reason why a surface is out of place. It displays as the cause and the flag that undoes it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Diagnosis {
    /// It fits once its unit, its axes or both are changed.
    Converted {
        /// The unit that it is in.
        unit: &'static str,
        /// The signed permutation that puts it right.
        dtu_from_surface: DMat3,
        /// The shares of its points near the reference, as it is and once put right.
        near_shares: [f64; 2],
    },
    /// It lies in about the unit sphere.
    Normalised,
    /// It was in place before it was moved.
    MovedAway,
    /// It is somewhere else.
    Elsewhere {
        /// Where most of the surface is.
        surface: Bounds,
        /// Where most of the reference is.
        reference: Bounds,
    },
}

/// Looks at a sample of `vertices`. `None` if they seem to be in place.
pub fn diagnose(vertices: PositionSlice, reference: &PointIndex) -> Option<Diagnosis> {
    let sample = vertices.spread_sample(SAMPLE_POINTS);
    let near_share = |map: DMat3| {
        sample.iter().filter(|&&point| reference.nearest(map * point, NEAR_MM).is_some()).count() as f64
            / sample.len() as f64
    };
    let (surface, expected) = (bulk(&sample)?, bulk(&reference.points().spread_sample(SAMPLE_POINTS))?);
    // A surface shrunk to a dot is near the reference if that one spot is.
    let has_plausible_size = |scale: f64| scale * surface.diagonal() > 0.05 * expected.diagonal();
    let as_it_is = near_share(DMat3::IDENTITY);
    if as_it_is >= IN_PLACE_SHARE && has_plausible_size(1.0) {
        return None;
    }

    let units = UNITS.into_iter().filter(|&(_, scale)| has_plausible_size(scale));
    let candidates: Vec<_> = units.flat_map(|unit| signed_permutations().map(move |axes| (unit, axes))).collect();
    let shares: Vec<f64> = candidates.par_iter().map(|&((_, scale), axes)| near_share(axes * scale)).collect();
    let best_share = shares.iter().copied().fold(0.0, f64::max);
    let to_beat = if has_plausible_size(1.0) { 2.0 * as_it_is } else { 0.0 };
    // Of candidates that fit about equally, as with a symmetric object, the first is the simplest.
    let best = shares.iter().zip(candidates).find(|(share, _)| **share >= (0.95 * best_share).max(to_beat).max(0.2));
    let is_normalised = surface.min.abs().max(surface.max.abs()).max_element() < 2.5;
    match best {
        Some((&share, ((unit, _), dtu_from_surface))) if share >= IN_PLACE_SHARE || !is_normalised => {
            Some(Diagnosis::Converted { unit, dtu_from_surface, near_shares: [as_it_is, share] })
        }
        _ if is_normalised && !has_plausible_size(1.0) => Some(Diagnosis::Normalised),
        _ => (as_it_is < ASTRAY_SHARE).then_some(Diagnosis::Elsewhere { surface, reference: expected }),
    }
}

/// All 48, the identity first and rotations before mirrors.
fn signed_permutations() -> impl Iterator<Item = DMat3> {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 1, 0], [1, 2, 0], [2, 0, 1]];
    let all = orders.into_iter().flat_map(|order| {
        (0..8).map(move |flips| {
            let [x, y, z] = [0, 1, 2].map(|k| DVec3::AXES[order[k]] * if flips >> k & 1 == 0 { 1.0 } else { -1.0 });
            DMat3::from_cols(x, y, z)
        })
    });
    all.clone().filter(|map| map.determinant() > 0.0).chain(all.filter(|map| map.determinant() < 0.0))
}

impl std::fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Converted { unit, dtu_from_surface, near_shares } => {
                let rows = dtu_from_surface.transpose().to_cols_array_2d();
                let rows =
                    rows.map(|row| format!("{} 0", row.map(|entry| (entry as i32).to_string()).join(" "))).join(" / ");
                let axes = format!("--transform with a file of the rows {rows} / 0 0 0 1");
                let (cause, fix) = match (*unit != "mm", *dtu_from_surface != DMat3::IDENTITY) {
                    (true, false) => (format!("be in {unit}"), format!("--unit {unit}")),
                    (false, _) => ("have its axes swapped or flipped".into(), axes),
                    (true, true) => {
                        (format!("be in {unit}, with its axes swapped"), format!("--unit {unit} and {axes}"))
                    }
                };
                let [before, after] = near_shares.map(|share| 100.0 * share);
                write!(out, "It seems to {cause}: {before:.0}% of it is within {NEAR_MM} mm of the reference, ")?;
                write!(out, "and {after:.0}% would be with {fix}")
            }
            Self::Normalised => write!(
                out,
                "It seems to be in normalised coordinates, within about 1 of the origin. \
                 Give --cameras with the folder whose cameras.npz holds its scale_mat. --cull neus and sparseneus expect \
                 millimetres, so with them give that folder as both --cameras and --masks"
            ),
            Self::MovedAway => write!(
                out,
                "It was in place before it was moved. Leave out --unit, --transform and --cameras; to cull it as it is, give --masks"
            ),
            Self::Elsewhere { surface, reference } => {
                let [surface, reference] = [surface, reference].map(|bounds| {
                    let [x, y, z] = bounds.centre().to_array();
                    format!("{:.1} across, around ({x:.1}, {y:.1}, {z:.1})", bounds.diagonal())
                });
                write!(out, "It seems to be in another frame: it is {surface}, and the reference {reference}. ")?;
                write!(
                    out,
                    "If the method estimated its own poses, give --align cameras with --cameras; otherwise --transform"
                )
            }
        }
    }
}
