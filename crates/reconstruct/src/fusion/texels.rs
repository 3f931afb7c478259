//! A view's colour, depth and normal side by side, so that a sample touches few cache lines.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use glam::{Mat3, Mat3A, Vec3A};
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Image, Rgb, Size};

use super::view::{colour_bits, colour_channels, mix};
use crate::lanes::{Floats, LANES, Mask, Words, only, to_words};

/// A texel is a colour's bits and a depth, and then perhaps a normal in the world's frame.
const PLAIN_WORDS: usize = 2;
const ORIENTED_WORDS: usize = 5;
const HUGE_PAGE_WORDS: usize = 1 << 19;

/// Rows of texels, with zeros to their right and below them.
pub(super) struct Texels {
    buffer: Vec<f32>,
    /// Where they begin in `buffer`.
    start: usize,
    words: usize,
    size: Size,
}

/// Where sixteen bilinear samples lie.
#[derive(Clone, Copy)]
pub(super) struct Spots<S: Simd> {
    /// The upper left texel.
    pub index: Words<S>,
    pub share: [Floats<S>; 2],
}

/// What lies there. The colour is the upper left texel's.
pub(super) struct Samples<S: Simd> {
    pub colour: [Floats<S>; 3],
    pub depth: Floats<S>,
    /// Zeros if there are no normals.
    pub normal_in_world: [Floats<S>; 3],
}

impl Texels {
    /// The images have one size.
    pub fn new(
        depth: &Image<f32>,
        colours: &Image<Rgb>,
        normal_in_cam: Option<&Image<[f32; 3]>>,
        world_from_cam: Mat3,
    ) -> Self {
        let (size, words) = (depth.size(), if normal_in_cam.is_some() { ORIENTED_WORDS } else { PLAIN_WORDS });
        let len = ((size.width + 1) * (size.height + 1) + 2) * words;
        // Only aligned memory gets huge pages, without which most samples would miss the TLB.
        let slack = if len > HUGE_PAGE_WORDS { HUGE_PAGE_WORDS } else { 0 };
        let mut buffer = zeroed_vec::<f32>(len + 2 * slack);
        let start = buffer.as_ptr().align_offset(HUGE_PAGE_WORDS * size_of::<f32>()).min(slack);
        let world_from_cam = Mat3A::from(world_from_cam);
        for (y, row) in buffer[start..].chunks_exact_mut((size.width + 1) * words).take(size.height).enumerate() {
            let pixels = colours.row(y).iter().zip(depth.row(y));
            if let Some(normals) = normal_in_cam {
                for ((texel, (&colour, &depth)), &normal) in
                    row.as_chunks_mut().0.iter_mut().zip(pixels).zip(normals.row(y))
                {
                    let normal = world_from_cam * Vec3A::from(normal);
                    *texel = [colour_bits(colour), depth, normal.x, normal.y, normal.z];
                }
            } else {
                for (texel, (&colour, &depth)) in row.as_chunks_mut().0.iter_mut().zip(pixels) {
                    *texel = [colour_bits(colour), depth];
                }
            }
        }
        Self { buffer, start, words, size }
    }

    #[inline(always)]
    pub fn has_normals(&self) -> bool {
        self.words == ORIENTED_WORDS
    }

