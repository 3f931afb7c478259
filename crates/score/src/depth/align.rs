//! Fitting an estimate of unknown scale to the truth.

use mvskit_geometry::Image;
use serde::{Deserialize, Serialize};

use super::Estimate;

/// What is fitted, over the pixels where both depths are finite.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Alignment {
    /// Nothing.
    #[default]
    None,
    /// The scale that makes the medians equal, as in robustmvd.
    Median,
    /// The scale of least squared error, as in DeMoN.
    LeastSquares,
    /// The scale and shift of least squared error in inverse depth, as in robustmvd.
    InverseAffine,
}

/// The aligned depth is 1 / (1 / (scale * depth) + inverse_shift), or the sky if that is not positive.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// The factor on depth.
    pub scale: f64,
    /// What is then added to inverse depth.
    pub inverse_shift: f64,
}

impl Fit {
    #[inline(always)]
    pub(super) fn apply(self, depth: f64) -> f64 {
        if self.inverse_shift == 0.0 && self.scale > 0.0 {
            return self.scale * depth;
        }
        let inverse = 1.0 / (self.scale * depth) + self.inverse_shift;
        if inverse <= 0.0 { f64::INFINITY } else { 1.0 / inverse }
    }
}

impl Alignment {
    /// `None` if nothing is to be fitted, or no pixel has two finite depths.
    pub(super) fn fit(self, estimate: &Estimate, truth: &Image<f32>) -> Option<Fit> {
        if self == Self::None {
            return None;
        }
        let (mut depths, mut truths, mut row) = (Vec::new(), Vec::new(), Vec::new());
        for y in 0..truth.height() {
            estimate.row(y, &mut row);
            for (&depth, &truth) in row.iter().zip(truth.row(y)) {
                if depth.is_finite() && truth > 0.0 && truth.is_finite() {
                    depths.push(depth);
                    truths.push(f64::from(truth));
                }
            }
        }
        if depths.is_empty() {
            return None;
        }
        let scaled = |scale| Fit { scale, inverse_shift: 0.0 };
        Some(match self {
            Self::None => scaled(1.0),
            Self::Median => scaled(median(&mut truths) / median(&mut depths)),
            Self::LeastSquares => scaled(dot(&depths, &truths) / dot(&depths, &depths)),
            Self::InverseAffine => {
                let means = [&mut depths, &mut truths].map(|values| {
                    let mean = values.iter().map(|value| value.recip()).sum::<f64>() / values.len() as f64;
                    values.iter_mut().for_each(|value| *value = value.recip() - mean);
                    mean
                });
                let (spread, agreement) = (dot(&depths, &depths), dot(&depths, &truths));
                // A constant map leaves the slope open.
                let constant = spread < 1e-18 * means[0].powi(2) * depths.len() as f64 || agreement == 0.0;
                let slope = if constant { means[1] / means[0] } else { agreement / spread };
                Fit { scale: slope.recip(), inverse_shift: means[1] - slope * means[0] }
            }
        })
    }
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

fn median(values: &mut [f64]) -> f64 {
    let even = values.len().is_multiple_of(2);
    let (below, &mut upper, _) = values.select_nth_unstable_by_key(values.len() / 2, |value| value.to_bits());
    if even { below.iter().copied().fold(0.0, f64::max).midpoint(upper) } else { upper }
}
