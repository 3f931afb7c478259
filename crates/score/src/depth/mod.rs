//! Errors of a depth map: DeMoN's, robustmvd's, MVSNet's and DeepMVS's.
//!
//! In both maps, +inf is the sky. Zero, a negative value and NaN are holes.

mod align;
mod rephoto;
mod sums;

use mvskit_geometry::{Image, Rgb};
use serde::{Deserialize, Serialize};

pub use self::align::{Alignment, Fit};
pub use self::rephoto::{Photograph, rephotography_error};
use self::sums::Sums;
use crate::error::check_length;
use crate::maps::{band_colour, check_upright, mean_of, shares};
use crate::{Error, Mean, Result, Share};

/// The relative errors at which [`Estimate::picture`] changes colour.
pub const PICTURE_BANDS_PERCENT: [f64; 4] = [0.3, 1.0, 3.0, 10.0];

/// A depth is an inlier if neither it nor the truth is this many times the other: robustmvd's, then DeMoN's.
pub const INLIER_RATIOS: [f64; 4] = [1.03, 1.25, 1.5625, 1.953125];

/// DeepMVS leaves this many pixels along each edge out of its errors.
pub const DEEPMVS_BORDER: usize = 6;

/// Everything that decides a depth score, other than the maps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DepthSettings {
    /// Whether the estimates hold 1 / depth, with 0 for the sky, as DeepMVS's do.
    pub inverse: bool,
    /// What is fitted to each view's truth before scoring.
    pub align: Alignment,
    /// For [`DepthErrors::above`], in the reference's unit.
    pub thresholds: Vec<f64>,
}

impl Default for DepthSettings {
    fn default() -> Self {
        Self { inverse: false, align: Alignment::None, thresholds: vec![2.0, 4.0, 8.0] }
    }
}

/// The measures that the sky cannot enter. Unless stated, they are over the pixels where both depths are finite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DepthErrors {
    /// The number of those pixels.
    pub pixels: u64,
    /// Their share of the pixels with a finite true depth.
    pub density: f64,
    /// The mean of |d - g|.
    pub abs_error: f64,
    /// The root of the mean of (d - g)^2.
    pub rms_error: f64,
    /// The mean of |d - g| / g, which DeMoN calls L1-rel.
    pub abs_rel: f64,
    /// The mean of |1/d - 1/g|, as DeMoN has it: without the sky.
    pub l1_inv: f64,
    /// The standard deviation of ln d - ln g.
    pub scale_invariant: f64,
    /// The mean of ln d - ln g. Far from 0, the unit is wrong.
    pub log_bias: f64,
    /// The shares within each of [`INLIER_RATIOS`].
    pub inliers: Vec<Share>,
    /// Of the pixels with a finite true depth, the shares with no finite estimate or an error above each threshold.
    pub above: Vec<Share>,
}

/// A mean in which each pixel of each image counts once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pooled {
    /// The number of pixels.
    pub pixels: u64,
    /// Their mean.
    pub mean: f64,
}

impl Pooled {
    fn new(pixels: f64, sum: f64) -> Option<Self> {
        (pixels > 0.0).then(|| Self { pixels: pixels as u64, mean: sum / pixels })
    }
}

/// One depth map's errors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DepthScore {
    /// Absent for a view of nothing but sky.
    pub finite: Option<DepthErrors>,
    /// The mean of |1/d - 1/g| wherever neither map has a hole. The sky counts as 0.
    pub l1_inv_with_sky: f64,
    /// DeepMVS's disparity error: the same inside [`DEEPMVS_BORDER`], and pooled.
    pub disparity_error: Option<Pooled>,
    /// DeepMVS's [`rephotography_error`], if it was asked for.
    pub rephotography_error: Option<Pooled>,
}

/// An estimate's values, and how they become depth.
#[derive(Debug, Clone, Copy)]
pub struct Estimate<'a> {
    values: &'a Image<f32>,
    inverse: bool,
    /// What the alignment found, if one was asked for.
    pub fit: Option<Fit>,
}

impl Estimate<'_> {
    /// The relative errors in bands of colour, wherever `truth` is finite. Gives `None` if the sizes differ.
    pub fn picture(&self, truth: &Image<f32>) -> Option<Image<Rgb>> {
        check_sizes(self.values, truth).ok()?;
        let (mut depths, mut colours) = (Vec::new(), Vec::new());
        for y in 0..truth.height() {
            self.row(y, &mut depths);
            colours.extend(depths.iter().zip(truth.row(y)).map(|(depth, &true_depth)| {
                let percent = match f64::from(true_depth) {
                    known if !(known > 0.0 && known.is_finite()) => f64::NAN,
                    _ if depth.is_nan() => f64::INFINITY,
                    known => 100.0 * (depth - known).abs() / known,
                };
                band_colour(percent, PICTURE_BANDS_PERCENT)
            }));
        }
        Image::from_pixels(truth.size(), colours)
    }

    /// Replaces `depths` by those of row `y`. A hole is NaN.
    #[inline(always)]
    fn row(&self, y: usize, depths: &mut Vec<f64>) {
        depths.clear();
        let values = self.values.row(y).iter().map(|&value| f64::from(value));
        if self.inverse {
            depths.extend(
                values.map(|value| if (0.0..f64::INFINITY).contains(&value) { 1.0 / value.abs() } else { f64::NAN }),
            );
        } else {
            depths.extend(values.map(|value| if value > 0.0 { value } else { f64::NAN }));
        }
        if let Some(fit) = self.fit {
            depths.iter_mut().for_each(|depth| *depth = fit.apply(*depth));
        }
    }
}

