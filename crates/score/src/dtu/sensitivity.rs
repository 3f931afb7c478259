//! How far a score moves when the protocol's arbitrary choices do (Aanæs et al., 2016, section 4.4).

use std::sync::Arc;

use mvskit_geometry::{PositionSlice, Progress, Silent, VoxelMask};
use mvskit_spatial::{PointIndex, VisitOrder, thin};
use serde::{Deserialize, Serialize};

use super::{DtuOutcome, DtuScorer, DtuSettings};
use crate::{Error, Result};

/// The score with one choice changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variation {
    /// What was changed.
    pub change: String,
    /// Mean accuracy and mean completeness. Absent if the change leaves nothing, or too much, to score.
    pub means_mm: Option<[f64; 2]>,
}

impl DtuScorer {
    /// Scores the surface again under each change of the seed, spacing, cut-off, mask, plane and reference.
    pub fn sensitivity(
        &self,
        vertices_mm: PositionSlice,
        triangles: &[[u32; 3]],
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<Vec<Variation>> {
        let mut variants: Vec<(String, DtuScorer, DtuSettings)> = Vec::new();
        let mut vary = |change: String, edit: &dyn Fn(&mut DtuScorer, &mut DtuSettings)| {
            let (mut scorer, mut settings) = (self.clone(), settings.clone());
            edit(&mut scorer, &mut settings);
            variants.push((change, scorer, settings));
        };
        for seed in (1..=3).map(|step| settings.seed.wrapping_add(step)) {
            vary(format!("seed {seed}"), &|_, settings| settings.seed = seed);
        }
        for percent in [-10.0, 10.0] {
            vary(format!("spacing {percent:+}%"), &|_, settings| settings.spacing_mm *= 1.0 + percent / 100.0);
        }
        for percent in [-10.0, 10.0] {
            vary(format!("cut-off {percent:+}%"), &|_, settings| settings.cutoff_mm *= 1.0 + percent / 100.0);
        }
        if settings.mask {
            vary("mask a voxel smaller".into(), &|scorer, _| scorer.mask = Arc::new(spread(&self.mask, u8::min)));
            vary("mask a voxel larger".into(), &|scorer, _| scorer.mask = Arc::new(spread(&self.mask, u8::max)));
            vary("no mask".into(), &|_, settings| settings.mask = false);
        }
        if let Some(plane) = self.plane.filter(|_| settings.plane) {
            for raised_mm in [-1.0, 1.0] {
                let moved = plane.with_w(plane.w - raised_mm * plane.truncate().length());
                vary(format!("plane {raised_mm:+} mm"), &|scorer, _| scorer.plane = Some(moved));
            }
            vary("no plane".into(), &|_, settings| settings.plane = false);
        }
        let points = self.reference.points();
        let kept = thin(points, settings.spacing_mm, VisitOrder::new(settings.seed), &Silent)?.kept;
        let rethinned = Arc::new(PointIndex::new(points.select(&kept).as_slice())?);
        vary("reference thinned again".into(), &|scorer, _| scorer.reference = rethinned.clone());

        progress.stage("Varying the protocol", variants.len() as u64);
        let score = |(change, scorer, settings): (String, DtuScorer, DtuSettings)| {
            progress.check()?;
            let means_mm = match scorer.score(vertices_mm, triangles, &settings, &Silent) {
                Ok(DtuOutcome { score, .. }) => {
                    score.has_completeness().then_some([score.accuracy.mean, score.completeness.mean])
                }
                Err(
                    Error::NothingWithinCutoff { .. }
                    | Error::Reference(_)
                    | Error::Spatial(mvskit_spatial::Error::TooManySamples { .. }),
                ) => None,
                Err(error) => return Err(error),
            };
            progress.advance(1);
            Ok(Variation { change, means_mm })
        };
        variants.into_iter().map(score).collect()
    }
}

/// Each voxel combined with its six neighbours.
fn spread(mask: &VoxelMask, combine: impl Fn(u8, u8) -> u8) -> VoxelMask {
    let mut result = mask.clone();
    let mut stride = 1;
    for extent in mask.shape {
        let run = (stride * extent).max(1);
        for (new, old) in result.observed.chunks_mut(run).zip(mask.observed.chunks(run)) {
            new.iter_mut().zip(&old[stride..]).for_each(|(new, &next)| *new = combine(*new, next));
            new[stride..].iter_mut().zip(old).for_each(|(new, &previous)| *new = combine(*new, previous));
        }
        stride = run;
    }
    result
}
