//! Narrowing each pixel's place along one axis of the projector, bit by bit from the coarsest.
//!
//! After each bit a pixel lies in a cell between two stripe edges. It keeps how clearly it read the two bits that
//! change at those edges. One of them may be weak: the pixel is then on that edge. The ratio of the two places it
//! within the cell. A pixel stops at the first bit that contradicts this, or that is too blurred to add anything.

use fearless_simd::{Select, Simd, prelude::*, u16x32};
use fearless_simd_macros::simd;

pub const LANES: usize = 32;

/// The state of [`LANES`] pixels.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Block {
    cell: [u16; LANES],
    /// The difference between pattern and inverse, for the bits that change at the cell's lower and upper edge.
    below: [u16; LANES],
    above: [u16; LANES],
    /// How many bits were taken.
    pub taken: [u16; LANES],
}

impl Block {
    /// The frame's own edges count as clear ones.
    pub fn new(contrast: [u16; LANES]) -> Self {
        Self { below: contrast, above: contrast, ..Self::default() }
    }

    /// Where the pixels are, with the projector's pixel centres at integers, if its pixels have `bits` bits.
    #[inline(always)]
    pub fn coordinates(&self, bits: u32) -> [f32; LANES] {
        let mut coordinates = [0.0; LANES];
        for (lane, coordinate) in coordinates.iter_mut().enumerate() {
            let (below, above) = (f32::from(self.below[lane]), f32::from(self.above[lane]));
            // Kept off the edges, so that rounding gives the cell.
            let within = (below / (below + above).max(1.0)).clamp(0.002, 0.998);
            let width = (1i32 << (bits - u32::from(self.taken[lane]))) as f32;
            *coordinate = (f32::from(self.cell[lane]) + within) * width - 0.5;
        }
        coordinates
    }
}

/// The last block of an image may be short.
#[inline(always)]
pub fn padded(levels: &[u16]) -> [u16; LANES] {
    levels.try_into().unwrap_or_else(|_| {
        let mut block = [0; LANES];
        block[..levels.len()].copy_from_slice(levels);
        block
    })
}

/// Offers the pixels that have taken `earlier` bits the next one. `contrasts` is white less black.
#[simd]
pub fn narrow<S: Simd>(simd: S, blocks: &mut [Block], contrasts: &[[u16; LANES]], pair: [&[u16]; 2], earlier: u16) {
    let pairs = pair[0].chunks(LANES).zip(pair[1].chunks(LANES));
    for ((block, contrast), (pattern, inverse)) in blocks.iter_mut().zip(contrasts).zip(pairs) {
        let (pattern, inverse) = (u16x32::load_array(simd, padded(pattern)), u16x32::load_array(simd, padded(inverse)));
        let (cell, taken) = (u16x32::load_array(simd, block.cell), u16x32::load_array(simd, block.taken));
        let (below, above) = (u16x32::load_array(simd, block.below), u16x32::load_array(simd, block.above));
        let (strength, contrast) = (pattern.max(inverse) - pattern.min(inverse), u16x32::load_array(simd, *contrast));

        let is_upper = pattern.simd_gt(inverse) ^ (cell & 1).simd_eq(1);
        let (kept, left_behind) = (is_upper.select(above, below), is_upper.select(below, above));
        // The edge left behind is a whole cell away, so its bit must have been clear.
        let is_consistent = left_behind.simd_gt(contrast >> 2);
        // Below this, the blur is about as wide as the cell, and the cell twice its size locates the pixel better.
        let is_resolved = kept.saturating_add(strength).simd_gt((contrast >> 2) + (contrast >> 3));
        let goes_on = taken.simd_eq(earlier) & is_consistent & is_resolved;

        let doubled = cell + cell;
        block.cell = goes_on.select(is_upper.select(doubled + 1, doubled), cell).to_array();
        block.below = (goes_on & is_upper).select(strength, below).to_array();
        block.above = (goes_on & !is_upper).select(strength, above).to_array();
        block.taken = goes_on.select(taken + 1, taken).to_array();
    }
}
