//! Changing an image's size. The outer edges stay where they are, as in `Intrinsics::resized`.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::Vec4;
use rayon::prelude::*;

use super::{Image, Rgb, Size};
use crate::simd;

const ROWS_PER_TASK: usize = 64;
const LANES: usize = 4;

/// Four depths are interpolated only if they are within this ratio: beyond it they lie on different surfaces.
const SAME_SURFACE_RATIO: f32 = 1.03;

/// For each new pixel along one axis, the weights of `span` consecutive old pixels.
struct Taps {
    span: usize,
    firsts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    /// A new pixel averages the area that it covers, but at least one old pixel's width, which is bilinear.
    fn new(old: usize, new: usize) -> Self {
        let step = old as f64 / new as f64;
        let radius = step.max(1.0) / 2.0;
        let span = if old.is_multiple_of(new) { old / new } else { (step.ceil() as usize + 1).min(old) };
        let mut taps = Self { span, firsts: Vec::with_capacity(new), weights: Vec::with_capacity(new * span) };
        for index in 0..new {
            let centre = (index as f64 + 0.5) * step;
            let (start, end) = ((centre - radius).max(0.0), (centre + radius).min(old as f64));
            let first = (start as usize).min(old - span);
            let overlap = |pixel: usize| (end.min(pixel as f64 + 1.0) - start.max(pixel as f64)).max(0.0);
            taps.firsts.push(first);
            taps.weights.extend((first..first + span).map(|pixel| (overlap(pixel) / (end - start)) as f32));
        }
        taps
    }

    fn of(&self, index: usize) -> (usize, &[f32]) {
        (self.firsts[index], &self.weights[index * self.span..][..self.span])
    }
}

/// Resamples rows of `N` interleaved channels.
fn resample<const N: usize>(image: &Image<[u8; N]>, size: Size) -> Image<[u8; N]> {
    let mut resized = Image::filled(size, [0; N]);
    if size.area() == 0 || image.size.area() == 0 {
        return resized;
    }
    let (across, down) = (Taps::new(image.width(), size.width), Taps::new(image.height(), size.height));
    resized.pixels.par_chunks_mut(ROWS_PER_TASK * size.width).enumerate().for_each(|(task, rows)| {
        dispatch!(simd::level(), simd => resample_rows(simd, image, &across, &down, task * ROWS_PER_TASK, rows));
    });
    resized
}

/// Written for the compiler to vectorise. No operation is fused, so every instruction set gives the same bytes.
#[simd]
fn resample_rows<S: Simd, const N: usize>(
    _simd: S,
    image: &Image<[u8; N]>,
    across: &Taps,
    down: &Taps,
    top: usize,
    rows: &mut [[u8; N]],
) {
    let width = across.firsts.len();
    let (mut tall, mut narrow) = (vec![0.0f32; image.width() * N + LANES], vec![0.0f32; width * N + LANES]);
    for (y, row) in (top..).zip(rows.chunks_mut(width)) {
        let (first, weights) = down.of(y);
        for (sum, &value) in tall.iter_mut().zip(image.row(first).as_flattened()) {
            *sum = weights[0] * f32::from(value);
        }
        for (source, &weight) in (first..).zip(weights).skip(1) {
            for (sum, &value) in tall.iter_mut().zip(image.row(source).as_flattened()) {
                *sum += weight * f32::from(value);
            }
        }
        // A span that is known when compiling unrolls.
        match across.span {
            2 => narrow_row::<N>(&tall, across, 2, &mut narrow),
            3 => narrow_row::<N>(&tall, across, 3, &mut narrow),
            4 => narrow_row::<N>(&tall, across, 4, &mut narrow),
            span => narrow_row::<N>(&tall, across, span, &mut narrow),
        }
        for (value, sum) in row.as_flattened_mut().iter_mut().zip(&narrow) {
            // Adding 2^23 rounds the sum into the lowest bits.
            *value = (sum + 8_388_608.0).to_bits() as u8;
        }
    }
}

/// Each pixel takes one vector, whose spare lanes the next pixel overwrites.
#[inline(always)]
fn narrow_row<const N: usize>(tall: &[f32], across: &Taps, span: usize, narrow: &mut [f32]) {
    for (x, (&first, weights)) in across.firsts.iter().zip(across.weights.chunks_exact(span)).enumerate() {
        let window = &tall[first * N..][..(span - 1) * N + LANES];
        let mut total = Vec4::ZERO;
        for (tap, &weight) in weights.iter().enumerate() {
            total += weight * Vec4::from_slice(&window[tap * N..]);
        }
        total.write_to_slice(&mut narrow[x * N..]);
    }
}

