//! How much a picture changes from pixel to pixel, which tells noise and texture from edges.

use mvskit_geometry::{Image, Size};

use super::model::WINDOW_RADIUS_PX;
use super::pyramid::Picture;

/// The grain of rounding to whole levels, which even a noiseless picture is allowed.
pub(super) const MIN_GRAIN: f32 = 0.25;

/// All in grey levels, with the changes in brightness and colour added up.
pub(super) struct Grain {
    /// From each pixel to the next on its right, and to the next below.
    pub steps: [Image<f32>; 2],
    /// The mean step on the pixel's smoothest side. Beside an edge, it is still that of the pixel's own surface.
    pub own: Image<f32>,
    /// The most that the steps come to anywhere in the pixel's window.
    pub boldest: Image<f32>,
}

impl Grain {
    pub fn of(picture: &Picture) -> Self {
        let steps = [steps(picture, 1, 0), steps(picture, 0, 1)];
        let mean = |a: f32, b: f32| 0.5 * (a + b);
        // Of the 2x2 pixels, and then of the 3x3, whose upper left corner is each pixel.
        let mut cells = with_neighbour(&steps[0], 0, 1, mean);
        let downwards = with_neighbour(&steps[1], 1, 0, mean);
        cells.pixels_mut().iter_mut().zip(downwards.pixels()).for_each(|(cell, &other)| *cell = mean(*cell, other));
        let blocks = with_neighbour(&with_neighbour(&cells, 1, 0, mean), 0, 1, mean);
        let own = with_neighbour(&with_neighbour(&blocks, -2, 0, lesser), 0, -2, lesser);
        const _: () = assert!(WINDOW_RADIUS_PX == 3);
        let mut boldest = cells;
        for reach in [1, 2, -4] {
            boldest = with_neighbour(&with_neighbour(&boldest, reach, 0, greater), 0, reach, greater);
        }
        Self { steps, own, boldest }
    }
}

/// These two are one instruction each, as they need not mind NaN.
pub(super) fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

pub(super) fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The last column or row repeats the one before.
fn steps(picture: &Picture, right: usize, down: usize) -> Image<f32> {
    let size = picture.size();
    let mut steps = Image::filled(size, 0.0);
    for (y, row) in steps.pixels_mut().chunks_exact_mut(size.width).enumerate() {
        let (y, below) = (y.min(size.height.saturating_sub(1 + down)), (y + down).min(size.height - 1));
        for channel in &picture.channels {
            let pairs = channel.row(y).iter().zip(&channel.row(below)[right..]);
            row.iter_mut().zip(pairs).for_each(|(step, (a, b))| *step += f32::from(a.abs_diff(*b)));
        }
        row[size.width - 1] = row[size.width.saturating_sub(1 + right)];
    }
    steps
}

/// Each value joined with the one at an offset, or with itself if that is outside.
pub(super) fn with_neighbour<P: Copy>(
    image: &Image<P>,
    right: isize,
    down: isize,
    join: impl Fn(P, P) -> P,
) -> Image<P> {
    let (Size { width, height }, mut joined) = (image.size(), image.clone());
    let (skipped, other_skipped) = (((-right).max(0) as usize).min(width), (right.max(0) as usize).min(width));
    for (y, row) in joined.pixels_mut().chunks_exact_mut(width).enumerate() {
        if let Some(other) = y.checked_add_signed(down).filter(|&other| other < height) {
            let others = &image.row(other)[other_skipped..];
            row[skipped..].iter_mut().zip(others).for_each(|(value, &other)| *value = join(*value, other));
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patchmatch::pyramid;

    #[test]
    fn beside_an_edge_a_pixel_keeps_its_own_surfaces_grain() {
        let image =
            Image::from_fn(Size::new(30, 12), |x, y| [if x < 15 { 200 } else { 40 + 20 * ((x + y) % 2) as u8 }; 3]);
        let grain = Grain::of(&pyramid::build(&image, None)[0]);
        assert_eq!([5, 14, 15, 25].map(|x| grain.own[(x, 6)]), [0.0, 0.0, 20.0, 20.0]);
        assert!(grain.boldest[(9, 6)] == 0.0 && grain.boldest[(12, 6)] > 70.0 && grain.boldest[(25, 6)] == 20.0);
    }
}
