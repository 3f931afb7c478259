//! The unit that the matcher computes on: one byte for each of 64 neighbouring pixels.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use fearless_simd::{prelude::*, u8x64};

/// Pixels handled at once, and the side of a tile.
pub const LANES: usize = 64;

/// One byte for each of [`LANES`] pixels.
pub type Line = [u8; LANES];

#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    u8x64::from_slice(simd, &bytes[..LANES])
}

#[inline(always)]
pub fn distance<S: Simd>(a: u8x64<S>, b: u8x64<S>) -> u8x64<S> {
    a.max(b) - a.min(b)
}

/// Transposes, in place, the tile made of every `stride`th line.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, lines: &mut [Line], stride: usize) {
    // Interleaving swaps one bit of the row number with one of the lane number. Six swaps make a
    // transposition, and three at a time fit in registers.
    for (group_step, member_step) in [(1, 8), (8, 1)] {
        for group in 0..8 {
            let at = |member: usize| (group * group_step + member * member_step) * stride;
            let mut rows = [u8x64::splat(simd, 0); 8];
            for (member, row) in rows.iter_mut().enumerate() {
                *row = load(simd, &lines[at(member)]);
            }
            for _ in 0..3 {
                let before = rows;
                for pair in 0..4 {
                    (rows[2 * pair], rows[2 * pair + 1]) = before[pair].interleave(before[pair + 4]);
                }
            }
            for (member, row) in rows.into_iter().enumerate() {
                lines[at(member)] = *row;
            }
        }
    }
}

/// The fewest of `count` tasks to give a thread, so that their scratch memory stays bounded on many cores.
pub fn least_share(count: usize, scratch_bytes: usize) -> usize {
    const ALL_SCRATCH_BYTES: usize = 256 << 20;
    count.div_ceil((ALL_SCRATCH_BYTES / scratch_bytes).max(2))
}

/// Lends out buffers and takes them back: touching fresh memory costs more than matching in it.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Vec<u8>>>);

impl Pool {
    /// `len` lines, aligned to cache lines, of unspecified content.
    pub fn take(&self, len: usize) -> Lease<'_> {
        let bytes = (len + 1) * LANES;
        let mut free = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fitting = (0..free.len()).filter(|&index| free[index].len() >= bytes);
        let reused = fitting.min_by_key(|&index| free[index].len()).map(|index| free.swap_remove(index));
        drop(free);
        let buffer = reused.unwrap_or_else(|| vec![0; bytes]);
        Lease { start: buffer.as_ptr().addr().wrapping_neg() % LANES, len, buffer, pool: self }
    }
}

/// Lines that go back to their [`Pool`] when dropped.
pub struct Lease<'a> {
    buffer: Vec<u8>,
    start: usize,
    len: usize,
    pool: &'a Pool,
}

impl Deref for Lease<'_> {
    type Target = [Line];

    fn deref(&self) -> &[Line] {
        &self.buffer[self.start..].as_chunks().0[..self.len]
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut [Line] {
        &mut self.buffer[self.start..].as_chunks_mut().0[..self.len]
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.0.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.buffer));
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn transposing_swaps_rows_and_lanes_at_every_simd_level() {
        let value = |row: usize, lane: usize| (row * 37 + lane * 11 + row * lane * lane) as u8;
        for (name, level) in mvskit_geometry::simd::levels() {
            let mut lines: Vec<Line> =
                (0..3 * LANES).map(|at| std::array::from_fn(|lane| value(at / 3, lane))).collect();
            dispatch!(level, simd => transpose(simd, &mut lines[1..], 3));
            for (row, lane) in (0..LANES * LANES).map(|at| (at / LANES, at % LANES)) {
                assert_eq!(lines[3 * row + 1][lane], value(lane, row), "{name}");
                assert_eq!(lines[3 * row][lane], value(row, lane), "{name}");
            }
        }
    }
}
