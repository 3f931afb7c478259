//! Vectors of sixteen neighbouring pixels, on any instruction set.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};
use mvskit_geometry::simd::set_bits;

pub(crate) const LANES: usize = 16;

pub(crate) type Floats<S> = f32x16<S>;
pub(crate) type Words<S> = u32x16<S>;
pub(crate) type Mask<S> = mask32x16<S>;

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::splat(simd, value)
}

/// `first`, `first + 1` and so on.
#[inline(always)]
pub(crate) fn counting_from<S: Simd>(simd: S, first: usize) -> Floats<S> {
    Floats::from_fn(simd, |lane| lane as f32) + first as f32
}

/// The values where `mask` is set, and zero elsewhere.
#[inline(always)]
pub(crate) fn only<S: Simd>(mask: Mask<S>, values: Floats<S>) -> Floats<S> {
    mask.select(values, splat(values.simd, 0.0))
}

/// Rounds towards zero. Negative values wrap, and values past `i32` give an arbitrary result.
#[inline(always)]
pub(crate) fn to_words<S: Simd>(values: Floats<S>) -> Words<S> {
    values.to_int::<i32x16<S>>().bitcast()
}

/// The inverse of [`to_words`].
#[inline(always)]
pub(crate) fn to_floats<S: Simd>(words: Words<S>) -> Floats<S> {
    words.bitcast::<i32x16<S>>().to_float()
}

/// `table[index]` in each lane. An index past the end reads the last entry.
#[inline(always)]
pub(crate) fn gather<S: Simd>(table: &[f32], indices: Words<S>) -> Floats<S> {
    let last = table.len().checked_sub(1).expect("the table has entries");
    let indices = indices.min(u32::try_from(last).unwrap_or(u32::MAX));
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = indices.simd.level().as_avx512()
        && i32::try_from(last).is_ok()
    {
        use std::arch::x86_64::{__m512, __m512i, _mm512_i32gather_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn gather_avx512(_avx512: Avx512, table: &[f32], indices: __m512i) -> __m512 {
                // SAFETY: the one caller has clamped the indices to the table, and they are not negative.
                unsafe { _mm512_i32gather_ps::<4>(indices, table.as_ptr()) }
            }
        );
        return gather_avx512(avx512, table, indices.into()).simd_into(indices.simd);
    }
    // SAFETY: the indices were clamped to the table.
    Floats::from_fn(indices.simd, |lane| unsafe { *table.get_unchecked(indices[lane] as usize) })
}

/// `table[index]` and `table[index + 1]` in each lane, with one load for both. An index past the end reads the last pair.
#[inline(always)]
pub(crate) fn gather_pairs<S: Simd>(table: &[f32], indices: Words<S>) -> (Floats<S>, Floats<S>) {
    let last = table.len().checked_sub(2).expect("the table has a pair");
    let indices = indices.min(u32::try_from(last).unwrap_or(u32::MAX));
    let mut pairs = [0u64; LANES];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        // SAFETY: the indices were clamped, so that both entries are in the table.
        *pair = unsafe { table.as_ptr().add(indices[lane] as usize).cast::<u64>().read_unaligned() };
    }
    let (low, high) = bytemuck::cast_slice(&pairs).split_at(LANES);
    Floats::from_slice(indices.simd, low).deinterleave(Floats::from_slice(indices.simd, high))
}

/// `table[index]` in the low half of each word, and `table[index + 1]` in the high half. An index past the end reads
/// the last pair.
#[inline(always)]
pub(crate) fn gather_short_pairs<S: Simd>(table: &[u16], indices: Words<S>) -> Words<S> {
    let Some(last) = table.len().checked_sub(2) else { return Words::splat(indices.simd, 0) };
    let indices = indices.min(u32::try_from(last).unwrap_or(u32::MAX));
    // SAFETY: the indices were clamped, so that both entries are in the table.
    Words::from_fn(indices.simd, |lane| unsafe {
        table.as_ptr().add(indices[lane] as usize).cast::<u32>().read_unaligned()
    })
}

/// The lanes that are set in `mask`, lowest first.
#[inline(always)]
pub(crate) fn set_lanes<S: Simd>(mask: Mask<S>) -> impl Iterator<Item = usize> {
    set_bits(mask.to_bitmask()).map(|lane| lane % LANES)
}

/// Looks up each lane's entry in tables of sixteen.
pub(crate) struct Lookup<S: Simd>(Words<S>);

impl<S: Simd> Lookup<S> {
    #[inline(always)]
    pub fn new(indices: Words<S>) -> Self {
        Self(indices)
    }

    #[inline(always)]
    pub fn get(&self, table: &[f32; LANES]) -> Floats<S> {
        let simd = self.0.simd;
        // A shuffle of bytes across 64 of them takes AVX2 five times as many instructions.
        #[cfg(target_arch = "x86_64")]
        if let fearless_simd::Level::Avx2(avx2) = simd.level() {
            use std::arch::x86_64::*;
            fearless_simd::kernel!(
                #[inline(always)]
                fn look_up(_avx2: Avx2, table: &[f32; LANES], indices: __m256i) -> __m256 {
                    let [low, high]: [__m256; 2] = bytemuck::cast(*table);
                    let is_high = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices));
                    _mm256_blendv_ps(
                        _mm256_permutevar8x32_ps(low, indices),
                        _mm256_permutevar8x32_ps(high, indices),
                        is_high,
                    )
                }
            );
            let (low, high) = self.0.split();
            let low: fearless_simd::f32x8<S> = look_up(avx2, table, low.into()).simd_into(simd);
            return low.combine(look_up(avx2, table, high.into()));
        }
        let bytes: fearless_simd::u8x64<S> = (self.0 * 0x0404_0404 + 0x0302_0100).bitcast();
        Floats::load_array_ref(simd, table).swizzle_dyn(bytes)
    }
}

/// Lane j of vector i becomes lane i of vector j.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(vectors: &mut [Words<S>; LANES]) {
    for _ in 0..LANES.ilog2() {
        let before = *vectors;
        for pair in 0..LANES / 2 {
            (vectors[2 * pair], vectors[2 * pair + 1]) = before[pair].interleave(before[pair + LANES / 2]);
        }
    }
}
