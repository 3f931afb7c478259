//! Sixteen f32 points at a time, and how far their distances can be trusted.

use fearless_simd::{Simd, f32x16, prelude::*};
use glam::DVec3;

pub const LANES: usize = 16;

/// x, y and z of sixteen points.
pub type Points<S> = [f32x16<S>; 3];

/// Rounds to f32, but never to infinity, so that differences are never NaN.
#[inline(always)]
pub fn narrow(point: DVec3) -> [f32; 3] {
    let limit = f64::from(f32::MAX / 2.0);
    point.to_array().map(|value| value.clamp(-limit, limit) as f32)
}

/// Twice the most that rounding can change a distance from `point`, apart from [`RELATIVE_SLACK`].
#[inline(always)]
pub fn slack(point: [f32; 3]) -> f32 {
    // The floor covers squares that underflow.
    3e-7 * point[0].abs() + 3e-7 * point[1].abs() + 3e-7 * point[2].abs() + 1e-18
}

/// Over twice the share by which f32 arithmetic can change a distance.
pub const RELATIVE_SLACK: f32 = 1e-6;

#[inline(always)]
pub fn splat<S: Simd>(simd: S, point: [f32; 3]) -> Points<S> {
    [f32x16::splat(simd, point[0]), f32x16::splat(simd, point[1]), f32x16::splat(simd, point[2])]
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, points: &[[f32; LANES]; 3]) -> Points<S> {
    let [x, y, z] = points;
    [f32x16::load_array_ref(simd, x), f32x16::load_array_ref(simd, y), f32x16::load_array_ref(simd, z)]
}

#[inline(always)]
fn length_squared<S: Simd>(x: f32x16<S>, y: f32x16<S>, z: f32x16<S>) -> f32x16<S> {
    x.mul_add(x, y.mul_add(y, z * z))
}

#[inline(always)]
pub fn distance_squared<S: Simd>(a: Points<S>, b: Points<S>) -> f32x16<S> {
    length_squared(a[0] - b[0], a[1] - b[1], a[2] - b[2])
}

/// The squared gap between two boxes, each given as its lowest and highest corner.
#[inline(always)]
pub fn gap_squared<S: Simd>(a: [Points<S>; 2], b: [Points<S>; 2]) -> f32x16<S> {
    length_squared(
        (a[0][0] - b[1][0]).max(b[0][0] - a[1][0]).max(0.0),
        (a[0][1] - b[1][1]).max(b[0][1] - a[1][1]).max(0.0),
        (a[0][2] - b[1][2]).max(b[0][2] - a[1][2]).max(0.0),
    )
}
