//! Every point's error, for saving and for looking at.

use std::sync::Arc;

use glam::DVec3;
use mvskit_geometry::{PointCloud, Progress, Rgb};
use mvskit_spatial::PointIndex;
use rayon::prelude::*;

use crate::Result;
use crate::statistics::count_where;

/// One side's points, each with its distance to the other side.
#[derive(Clone)]
pub struct Distances {
    points: Arc<PointIndex>,
    /// In the order of the index's points.
    pub(crate) values: Vec<f64>,
}

/// White to red for scored points, green for discarded ones and blue for those not judged.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ErrorColors {
    /// The distance that is fully red.
    pub ramp_top: f64,
    /// Points from this distance on were discarded.
    pub cutoff: f64,
}

impl ErrorColors {
    /// The colour of one distance.
    pub fn of(&self, distance: f64) -> Rgb {
        if distance.is_nan() {
            [0, 0, 255]
        } else if distance >= self.cutoff {
            [0, 255, 0]
        } else {
            let pale = (255.0 * (1.0 - distance.min(self.ramp_top) / self.ramp_top)).round() as u8;
            [255, pale, pale]
        }
    }
}

impl Distances {
    /// From each of `queries` that is `judged`, to the nearest of `targets` within `limit`.
    pub(crate) fn measure(
        queries: &Arc<PointIndex>,
        judged: &(dyn Fn(DVec3) -> bool + Sync),
        targets: &PointIndex,
        limit: f64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self { points: queries.clone(), values: targets.distances_from(queries, judged, limit, progress)? })
    }

    /// Each point with its distance, in an order that follows space.
    ///
    /// The distance is NaN where the point is not judged, and may be infinite from the cut-off on.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (DVec3, f64)> + '_ {
        self.points.points().iter().zip(self.values.iter().copied())
    }

    /// The fraction of the judged points that are nearer than `distance`.
    pub fn share_below(&self, distance: f64) -> f64 {
        count_where(&self.values, |value| value < distance) as f64
            / count_where(&self.values, |value| !value.is_nan()) as f64
    }

    /// The indexed points.
    pub fn index(&self) -> &PointIndex {
        &self.points
    }

    /// Replaces the distances of judged points.
    pub(crate) fn update(&mut self, new: impl Fn(DVec3, f64) -> f64 + Sync) {
        let points = self.points.points();
        self.values.par_iter_mut().enumerate().with_min_len(1 << 14).for_each(|(position, distance)| {
            if !distance.is_nan() {
                *distance = new(points.get(position), *distance);
            }
        });
    }

    /// The points in their input order and precision, coloured if `colors` is given.
    pub fn to_cloud(&self, colors: Option<ErrorColors>) -> PointCloud {
        let mut positions = vec![0; self.values.len()];
        for (position, &input) in self.points.input_indices().iter().enumerate() {
            positions[input as usize] = position as u32;
        }
        let colors = colors.map(|colors| positions.par_iter().map(|&at| colors.of(self.values[at as usize])).collect());
        PointCloud { positions: self.points.points().select(&positions), normals: None, colors }
    }

    /// Counts of the distances below `cutoff`. Bin `k` of `bins` ends at `cutoff * ((k + 1) / bins)^2`,
    /// so that the small distances, which are most, get the narrow bins.
    pub fn histogram(&self, cutoff: f64, bins: usize) -> Vec<u64> {
        let per_chunk = self.values.par_chunks(1 << 16).map(|chunk| {
            let mut counts = vec![0; bins];
            for distance in chunk.iter().filter(|&&distance| distance < cutoff) {
                counts[(((distance / cutoff).sqrt() * bins as f64) as usize).min(bins - 1)] += 1;
            }
            counts
        });
        per_chunk.reduce(|| vec![0; bins], |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
    }
}
