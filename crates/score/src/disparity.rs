//! Middlebury's errors of a disparity map.

use mvskit_geometry::{Image, Rgb, Size};
use serde::{Deserialize, Serialize};

use crate::maps::{mean_of, shares};
use crate::{Error, Mean, Result, Share};

/// A pixel is bad if its error is above one of these.
pub const THRESHOLDS_PX: [f64; 4] = [0.5, 1.0, 2.0, 4.0];

/// The most times that an estimate may be smaller than the truth.
const MAX_ENLARGEMENT: usize = 4;

/// Disparities as a file stores them. Thirds stay exact that way, and an error of exactly 1 px is not bad.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredMap {
    /// Not finite where there is no disparity.
    pub values: Image<f32>,
    /// The values are this many times the disparity.
    pub divisor: f64,
}

/// The errors over one set of pixels, in the truth's pixels.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RegionScore {
    /// The size of the set, which all shares are out of.
    pub pixels: u64,
    /// The share with no estimate.
    pub invalid: f64,
    /// The shares with no estimate or an error above each of [`THRESHOLDS_PX`].
    pub bad: Vec<Share>,
    /// The mean error of the pixels that have an estimate, as are the figures below.
    pub mean_error: f64,
    /// The root of the mean squared error.
    pub rms_error: f64,
    /// The least error that half of the pixels do not exceed.
    pub a50: f64,
    /// Likewise for 90%.
    pub a90: f64,
    /// Likewise for 95%.
    pub a95: f64,
    /// Likewise for 99%.
    pub a99: f64,
}

/// One map's errors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DisparityScore {
    /// Over the pixels that both views see. Absent if the reference does not say which they are.
    pub nonoccluded: Option<RegionScore>,
    /// Over all pixels that have a true disparity.
    pub all: RegionScore,
}

/// An estimate laid over its truth.
pub struct Comparison {
    /// In the truth's stored unit. NaN where there is no truth, and infinite where there is no estimate.
    errors: Image<f64>,
    divisor: f64,
    /// The estimate was enlarged, and its values multiplied, by this.
    pub enlargement: usize,
    /// The estimates below zero, which count as zero.
    pub negative: u64,
    /// The sum of the estimates over that of their truths. Far from 1, the unit is wrong.
    pub ratio: f64,
}

impl Comparison {
    /// The estimate may be 2, 3 or 4 times smaller than the truth, in which case each of its pixels is repeated.
    pub fn new(estimate: &StoredMap, truth: &StoredMap) -> Result<Self> {
        let (found, wanted) = (estimate.values.size(), truth.values.size());
        let fix = "Give a map of the reference's size, or of a half, a third or a quarter of it";
        let enlargement = enlargement(found, wanted).ok_or(Error::Size { found, wanted, fix })?;
        let scale = enlargement as f64 * truth.divisor / estimate.divisor;
        let mut errors = Vec::with_capacity(wanted.area());
        let (mut valid, mut negative, mut sums) = (0, 0, [0.0; 2]);

        for y in 0..wanted.height {
            let mut row = estimate.values.row((y / enlargement).min(found.height - 1));
            let enlarged: Vec<f32>;
            if enlargement > 1 {
                enlarged = (0..wanted.width).map(|x| row[(x / enlargement).min(found.width - 1)]).collect();
                row = &enlarged;
            }
            errors.extend(row.iter().zip(truth.values.row(y)).map(|(&estimate, &truth)| {
                if !truth.is_finite() {
                    return f64::NAN;
                } else if !estimate.is_finite() {
                    return f64::INFINITY;
                }
                (valid, negative) = (valid + 1, negative + u64::from(estimate < 0.0));
                let (estimate, truth) = (f64::from(estimate.max(0.0)) * scale, f64::from(truth));
                sums = [sums[0] + estimate, sums[1] + truth];
                (estimate - truth).abs()
            }));
        }
        if errors.iter().all(|error| error.is_nan()) {
            return Err(Error::Reference("the reference has no known disparity. Unpack the scene again"));
        } else if valid == 0 {
            return Err(Error::Pixels(
                "it has no valid pixel where the truth is known. Check the program that wrote it",
            ));
        } else if negative * 10 > valid * 9 {
            return Err(Error::Pixels(
                "its disparities are negative, as for a swapped pair. Give left x minus right x, for the left image",
            ));
        }
        let errors = Image::from_pixels(wanted, errors).expect("there is one error for each pixel");
        Ok(Self { errors, divisor: truth.divisor, enlargement, negative, ratio: sums[0] / sums[1] })
    }