impl DepthSettings {
    /// Refuses thresholds that are not lengths.
    pub fn check(&self) -> Result<()> {
        self.thresholds.iter().try_for_each(|&threshold| check_length("thresholds", threshold))
    }

    /// Reads `values` as these settings say, and aligns them to `truth` if they ask for it.
    pub fn estimate<'a>(&self, values: &'a Image<f32>, truth: &Image<f32>) -> Result<Estimate<'a>> {
        check_sizes(values, truth)?;
        check_upright(values, truth, self.inverse)?;
        let unaligned = Estimate { values, inverse: self.inverse, fit: None };
        Ok(Estimate { fit: self.align.fit(&unaligned, truth), ..unaligned })
    }

    /// All errors but that of rephotography.
    pub fn score(&self, estimate: &Estimate, truth: &Image<f32>) -> Result<DepthScore> {
        self.check()?;
        check_sizes(estimate.values, truth)?;
        let sums = Sums::of(estimate, truth, &self.thresholds);
        if !truth.pixels().iter().any(|&depth| depth > 0.0) {
            return Err(Error::Reference("its reference has no known depth. Leave the view out with --views"));
        } else if sums.with_sky == 0.0 || (sums.finite == 0.0 && sums.finite_truth > 0.0) {
            return Err(Error::Pixels(
                "it has no valid depth where the truth is known. Check the program that wrote it",
            ));
        }
        let mean = |sum: f64| sum / sums.finite;
        let finite = (sums.finite > 0.0).then(|| DepthErrors {
            pixels: sums.finite as u64,
            density: sums.finite / sums.finite_truth,
            abs_error: mean(sums.error),
            rms_error: mean(sums.squared_error).sqrt(),
            abs_rel: mean(sums.relative_error),
            l1_inv: mean(sums.inverse_error),
            scale_invariant: (mean(sums.squared_log) - mean(sums.log).powi(2)).max(0.0).sqrt(),
            log_bias: mean(sums.log),
            inliers: shares(&INLIER_RATIOS, sums.inliers, sums.finite),
            above: shares(
                &self.thresholds,
                sums.within.iter().map(|within| sums.finite_truth - within),
                sums.finite_truth,
            ),
        });
        Ok(DepthScore {
            finite,
            l1_inv_with_sky: sums.inverse_error_with_sky / sums.with_sky,
            disparity_error: Pooled::new(sums.inside, sums.inverse_error_inside),
            rephotography_error: None,
        })
    }
}

fn check_sizes(values: &Image<f32>, truth: &Image<f32>) -> Result<()> {
    let (found, wanted) = (values.size(), truth.size());
    let fix = "If it shows the same whole frame, pass --resize";
    if found == wanted { Ok(()) } else { Err(Error::Size { found, wanted, fix }) }
}

impl Mean for Pooled {
    fn mean(scores: &[&Self]) -> Self {
        let pixels = scores.iter().map(|score| score.pixels).sum();
        Self { pixels, mean: scores.iter().map(|score| score.mean * score.pixels as f64).sum::<f64>() / pixels as f64 }
    }
}

impl Mean for DepthErrors {
    fn mean(scores: &[&Self]) -> Self {
        Self {
            pixels: scores.iter().map(|score| score.pixels).sum(),
            density: mean_of(scores, |score| &score.density),
            abs_error: mean_of(scores, |score| &score.abs_error),
            rms_error: mean_of(scores, |score| &score.rms_error),
            abs_rel: mean_of(scores, |score| &score.abs_rel),
            l1_inv: mean_of(scores, |score| &score.l1_inv),
            scale_invariant: mean_of(scores, |score| &score.scale_invariant),
            log_bias: mean_of(scores, |score| &score.log_bias),
            inliers: mean_of(scores, |score| &score.inliers),
            above: mean_of(scores, |score| &score.above),
        }
    }
}

impl Mean for DepthScore {
    fn mean(scores: &[&Self]) -> Self {
        Self {
            finite: mean_of(scores, |score| &score.finite),
            l1_inv_with_sky: mean_of(scores, |score| &score.l1_inv_with_sky),
            disparity_error: mean_of(scores, |score| &score.disparity_error),
            rephotography_error: mean_of(scores, |score| &score.rephotography_error),
        }
    }
}

#[cfg(test)]
mod tests;
