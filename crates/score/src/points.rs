//! Turning a cloud or a mesh into the points that are scored.

use mvskit_geometry::{PositionSlice, Positions, Progress};
use mvskit_spatial::{Region, VisitOrder, sample_mesh, thin};

use crate::{Error, PointCounts, Result};

/// A surface after sampling and thinning.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoredPoints {
    /// The kept points, unmoved and in input order.
    pub positions: Positions,
    /// How they came about.
    pub counts: PointCounts,
}

impl ScoredPoints {
    /// Samples the triangles, if there are any, and thins at the same spacing.
    pub(crate) fn evenly_spaced(
        vertices: PositionSlice,
        triangles: &[[u32; 3]],
        spacing: f64,
        seed: u64,
        region: Option<&dyn Region>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut counts = PointCounts { input: vertices.len() as u64, ..PointCounts::default() };
        let (mut points, mut order) = (vertices, VisitOrder::new(seed));
        let samples;
        if !triangles.is_empty() {
            samples = sample_mesh(vertices, triangles, spacing, region, progress)?;
            counts.input += (samples.points.len() - samples.vertices) as u64;
            counts.non_finite = (vertices.len() - samples.vertices) as u64;
            counts.skipped = samples.skipped;
            (points, order) = (samples.points.as_slice(), order.with_second_part_at(samples.vertices));
        }
        let thinned = thin(points, spacing, order, progress)?;
        counts.non_finite += thinned.non_finite as u64;
        Self::of(points, &thinned.kept, counts, progress)
    }

    /// The finite points, as they are.
    pub(crate) fn finite(points: PositionSlice, progress: &dyn Progress) -> Result<Self> {
        if points.len() > mvskit_spatial::MAX_POINTS {
            return Err(mvskit_spatial::Error::TooManyPoints(points.len()).into());
        }
        let kept: Vec<u32> = (0..points.len() as u32).filter(|&index| points.get(index as usize).is_finite()).collect();
        let non_finite = (points.len() - kept.len()) as u64;
        Self::of(
            points,
            &kept,
            PointCounts { input: points.len() as u64, non_finite, ..PointCounts::default() },
            progress,
        )
    }

    fn of(points: PositionSlice, kept: &[u32], counts: PointCounts, progress: &dyn Progress) -> Result<Self> {
        if kept.is_empty() {
            return Err(Error::NoPoints);
        }
        if counts.non_finite > 0 {
            progress.warn(&format!("dropped {} points that are NaN or infinite", counts.non_finite));
        }
        Ok(Self { positions: points.select(kept), counts: PointCounts { thinned: kept.len() as u64, ..counts } })
    }
}