    /// The figures. `visible` marks the pixels that both views see, at the truth's size.
    pub fn score(&self, visible: Option<&Image<bool>>) -> Result<DisparityScore> {
        let region = |visible: &Image<bool>| {
            if visible.size() != self.errors.size() {
                return Err(Error::Reference("the occlusion mask is not of the truth's size. Unpack the scene again"));
            }
            self.region(self.errors.pixels().iter().zip(visible.pixels()).filter(|pair| *pair.1).map(|pair| *pair.0))
        };
        Ok(DisparityScore {
            nonoccluded: visible.map(region).transpose()?,
            all: self.region(self.errors.pixels().iter().copied())?,
        })
    }

    fn region(&self, errors: impl Iterator<Item = f64>) -> Result<RegionScore> {
        let mut valid = Vec::with_capacity(self.errors.pixels().len());
        let (mut pixels, mut sum, mut squares) = (0, 0.0, 0.0);
        for error in errors.filter(|error| !error.is_nan()) {
            pixels += 1;
            if error.is_finite() {
                (sum, squares) = (sum + error, squares + error * error);
                // Floats that are not negative order as their bits do.
                valid.push(error.to_bits());
            }
        }
        let count = valid.len();
        if count == 0 {
            return Err(Error::Pixels("it has no valid pixel that both views see. Check the program that wrote it"));
        }
        let bad = THRESHOLDS_PX.map(|threshold| {
            let limit = (threshold * self.divisor).to_bits();
            (pixels - valid.iter().filter(|&&error| error <= limit).count()) as f64
        });
        let mut done = 0;
        let [a50, a90, a95, a99] = [50, 90, 95, 99].map(|percent| {
            let rank = (count * percent).div_ceil(100) - 1;
            let error = f64::from_bits(*valid[done..].select_nth_unstable(rank - done).1);
            done = rank;
            error / self.divisor
        });
        Ok(RegionScore {
            pixels: pixels as u64,
            invalid: (pixels - count) as f64 / pixels as f64,
            bad: shares(&THRESHOLDS_PX, bad, pixels as f64),
            mean_error: sum / count as f64 / self.divisor,
            rms_error: (squares / count as f64).sqrt() / self.divisor,
            a50,
            a90,
            a95,
            a99,
        })
    }

    /// White up to 0.5 px, then yellow, orange, red and dark red past each threshold. Blue where there is no
    /// estimate, black where there is no truth, and dimmed where `visible` is false.
    pub fn picture(&self, visible: Option<&Image<bool>>) -> Image<Rgb> {
        const BANDS: [Rgb; 5] = [[255, 255, 255], [255, 235, 150], [250, 160, 60], [225, 60, 40], [140, 0, 40]];
        let visible = visible.filter(|visible| visible.size() == self.errors.size());
        Image::from_fn(self.errors.size(), |x, y| {
            let colour = match self.errors[(x, y)] {
                error if error.is_nan() => [0; 3],
                f64::INFINITY => [40, 110, 255],
                error => BANDS[THRESHOLDS_PX.iter().filter(|&threshold| error > threshold * self.divisor).count()],
            };
            if visible.is_some_and(|visible| !visible[(x, y)]) { colour.map(|level| level / 5 * 3) } else { colour }
        })
    }
}

/// The 2006 sizes were cut to whole pixels, so the widths need not divide exactly.
fn enlargement(estimate: Size, truth: Size) -> Option<usize> {
    let fits = |factor: usize, small: usize, large: usize| small > 0 && (factor * small).abs_diff(large) < factor;
    (1..=MAX_ENLARGEMENT)
        .find(|&factor| fits(factor, estimate.width, truth.width) && fits(factor, estimate.height, truth.height))
}

