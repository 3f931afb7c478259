//! Finding the disparities that cannot be trusted, and replacing them. A hole is NaN.

use mvskit_geometry::Image;

use crate::side::Side;
use crate::sweep::Winners;
use mvskit_geometry::sets::Sets;

/// How far the two views' disparities of one point may differ.
const AGREEMENT_PX: f32 = 1.3;

/// One of two `views`, with a hole at each pixel whose match in the other does not point back at it.
pub fn cross_checked(views: &[Image<f32>; 2], side: Side) -> Image<f32> {
    let (own, other) = side.first(views);
    let (width, sign) = (own.width(), side.sign() as f32);
    let mut checked = own.clone();
    for (row, other) in checked.pixels_mut().chunks_mut(width).zip(other.pixels().chunks(width)) {
        for (x, disparity) in (0..).zip(row) {
            let back = other.get(column_of(x, sign * *disparity));
            let agrees = back.is_some_and(|back| (back - *disparity).abs() <= AGREEMENT_PX);
            *disparity = if agrees { *disparity } else { f32::NAN };
        }
    }
    checked
}

/// The right view's disparities as the left view implies them: where claims meet, the cheapest wins.
pub fn implied_right_view(left: &Winners) -> Image<f32> {
    let width = left.disparity.width();
    let mut right = Image::filled(left.disparity.size(), f32::NAN);
    // The claim's cost, then its column, so that the least is the winner.
    let mut claims = vec![0; width];
    for (y, row) in right.pixels_mut().chunks_mut(width).enumerate() {
        let disparities = left.disparity.row(y);
        claims.fill(u32::MAX);
        for (x, (&disparity, &cost)) in (0..).zip(disparities.iter().zip(left.cost.row(y))) {
            if let Some(claim) = claims.get_mut(column_of(x, -disparity)) {
                *claim = (*claim).min((u32::from(cost) << 24) | x as u32);
            }
        }
        for (pixel, claim) in row.iter_mut().zip(&claims) {
            *pixel = disparities.get((claim & 0xff_ffff) as usize).copied().unwrap_or(f32::NAN);
        }
    }
    right
}

/// The nearest column to `x + shift`, or one far past the right if that is left of the image.
#[inline(always)]
fn column_of(x: i32, shift: f32) -> usize {
    // Adding this leaves a float's nearest integer in its low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    ((shift + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32).wrapping_add(x) as usize
}

/// Makes holes of the smooth patches of fewer than `least_area` pixels.
pub fn remove_speckles(disparity: &mut Image<f32>, least_area: usize) {
    let width = disparity.width();
    let pixels = disparity.pixels_mut();
    let mut patches = Sets::new(pixels.len());
    for row in (0..pixels.len()).step_by(width) {
        for at in row..row + width {
            if at > row && (pixels[at] - pixels[at - 1]).abs() <= 1.0 {
                patches.join(at - 1, at);
            }
            if row > 0 && (pixels[at] - pixels[at - width]).abs() <= 1.0 {
                patches.join(at - width, at);
            }
        }
    }
    for (at, pixel) in pixels.iter_mut().enumerate() {
        if patches.len_of(at) < least_area {
            *pixel = f32::NAN;
        }
    }
}

/// Fills each hole with the farther of the values on its two sides: most holes are hidden background.
/// A row with no value at all is taken from `unchecked`.
pub fn fill_from_background(checked: &Image<f32>, unchecked: &Image<f32>) -> Image<f32> {
    let (mut disparity, width) = (checked.clone(), checked.width());
    for (y, row) in disparity.pixels_mut().chunks_mut(width).enumerate() {
        let mut from = 0;
        while let Some(start) = row[from..].iter().position(|value| value.is_nan()).map(|offset| from + offset) {
            let end = row[start..].iter().position(|value| !value.is_nan()).map_or(width, |offset| start + offset);
            let sides = [start.wrapping_sub(1), end].into_iter().filter_map(|x| row.get(x).copied());
            match sides.reduce(f32::min) {
                Some(farther) => row[start..end].fill(farther),
                None => row.copy_from_slice(unchecked.row(y)),
            }
            from = end;
        }
    }
    disparity
}
