//! Whether the photographs bear out a finished map. Smoothing makes even a wrong one consistent with itself.

use mvskit_geometry::{Image, Rgb};

/// The patches lie on a grid of this many each way.
const GRID: usize = 20;
/// A patch's width and height.
const SIDE: usize = 7;
const AREA: i64 = (SIDE * SIDE) as i64;
/// A patch whose sums of channels have a smaller standard deviation is mostly noise.
const LEAST_CONTRAST: i64 = 12;
/// Patches look alike above this normalised correlation.
const ALIKE: f64 = 0.7;
/// Fewer patches than this tell nothing.
const LEAST_PATCHES: usize = 30;

/// Of a sample of the left image's textured patches, the share that look like their matches.
pub fn resemblance([left, right]: [&Image<Rgb>; 2], disparity: &Image<f32>) -> Option<f64> {
    let spread = |len: usize| (0..GRID).map(move |step| (2 * step + 1) * (len - SIDE) / (2 * GRID));
    let (mut textured, mut alike) = (0, 0);
    for (x, y) in spread(left.height()).flat_map(|y| spread(left.width()).map(move |x| (x, y))) {
        let match_x = x.wrapping_add_signed(-disparity[(x + SIDE / 2, y + SIDE / 2)].round() as isize);
        if match_x > right.width() - SIDE {
            continue;
        }
        let own = patch(left, x, y);
        let variance = covariance(&own, &own);
        if variance > (LEAST_CONTRAST * AREA).pow(2) {
            let other = patch(right, match_x, y);
            let most = (variance as f64 * covariance(&other, &other) as f64).sqrt();
            textured += 1;
            alike += usize::from(covariance(&own, &other) as f64 > ALIKE * most);
        }
    }
    (textured >= LEAST_PATCHES).then(|| alike as f64 / textured as f64)
}

type Patch = [i32; SIDE * SIDE];

/// The sums of channels, from `(x, y)` rightwards and down.
fn patch(image: &Image<Rgb>, x: usize, y: usize) -> Patch {
    let mut patch = [0; SIDE * SIDE];
    for (row, y) in patch.chunks_mut(SIDE).zip(y..) {
        for (sum, pixel) in row.iter_mut().zip(&image.row(y)[x..x + SIDE]) {
            *sum = pixel.iter().copied().map(i32::from).sum();
        }
    }
    patch
}

/// Times the square of [`AREA`].
fn covariance(first: &Patch, second: &Patch) -> i64 {
    let sum = |patch: &Patch| i64::from(patch.iter().sum::<i32>());
    let products: i32 = first.iter().zip(second).map(|(first, second)| first * second).sum();
    AREA * i64::from(products) - sum(first) * sum(second)
}
