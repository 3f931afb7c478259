//! Filters over a disparity map, sixteen pixels at a time.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::simd::level;
use mvskit_geometry::{Image, Rgb, Size};
use rayon::prelude::*;

use crate::tone::Curves;

/// Pixels in a vector.
pub const WIDE: usize = 16;

/// From a pixel to a neighbour, along x and y.
pub type Offset = (isize, isize);

/// An image inside a border, so that whole vectors can be read around any pixel.
pub struct Bordered {
    reach: usize,
    stride: usize,
    values: Vec<f32>,
}

impl Bordered {
    /// The pixels that `row` gives for each y, with `border` for `reach` pixels around them.
    pub fn new<R: Iterator<Item = f32>>(size: Size, reach: usize, border: f32, row: impl Fn(usize) -> R) -> Self {
        let stride = size.width + 2 * reach + WIDE;
        let mut values = vec![border; stride * (size.height + 2 * reach)];
        for (y, padded) in values.chunks_mut(stride).skip(reach).take(size.height).enumerate() {
            padded[reach..][..size.width].iter_mut().zip(row(y)).for_each(|(pixel, value)| *pixel = value);
        }
        Self { reach, stride, values }
    }

    /// A map inside NaN, which every comparison leaves out.
    pub fn of(disparity: &Image<f32>, reach: usize) -> Self {
        Self::new(disparity.size(), reach, f32::NAN, |y| disparity.row(y).iter().copied())
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, x: usize, y: usize, (dx, dy): Offset) -> f32x16<S> {
        let start = (y + self.reach).wrapping_add_signed(dy) * self.stride + (x + self.reach).wrapping_add_signed(dx);
        f32x16::from_slice(simd, &self.values[start..][..WIDE])
    }
}

/// A pixel's neighbours, and the colours that say which of them belong with it.
pub struct Guide {
    channels: [Bordered; 3],
    /// The nearest pixels, and a sparser disc that grows with the image.
    pub offsets: Vec<Offset>,
    /// The disc's radius.
    pub reach: usize,
}

impl Guide {
    pub fn new(image: &Image<Rgb>, curves: &Curves, rows: Range<usize>) -> Self {
        let spacing = (((image.size().area() as f32).sqrt() / 280.0).round() as isize).clamp(2, 8);
        let reach = 3 * spacing;
        let square = (-reach..=reach).flat_map(|dy| (-reach..=reach).map(move |dx| (dx, dy)));
        let offsets = square.filter(|(dx, dy)| {
            let (squared, on_grid) = (dx * dx + dy * dy, dx % spacing == 0 && dy % spacing == 0);
            squared <= 5 || (on_grid && squared <= 10 * spacing * spacing)
        });
        let (size, reach) = (Size::new(image.width(), rows.len()), reach as usize);
        let channels = [0, 1, 2].map(|channel| {
            let level = move |pixel: &Rgb| f32::from(curves.sixteenths(*pixel)[channel]) / 16.0;
            Bordered::new(size, reach, 0.0, |y| image.row(rows.start + y).iter().map(level))
        });
        Self { channels, offsets: offsets.collect(), reach }
    }

    /// 1 for a neighbour of the same colour, and a half where the channels differ by `scale` levels in all.
    #[inline(always)]
    pub fn likeness<S: Simd>(&self, simd: S, x: usize, y: usize, offset: Offset, scale: f32) -> f32x16<S> {
        let mut difference = f32x16::splat(simd, 0.0);
        for channel in &self.channels {
            difference += (channel.at(simd, x, y, offset) - channel.at(simd, x, y, (0, 0))).abs();
        }
        f32x16::splat(simd, scale * scale) / (difference * difference + scale * scale)
    }
}

/// Stores as much of `vector` as there is room for.
#[inline(always)]
pub fn store<S: Simd>(vector: f32x16<S>, pixels: &mut [f32]) {
    match pixels.first_chunk_mut() {
        Some(whole) => vector.store_array(whole),
        None => pixels.copy_from_slice(&vector.as_slice()[..pixels.len()]),
    }
}

