//! The reference's windows, and their weighted correlation with what a source shows.
//!
//! Each sample is multiplied by the square root of its weight. The weighted sums are then plain dot products of
//! 16-bit integers, and all three see the same rounding.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x4, i32x16};
use fearless_simd_macros::simd;

use super::atlas::{PARTS_PER_LEVEL, Samples};
use crate::lanes::{Floats, LANES, Mask, Words, set_lanes, splat, to_words, transpose};
use crate::patchmatch::field::Rows;
use crate::patchmatch::model::{self, SAMPLES};

/// The length of a vector of fixed-point numbers that stands for a unit vector.
const UNIT: f32 = 32_767.0;
/// A sample times its root, less the low 16 bits, is in this many parts of a grey level.
const WEIGHTED_PARTS: f32 = PARTS_PER_LEVEL * UNIT / 65_536.0;

/// The windows of sixteen neighbouring pixels, with one vector for each sample.
pub(super) struct WeightedWindows<S: Simd> {
    pub offsets: [[i16; 2]; SAMPLES],
    /// The square roots of the weights. Once normalised, they form a unit vector,
    pub roots: [Floats<S>; SAMPLES],
    /// and the values are measured from their mean.
    pub values: [Floats<S>; SAMPLES],
    mean: Floats<S>,
    pub variance: Floats<S>,
}

impl<S: Simd> WeightedWindows<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let (zero, offsets) = (splat(simd, 0.0), model::window_offsets());
        Self { offsets, roots: [zero; SAMPLES], values: [zero; SAMPLES], mean: zero, variance: zero }
    }

    /// Takes those of the pixels from (`x`, `y`) on. Samples are weighted by likeness to the centre, so that a window
    /// on an edge matches only its own side.
    #[inline(always)]
    pub fn weigh(&mut self, simd: S, guide: &Rows<4>, x: isize, y: isize) {
        let (own, last_row, mut capped) = (guide.row(y), guide.size().height as isize - 1, splat(simd, 0.0));
        let centre = [own.load(simd, 0, x), own.load(simd, 1, x), own.load(simd, 2, x)];
        for ((value, unlikeness), &[right, down]) in self.values.iter_mut().zip(&mut self.roots).zip(&self.offsets) {
            let (row, x) = (guide.row((y + isize::from(down)).clamp(0, last_row)), x + isize::from(right));
            *value = row.load(simd, 0, x) - centre[0];
            *unlikeness =
                value.abs() + (row.load(simd, 1, x) - centre[1]).abs() + (row.load(simd, 2, x) - centre[2]).abs();
            capped += unlikeness.min(model::MAX_CONTRAST);
        }
        let per_level = 1.0 / (capped * (model::REACH_PER_CONTRAST / SAMPLES as f32) + model::COLOUR_REACH);
        for (root, &[right, down]) in self.roots.iter_mut().zip(&self.offsets) {
            let nearness = 1.0 - f32::from(right * right + down * down) * model::REACH_PER_SQUARED_PX;
            let likeness = (nearness - *root * per_level).max(model::MIN_LIKENESS);
            *root = likeness * likeness;
        }
        self.mean = centre[0];
    }

    /// Makes the weights sum to 1, and finds the mean and the variance.
    #[inline(always)]
    pub fn normalise(&mut self) {
        let [mut weight, mut sum, mut squares] = [splat(self.mean.simd, 0.0); 3];
        for (&value, &root) in self.values.iter().zip(&self.roots) {
            let weighted = root * value;
            (weight, sum, squares) =
                (root.mul_add(root, weight), weighted.mul_add(root, sum), weighted.mul_add(weighted, squares));
        }
        let per_weight = 1.0 / weight.max(1e-9);
        let (mean, per_root) = (sum * per_weight, per_weight.sqrt());
        (self.mean, self.variance) = (self.mean + mean, (squares * per_weight - mean * mean).max(0.0));
        for (value, root) in self.values.iter_mut().zip(&mut self.roots) {
            (*value, *root) = (*value - mean, *root * per_root);
        }
    }
}

#[inline(always)]
pub(super) fn correlation<S: Simd>(own_variance: Floats<S>, variance: Floats<S>, covariance: Floats<S>) -> Floats<S> {
    let noise = model::NOISE_VARIANCE;
    (covariance + noise) / ((variance + noise) * (own_variance + noise)).sqrt()
}

/// The same windows, with one vector for each pixel.
pub(super) struct Windows<S: Simd> {
    weighted: WeightedWindows<S>,
    /// The roots, two to a word. They form a unit vector,
    roots: [Words<S>; LANES],
    /// and so do the roots times the values.
    contrasts: [Words<S>; LANES],
    /// In the samples' unit, twice in each word.
    mean: Words<S>,
    /// The inverse of the squared length that rounding has left `roots` with.
    per_weight: Floats<S>,
    /// What the values were divided by.
    deviation: Floats<S>,
}

