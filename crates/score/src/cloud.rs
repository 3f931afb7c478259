//! Chamfer distance and F-score between any two surfaces, in any unit.

use std::sync::Arc;

use mvskit_geometry::{PositionSlice, Progress};
use mvskit_spatial::PointIndex;
use serde::{Deserialize, Serialize};

use crate::error::check_length;
use crate::statistics::bulk;
use crate::{Distances, Error, FScore, PointCounts, Result, ScoredPoints, Summary};

/// Without a spacing, meshes are sampled at this fraction of the reference's size.
const DEFAULT_SPACING_SHARE: f64 = 0.001;
/// Without thresholds, F-scores are at these fractions of the reference's size.
const DEFAULT_THRESHOLD_SHARES: [f64; 3] = [0.002, 0.005, 0.01];

/// How two surfaces are compared. Lengths are in the surfaces' own unit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudSettings {
    /// Meshes are sampled and thinned at this spacing. Default: 0.1% of the reference's size, or half of
    /// the smallest threshold if that is less. The size is the diagonal between its 5th and 95th percentiles.
    pub spacing: Option<f64>,
    /// Also thin clouds at `spacing`, so that their density carries no weight.
    pub thin: bool,
    /// Chooses the order of thinning.
    pub seed: u64,
    /// Distances from here on are left out of the means. Default: none is.
    pub cutoff: Option<f64>,
    /// For precision and recall. Default: 0.2%, 0.5% and 1% of the reference's size.
    pub thresholds: Vec<f64>,
}

/// The comparison of two surfaces.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CloudScore {
    /// The scored surface's points.
    pub points: PointCounts,
    /// The reference's points.
    pub reference_points: PointCounts,
    /// From the surface to the reference.
    pub accuracy: Summary,
    /// From the reference to the surface.
    pub completeness: Summary,
    /// The mean of the two mean distances, which are not squared.
    pub chamfer: f64,
    /// One for each threshold.
    pub fscores: Vec<FScore>,
}

impl CloudSettings {
    /// Fills in the defaults that depend on the reference's size, to two digits so that they can be quoted.
    pub fn resolved(&self, reference: PositionSlice) -> Result<Self> {
        let diagonal = bulk(&reference.spread_sample(10_000)).map_or(0.0, |bounds| bounds.diagonal());
        let size = if diagonal.is_normal() { diagonal } else { 1.0 };
        let share_of_size = |share: f64| format!("{:.1e}", share * size).parse().unwrap_or(share * size);
        let mut resolved = self.clone();

        if resolved.thresholds.is_empty() {
            resolved.thresholds = DEFAULT_THRESHOLD_SHARES.map(share_of_size).into();
        }
        resolved.thresholds.iter().try_for_each(|&threshold| check_length("thresholds", threshold))?;
        // A coarser spacing would count the gaps between samples as misses.
        let finest = resolved
            .thresholds
            .iter()
            .map(|threshold| threshold / 2.0)
            .fold(share_of_size(DEFAULT_SPACING_SHARE), f64::min);
        check_length("spacing", *resolved.spacing.get_or_insert(finest))?;
        resolved.cutoff.map_or(Ok(()), |cutoff| check_length("cutoff", cutoff))?;
        Ok(resolved)
    }

    /// The points that stand for a surface, under [`resolved`](Self::resolved) settings.
    pub fn points_of(
        &self,
        vertices: PositionSlice,
        triangles: &[[u32; 3]],
        progress: &dyn Progress,
    ) -> Result<ScoredPoints> {
        match self.spacing {
            Some(spacing) if self.thin || !triangles.is_empty() => {
                ScoredPoints::evenly_spaced(vertices, triangles, spacing, self.seed, None, progress)
            }
            _ => ScoredPoints::finite(vertices, progress),
        }
    }

    /// Compares two surfaces' points. Also gives every accuracy and completeness distance.
    pub fn score(
        &self,
        surface: ScoredPoints,
        reference: ScoredPoints,
        progress: &dyn Progress,
    ) -> Result<(CloudScore, [Distances; 2])> {
        let (points, reference_points) = (surface.counts, reference.counts);
        progress.stage("Measuring distances", points.thinned + reference_points.thinned);
        let index = |points: ScoredPoints| PointIndex::cancellable(points.positions.as_slice(), progress).map(Arc::new);
        let (surface, reference) = rayon::join(|| index(surface), || index(reference));
        let (surface, reference) = (surface?, reference?);
        let cutoff = self.cutoff.unwrap_or(f64::INFINITY);
        let limit = self.thresholds.iter().copied().fold(cutoff, f64::max);
        let one_way = |queries, targets| {
            let distances = Distances::measure(queries, &|_| true, targets, limit, progress)?;
            let summary = Summary::of(&distances.values, cutoff);
            let fix = "Check that both surfaces are in one frame and unit, or raise --cutoff";
            if summary.count == 0 {
                return Err(Error::NothingWithinCutoff { what: "no point", cutoff, fix });
            }
            Ok((distances, summary))
        };
        let (to_reference, accuracy) = one_way(&surface, &reference)?;
        let (to_surface, completeness) = one_way(&reference, &surface)?;
        let at =
            |&threshold| FScore::at(threshold, (&to_reference.values, &accuracy), (&to_surface.values, &completeness));
        let fscores = self.thresholds.iter().map(at).collect();
        let chamfer = accuracy.mean.midpoint(completeness.mean);
        Ok((
            CloudScore { points, reference_points, accuracy, completeness, chamfer, fscores },
            [to_reference, to_surface],
        ))
    }
}
