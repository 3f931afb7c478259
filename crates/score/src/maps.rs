//! What the scores of disparity maps, depth maps and images share.

use serde::{Deserialize, Serialize};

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