impl Mean for RegionScore {
    fn mean(scores: &[&Self]) -> Self {
        Self {
            pixels: scores.iter().map(|score| score.pixels).sum(),
            invalid: mean_of(scores, |score| &score.invalid),
            bad: mean_of(scores, |score| &score.bad),
            mean_error: mean_of(scores, |score| &score.mean_error),
            rms_error: mean_of(scores, |score| &score.rms_error),
            a50: mean_of(scores, |score| &score.a50),
            a90: mean_of(scores, |score| &score.a90),
            a95: mean_of(scores, |score| &score.a95),
            a99: mean_of(scores, |score| &score.a99),
        }
    }
}

impl Mean for DisparityScore {
    fn mean(scores: &[&Self]) -> Self {
        // A mean over some of the scenes would pass for one over all.
        let everywhere = scores.iter().all(|score| score.nonoccluded.is_some());
        let nonoccluded = mean_of(scores, |score| &score.nonoccluded).filter(|_| everywhere);
        Self { nonoccluded, all: mean_of(scores, |score| &score.all) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOLE: f32 = f32::INFINITY;

    fn row(values: &[f32], divisor: f64) -> StoredMap {
        StoredMap { values: Image::from_fn(Size::new(values.len(), 1), |x, _| values[x]), divisor }
    }

    fn bad(region: &RegionScore) -> Vec<f64> {
        region.bad.iter().map(|bad| bad.share * region.pixels as f64).collect()
    }

    #[test]
    fn holes_are_bad_and_stay_out_of_the_errors() {
        let truth = row(&[10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 10.0, HOLE], 1.0);
        let estimate = row(&[10.0, 10.5, 9.0, 12.0, 14.5, -1.0, HOLE, f32::NAN, 3.0], 1.0);
        let visible = Image::from_fn(Size::new(9, 1), |x, _| x < 4);
        let comparison = Comparison::new(&estimate, &truth).unwrap();
        let DisparityScore { nonoccluded, all } = comparison.score(Some(&visible)).unwrap();
        assert_eq!((all.pixels, all.invalid, bad(&all), comparison.negative), (8, 0.25, vec![6.0, 5.0, 4.0, 4.0], 1));
        assert_eq!((all.mean_error, all.a50, all.a90), (3.0, 1.0, 10.0));
        assert_eq!(all.rms_error, (125.5f64 / 6.0).sqrt());
        assert_eq!(bad(&nonoccluded.unwrap()), [2.0, 1.0, 0.0, 0.0]);
        let picture = comparison.picture(Some(&visible));
        assert_eq!([0, 2, 8].map(|x| picture[(x, 0)]), [[255; 3], [255, 235, 150], [0; 3]]);
    }

    #[test]
    fn three_thirds_are_exactly_one_pixel() {
        let stored: Vec<f32> = (1..=252).map(|value| value as f32).collect();
        let shifted: Vec<f32> = stored.iter().map(|value| value + 3.0).collect();
        let score = Comparison::new(&row(&shifted, 3.0), &row(&stored, 3.0)).unwrap().score(None).unwrap();
        assert_eq!(bad(&score.all), [252.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn a_third_size_estimate_is_judged_in_the_truths_pixels() {
        let truth = StoredMap { values: Image::filled(Size::new(10, 6), 30.0), divisor: 1.0 };
        let estimate = |width| StoredMap { values: Image::filled(Size::new(width, 2), 10.5), divisor: 1.0 };
        let comparison = Comparison::new(&estimate(3), &truth).unwrap();
        assert_eq!((comparison.enlargement, comparison.score(None).unwrap().all.mean_error), (3, 1.5));
        assert!(matches!(Comparison::new(&estimate(5), &truth), Err(Error::Size { .. })));
    }

    #[test]
    fn empty_and_swapped_maps_are_refused() {
        let message =
            |estimate, truth| Comparison::new(&row(&[estimate], 1.0), &row(&[truth], 1.0)).err().unwrap().to_string();
        assert!(message(HOLE, 5.0).contains("no valid pixel"));
        assert!(message(-5.0, 5.0).contains("swapped"));
        assert!(message(5.0, HOLE).contains("no known disparity"));
    }
}