impl Image<Rgb> {
    /// Shrinks by averaging areas, and enlarges bilinearly.
    pub fn resized(self, size: Size) -> Self {
        if size == self.size { self } else { resample(&self, size) }
    }
}

impl Image<bool> {
    /// True where at least half of the new pixel's area was.
    pub fn resized(self, size: Size) -> Self {
        if size == self.size {
            return self;
        }
        resample(&self.map(|&set| [u8::from(set) * 255]), size).map(|&[share]| share >= 128)
    }
}

impl Image<f32> {
    /// The depth at a position, which is clamped to the image. Exact on planes, as it interpolates inverse depth;
    /// beside an edge, a hole or the sky it is the nearest pixel's, so no depth is invented.
    #[inline]
    pub fn depth_at(&self, x: f32, y: f32) -> f32 {
        let (x, y) = (x.clamp(0.0, (self.width() - 1) as f32), y.clamp(0.0, (self.height() - 1) as f32));
        let (left, top) = (x as usize, y as usize);
        let (right, bottom) = ((left + 1).min(self.width() - 1), (top + 1).min(self.height() - 1));
        let (across, down) = (x - left as f32, y - top as f32);
        let [a, b, c, d] = [self[(left, top)], self[(right, top)], self[(left, bottom)], self[(right, bottom)]];
        let (least, most) = (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)));
        if least > 0.0 && most > least && most < least * SAME_SURFACE_RATIO && !(a + b + c + d).is_nan() {
            let inverse = |first: f32, second: f32| (1.0 - across) / first + across / second;
            return 1.0 / ((1.0 - down) * inverse(a, b) + down * inverse(c, d));
        }
        [[a, b], [c, d]][usize::from(down > 0.5)][usize::from(across > 0.5)]
    }

    /// A depth map at another size: [`Self::depth_at`] the new pixels' centres.
    pub fn resized_depth(self, size: Size) -> Self {
        if size == self.size {
            return self;
        }
        let mut resized = Image::filled(size, 0.0);
        if size.area() == 0 || self.size.area() == 0 {
            return resized;
        }
        let centre =
            |index: usize, old: usize, new: usize| ((index as f64 + 0.5) * old as f64 / new as f64 - 0.5) as f32;
        let columns: Vec<f32> = (0..size.width).map(|x| centre(x, self.width(), size.width)).collect();
        resized.pixels.par_chunks_mut(size.width).enumerate().with_min_len(32).for_each(|(y, row)| {
            let y = centre(y, self.height(), size.height);
            row.iter_mut().zip(&columns).for_each(|(depth, &x)| *depth = self.depth_at(x, y));
        });
        resized
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn halving_averages_each_block() {
        let image = Image::from_fn(Size::new(4, 2), |x, y| [(10 * x + 100 * y) as u8, 7, 255]);
        assert_eq!(image.resized(Size::new(2, 1)).pixels(), [[55, 7, 255], [75, 7, 255]]);
    }

    #[test]
    fn depth_is_exact_on_a_plane_and_is_not_blended_across_edges() {
        let plane = |x: f32| 1.0 / (0.002 + 1e-5 * x);
        let half = Image::from_fn(Size::new(8, 8), |x, _| plane(x as f32)).resized_depth(Size::new(4, 4));
        assert!((half[(1, 1)] - plane(2.5)).abs() < 1e-3);
        let values = [500.0, 900.0, 0.0, f32::INFINITY];
        let steps = Image::from_fn(Size::new(12, 3), |x, _| values[x / 3]).resized_depth(Size::new(17, 5));
        assert!(steps.pixels().iter().all(|depth| values.contains(depth)));
    }

    proptest! {
        #[test]
        fn a_ramp_stays_where_it_was(old in 8usize..60, new in 3usize..90, rows in 1usize..5) {
            let image = Image::from_fn(Size::new(old, 3), |x, _| [4 * x as u8, 0, 255]).resized(Size::new(new, rows));
            for x in 0..new {
                let position = ((x as f64 + 0.5) * old as f64 / new as f64 - 0.5).clamp(0.0, old as f64 - 1.0);
                prop_assert!((f64::from(image[(x, 0)][0]) - 4.0 * position).abs() <= 1.01);
                prop_assert_eq!(image[(x, rows - 1)][2], 255);
            }
        }
    }
}
