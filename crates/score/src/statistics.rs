//! From distances to the figures that papers print.

use glam::DVec3;
use mvskit_geometry::Bounds;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

const CHUNK: usize = 1 << 14;

/// What became of a surface's points.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PointCounts {
    /// The cloud's points, or a mesh's vertices plus its samples.
    pub input: u64,
    /// What thinning left.
    pub thinned: u64,
    /// Mesh samples that were never made, because they cannot affect the score. Not part of `input`.
    pub skipped: u64,
    /// The part of `input` that was dropped for being NaN or infinite.
    pub non_finite: u64,
}

/// One direction's distances. If `count` is 0, the mean, median and variance are NaN, which is `null` in JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The distances below the cut-off, which the other figures describe.
    pub count: u64,
    /// The judged points that did not enter the mean.
    pub discarded: u64,
    /// The mean.
    #[serde(deserialize_with = "null_as_nan")]
    pub mean: f64,
    /// The middle value, or the mean of the two middle values.
    #[serde(deserialize_with = "null_as_nan")]
    pub median: f64,
    /// With divisor `count - 1`; 0 for a single distance.
    #[serde(deserialize_with = "null_as_nan")]
    pub variance: f64,
}

pub(crate) fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

impl Summary {
    /// NaN marks points that are not judged.
    pub(crate) fn of(distances: &[f64], cutoff: f64) -> Self {
        let count = count_where(distances, |distance| distance < cutoff);
        let discarded = count_where(distances, |distance| distance >= cutoff);
        if count == 0 {
            return Self { count, discarded, mean: f64::NAN, median: f64::NAN, variance: f64::NAN };
        }
        let mean = sum_below(distances, cutoff, |distance| distance) / count as f64;
        let squares = sum_below(distances, cutoff, |distance| (distance - mean).powi(2));
        let variance = squares / (count - 1).max(1) as f64;
        Self { count, discarded, mean, median: median_below(distances, cutoff, count), variance }
    }

    /// All judged points: `count + discarded`.
    pub fn judged(&self) -> u64 {
        self.count.saturating_add(self.discarded)
    }

    /// The fraction of judged points that did not enter the mean.
    pub fn discarded_share(&self) -> f64 {
        self.discarded as f64 / self.judged().max(1) as f64
    }
}

/// The shares of points closer than a threshold. No cut-off applies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FScore {
    /// A distance counts if it is strictly below this.
    pub threshold: f64,
    /// The fraction of the surface's judged points.
    pub precision: f64,
    /// The fraction of the reference's judged points.
    pub recall: f64,
    /// Their harmonic mean, or 0 if both are 0.
    pub fscore: f64,
    /// The denominator of `precision`.
    pub precision_of: u64,
    /// The denominator of `recall`.
    pub recall_of: u64,
}

impl FScore {
    pub(crate) fn at(threshold: f64, accuracy: (&[f64], &Summary), completeness: (&[f64], &Summary)) -> Self {
        let [precision, recall] = [accuracy, completeness].map(|(distances, summary)| {
            count_where(distances, |distance| distance < threshold) as f64 / summary.judged() as f64
        });
        let fscore = if precision + recall > 0.0 { 2.0 * precision * recall / (precision + recall) } else { 0.0 };
        Self {
            threshold,
            precision,
            recall,
            fscore,
            precision_of: accuracy.1.judged(),
            recall_of: completeness.1.judged(),
        }
    }
}

pub(crate) fn count_where(distances: &[f64], test: impl Fn(f64) -> bool + Sync) -> u64 {
    distances.par_chunks(CHUNK).map(|chunk| chunk.iter().map(|&distance| u64::from(test(distance))).sum::<u64>()).sum()
}

/// Adds non-negative terms as integers, to 2^-61 of the largest. Unlike a sum of floats, this does not
/// depend on their order, so neither threads nor the layout of the search tree can change a digit.
fn sum_below(distances: &[f64], cutoff: f64, term: impl Fn(f64) -> f64 + Sync) -> f64 {
    let term = |&distance: &f64| if distance < cutoff { term(distance) } else { 0.0 };
    let chunks = || distances.par_chunks(CHUNK).map(|chunk| chunk.iter().map(term));
    // Non-negative floats order as their bits do.
    let largest = chunks().filter_map(|terms| terms.map(f64::to_bits).max()).max().unwrap_or(0);
    let steps_per_unit = 2f64.powi((61 + 1023 - (largest >> 52) as i32).min(1000));
    let steps: i128 =
        chunks().map(|terms| terms.map(|term| i128::from((term * steps_per_unit) as i64)).sum::<i128>()).sum();
    steps as f64 / steps_per_unit
}

fn median_below(distances: &[f64], cutoff: f64, count: u64) -> f64 {
    let mut bits: Vec<u64> =
        distances.iter().filter(|&&distance| distance < cutoff).map(|distance| distance.to_bits()).collect();
    let (below, &mut upper, _) = bits.select_nth_unstable(count as usize / 2);
    let lower = if count.is_multiple_of(2) { below.iter().copied().max().unwrap_or(upper) } else { upper };
    f64::from_bits(lower).midpoint(f64::from_bits(upper))
}

/// The box between the 5th and the 95th percentile on each axis, which stray points do not stretch.
pub(crate) fn bulk(sample: &[DVec3]) -> Option<Bounds> {
    let mut bounds = Bounds::EMPTY;
    for axis in 0..3 {
        let mut values: Vec<f64> = sample.iter().map(|point| point[axis]).collect();
        values.sort_by(f64::total_cmp);
        let trimmed = &values[values.len() / 20..values.len() - values.len() / 20];
        (bounds.min[axis], bounds.max[axis]) = (*trimmed.first()?, *trimmed.last()?);
    }
    Some(bounds)
}
