//! The one pass over a depth map that all of its errors come from.

use fearless_simd::{dispatch, f64x8, prelude::*, u64x8};
use fearless_simd_macros::simd;
use mvskit_geometry::Image;
use mvskit_geometry::simd::level;

use super::{DEEPMVS_BORDER, Estimate, INLIER_RATIOS};

/// Fixed, so that sums are formed in the same order on every processor.
const LANES: usize = 8;

/// Counts of pixels, each followed by the sums over them.
pub struct Sums {
    pub finite_truth: f64,
    pub finite: f64,
    pub error: f64,
    pub squared_error: f64,
    pub relative_error: f64,
    pub inverse_error: f64,
    pub log: f64,
    pub squared_log: f64,
    pub inliers: [f64; 4],
    /// For each threshold.
    pub within: Vec<f64>,
    pub with_sky: f64,
    pub inverse_error_with_sky: f64,
    /// As `with_sky`, inside DeepMVS's border.
    pub inside: f64,
    pub inverse_error_inside: f64,
}

impl Sums {
    pub fn of(estimate: &Estimate, truth: &Image<f32>, thresholds: &[f64]) -> Self {
        dispatch!(level(), simd => add_up(simd, estimate, truth, thresholds))
    }
}

#[simd]
fn add_up<S: Simd>(simd: S, estimate: &Estimate, truth: &Image<f32>, thresholds: &[f64]) -> Sums {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let [mut finite_truth, mut finite, mut error, mut squared_error, mut relative_error, mut inverse_error] = [zero; 6];
    let [mut log, mut squared_log, mut with_sky, mut inverse_error_with_sky, mut inside, mut inverse_error_inside] =
        [zero; 6];
    let (mut inliers, mut within) = ([zero; 4], vec![zero; thresholds.len()]);
    let padded = truth.width().next_multiple_of(LANES);
    let is_inside = |at: usize, len: usize| at >= DEEPMVS_BORDER && at + DEEPMVS_BORDER < len;
    let inner_columns: Vec<f64> = (0..padded).map(|x| f64::from(is_inside(x, truth.width()))).collect();
    let (mut depths, mut truths) = (Vec::with_capacity(padded), vec![0.0; padded]);
    for y in 0..truth.height() {
        estimate.row(y, &mut depths);
        depths.resize(padded, f64::NAN);
        truths.iter_mut().zip(truth.row(y)).for_each(|(wide, &depth)| *wide = f64::from(depth));
        let inner_row = f64::from(is_inside(y, truth.height()));
        for ((d, g), inner) in
            depths.chunks_exact(LANES).zip(truths.chunks_exact(LANES)).zip(inner_columns.chunks_exact(LANES))
        {
            let (d, g) = (f64x8::from_slice(simd, d), f64x8::from_slice(simd, g));
            let known = d.simd_gt(0.0) & g.simd_gt(0.0);
            let inverse_g = one / g;
            let inverse_gap = known.select((one / d - inverse_g).abs(), zero);
            let inner = known.select(f64x8::from_slice(simd, inner) * inner_row, zero);
            with_sky += known.select(one, zero);
            inverse_error_with_sky += inverse_gap;
            inside += inner;
            inverse_error_inside += inner * inverse_gap;

            let has_truth = g.simd_gt(0.0) & g.simd_lt(f64::INFINITY);
            let both = known & has_truth & d.simd_lt(f64::INFINITY);
            let (gap, ratio) = (both.select((d - g).abs(), zero), both.select(d / g, one));
            finite_truth += has_truth.select(one, zero);
            finite += both.select(one, zero);
            error += gap;
            squared_error += gap * gap;
            relative_error += both.select(gap * inverse_g, zero);
            inverse_error += both.select(inverse_gap, zero);
            let log_ratio = ln(ratio);
            log += log_ratio;
            squared_log += log_ratio * log_ratio;
            let worse_ratio = d.max(g) / d.min(g);
            for (count, limit) in inliers.iter_mut().zip(INLIER_RATIOS) {
                *count += (both & worse_ratio.simd_lt(limit)).select(one, zero);
            }
            for (count, &threshold) in within.iter_mut().zip(thresholds) {
                *count += (both & gap.simd_le(threshold)).select(one, zero);
            }
        }
    }
    let total = |lanes: f64x8<S>| lanes.iter().sum::<f64>();
    Sums {
        finite_truth: total(finite_truth),
        finite: total(finite),
        error: total(error),
        squared_error: total(squared_error),
        relative_error: total(relative_error),
        inverse_error: total(inverse_error),
        log: total(log),
        squared_log: total(squared_log),
        inliers: inliers.map(total),
        within: within.into_iter().map(total).collect(),
        with_sky: total(with_sky),
        inverse_error_with_sky: total(inverse_error_with_sky),
        inside: total(inside),
        inverse_error_inside: total(inverse_error_inside),
    }
}

/// The logarithm of positive normal numbers, to 1e-13, with the same digits on every platform.
#[inline(always)]
fn ln<S: Simd>(value: f64x8<S>) -> f64x8<S> {
    // A float whose low bits are a whole number's.
    const WHOLE: f64 = (1u64 << 52) as f64;
    const LOWEST: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let bits: u64x8<S> = value.to_bits() + (1f64.to_bits() - LOWEST);
    let exponent = f64x8::from_bits((bits >> 52) | WHOLE.to_bits()) - (WHOLE + 1023.0);
    // Between the roots of a half and of two, where the series of 2 atanh converges fast.
    let mantissa = f64x8::from_bits((bits & ((1 << 52) - 1)) + LOWEST);
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = f64x8::splat(value.simd, 2.0 / 15.0);
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / odd;
    }
    exponent * std::f64::consts::LN_2 + s * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_agrees_with_the_librarys() {
        for (name, level) in mvskit_geometry::simd::levels() {
            for value in (-4000..4000).map(|step| 1.0371f64.powi(step)) {
                let found = dispatch!(level, simd => ln(f64x8::splat(simd, value))[3]);
                assert!((found - value.ln()).abs() < 1e-13, "{name}: {value}");
            }
        }
    }
}
