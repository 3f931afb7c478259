//! Cutting space into tiles.
//!
//! The grid wraps around, so it needs no bounds and far outliers cost nothing. Distant tiles that
//! share a bucket are simply processed together.

use glam::DVec3;
use mvskit_geometry::Coordinate;
use mvskit_geometry::memory::zeroed_vec;
use rayon::prelude::*;

/// A tile's edge is `1 << TILE_BITS` grid steps.
pub const TILE_BITS: u32 = 16;
const WRAP_BITS: u32 = 5;
const BUCKETS: usize = 1 << (3 * WRAP_BITS);
/// Tiles are 64 to 128 radii wide: few points are near an edge, and a fused cloud's tile fits in cache.
const MIN_TILE_RADII: f64 = 64.0;

#[derive(Clone, Copy)]
pub struct Grid {
    /// A power of two, so that scaling is exact.
    steps_per_unit: f64,
    shift_steps: u32,
    /// Points within the radius differ by at most this many steps on each axis.
    pub reach_steps: u32,
}

impl Grid {
    /// Each round's tile edges lie well away from those of the rounds just before it.
    pub fn new(radius: f64, round: u32) -> Self {
        let steps_per_unit = 2f64.powi(TILE_BITS as i32 - (MIN_TILE_RADII * radius).log2().ceil() as i32);
        let shift_steps = (round + 1).wrapping_mul(0x9E37_79B9) >> (32 - TILE_BITS);
        Self { steps_per_unit, shift_steps, reach_steps: (radius * steps_per_unit) as u32 + 2 }
    }

    /// The point in grid steps, modulo 2^32.
    #[inline(always)]
    pub fn steps(&self, point: DVec3) -> [u32; 3] {
        // Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        const LIMIT: f64 = (1u64 << 50) as f64;
        point.to_array().map(|value| {
            let rounded = (value * self.steps_per_unit).clamp(-LIMIT, LIMIT) + ROUNDER;
            (rounded.to_bits() as u32).wrapping_add(self.shift_steps)
        })
    }

    #[inline(always)]
    fn bucket(&self, point: DVec3) -> u16 {
        let [x, y, z] = self.steps(point).map(|steps| (steps >> TILE_BITS) % (1 << WRAP_BITS));
        (x | y << WRAP_BITS | z << (2 * WRAP_BITS)) as u16
    }

    /// `members` grouped by tile, and the size of each group.
    pub fn group<T: Coordinate>(&self, points: &[[T; 3]], members: &[u32]) -> (Vec<u32>, Vec<usize>) {
        let share = members.len().div_ceil(rayon::current_num_threads()).max(1 << 18);
        let mut buckets: Vec<u16> = zeroed_vec(members.len());
        let counts: Vec<Vec<u32>> = (buckets.par_chunks_mut(share).zip(members.par_chunks(share)))
            .map(|(buckets, members)| {
                let mut counts = vec![0; BUCKETS];
                for (bucket, &member) in buckets.iter_mut().zip(members) {
                    *bucket = self.bucket(T::widen(points[member as usize]));
                    counts[usize::from(*bucket)] += 1;
                }
                counts
            })
            .collect();

        let mut grouped = zeroed_vec(members.len());
        let mut rest = grouped.as_mut_slice();
        let mut cursors: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(BUCKETS)).collect();
        for bucket in 0..BUCKETS {
            for (cursors, counts) in cursors.iter_mut().zip(&counts) {
                cursors.push(rest.split_off_mut(..counts[bucket] as usize).unwrap_or_default().iter_mut());
            }
        }
        (cursors.into_par_iter().zip(buckets.par_chunks(share)).zip(members.par_chunks(share))).for_each(
            |((mut cursors, buckets), members)| {
                for (&bucket, &member) in buckets.iter().zip(members) {
                    if let Some(place) = cursors[usize::from(bucket)].next() {
                        *place = member;
                    }
                }
            },
        );
        let sizes = (0..BUCKETS).map(|bucket| counts.iter().map(|counts| counts[bucket] as usize).sum());
        (grouped, sizes.filter(|&size| size > 0).collect())
    }
}
