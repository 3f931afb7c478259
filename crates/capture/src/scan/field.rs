//! The projector's coordinates as a smooth function of a camera's pixels, and its inverse.

use fearless_simd::{Select, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::{Mat2, Vec2};
use mvskit_geometry::{Image, Size, simd, upper_median};
use rayon::prelude::*;

use crate::gray::Decoded;

const LANES: usize = 16;

/// The least smoothing, as a standard deviation in the camera's pixels.
const MIN_SIGMA_PX: f32 = 0.6;
const MAX_SIGMA_PX: f32 = 8.0;
/// This share of the distance between stripe edges levels out the ripple that decoding leaves between them.
const SIGMA_PER_CELL: f32 = 0.45;
/// A bend of this many cells between opposite neighbours is a step in the surface.
const STEP_CELLS: f32 = 1.5;
/// The same two in units of [`roughness`], which decides where a projector resamples its input or a camera saturates.
const SIGMA_PER_ROUGHNESS: f32 = 3.0;
const STEP_ROUGHNESS: f32 = 6.0;

/// Unknown wherever a pixel touches a step in the surface, a shadow or the background, since it may be mixed there.
pub struct Field {
    /// Columns and rows, with a border of NaN.
    planes: [Vec<f32>; 2],
    stride: usize,
    border: usize,
    pub size: Size,
    /// The projector's pixels that one of the camera's typically spans.
    pub span_px: f32,
    /// Whether the camera sees the projector's frame mirrored.
    pub is_mirrored: bool,
}

impl Field {
    pub fn new(decoded: &Decoded) -> Self {
        let (size, cell_px) = (decoded.maps[0].size(), decoded.summary.resolution_px.map(|cell| cell as f32));
        let slopes = slopes(&decoded.maps);
        let typical =
            |of: &dyn Fn(&Mat2) -> f32| upper_median(&mut Vec::from_iter(slopes.iter().map(of))).unwrap_or(1.0);
        let spans = [0, 1].map(|axis| typical(&|slope| slope.row(axis).length()).max(1e-3));
        let roughness = decoded.maps.each_ref().map(roughness);
        let wanted =
            |axis: usize| (SIGMA_PER_CELL * cell_px[axis]).max(SIGMA_PER_ROUGHNESS * roughness[axis]) / spans[axis];
        let sigma = wanted(0).max(wanted(1)).clamp(MIN_SIGMA_PX, MAX_SIGMA_PX);
        let border = (2.5 * sigma) as usize;
        let bell = |apart: usize| (1.0 - (apart as f32 / (3.0 * sigma)).powi(2)).powi(3);
        let steps = [0, 1].map(|axis| (STEP_CELLS * cell_px[axis]).max(STEP_ROUGHNESS * roughness[axis]));
        let kernel = Kernel { weights: (1..=border).map(bell).collect(), steps };

        let stride = size.width.next_multiple_of(LANES) + 2 * border;
        let blank = || vec![f32::NAN; stride * (size.height + 2 * border)];
        let bordered = |map: &Image<f32>| {
            let mut plane = blank();
            let rows = plane.chunks_mut(stride).skip(border).zip(map.pixels().chunks(size.width.max(1)));
            rows.for_each(|(row, given)| row[border..][..size.width].copy_from_slice(given));
            plane
        };
        let (mut planes, mut between) = (decoded.maps.each_ref().map(bordered), [blank(), blank()]);
        let pass = |from: &[Vec<f32>; 2], to: &mut [Vec<f32>; 2], apart: usize| {
            let [columns, rows] = to.each_mut().map(|plane| plane.par_chunks_mut(stride));
            columns.zip(rows).enumerate().skip(border).take(size.height).for_each(|(y, (columns, rows))| {
                let to = [columns, rows].map(|row| &mut row[border..stride - border]);
                dispatch!(simd::level(), simd => smooth(simd, &kernel, from, y * stride + border, apart, to));
            });
        };
        pass(&planes, &mut between, 1);
        pass(&between, &mut planes, stride);
        let is_mirrored = typical(&|slope| slope.determinant()) < 0.0;
        Self { planes, stride, border, size, span_px: spans[0].max(spans[1]), is_mirrored }
    }

    /// The coordinates of a pixel inside the image or one past it.
    #[inline]
    pub fn at(&self, x: usize, y: usize) -> Vec2 {
        let index = (y + self.border) * self.stride + x + self.border;
        Vec2::new(self.planes[0][index], self.planes[1][index])
    }

    /// The coordinates of the pixels from `(x, y)` to `(x + 1, y + 1)`.
    #[inline]
    pub fn square(&self, x: usize, y: usize) -> [Vec2; 4] {
        [self.at(x, y), self.at(x + 1, y), self.at(x, y + 1), self.at(x + 1, y + 1)]
    }

    /// Where the coordinates are `wanted`, by Newton's method from `start`.
    #[inline]
    pub fn find(&self, wanted: Vec2, start: Vec2) -> Option<Vec2> {
        let (mut at, end) = (start, Vec2::new(self.size.width as f32, self.size.height as f32));
        for _ in 0..10 {
            if !(at.cmpge(Vec2::ZERO) & at.cmplt(end)).all() {
                return None;
            }
            let (x, y) = (at.x as u32, at.y as u32);
            let ([origin, right, below, far], corner) =
                (self.square(x as usize, y as usize), Vec2::new(x as f32, y as f32));
            let (within, twist) = (at - corner, (far - below) - (right - origin));
            let (across, down) = (right - origin + twist * within.y, below - origin + twist * within.x);
            let error = wanted - origin - (right - origin) * within.x - down * within.y;
            let step = Vec2::new(error.perp_dot(down), across.perp_dot(error)) / across.perp_dot(down);
            // Within one square the twist is slight, so a short step lands true.
            if step.length_squared() < 0.01 && (within + step - 0.5).abs().max_element() < 0.51 {
                return Some(at + step);
            }
            at += step.clamp_length_max(4.0);
        }
        None
    }
}

/// Some thousands of pixels, each at least `reach` before the image's right and bottom edges.
fn some_pixels(size: Size, reach: usize) -> impl Iterator<Item = (usize, usize)> {
    let places = move |side: usize| (0..side.saturating_sub(reach)).step_by(1 + (size.area() / 20_000).isqrt());
    places(size.height).flat_map(move |y| places(size.width).map(move |x| (x, y)))
}

/// The derivatives of the coordinates at some pixels, measured over a few pixels so as to span the ripple.
fn slopes(maps: &[Image<f32>; 2]) -> Vec<Mat2> {
    const APART: usize = 8;
    let at = |x, y| Vec2::new(maps[0][(x, y)], maps[1][(x, y)]);
    let slope = |(x, y)| Mat2::from_cols(at(x + APART, y) - at(x, y), at(x, y + APART) - at(x, y)) / APART as f32;
    some_pixels(maps[0].size(), APART).map(slope).filter(Mat2::is_finite).collect()
}

/// The median bend of a coordinate along the image's diagonal, which crosses the stripes of either axis.
fn roughness(map: &Image<f32>) -> f32 {
    let bend = |(x, y)| (map[(x, y)] + map[(x + 4, y + 4)] - 2.0 * map[(x + 2, y + 2)]).abs();
    upper_median(&mut Vec::from_iter(some_pixels(map.size(), 4).map(bend).filter(|bend| bend.is_finite())))
        .unwrap_or(0.0)
}

struct Kernel {
    /// For the neighbours 1, 2, ... pixels away. The pixel's own is 1.
    weights: Vec<f32>,
    steps: [f32; 2],
}

/// Smooths the pixels from `first` on with neighbours `apart` in memory. Opposite neighbours count together or not
/// at all, so a slope stays exact however many are missing.
#[simd]
fn smooth<S: Simd>(simd: S, kernel: &Kernel, from: &[Vec<f32>; 2], first: usize, apart: usize, to: [&mut [f32]; 2]) {
    let ([columns, rows], zero) = (to, f32x16::splat(simd, 0.0));
    let least = 1.0 + kernel.weights.iter().sum::<f32>();
    let load = |axis: usize, at: usize| f32x16::from_slice(simd, &from[axis][at..at + LANES]);
    for (at, (columns, rows)) in
        (first..).step_by(LANES).zip(columns.chunks_exact_mut(LANES).zip(rows.chunks_exact_mut(LANES)))
    {
        let (column, row) = (load(0, at), load(1, at));
        let (mut column_shift, mut row_shift, mut total) = (zero, zero, zero + 1.0);
        for (distance, &weight) in (1..).zip(&kernel.weights) {
            let (before, after) = (at - distance * apart, at + distance * apart);
            let column_bend = (load(0, before) - column) + (load(0, after) - column);
            let row_bend = (load(1, before) - row) + (load(1, after) - row);
            let is_smooth = column_bend.abs().simd_lt(kernel.steps[0]) & row_bend.abs().simd_lt(kernel.steps[1]);
            column_shift += is_smooth.select(column_bend * weight, zero);
            row_shift += is_smooth.select(row_bend * weight, zero);
            total += is_smooth.select(zero + 2.0 * weight, zero);
        }
        let total = total.simd_gt(least).select(total, zero + f32::NAN);
        (column + column_shift / total).store_slice(columns);
        (row + row_shift / total).store_slice(rows);
    }
}
