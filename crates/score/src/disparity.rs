//! Middlebury's errors of a disparity map.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::simd::level;
use mvskit_geometry::{Image, Rgb, Size};
use serde::{Deserialize, Serialize};

use crate::maps::{band_colour, check_upright, mean_of, shares};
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
    errors: Image<f32>,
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
        let (mut errors, mut tally) = (Image::filled(wanted, 0.0), Tally::default());
        for (y, errors) in errors.pixels_mut().chunks_mut(wanted.width).enumerate() {
            let mut row = estimate.values.row((y / enlargement).min(found.height - 1));
            let enlarged: Vec<f32>;
            if enlargement > 1 {
                enlarged = (0..wanted.width).map(|x| row[(x / enlargement).min(found.width - 1)]).collect();
                row = &enlarged;
            }
            dispatch!(level(), simd => compare_row(simd, row, truth.values.row(y), scale, errors, &mut tally));
        }
        let Tally { valid, negative, sums } = tally;
        if errors.pixels().iter().all(|error| error.is_nan()) {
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
        check_upright(&estimate.values, &truth.values, false)?;
        Ok(Self { errors, divisor: truth.divisor, enlargement, negative, ratio: sums[0] / sums[1] })
    }

    /// The figures. `visible` marks the pixels that both views see, at the truth's size.
    pub fn score(&self, visible: Option<&Image<bool>>) -> Result<DisparityScore> {
        let region = |visible: &Image<bool>| {
            if visible.size() != self.errors.size() {
                return Err(Error::Reference("the occlusion mask is not of the truth's size. Unpack the scene again"));
            }
            self.region(Some(visible.pixels()))
        };
        Ok(DisparityScore { nonoccluded: visible.map(region).transpose()?, all: self.region(None)? })
    }

    fn region(&self, inside: Option<&[bool]>) -> Result<RegionScore> {
        let limits = THRESHOLDS_PX.map(|threshold| (threshold * self.divisor) as f32);
        let Region { mut bits, pixels, count, within, sum, squares } =
            dispatch!(level(), simd => gather(simd, self.errors.pixels(), inside, limits));
        if count == 0 {
            return Err(Error::Pixels("it has no valid pixel that both views see. Check the program that wrote it"));
        }
        let bad = within.map(|within| (pixels - within) as f64);
        let mut done = 0;
        let [a50, a90, a95, a99] = [50, 90, 95, 99].map(|percent| {
            let rank = (count * percent).div_ceil(100) - 1;
            let error = f64::from(f32::from_bits(*bits[done..].select_nth_unstable(rank - done).1));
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
        let thresholds = THRESHOLDS_PX.map(|threshold| threshold * self.divisor);
        let visible = visible.filter(|visible| visible.size() == self.errors.size());
        Image::from_fn(self.errors.size(), |x, y| {
            let colour = band_colour(f64::from(self.errors[(x, y)]), thresholds);
            if visible.is_some_and(|visible| !visible[(x, y)]) { colour.map(|level| level / 5 * 3) } else { colour }
        })
    }
}

/// Over the pixels that have both disparities.
#[derive(Default)]
struct Tally {
    valid: u64,
    negative: u64,
    /// Of the estimates and of the truths.
    sums: [f64; 2],
}

#[simd]
fn compare_row<S: Simd>(_: S, estimates: &[f32], truths: &[f32], scale: f64, errors: &mut [f32], tally: &mut Tally) {
    // Whole numbers can be added in any order, which lets the loop be vectorised. The sums only feed a warning.
    let (mut valid, mut negative, mut sums) = (0, 0, [0u64; 2]);
    let whole = |value: f64| ((16.0 * value).clamp(0.0, 1e9) + (1u64 << 52) as f64).to_bits() & u64::from(u32::MAX);
    for (error, (&estimate, &truth)) in errors.iter_mut().zip(estimates.iter().zip(truths)) {
        let both = estimate.is_finite() & truth.is_finite();
        let values = [f64::from(estimate.max(0.0)) * scale, f64::from(truth)];
        let exact = (values[0] - values[1]).abs();
        // Rounding up keeps an error on its side of a threshold.
        let rounded = f32::from_bits((exact as f32).to_bits().wrapping_add(u32::from(f64::from(exact as f32) < exact)));
        let absent = if truth.is_finite() { f32::INFINITY } else { f32::NAN };
        *error = if both { rounded } else { absent };
        valid += u64::from(both);
        negative += u64::from(both & (estimate < 0.0));
        sums = [sums[0] + if both { whole(values[0]) } else { 0 }, sums[1] + if both { whole(values[1]) } else { 0 }];
    }
    let sums = [0, 1].map(|map| tally.sums[map] + sums[map] as f64);
    *tally = Tally { valid: tally.valid + valid, negative: tally.negative + negative, sums };
}

/// The errors of one set of pixels.
struct Region {
    /// Of every pixel's error, or of NaN outside the set. They order as the errors do, with infinity and NaN last.
    bits: Vec<u32>,
    pixels: usize,
    /// The pixels that have an estimate, which the rest are over.
    count: usize,
    within: [usize; 4],
    sum: f64,
    squares: f64,
}

#[simd]
fn gather<S: Simd>(_: S, errors: &[f32], inside: Option<&[bool]>, limits: [f32; 4]) -> Region {
    /// Fixed, so that sums are formed in the same order on every processor.
    const COLUMNS: usize = 256;
    let mut bits: Vec<u32> = errors.iter().map(|error| error.to_bits()).collect();
    for (bits, &inside) in bits.iter_mut().zip(inside.unwrap_or_default()) {
        *bits = if inside { *bits } else { u32::MAX };
    }
    let limits = [limits[0], limits[1], limits[2], limits[3], f32::MAX, f32::INFINITY].map(f32::to_bits);
    let (mut counts, mut sums, mut squares) = ([0; 6], [0.0; COLUMNS], [0.0; COLUMNS]);
    for chunk in bits.chunks(COLUMNS) {
        for (count, limit) in counts.iter_mut().zip(limits) {
            *count += chunk.iter().map(|&bits| u32::from(bits <= limit)).sum::<u32>() as usize;
        }
        for ((sum, square), &bits) in sums.iter_mut().zip(&mut squares).zip(chunk) {
            let error = f64::from(f32::from_bits(if bits <= f32::MAX.to_bits() { bits } else { 0 }));
            *sum += error;
            *square += error * error;
        }
    }
    let [within @ .., count, pixels] = counts;
    Region { bits, pixels, count, within, sum: sums.iter().sum(), squares: squares.iter().sum() }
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
