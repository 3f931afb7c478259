//! DeepMVS's rephotography error, which needs no true depth.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{DMat3, DVec3};
use mvskit_geometry::simd::level;
use mvskit_geometry::{Camera, Image, Rgb};
use mvskit_scene::neighbours::pixel_transfer;
use rayon::prelude::*;

use super::{DEEPMVS_BORDER, Estimate, Pooled};

/// Pixels of a row that are worked on together.
const RUN: usize = 128;

/// A photograph, and its camera.
#[derive(Debug, Clone, Copy)]
pub struct Photograph<'a> {
    /// The camera.
    pub camera: &'a Camera,
    /// The pixels.
    pub image: &'a Image<Rgb>,
}

struct Neighbour<'a> {
    image: &'a Image<Rgb>,
    at_infinity: DMat3,
    epipole: DVec3,
}

/// How far the view's colours are from the median of what its `neighbours` show at the estimated depths:
/// the sum over red, green and blue, each from 0 to 1. `None` if no neighbour sees any estimated pixel.
///
/// The estimate may be of another size than the photograph. Its pixel under each pixel's centre is used.
pub fn rephotography_error(estimate: &Estimate, view: Photograph, neighbours: &[Photograph]) -> Option<Pooled> {
    let neighbours =
        neighbours.iter().filter(|other| other.image.width().min(other.image.height()) >= 2).map(|other| {
            let (at_infinity, epipole) = pixel_transfer(view.camera, other.camera);
            Neighbour { image: other.image, at_infinity, epipole }
        });
    let neighbours: Vec<_> = neighbours.collect();
    let rows = DEEPMVS_BORDER..view.image.height().saturating_sub(DEEPMVS_BORDER);
    let rows: Vec<(f64, f64)> = rows
        .into_par_iter()
        .map(|y| dispatch!(level(), simd => row_error(simd, estimate, view.image, &neighbours, y)))
        .collect();
    Pooled::new(rows.iter().map(|row| row.0).sum(), rows.iter().map(|row| row.1).sum::<f64>() / 255.0)
}

/// The number of pixels seen, and the sum of their errors in levels.
#[simd]
fn row_error<S: Simd>(_: S, estimate: &Estimate, image: &Image<Rgb>, neighbours: &[Neighbour], y: usize) -> (f64, f64) {
    let under = |at: usize, from: usize, to: usize| (2 * at + 1) * to / (2 * from);
    let mut depths = Vec::new();
    estimate.row(under(y, image.height(), estimate.values.height()), &mut depths);
    let end = image.width().saturating_sub(DEEPMVS_BORDER);
    let (mut pixels, mut error) = (0.0, 0.0);
    // For each neighbour and pixel, a colour and a spare value. Infinite if the neighbour does not see it.
    let mut colours = vec![[[0.0f32; 4]; RUN]; neighbours.len()];
    for left in (DEEPMVS_BORDER..end).step_by(RUN) {
        let mut inverses = [f64::NAN; RUN];
        for (inverse, x) in inverses.iter_mut().zip(left..end) {
            *inverse = depths[under(x, image.width(), depths.len())].recip();
        }
        for (neighbour, colours) in neighbours.iter().zip(&mut colours) {
            neighbour.warp(left, y, &inverses, colours);
        }
        // An insertion sort of every pixel's and channel's values at once.
        for last in 1..colours.len() {
            for place in (0..last).rev() {
                let (lower, upper) = colours.split_at_mut(place + 1);
                for (a, b) in lower[place].as_flattened_mut().iter_mut().zip(upper[0].as_flattened_mut()) {
                    (*a, *b) = (if *a < *b { *a } else { *b }, if *a < *b { *b } else { *a });
                }
            }
        }
        for (at, own) in image.row(y)[left..end].iter().take(RUN).enumerate() {
            let seen = colours.partition_point(|colours| colours[at][0].is_finite());
            if seen > 0 {
                let median = colours[(seen - 1) / 2][at];
                pixels += 1.0;
                error +=
                    (0..3).map(|channel| f64::from((median[channel] - f32::from(own[channel])).abs())).sum::<f64>();
            }
        }
    }
    (pixels, error)
}

impl Neighbour<'_> {
    /// Samples bilinearly where the pixels from `(left, y)` land, given their inverse depths.
    #[inline(always)]
    fn warp(&self, left: usize, y: usize, inverses: &[f64; RUN], colours: &mut [[f32; 4]; RUN]) {
        let (width, start) = (self.image.width(), self.at_infinity * DVec3::new(left as f64, y as f64, 1.0));
        let last = [width, self.image.height()].map(|side| (side - 1) as f64);
        let (mut cells, mut parts) = ([[0.0; RUN]; 2], [[0.0f32; RUN]; 2]);
        for (at, inverse) in inverses.iter().enumerate() {
            let point = start + self.at_infinity.x_axis * f64::from(at as i32) + self.epipole * *inverse;
            for (axis, place) in [point.x / point.z, point.y / point.z].into_iter().enumerate() {
                let seen = (point.z > 0.0) & (place >= 0.0) & (place <= last[axis]);
                let cell = place.floor().min(last[axis] - 1.0);
                (cells[axis][at], parts[axis][at]) = (if seen { cell } else { -1.0 }, (place - cell) as f32);
            }
        }
        for (at, colour) in colours.iter_mut().enumerate() {
            *colour = [f32::INFINITY; 4];
            if cells[0][at] >= 0.0 && cells[1][at] >= 0.0 {
                let corner = (cells[1][at] * width as f64 + cells[0][at]) as u32 as usize;
                let block = &self.image.pixels()[corner..][..width + 2];
                let level =
                    |at: usize| glam::Vec4::from_array([block[at][0], block[at][1], block[at][2], 0].map(f32::from));
                let along = |at: usize, part: f32| level(at) + (level(at + 1) - level(at)) * part;
                let (upper, lower) = (along(0, parts[0][at]), along(width, parts[0][at]));
                *colour = (upper + (lower - upper) * parts[1][at]).to_array();
            }
        }
    }
}
