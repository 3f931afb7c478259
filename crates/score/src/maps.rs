//! What the scores of disparity maps, depth maps and images share.

use mvskit_geometry::Rgb;
use serde::{Deserialize, Serialize};

const BANDS: [Rgb; 5] = [[255, 255, 255], [255, 235, 150], [250, 160, 60], [225, 60, 40], [140, 0, 40]];
const NO_ESTIMATE: Rgb = [40, 110, 255];
const NO_TRUTH: Rgb = [0; 3];

/// The colour of an error's band. The error is NaN where there is no truth, and infinite where there is no estimate.
pub(crate) fn band_colour(error: f64, thresholds: [f64; 4]) -> Rgb {
    match error {
        _ if error.is_nan() => NO_TRUTH,
        f64::INFINITY => NO_ESTIMATE,
        _ => BANDS[thresholds.iter().filter(|&&threshold| error > threshold).count()],
    }
}

/// What each colour of a picture of errors means.
pub fn band_legend(thresholds: [f64; 4], unit: &str) -> Vec<(Rgb, String)> {
    let above = thresholds.map(|threshold| format!("above {threshold}{unit}"));
    let meanings = std::iter::once(format!("up to {}{unit}", thresholds[0])).chain(above);
    BANDS
        .into_iter()
        .zip(meanings)
        .chain([(NO_ESTIMATE, "no estimate".into()), (NO_TRUTH, "no truth".into())])
        .collect()
}

/// The fraction of pixels on one side of a threshold.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Share {
    /// The threshold.
    pub threshold: f64,
    /// From 0 to 1.
    pub share: f64,
}

/// A score that several images have a mean of.
pub trait Mean: Sized {
    /// Each figure's mean over `scores`, which must not be empty. Counts of pixels are added up.
    fn mean(scores: &[&Self]) -> Self;
}

impl<T: Mean> Mean for Option<T> {
    /// The mean of those that exist.
    fn mean(scores: &[&Self]) -> Self {
        let present: Vec<&T> = scores.iter().filter_map(|score| score.as_ref()).collect();
        (!present.is_empty()).then(|| T::mean(&present))
    }
}

impl Mean for f64 {
    fn mean(scores: &[&Self]) -> Self {
        scores.iter().copied().sum::<f64>() / scores.len() as f64
    }
}

impl Mean for Vec<Share> {
    fn mean(scores: &[&Self]) -> Self {
        let places = scores[0].iter().enumerate();
        places.map(|(at, first)| Share { share: mean_of(scores, |shares| &shares[at].share), ..*first }).collect()
    }
}

/// The mean of one field.
pub(crate) fn mean_of<T, F: Mean>(scores: &[&T], field: impl Fn(&T) -> &F) -> F {
    F::mean(&scores.iter().map(|score| field(score)).collect::<Vec<_>>())
}

/// Each of `counts` as a share of `total`.
pub(crate) fn shares(thresholds: &[f64], counts: impl IntoIterator<Item = f64>, total: f64) -> Vec<Share> {
    thresholds.iter().zip(counts).map(|(&threshold, count)| Share { threshold, share: count / total }).collect()
}
