//! Random fields and stripes, blurred to the `width` that a pixel covers so that they do not alias.

use fearless_simd::{Simd, f32x16, i32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::{Mat3, Vec3};
use mvskit_render::lanes::Vec3x16;

/// The width that a pixel covers, in pixels: a little over 1, for the blur of a lens.
pub const FILTER_PX: f32 = 1.3;

/// Odd and unrelated, to spread whole coordinates over all bits.
const STRIDES: [u32; 3] = [0x8DA6_B343, 0xD816_3841, 0xCB1A_B31F];

/// From one octave to the next: twice as fine, and turned so that no lattice shows.
const OCTAVE: Mat3 = Mat3::from_cols_array(&[0.0, 1.6, 1.2, -1.6, 0.72, -0.96, -1.2, -0.96, 1.28]);

/// Unrelated bits for each value.
#[inline(always)]
pub fn scramble<S: Simd>(bits: u32x16<S>) -> u32x16<S> {
    let bits = (bits ^ (bits >> 16)) * 0x7FEB_352D;
    let bits = (bits ^ (bits >> 15)) * 0x846C_A68B;
    bits ^ (bits >> 16)
}

/// A value from -1 to 1 for each key.
#[inline(always)]
pub fn signed<S: Simd>(key: u32x16<S>) -> f32x16<S> {
    scramble(key).bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / 2_147_483_648.0)
}

#[inline(always)]
fn cell_key<S: Simd>(coordinate: f32x16<S>, axis: usize) -> u32x16<S> {
    // Out of range, conversion differs between instruction sets.
    coordinate.floor().max(-1e9).min(1e9).to_int::<i32x16<S>>().bitcast::<u32x16<S>>() * STRIDES[axis]
}

/// A value from 0 to 1 for each unit square.
#[inline(always)]
pub fn per_cell<S: Simd>(x: f32x16<S>, y: f32x16<S>, salt: u32) -> f32x16<S> {
    signed(cell_key(x, 0) + cell_key(y, 1) + salt) * 0.5 + 0.5
}

#[inline(always)]
pub fn saturate<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    value.max(0.0).min(1.0)
}

/// From 0 to 1 as `value` passes zero.
#[inline(always)]
pub fn step<S: Simd>(value: f32x16<S>, width: f32x16<S>) -> f32x16<S> {
    saturate(value / width + 0.5)
}

/// How much is left of detail at unit scale.
#[inline(always)]
pub fn fade<S: Simd>(width: f32x16<S>) -> f32x16<S> {
    saturate(1.5 - width * 1.1)
}

/// Stripes of period 1 that are on from 0 to `duty`, averaged over `width`.
#[inline(always)]
pub fn stripes<S: Simd>(x: f32x16<S>, duty: f32, width: f32x16<S>) -> f32x16<S> {
    let (x, width) = (x - x.floor(), width.max(1e-4));
    let (from, to) = (x - width * 0.5, x + width * 0.5);
    ((to.floor() - from.floor()) * duty + (to - to.floor()).min(duty) - (from - from.floor()).min(duty)) / width
}

#[inline(always)]
fn ease<S: Simd>(coordinate: f32x16<S>) -> f32x16<S> {
    let share = coordinate - coordinate.floor();
    share * share * (3.0 - share * 2.0)
}

#[inline(always)]
fn blend<S: Simd>(from: f32x16<S>, to: f32x16<S>, share: f32x16<S>) -> f32x16<S> {
    from + (to - from) * share
}

#[inline(always)]
fn layer<S: Simd>(key: u32x16<S>, x: f32x16<S>, y: f32x16<S>) -> f32x16<S> {
    let above = key + STRIDES[1];
    blend(blend(signed(key), signed(key + STRIDES[0]), x), blend(signed(above), signed(above + STRIDES[0]), x), y)
}

/// A smooth field from -1 to 1, with features of size 1.
#[simd]
pub fn smooth<S: Simd>(_: S, point: Vec3x16<S>) -> f32x16<S> {
    let key = cell_key(point.x, 0) + cell_key(point.y, 1) + cell_key(point.z, 2);
    let (x, y) = (ease(point.x), ease(point.y));
    blend(layer(key, x, y), layer(key + STRIDES[2], x, y), ease(point.z))
}

/// `octaves` smooth fields from size 1 down, each `gain` times as strong as the last.
#[simd]
pub fn fractal<S: Simd>(simd: S, point: Vec3x16<S>, width: f32x16<S>, octaves: u32, gain: f32) -> f32x16<S> {
    let (mut point, mut width, mut strength) = (point, width, 1.0);
    let mut sum = f32x16::splat(simd, 0.0);
    for _ in 0..octaves {
        let left = fade(width);
        if left.simd_gt(0.0).all_false() {
            break;
        }
        point = point.transformed(&OCTAVE) + Vec3::splat(17.3);
        sum += smooth(simd, point * 0.5) * left * strength;
        (width, strength) = (width * 2.0, strength * gain);
    }
    sum
}