impl<S: Simd> Windows<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let (zero, weighted) = (splat(simd, 0.0), WeightedWindows::new(simd));
        let words = [zero.bitcast(); LANES];
        Self { weighted, roots: words, contrasts: words, mean: words[0], per_weight: zero, deviation: zero }
    }

    #[inline(always)]
    pub fn variance(&self) -> Floats<S> {
        self.weighted.variance
    }

    /// Takes those of the pixels from (`x`, `y`) on.
    #[inline(never)]
    #[simd]
    pub fn take(&mut self, simd: S, guide: &Rows<4>, x: usize, y: usize) {
        self.weighted.weigh(simd, guide, x as isize, y as isize);
        self.weighted.normalise();
        let WeightedWindows { roots, values, mean, variance, .. } = &self.weighted;
        let parts = to_words(*mean * PARTS_PER_LEVEL);
        // A little more than the true one, so that rounding cannot overflow.
        (self.mean, self.deviation) = (parts | (parts << 16), (*variance * 1.001 + 1e-6).sqrt());
        let (per_deviation, mut weight) = (1.0 / self.deviation, splat(simd, 0.0));
        for pair in 0..SAMPLES / 2 {
            let (even, odd) =
                ((roots[2 * pair] * UNIT).round_ties_even(), (roots[2 * pair + 1] * UNIT).round_ties_even());
            weight = even.mul_add(even, odd.mul_add(odd, weight));
            self.roots[pair] = packed(even, odd);
            self.contrasts[pair] =
                packed(even * values[2 * pair] * per_deviation, odd * values[2 * pair + 1] * per_deviation);
        }
        self.per_weight = 1.0 / weight;
        transpose(&mut self.roots);
        transpose(&mut self.contrasts);
    }

    /// The correlation of each `active` window with its `samples`.
    #[inline(always)]
    pub fn correlations(&self, samples: &Samples<S>, active: Mask<S>) -> Floats<S> {
        let simd = self.mean.simd;
        let mut sums = [LaneSums::new(simd); 3];
        for lane in set_lanes(active) {
            let (roots, contrasts): (i16x32<S>, i16x32<S>) =
                (self.roots[lane].bitcast(), self.contrasts[lane].bitcast());
            let values = samples.get(lane) - Words::splat(simd, self.mean[lane]).bitcast::<i16x32<S>>();
            let weighted = high_product(values, roots);
            sums[0].set(lane, weighted.pairwise_dot_product(roots));
            sums[1].set(lane, weighted.pairwise_dot_product(weighted));
            sums[2].set(lane, weighted.pairwise_dot_product(contrasts));
        }
        let sum = sums[0].totals(simd);
        let variance = (sums[1].totals(simd) - sum * sum * self.per_weight).max(0.0) * WEIGHTED_PARTS.powi(-2);
        correlation(self.variance(), variance, sums[2].totals(simd) * self.deviation * (1.0 / (UNIT * WEIGHTED_PARTS)))
    }
}

#[inline(always)]
fn packed<S: Simd>(low: Floats<S>, high: Floats<S>) -> Words<S> {
    (to_words(low) & 0xffff) | (to_words(high) << 16)
}

/// The upper 16 bits of each product, which the compiler makes one instruction.
#[inline(always)]
fn high_product<S: Simd>(one: i16x32<S>, other: i16x32<S>) -> i16x32<S> {
    let mut product = one;
    for sample in 0..SAMPLES {
        product[sample] = ((i32::from(one[sample]) * i32::from(other[sample])) >> 16) as i16;
    }
    product
}

/// One sum over samples for each pixel. The last additions are shared by all sixteen.
#[derive(Clone, Copy)]
struct LaneSums<S: Simd>([i32x4<S>; LANES]);

impl<S: Simd> LaneSums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([i32x4::splat(simd, 0); LANES])
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, terms: i32x16<S>) {
        let (low, high) = terms.split();
        let (low, high) = (low + high).split();
        self.0[lane] = low + high;
    }

    #[inline(always)]
    fn totals(&self, simd: S) -> Floats<S> {
        let mut blocks = [i32x16::splat(simd, 0); 4];
        for (block, parts) in blocks.iter_mut().zip(self.0.chunks_exact(4)) {
            *block = parts[0].combine(parts[1]).combine(parts[2].combine(parts[3]));
        }
        add_pairs(add_pairs(blocks[0], blocks[1]), add_pairs(blocks[2], blocks[3])).to_float()
    }
}

#[inline(always)]
fn add_pairs<S: Simd>(first: i32x16<S>, second: i32x16<S>) -> i32x16<S> {
    let (even, odd) = first.deinterleave(second);
    even + odd
}
