//! Sampling a warped window: the innermost loop.
//!
//! The lanes of a vector are the 32 samples of one window, in 16-bit fixed point. So each pixel is free to use
//! its own views and to skip planes, and all of a window's texels lie in one small square of the image.

use fearless_simd::prelude::*;
use fearless_simd::{Level, i16x32, u16x32};
use mvskit_geometry::Image;
use rayon::prelude::*;

use crate::lanes::{Floats, LANES, Mask, Words, gather, set_lanes, to_floats, to_words};
use crate::patchmatch::model::{BORDER_PX as BORDER, MAX_ROOM_PX, RADIUS_SLACK_PX, window_offsets};
use crate::patchmatch::pyramid::GREY_PARTS;

/// The side of the square that AVX-512 holds in four registers.
const SQUARE: usize = 16;
/// Squares start at multiples of this many columns.
const STRIP_STEP: usize = 4;
/// Sampled values are in this many parts of a grey level.
pub(super) const PARTS_PER_LEVEL: f32 = 128.0;

/// Images stacked into one tall one, four bytes to a pixel.
///
/// With AVX-512 it is cut into overlapping strips [`SQUARE`] wide, so that a square is 256 consecutive bytes and
/// a byte shuffle replaces 32 loads. Otherwise each pixel holds its 2x2 neighbourhood, which is one load.
pub(super) struct Atlas {
    texels: Vec<u32>,
    width: usize,
    height: usize,
    /// The row at which each image's border starts.
    pub tops: Vec<usize>,
}

#[inline(always)]
fn uses_strips(level: Level) -> bool {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => true,
        _ => false,
    }
}

impl Atlas {
    pub fn new(level: Level, images: &[&Image<u16>]) -> Self {
        let widest = images.iter().map(|image| image.width()).max().unwrap_or(0);
        let width = (widest + 2 * BORDER).next_multiple_of(STRIP_STEP);
        let line_length = width + SQUARE;
        let whole = |parts: u16| ((parts + GREY_PARTS as u16 / 2) / GREY_PARTS as u16) as u8;
        let (mut lines, mut tops) = (Vec::new(), Vec::new());
        for image in images {
            tops.push(lines.len() / line_length);
            for y in 0..image.height() + 2 * BORDER {
                let row = image.row(y.saturating_sub(BORDER).min(image.height() - 1));
                lines.extend([whole(row[0]); BORDER]);
                lines.extend(row.iter().map(|&parts| whole(parts)));
                lines.resize(lines.len() + line_length - BORDER - row.len(), whole(row[row.len() - 1]));
            }
        }
        let height = lines.len() / line_length + SQUARE;
        lines.resize((height + 1) * line_length, 0);

        let mut texels = vec![0u32; width * height];
        if uses_strips(level) {
            // Sixteen strips at a time use up a cache line of each row.
            let strips: &mut [[u8; SQUARE]] = bytemuck::cast_slice_mut(&mut texels);
            strips.par_chunks_mut(16 * height).enumerate().for_each(|(group, strips)| {
                for first_row in (0..height).step_by(64) {
                    for (strip, rows) in (16 * group..).zip(strips.chunks_exact_mut(height)) {
                        for (y, row) in rows.iter_mut().enumerate().skip(first_row).take(64) {
                            row.copy_from_slice(&lines[y * line_length + strip * STRIP_STEP..][..SQUARE]);
                        }
                    }
                }
            });
        } else {
            texels.par_chunks_mut(width).enumerate().for_each(|(y, quads)| {
                let (upper, lower) = lines[y * line_length..].split_at(line_length);
                for ((quad, upper), lower) in quads.iter_mut().zip(upper.windows(2)).zip(lower.windows(2)) {
                    *quad = u32::from_le_bytes([upper[0], upper[1], lower[0], lower[1]]);
                }
            });
        }
        Self { texels, width, height, tops }
    }

