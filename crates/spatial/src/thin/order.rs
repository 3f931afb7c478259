//! The seeded random order in which thinning visits points.

/// A pseudo-random permutation of point indices, computed point by point instead of stored.
///
/// It is part of what a seed means: changing it changes published digits.
#[derive(Debug, Clone, Copy)]
pub struct VisitOrder {
    keys: [u32; 4],
    second_part: u32,
}

impl VisitOrder {
    /// The order for `seed`.
    pub fn new(seed: u64) -> Self {
        // SplitMix64 (Steele, Lea and Flood, 2014), so that neighbouring seeds give unrelated keys.
        let keys = [1u64, 2, 3, 4].map(|round| {
            let mut state = seed.wrapping_add(round.wrapping_mul(0x9E37_79B9_7F4A_7C15));
            state = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            state = (state ^ (state >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
            (state >> 32) as u32
        });
        Self { keys, second_part: u32::MAX }
    }

    /// Numbers the points from `index` on by themselves. With a mesh's samples as the second part,
    /// appending vertices and triangles leaves the order of all earlier ones as it was.
    pub fn with_second_part_at(self, index: usize) -> Self {
        Self { second_part: u32::try_from(index).unwrap_or(u32::MAX), ..self }
    }

    /// Points are visited from the lowest rank up. No two share a rank.
    #[inline(always)]
    pub fn rank(&self, index: u32) -> u32 {
        let mut rank = if index < self.second_part { index } else { !(index - self.second_part) };
        for key in self.keys {
            rank = (rank ^ key).wrapping_mul(0x9E37_79B1);
            rank ^= rank >> 15;
        }
        rank
    }
}
