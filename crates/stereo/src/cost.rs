//! How unlike two pixels are.

use fearless_simd::{mask8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;

use crate::DisparityRange;
use crate::features::{Features, plane};
use crate::lanes::{LANES, Line, distance, load};
use crate::side::Side;

/// The most that the gradients along x and y add.
const GRADIENT_CAPS: [u8; 2] = [10, 8];
/// The most that a match costs, so that hidden pixels do not outweigh their neighbours.
pub const CAP: u8 = 24;
/// The cost of a match outside the other image: more than most true matches, and less than a clear mismatch.
pub const OUTSIDE: u8 = 20;

/// The matching costs of one view against the other.
#[derive(Clone, Copy)]
pub struct Costs<'a> {
    pub own: &'a Features<'a>,
    pub other: &'a Features<'a>,
    pub side: Side,
    pub range: DisparityRange,
}

impl<'a> Costs<'a> {
    pub fn new(pair: &'a [Features<'a>; 2], side: Side, range: DisparityRange) -> Self {
        let (own, other) = side.first(pair);
        Self { own, other, side, range }
    }
}

/// Writes one line for each disparity: the costs of the pixels from `(x, y)` rightwards.
/// A match that falls off the other image costs `outside`.
#[simd]
pub fn fill_costs<S: Simd>(simd: S, costs: &Costs, x: usize, y: usize, outside: u8, lines: &mut [Line]) {
    let mut own = [u8x64::splat(simd, 0); plane::ALIKE + plane::CENSUS_BYTES];
    for (plane, own) in own.iter_mut().enumerate() {
        *own = load(simd, &costs.own.row(plane, y)[x..]);
    }
    let other: [&[u8]; plane::COMPARED] = std::array::from_fn(|plane| costs.other.padded_row(plane, y));
    let outside = u8x64::splat(simd, outside);
    let width = costs.own.size.width as isize;
    for (line, disparity) in lines.iter_mut().zip(costs.range.min as isize..) {
        let match_x = x as isize + costs.side.sign() * disparity;
        if match_x <= -(LANES as isize) || match_x >= width {
            *line = *outside;
            continue;
        }
        let at = (match_x + LANES as isize) as usize;
        let mut cost = u8x64::splat(simd, 0);
        for byte in 0..plane::CENSUS_BYTES {
            let unlike = own[plane::CENSUS + byte] ^ load(simd, &other[plane::CENSUS + byte][at..]);
            cost += (unlike & own[plane::ALIKE + byte]).count_ones();
        }
        for (plane, cap) in (plane::GRADIENT..).zip(GRADIENT_CAPS) {
            cost += distance(own[plane], load(simd, &other[plane][at..])).min(cap);
        }
        cost = cost.min(CAP);
        if match_x < 0 || match_x + LANES as isize > width {
            let inside = (u64::MAX << (-match_x).max(0)) & (u64::MAX >> (match_x + LANES as isize - width).max(0));
            cost = mask8x64::from_bitmask(simd, inside).select(cost, outside);
        }
        *line = *cost;
    }
}