    /// Prepares sixteen windows. Those that will be sampled must lie inside their image and its border.
    #[inline(always)]
    pub fn place<S: Simd>(&self, warp: &Warp<S>, reach: [Floats<S>; 2], top: Words<S>) -> Placement<S> {
        let [x, y] = [warp.centre[0] + BORDER as f32, warp.centre[1] + BORDER as f32];
        let (left, upper) = (to_words(x - reach[0]) & !(STRIP_STEP as u32 - 1), to_words(y - reach[1]));
        let (x, y) = (x - to_floats(left), y - to_floats(upper));
        let first_texel = if uses_strips(x.simd.level()) {
            left * self.height as u32 + (upper + top) * (SQUARE / 4) as u32
        } else {
            (upper + top) * self.width as u32 + left
        };
        Placement {
            first_texel,
            fits_square: (x + reach[0]).max(y + reach[1]).simd_lt((SQUARE - 1) as f32),
            centre: [fixed_point(x), fixed_point(y)],
            right: [fixed_point(warp.right[0]), fixed_point(warp.right[1])],
            down: [fixed_point(warp.down[0]), fixed_point(warp.down[1])],
        }
    }

    /// Samples the `active` ones of the placed windows.
    ///
    /// Fetching and mixing are separate loops, as short chains of instructions overlap better than one long one.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        pattern: &Pattern<S>,
        placement: &Placement<S>,
        active: Mask<S>,
        samples: &mut Samples<S>,
    ) {
        let simd = placement.first_texel.simd;
        let shuffled = placement.fits_square & Mask::splat(simd, uses_strips(simd.level()));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = simd.level().as_avx512() {
            for lane in set_lanes(active & shuffled) {
                let (x, y) = (placement.coordinates(pattern, 0, lane), placement.coordinates(pattern, 1, lane));
                let square = self.texels[placement.first_texel[lane] as usize..].first_chunk();
                let square = square.expect("the atlas ends with a spare square");
                let index = ((y >> 4) & 0xf0) | (x >> 8);
                let upper = (index | (index << 8)) + 0x0100;
                samples.0[lane] = [
                    x,
                    y,
                    shuffle_square(avx512, square, upper.into()).simd_into(simd),
                    shuffle_square(avx512, square, (upper + 0x0101 * SQUARE as u16).into()).simd_into(simd),
                ];
            }
        }
        if uses_strips(simd.level()) {
            for lane in set_lanes(active & !shuffled) {
                let (x, y) = (placement.coordinates(pattern, 0, lane), placement.coordinates(pattern, 1, lane));
                let [(even_x, odd_x), (even_y, odd_y)] = [whole_texels(x), whole_texels(y)];
                let first = placement.first_texel[lane];
                let [upper, lower] =
                    rows_of(self.strip_quads(first, even_x, even_y), self.strip_quads(first, odd_x, odd_y));
                samples.0[lane] = [x, y, upper, lower];
            }
            return;
        }
        let last = Words::splat(simd, u32::try_from(self.texels.len() - 1).unwrap_or(u32::MAX));
        for lane in set_lanes(active) {
            let (x, y) = (placement.coordinates(pattern, 0, lane), placement.coordinates(pattern, 1, lane));
            let [(even_x, odd_x), (even_y, odd_y)] = [whole_texels(x), whole_texels(y)];
            let first = placement.first_texel[lane];
            let even = (even_y * self.width as u32 + even_x + first).min(last);
            let odd = (odd_y * self.width as u32 + odd_x + first).min(last);
            samples.0[lane] = [x, y, even.bitcast(), odd.bitcast()];
        }
        for lane in set_lanes(active) {
            for half in &mut samples.0[lane][2..] {
                for slot in bytemuck::cast_slice_mut::<u16, u32>(half.as_mut_slice()) {
                    // SAFETY: the loop above clamped the index. A volatile read keeps these as plain loads and stores,
                    // which are faster than gather instructions or than filling a vector lane by lane.
                    *slot = unsafe { self.texels.as_ptr().add(*slot as usize).read_volatile() };
                }
            }
        }
    }

    /// The 2x2 texels at whole offsets from a window's first, for a window that does not fit a square.
    #[inline(always)]
    fn strip_quads<S: Simd>(&self, first_texel: u32, x: Words<S>, y: Words<S>) -> Words<S> {
        let texels: &[f32] = bytemuck::cast_slice(&self.texels);
        // A pair that starts in a word's last byte ends in the next word.
        let (word, shift) = ((x & !3) * self.height as u32 + (y << 2) + first_texel, (x & 3) << 3);
        let mut rows = [word, word + 4];
        for row in &mut rows {
            let low: Words<S> = gather(texels, *row).bitcast();
            let high: Words<S> = gather(texels, *row + 1).bitcast();
            *row = (low >> shift) | ((high << 8) << (Words::splat(x.simd, 24) - shift));
        }
        (rows[0] & 0xffff) | (rows[1] << 16)
    }
}