    /// Texels from one row to the next.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.size.width + 1
    }

    /// Which of the `valid` pixels are on the image, and where. The others lie on the first texel.
    #[inline(always)]
    pub fn spots<S: Simd>(&self, [x, y]: [Floats<S>; 2], valid: Mask<S>) -> (Spots<S>, Mask<S>) {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let inside = valid & x.simd_ge(0.0) & x.simd_lt(width) & y.simd_ge(0.0) & y.simd_lt(height);
        let (x, y) = (only(inside, x.min(width - 1.0)), only(inside, y.min(height - 1.0)));
        let (left, top) = (x.floor(), y.floor());
        (Spots { index: to_words(top) * self.stride() as u32 + to_words(left), share: [x - left, y - top] }, inside)
    }

    /// Starts to fetch what [`Self::sample`] will read.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, spots: &Spots<S>) {
        #[cfg(target_arch = "x86_64")]
        for &index in spots.index.as_slice() {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let upper_left = self.buffer.as_ptr().wrapping_add(self.start + index as usize * self.words);
            let (below, across) = (self.stride() * self.words, 2 * self.words - 1);
            for offset in [0, across, below, below + across] {
                // SAFETY: a prefetch never faults, and every x86-64 has it.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(upper_left.wrapping_add(offset).cast()) };
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = spots;
    }

    /// The texels at `index` themselves.
    #[inline(always)]
    pub fn at<S: Simd>(&self, index: &Words<S>) -> Samples<S> {
        let [colour, depth, x, y] = self.quads(index, 0);
        let zero = Floats::splat(index.simd, 0.0);
        let normal_in_world = if self.has_normals() { [x, y, self.quads(index, 1)[3]] } else { [zero; 3] };
        Samples { colour: colour_channels(colour), depth, normal_in_world }
    }

    #[inline(always)]
    pub fn sample<S: Simd>(&self, Spots { index, share }: &Spots<S>) -> Samples<S> {
        let below = self.stride() * self.words;
        let [colour, left, _, right] = self.quads(index, 0);
        let mut mixed = [Floats::splat(index.simd, 0.0); 4];
        if self.has_normals() {
            let (a, b) = (self.quads(index, 1), self.quads(index, 1 + ORIENTED_WORDS));
            let (c, d) = (self.quads(index, below + 1), self.quads(index, below + 1 + ORIENTED_WORDS));
            for (word, mixed) in mixed.iter_mut().enumerate() {
                *mixed = mix([a[word], b[word], c[word], d[word]], *share);
            }
        } else {
            let [_, lower_left, _, lower_right] = self.quads(index, below);
            mixed[0] = mix([left, right, lower_left, lower_right], *share);
        }
        let [depth, normal_in_world @ ..] = mixed;
        Samples { colour: colour_channels(colour), depth, normal_in_world }
    }

    /// Four words from `offset` words after each texel's first, with one load for all four.
    #[inline(always)]
    fn quads<S: Simd>(&self, index: &Words<S>, offset: usize) -> [Floats<S>; 4] {
        let last = (self.stride() * self.size.height).saturating_sub(1) as u32;
        let words = &self.buffer[self.start + offset..][..last as usize * self.words + 4];
        let (simd, first_words) = (index.simd, index.min(last) * self.words as u32);
        let mut quads = [f32x4::splat(simd, 0.0); LANES];
        for (quad, &first) in quads.iter_mut().zip(first_words.as_slice()) {
            // SAFETY: the index was clamped, so that all four are in `words`.
            *quad = f32x4::from_slice(simd, unsafe { words.get_unchecked(first as usize..first as usize + 4) });
        }
        let mut rows = [Floats::splat(simd, 0.0); 4];
        for (row, [a, b, c, d]) in rows.iter_mut().zip(quads.as_chunks().0) {
            *row = a.combine(*b).combine(c.combine(*d));
        }
        let (low, high) = (rows[0].deinterleave(rows[1]), rows[2].deinterleave(rows[3]));
        let (even, odd) = (low.0.deinterleave(high.0), low.1.deinterleave(high.1));
        [even.0, odd.0, even.1, odd.1]
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::lanes::{counting_from, splat};

    #[test]
    fn ramps_are_sampled_exactly_up_to_the_last_pixel() {
        let size = Size::new(4, 3);
        let depth = Image::from_fn(size, |x, y| 500.0 + x as f32 + 10.0 * y as f32);
        let colours = Image::from_fn(size, |x, y| [x as u8, y as u8, 255]);
        let normals = Image::from_fn(size, |x, y| [x as f32, y as f32, 1.0]);
        let swap_x_and_z = Mat3::from_cols_array(&[0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0]);
        for (normals, y) in [(None, 0.5), (None, 2.0), (Some(&normals), 0.5), (Some(&normals), 2.0)] {
            let texels = Texels::new(&depth, &colours, normals, swap_x_and_z);
            dispatch!(mvskit_geometry::simd::level(), simd => {
                let x = counting_from(simd, 0) * 0.25;
                let (spots, inside) = texels.spots([x, splat(simd, y)], x.simd_ge(0.0));
                assert!(inside.all_true());
                let seen = texels.sample(&spots);
                for lane in 0..LANES {
                    let x = x[lane].min(3.0);
                    assert_eq!(seen.depth[lane], 500.0 + x + 10.0 * y);
                    assert_eq!(seen.colour.map(|values| values[lane]), [x.floor(), y.floor(), 255.0]);
                    let normal = normals.map_or([0.0; 3], |_| [1.0, y, x]);
                    assert_eq!(seen.normal_in_world.map(|values| values[lane]), normal);
                }
            });
        }
    }
}
