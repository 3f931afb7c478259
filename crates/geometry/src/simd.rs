//! The instruction set that kernels run with, and the walk over a mask's lanes.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The best level of this processor, or a lower one named by the `MVSKIT_SIMD` environment variable.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("MVSKIT_SIMD").unwrap_or_default();
        levels().into_iter().find(|(name, _)| *name == wanted).map_or_else(Level::new, |(_, level)| level)
    });
    *LEVEL
}

/// Every level that this processor can run, by name, lowest first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let mut levels = vec![("baseline", Level::baseline())];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        let best = Level::new();
        levels.extend(best.as_sse4_2().map(|simd| ("sse4.2", Level::Sse4_2(simd))));
        levels.extend(best.as_avx2().map(|simd| ("avx2", Level::Avx2(simd))));
        levels.extend(best.as_avx512().map(|simd| ("avx512", Level::Avx512(simd))));
    }
    levels
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