/// The whole parts of the even samples' coordinates, and of the odd ones'.
#[inline(always)]
fn whole_texels<S: Simd>(coordinates: u16x32<S>) -> (Words<S>, Words<S>) {
    let pairs: Words<S> = coordinates.bitcast();
    ((pairs >> 8) & 0xff, pairs >> 24)
}

/// The pairs of texels above the samples and below them, from the even samples' 2x2 texels and the odd ones'.
#[inline(always)]
fn rows_of<S: Simd>(even: Words<S>, odd: Words<S>) -> [u16x32<S>; 2] {
    [((even & 0xffff) | (odd << 16)).bitcast(), ((even >> 16) | (odd & 0xffff_0000)).bitcast()]
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m512i, _mm512_mask_blend_epi8, _mm512_movepi8_mask, _mm512_permutex2var_epi8};

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The bytes of `square` at 64 indices.
    #[inline(always)]
    fn shuffle_square(_avx512: Avx512, square: &[u32; 64], indices: __m512i) -> __m512i {
        let [a, b, c, d]: [__m512i; 4] = bytemuck::cast(*square);
        let (first_half, second_half) =
            (_mm512_permutex2var_epi8(a, indices, b), _mm512_permutex2var_epi8(c, indices, d));
        _mm512_mask_blend_epi8(_mm512_movepi8_mask(indices), first_half, second_half)
    }
);

/// The low byte moved `share` 256ths towards the high byte, in quarters of a level.
#[inline(always)]
fn mix_pair<S: Simd>(pair: u16x32<S>, share: u16x32<S>) -> u16x32<S> {
    // The shifted-out high byte leaves 256 times the low one. Sums wrap, and the result is in range.
    ((pair << 8) + ((pair >> 8) - (pair & 0xff)) * share) >> 6
}

/// In 256ths, twice in each word, so that broadcasting it to 16-bit lanes is a plain load.
#[inline(always)]
fn fixed_point<S: Simd>(value: Floats<S>) -> Words<S> {
    let parts = to_words((value * 256.0).round_ties_even());
    (parts & 0xffff) | (parts << 16)
}

/// Sixteen fetched windows. Each holds its samples' x and y, and the texels around them.
pub(super) struct Samples<S: Simd>([[u16x32<S>; 4]; LANES]);

impl<S: Simd> Samples<S> {
    pub fn new(simd: S) -> Self {
        Self([[u16x32::splat(simd, 0); 4]; LANES])
    }

    /// One window's values.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> i16x32<S> {
        let [x, y, first, second] = self.0[lane];
        let [upper, lower] =
            if uses_strips(x.simd.level()) { [first, second] } else { rows_of(first.bitcast(), second.bitcast()) };
        let (upper, lower) = (mix_pair(upper, x & 0xff), mix_pair(lower, x & 0xff));
        (((upper << 6) + (lower - upper) * ((y >> 2) & 0x3f)) >> 1).bitcast()
    }
}

/// Where sixteen windows land in an image, as (x, y): their centres, and a step of one pixel right and down.
pub(super) struct Warp<S: Simd> {
    pub centre: [Floats<S>; 2],
    pub right: [Floats<S>; 2],
    pub down: [Floats<S>; 2],
}

impl<S: Simd> Warp<S> {
    /// How far the samples can lie from the centre along x and y, rounding included.
    #[inline(always)]
    pub fn reach(&self, pattern: &Pattern<S>) -> [Floats<S>; 2] {
        let mut reach = self.centre;
        for (axis, reach) in reach.iter_mut().enumerate() {
            let stretch = (self.right[axis] * self.right[axis] + self.down[axis] * self.down[axis]).sqrt();
            *reach = stretch * pattern.radius_px + RADIUS_SLACK_PX;
        }
        reach
    }

    /// The windows whose centres are in an image of `size`, and whose samples are in it or its border.
    #[inline(always)]
    pub fn is_inside(&self, reach: [Floats<S>; 2], size: [Floats<S>; 2]) -> Mask<S> {
        let mut inside = Mask::splat(size[0].simd, true);
        for axis in 0..2 {
            let room = self.centre[axis].min(size[axis] - 1.0 - self.centre[axis]);
            inside &= room.simd_ge(0.0) & reach[axis].simd_lt(room.min(MAX_ROOM_PX) + (BORDER - 1) as f32);
        }
        inside
    }
}