/// Replaces each disparity that stands out by the median of its neighbours of like colour.
/// Those that are holes in `checked` count for little.
pub fn weighted_median(disparity: &mut Image<f32>, checked: &Image<f32>, guide: &Guide) {
    let (size, values) = (disparity.size(), Bordered::of(disparity, guide.reach));
    let trust = Bordered::new(size, guide.reach, 0.0, |y| {
        checked.row(y).iter().map(|value| if value.is_nan() { 0.1 } else { 1.0 })
    });
    disparity.pixels_mut().par_chunks_mut(size.width).enumerate().for_each(|(y, row)| {
        dispatch!(level(), simd => median_row(simd, &values, &trust, guide, y, row));
    });
}

#[simd]
fn median_row<S: Simd>(simd: S, values: &Bordered, trust: &Bordered, guide: &Guide, y: usize, row: &mut [f32]) {
    /// A disparity this near the median stays, or slopes would turn into stairs.
    const KEPT_PX: f32 = 1.5;
    let zero = f32x16::splat(simd, 0.0);
    let half_weight = (guide.reach * guide.reach) as f32 * 0.7;
    let nearness: Vec<f32> =
        guide.offsets.iter().map(|(dx, dy)| half_weight / (half_weight + (dx * dx + dy * dy) as f32)).collect();
    let mut votes = vec![(zero, zero); guide.offsets.len()];
    for (x, pixels) in (0..).step_by(WIDE).zip(row.chunks_mut(WIDE)) {
        let own = values.at(simd, x, y, (0, 0));
        let (mut low, mut high) = (own, own);
        for (vote, &offset) in votes.iter_mut().zip(&guide.offsets) {
            vote.0 = values.at(simd, x, y, offset);
            (low, high) = (vote.0.simd_lt(low).select(vote.0, low), vote.0.simd_gt(high).select(vote.0, high));
        }
        if !((own - low).simd_gt(KEPT_PX) | (high - own).simd_gt(KEPT_PX)).any_true() {
            continue;
        }
        let mut total = zero;
        for ((vote, &offset), &nearness) in votes.iter_mut().zip(&guide.offsets).zip(&nearness) {
            vote.1 = guide.likeness(simd, x, y, offset, 20.0) * trust.at(simd, x, y, offset) * nearness;
            total += vote.1;
        }
        // Bisect until each lane's median is known, or known to be near.
        while ((high - low).simd_gt(0.25) & ((own - low).simd_gt(KEPT_PX) | (high - own).simd_gt(KEPT_PX))).any_true() {
            let middle = (low + high) * 0.5;
            let mut below = zero;
            for &(value, weight) in &votes {
                below += value.simd_le(middle).select(weight, zero);
            }
            let lower = (below + below).simd_ge(total);
            (low, high) = (lower.select(low, middle), lower.select(middle, high));
        }
        let median = (low + high) * 0.5;
        store((median - own).abs().simd_gt(KEPT_PX).select(median, own), pixels);
    }
}

/// Rounds off the stairs that whole disparities make on a slope.
pub fn average_slopes(disparity: &mut Image<f32>) {
    let (width, values) = (disparity.width(), Bordered::of(disparity, 6));
    for (y, row) in disparity.pixels_mut().chunks_mut(width).enumerate() {
        dispatch!(level(), simd => average_row(simd, &values, y, row));
    }
}

#[simd]
fn average_row<S: Simd>(simd: S, values: &Bordered, y: usize, row: &mut [f32]) {
    let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
    for (x, pixels) in (0..).step_by(WIDE).zip(row.chunks_mut(WIDE)) {
        let own = values.at(simd, x, y, (0, 0));
        let (mut bends, mut count) = (zero, one);
        // Neighbours count in opposite pairs, which leaves a plane where it is even beside an edge.
        for (dx, dy) in [(0, 1), (0, 2), (0, 4), (2, 0), (5, 0), (2, 1), (-2, 1), (3, 3), (-3, 3)] {
            let (ahead, behind) = (values.at(simd, x, y, (dx, dy)), values.at(simd, x, y, (-dx, -dy)));
            let bend = ahead + behind - own - own;
            let same_surface = bend.abs().simd_le(2.5) & (ahead - behind).abs().simd_le(4.0);
            bends += same_surface.select(bend, zero);
            count += same_surface.select(one + one, zero);
        }
        store(own + bends / count, pixels);
    }
}
