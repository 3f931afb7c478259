//! Sixteen vectors or colours at a time.
//!
//! Nothing here fuses a product with a sum, so every instruction set gives the same bits.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Select, Simd, f32x16, mask32x16, prelude::*};
use glam::Vec3;

/// The rays in a packet.
pub const LANES: usize = 16;

/// Sixteen vectors, coordinate by coordinate.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub struct Vec3x16<S: Simd> {
    pub x: f32x16<S>,
    pub y: f32x16<S>,
    pub z: f32x16<S>,
}

impl<S: Simd> Vec3x16<S> {
    /// One vector in every lane.
    #[inline(always)]
    pub fn splat(simd: S, vector: Vec3) -> Self {
        Self { x: f32x16::splat(simd, vector.x), y: f32x16::splat(simd, vector.y), z: f32x16::splat(simd, vector.z) }
    }

    /// From x, y and z of each lane.
    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> Self {
        Self { x: f32x16::from_slice(simd, x), y: f32x16::from_slice(simd, y), z: f32x16::from_slice(simd, z) }
    }

    /// The vector in one lane.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x[lane], self.y[lane], self.z[lane])
    }

    /// Each lane's dot product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> f32x16<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// Each lane's dot product with one vector.
    #[inline(always)]
    pub fn along(self, axis: Vec3) -> f32x16<S> {
        self.x * axis.x + self.y * axis.y + self.z * axis.z
    }

    /// Each lane multiplied by a matrix.
    #[inline(always)]
    pub fn transformed(self, matrix: &glam::Mat3) -> Self {
        Self { x: self.along(matrix.row(0)), y: self.along(matrix.row(1)), z: self.along(matrix.row(2)) }
    }

    /// Each lane at unit length. Zero stays zero.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * self.dot(self).max(1e-30).sqrt().recip()
    }

    /// `self` where `share` is 0, and `other` where it is 1.
    #[inline(always)]
    pub fn mix(self, other: Self, share: f32x16<S>) -> Self {
        self + (other - self) * share
    }

    /// `self` in the lanes of `mask`, and `other` elsewhere.
    #[inline(always)]
    pub fn only(self, mask: mask32x16<S>, other: Self) -> Self {
        Self { x: mask.select(self.x, other.x), y: mask.select(self.y, other.y), z: mask.select(self.z, other.z) }
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $other:ty, $name:ident => $x:expr, $y:expr, $z:expr) => {
        impl<S: Simd> $trait<$other> for Vec3x16<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $name: $other) -> Self {
                Self { x: self.x.$method($x), y: self.y.$method($y), z: self.z.$method($z) }
            }
        }
    };
}

operator!(Add, add, Self, other => other.x, other.y, other.z);
operator!(Add, add, Vec3, other => other.x, other.y, other.z);
operator!(Sub, sub, Self, other => other.x, other.y, other.z);
operator!(Sub, sub, Vec3, other => other.x, other.y, other.z);
operator!(Mul, mul, Self, other => other.x, other.y, other.z);
operator!(Mul, mul, Vec3, other => other.x, other.y, other.z);
operator!(Mul, mul, f32x16<S>, factor => factor, factor, factor);
operator!(Mul, mul, f32, factor => factor, factor, factor);