/// Sixteen windows in fixed point, each from its own first texel.
pub(super) struct Placement<S: Simd> {
    pub first_texel: Words<S>,
    fits_square: Mask<S>,
    centre: [Words<S>; 2],
    right: [Words<S>; 2],
    down: [Words<S>; 2],
}

impl<S: Simd> Placement<S> {
    #[inline(always)]
    fn coordinates(&self, pattern: &Pattern<S>, axis: usize, lane: usize) -> u16x32<S> {
        let simd = pattern.offsets[0].simd;
        let centre: u16x32<S> = Words::splat(simd, self.centre[axis][lane]).bitcast();
        let right: u16x32<S> = Words::splat(simd, self.right[axis][lane]).bitcast();
        let down: u16x32<S> = Words::splat(simd, self.down[axis][lane]).bitcast();
        centre + right * pattern.offsets[0] + down * pattern.offsets[1]
    }
}

/// The window in vectors.
#[derive(Clone, Copy)]
pub(super) struct Pattern<S: Simd> {
    offsets: [u16x32<S>; 2],
    pub radius_px: f32,
}

impl<S: Simd> Pattern<S> {
    pub fn new(simd: S) -> Self {
        let offsets = window_offsets();
        let squared = offsets.map(|[x, y]| f32::from(x * x + y * y));
        Self {
            offsets: [0, 1].map(|axis| u16x32::from_fn(simd, |sample| offsets[sample][axis] as u16)),
            radius_px: squared.into_iter().fold(0.0, f32::max).sqrt(),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use mvskit_geometry::Size;

    use super::*;

    /// Windows from half to three times the size, so that some do not fit a square, and some cross the edge.
    fn check<S: Simd>(simd: S, image: &Image<u8>) {
        let in_parts = image.map(|&level| u16::from(level) * GREY_PARTS as u16);
        let atlas = Atlas::new(simd.level(), &[&Image::filled(Size::new(70, 9), 0), &in_parts]);
        let lanes = |first: f32, step: f32| Floats::from_fn(simd, |lane| first + step * lane as f32);
        let warp = Warp {
            centre: [lanes(0.25, 3.0625), lanes(38.5, -2.375)],
            right: [lanes(0.5, 0.15625), lanes(0.25, -0.0625)],
            down: [lanes(-0.375, 0.03125), lanes(0.625, 0.125)],
        };
        let (pattern, mut samples) = (Pattern::new(simd), Samples::new(simd));
        let reach = warp.reach(&pattern);
        let inside = warp.is_inside(reach, [lanes(50.0, 0.0), lanes(40.0, 0.0)]);
        let placement = atlas.place(&warp, reach, Words::splat(simd, atlas.tops[1] as u32));
        assert!(inside.all_true() && placement.fits_square.any_true() && placement.fits_square.any_false());
        atlas.sample(&pattern, &placement, inside, &mut samples);

        let texel = |x: f32, y: f32| f32::from(image[((x as usize).min(49), (y as usize).min(39))]);
        for lane in 0..LANES {
            for (sample, offset) in window_offsets().into_iter().enumerate() {
                let [right, down] = offset.map(f32::from);
                let [x, y] =
                    [0, 1].map(|i| warp.centre[i][lane] + warp.right[i][lane] * right + warp.down[i][lane] * down);
                let row = |y| texel(x.floor(), y) + (texel(x.floor() + 1.0, y) - texel(x.floor(), y)) * (x - x.floor());
                let expected = row(y.floor()) + (row(y.floor() + 1.0) - row(y.floor())) * (y - y.floor());
                let found = f32::from(samples.get(lane)[sample]) / PARTS_PER_LEVEL;
                assert!((found - expected).abs() <= 0.25, "{simd:?} lane {lane} sample {sample}: {found} {expected}");
            }
        }
    }

    #[test]
    fn every_instruction_set_samples_as_plain_arithmetic_does() {
        let image = Image::from_fn(Size::new(50, 40), |x, y| ((x * x * 31 + y * y * 17 + x * y * 7) % 256) as u8);
        for (_, level) in mvskit_geometry::simd::levels() {
            dispatch!(level, simd => check(simd, &image));
        }
    }
}
