//! Places that look like a corner of four squares, from which a grid may be grown.

use std::f32::consts::PI;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::{DVec2, Vec2};
use mvskit_geometry::{Image, simd};

use super::pyramid::Level;

/// The mixed derivative at a corner of contrast 1, after smoothing and with a little blur of its own.
const TWIST_PER_CONTRAST: f32 = 0.12;
const RING_RADIUS: f32 = 3.0;
/// Half of the ring's samples.
const SPOKES: usize = 8;
const MARGIN: usize = 5;

pub struct Saddle {
    pub at_px: DVec2,
    /// The directions of the two edges that cross here.
    pub edges: [DVec2; 2],
    strength: f32,
}

/// The strongest first.
pub fn saddles(level: Level, least_contrast: f32) -> Vec<Saddle> {
    let (width, height) = (level.image.width(), level.image.height());
    if width.min(height) <= 2 * MARGIN {
        return Vec::new();
    }
    let (smooth, response) = dispatch!(simd::level(), simd => filter(simd, level.image));
    let least = (least_contrast * TWIST_PER_CONTRAST).powi(2);
    let spokes = std::array::from_fn(|spoke| Vec2::from_angle(spoke as f32 * PI / SPOKES as f32) * RING_RADIUS);
    let mut found = Vec::new();
    for y in MARGIN..height - MARGIN {
        let [above, row, below] = [y - 1, y, y + 1].map(|y| response.row(y));
        for x in (MARGIN..width - MARGIN).filter(|&x| row[x] > least) {
            let before = above[x - 1].max(above[x]).max(above[x + 1].max(row[x - 1]));
            let after = below[x - 1].max(below[x]).max(below[x + 1].max(row[x + 1]));
            if row[x] > before && row[x] >= after {
                let peak = |low: f32, high: f32| (0.5 * (high - low) / (2.0 * row[x] - low - high)).clamp(-0.5, 0.5);
                let at = Vec2::new(x as f32 + peak(row[x - 1], row[x + 1]), y as f32 + peak(above[x], below[x]));
                let crossing = crossing(&smooth, at, &spokes, least_contrast);
                found.extend(crossing.map(|(edges, strength)| Saddle { at_px: level.global(at), edges, strength }));
            }
        }
    }
    found.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    found
}

/// The image under a 5x5 binomial filter, and the negated determinant of its Hessian. Their rims are 0.
#[simd]
fn filter<S: Simd>(_simd: S, image: &Image<u16>) -> (Image<f32>, Image<f32>) {
    let (width, height) = (image.width(), image.height());
    let binomial = |[a, b, c, d, e]: [f32; 5]| ((a + e) + 4.0 * (b + d) + 6.0 * c) / 16.0;
    let (mut smooth, mut response) = (Image::filled(image.size(), 0.0), Image::filled(image.size(), 0.0));
    let mut column_means = vec![0.0; width];
    for y in 2..height - 2 {
        let [a, b, c, d, e] = [y - 2, y - 1, y, y + 1, y + 2].map(|y| &image.row(y)[..width]);
        for (x, mean) in column_means[..width].iter_mut().enumerate() {
            *mean = binomial([a[x].into(), b[x].into(), c[x].into(), d[x].into(), e[x].into()]);
        }
        for (mean, near) in smooth.pixels_mut()[y * width + 2..].iter_mut().zip(column_means.windows(5)) {
            *mean = binomial([near[0], near[1], near[2], near[3], near[4]]);
        }
    }
    for y in 3..height - 3 {
        let [above, row, below] = [y - 1, y, y + 1].map(|y| smooth.row(y).windows(3));
        let responses = &mut response.pixels_mut()[y * width + 1..];
        for (((response, above), row), below) in responses.iter_mut().zip(above).zip(row).zip(below) {
            let twist = 0.25 * ((above[0] + below[2]) - (above[2] + below[0]));
            *response = twist * twist - (row[0] + row[2] - 2.0 * row[1]) * (above[1] + below[1] - 2.0 * row[1]);
        }
    }
    (smooth, response)
}

/// Around a corner, opposite points are alike and the brightness crosses its middle four times.
fn crossing(smooth: &Image<f32>, at: Vec2, spokes: &[Vec2; SPOKES], least_contrast: f32) -> Option<([DVec2; 2], f32)> {
    let value = |at: Vec2| {
        let (x, y) = (at.x as usize, at.y as usize);
        let row = |y| smooth[(x, y)] + (smooth[(x + 1, y)] - smooth[(x, y)]) * (at.x - x as f32);
        row(y) + (row(y + 1) - row(y)) * (at.y - y as f32)
    };
    let pairs = spokes.map(|spoke| (value(at + spoke), value(at - spoke)));
    let means = pairs.map(|(a, b)| (a + b) / 2.0);
    let (low, high) = means.iter().fold((f32::MAX, f32::MIN), |(low, high), &mean| (low.min(mean), high.max(mean)));
    let strength = high - low - pairs.iter().fold(0.0, |most, (a, b)| (a - b).abs().max(most));
    if strength < (0.3 * (high - low)).max(0.5 * least_contrast) {
        return None;
    }
    let middle = (low + high) / 2.0;
    let mut edges = (0..SPOKES).filter_map(|spoke| {
        let (here, next) = (means[spoke] - middle, means[(spoke + 1) % SPOKES] - middle);
        let angle = || (spoke as f32 + here / (here - next)) * PI / SPOKES as f32;
        ((here < 0.0) != (next < 0.0)).then(|| Vec2::from_angle(angle()).as_dvec2())
    });
    let both = [edges.next()?, edges.next()?];
    edges.next().is_none().then_some((both, strength))
}
