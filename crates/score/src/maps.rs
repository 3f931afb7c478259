//! What the scores of disparity maps, depth maps and images share.

use mvskit_geometry::{Image, Rgb, upper_median};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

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

/// Refuses an estimate that, at any scale, fits its truth far better with its rows reversed.
pub(crate) fn check_upright(estimate: &Image<f32>, truth: &Image<f32>, is_inverse: bool) -> Result<()> {
    const GRID: usize = 24;
    const MOST_ERROR: f64 = 0.1;
    if truth.width().min(truth.height()) < GRID {
        return Ok(());
    }
    let at = |map: &Image<f32>, column: usize, row: usize| {
        f64::from(map[((2 * column + 1) * map.width() / (2 * GRID), (2 * row + 1) * map.height() / (2 * GRID))])
    };
    let is_known = |value: &f64| *value > 0.0 && value.is_finite();
    let [upright, flipped] = [false, true].map(|is_flipped| {
        let cells = (0..GRID * GRID).map(|cell| (cell % GRID, cell / GRID));
        let ratios = cells.filter(|&(column, row)| is_known(&at(truth, column, row))).map(|(column, row)| {
            let value = at(estimate, column, if is_flipped { GRID - 1 - row } else { row });
            (if is_inverse { value.recip() } else { value }) / at(truth, column, row)
        });
        let scale = upper_median(&mut ratios.clone().filter(is_known).collect::<Vec<_>>()).unwrap_or(1.0);
        ratios.map(|ratio| (ratio / scale - 1.0).abs().min(MOST_ERROR)).sum::<f64>()
    });
    if upright > GRID as f64 * MOST_ERROR && flipped < 0.5 * upright {
        return Err(Error::Pixels(
            "it fits far better upside down. A PFM file holds the bottom row first: write it so",
        ));
    }
    Ok(())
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
