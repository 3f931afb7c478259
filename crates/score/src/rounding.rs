//! Rounding to a voxel or pixel index.
//!
//! `f64::round` and its kin are library calls in a portable x86 build, and these run for every point.
//! Both are exact from 0 up to any index, and the second from -2. Beyond that they stay out of range.

#[inline]
pub fn round_half_away(value: f64) -> i64 {
    let whole = value.clamp(-2.0, 1e15) as i64;
    whole + i64::from(value - whole as f64 >= 0.5)
}

#[inline]
pub fn round_half_even(value: f64) -> i64 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    (value.clamp(-2.0, 1e15) + ROUNDER - ROUNDER) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_agrees_with_the_standard_library_around_ties() {
        for value in
            (0..2000).map(|halves| f64::from(halves) / 2.0).flat_map(|tie| [tie.next_down(), tie, tie.next_up()])
        {
            assert_eq!(round_half_away(value), value.round() as i64);
            assert_eq!(round_half_even(value - 1.0), (value - 1.0).round_ties_even() as i64);
        }
    }
}
