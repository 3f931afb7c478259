//! What is compared between the two views, as planes of bytes.

use std::ops::Range;

use fearless_simd::{dispatch, i16x32, prelude::*, u8x64, u16x32};
use fearless_simd_macros::simd;
use mvskit_geometry::simd::level;
use mvskit_geometry::{Image, Rgb, Size};

use crate::lanes::{LANES, Lease, Line, Pool, distance, load};
use crate::tone::Curves;

/// The farthest that a feature looks from its pixel, along x and y.
const REACH: usize = 4;
const REACH_Y: usize = 2;

/// One level of brightness, in the unit of [`Window::grey`].
const GREY_LEVEL: i16 = 3 * 16;

/// A neighbour this much brighter or darker may be on another surface, and is left out of the census.
const ALIKE: i16 = 10 * GREY_LEVEL;

/// The neighbours that each byte of the census compares a pixel with. The nearest add mostly noise.
const CENSUS: [[(isize, isize); 8]; plane::CENSUS_BYTES] = [
    [(-2, -1), (-2, 0), (-2, 1), (2, -1), (2, 0), (2, 1), (-3, 0), (3, 0)],
    [(-2, -2), (-1, -2), (1, -2), (2, -2), (-2, 2), (-1, 2), (1, 2), (2, 2)],
    [(-3, -1), (-3, 1), (3, -1), (3, 1), (-4, 0), (4, 0), (0, -2), (0, 2)],
];

/// The planes of [`Features`].
pub mod plane {
    pub const CENSUS_BYTES: usize = 3;
    /// A bit for each neighbour that is darker.
    pub const CENSUS: usize = 0;
    /// The slopes of brightness along x and y, about 128.
    pub const GRADIENT: usize = CENSUS + CENSUS_BYTES;
    /// The planes before this one are compared between views.
    pub const COMPARED: usize = GRADIENT + 2;
    /// A bit for each neighbour that counts in the census.
    pub const ALIKE: usize = COMPARED;
    /// The colour difference from the pixel above.
    pub const EDGE_ABOVE: usize = ALIKE + CENSUS_BYTES;
    /// The colour difference from the pixel to the left.
    pub const EDGE_LEFT: usize = EDGE_ABOVE + 1;
    pub const COUNT: usize = EDGE_LEFT + 1;
}

/// Some rows of one view, described pixel by pixel.
pub struct Features<'a> {
    pub size: Size,
    /// Lines in a row of a plane.
    tiles: usize,
    /// For each row, each plane. A spare line at both ends lets a load hang over.
    lines: Lease<'a>,
}

impl<'a> Features<'a> {
    pub fn new(image: &Image<Rgb>, curves: &Curves, rows: Range<usize>, pool: &'a Pool) -> Self {
        let size = Size::new(image.width(), rows.len());
        let tiles = size.width.div_ceil(LANES);
        let row_len = tiles * plane::COUNT;
        let mut lines = pool.take(row_len * size.height + 2);
        let mut window = Window::new(tiles * LANES);
        for padded_y in 0..size.height + 2 * REACH_Y {
            let y = (rows.start + padded_y).saturating_sub(REACH_Y).min(image.height() - 1);
            window.push(image.row(y), curves);
            if let Some(row) = padded_y.checked_sub(2 * REACH_Y) {
                let planes = &mut lines[1 + row * row_len..][..row_len];
                dispatch!(level(), simd => describe_row(simd, &window, planes));
            }
        }
        Self { size, tiles, lines }
    }

    /// Row `y` of a plane, with [`LANES`] bytes of no meaning before it and at least as many after.
    #[inline(always)]
    pub fn padded_row(&self, plane: usize, y: usize) -> &[u8] {
        self.lines[(y * plane::COUNT + plane) * self.tiles..][..self.tiles + 2].as_flattened()
    }

    /// Row `y` of a plane, continued to a whole number of lines.
    #[inline(always)]
    pub fn row(&self, plane: usize, y: usize) -> &[u8] {
        &self.padded_row(plane, y)[LANES..][..self.tiles * LANES]
    }
}

/// The last rows read, oldest first, with their ends repeated outwards.
struct Window {
    /// The sum of the channels, in sixteenths of a level: blank walls are matched on less than one level.
    grey: Vec<Vec<i16>>,
    colour: Vec<[Vec<u8>; 3]>,
}

impl Window {
    fn new(stride: usize) -> Self {
        let (rows, len) = (2 * REACH_Y + 1, stride + 2 * REACH);
        Self { grey: vec![vec![0; len]; rows], colour: vec![std::array::from_fn(|_| vec![0; len]); rows] }
    }

    fn push(&mut self, pixels: &[Rgb], curves: &Curves) {
        fn repeat_ends<T: Copy>(row: &mut [T], width: usize) {
            let (first, last) = (row[REACH], row[REACH + width - 1]);
            row[..REACH].fill(first);
            row[REACH + width..].fill(last);
        }
        self.grey.rotate_left(1);
        self.colour.rotate_left(1);
        let (grey, [red, green, blue]) = (&mut self.grey[2 * REACH_Y], &mut self.colour[2 * REACH_Y]);
        let channels = red[REACH..].iter_mut().zip(&mut green[REACH..]).zip(&mut blue[REACH..]);
        for ((pixel, grey), ((red, green), blue)) in pixels.iter().zip(&mut grey[REACH..]).zip(channels) {
            let [r, g, b] = curves.sixteenths(*pixel);
            *grey = (r + g + b) as i16;
            (*red, *green, *blue) = ((r >> 4) as u8, (g >> 4) as u8, (b >> 4) as u8);
        }
        repeat_ends(grey, pixels.len());
        [red, green, blue].into_iter().for_each(|channel| repeat_ends(channel, pixels.len()));
    }

    #[inline(always)]
    fn grey<S: Simd>(&self, simd: S, x: usize, (dx, dy): (isize, isize)) -> i16x32<S> {
        let row = &self.grey[REACH_Y.wrapping_add_signed(dy)];
        i16x32::from_slice(simd, &row[(x + REACH).wrapping_add_signed(dx)..][..LANES / 2])
    }
}

#[simd]
fn describe_row<S: Simd>(simd: S, window: &Window, planes: &mut [Line]) {
    let tiles = planes.len() / plane::COUNT;
    for tile in 0..tiles {
        let x = tile * LANES;
        let mut store = |plane: usize, bytes: u8x64<S>| planes[plane * tiles + tile] = *bytes;
        for (byte, neighbours) in CENSUS.iter().enumerate() {
            let (first, second) =
                (census(simd, window, x, neighbours), census(simd, window, x + LANES / 2, neighbours));
            store(plane::CENSUS + byte, first.0.narrow(second.0));
            store(plane::ALIKE + byte, first.1.narrow(second.1));
        }
        for (axis, along) in [(1, 0), (0, 1)].into_iter().enumerate() {
            let halves = (gradient(simd, window, x, along), gradient(simd, window, x + LANES / 2, along));
            store(plane::GRADIENT + axis, halves.0.narrow(halves.1));
        }
        let (mut above, mut left) = (u8x64::splat(simd, 0), u8x64::splat(simd, 0));
        for (row, row_above) in window.colour[REACH_Y].iter().zip(&window.colour[REACH_Y - 1]) {
            let colour = load(simd, &row[x + REACH..]);
            above = above.max(distance(colour, load(simd, &row_above[x + REACH..])));
            left = left.max(distance(colour, load(simd, &row[x + REACH - 1..])));
        }
        store(plane::EDGE_ABOVE, above);
        store(plane::EDGE_LEFT, left);
    }
}

/// Which of `neighbours` are darker, and which are alike.
#[inline(always)]
fn census<S: Simd>(simd: S, window: &Window, x: usize, neighbours: &[(isize, isize); 8]) -> (u16x32<S>, u16x32<S>) {
    let centre = window.grey(simd, x, (0, 0));
    let (mut darker, mut alike) = (u16x32::splat(simd, 0), u16x32::splat(simd, 0));
    for &offset in neighbours {
        let difference = window.grey(simd, x, offset) - centre;
        darker = darker + darker + (difference.cast_unsigned() >> 15);
        alike = alike + alike + ((difference.abs() - ALIKE).cast_unsigned() >> 15);
    }
    (darker, alike)
}

/// Sobel's operator, compressed: the steeper a slope is, the more it differs between views.
#[inline(always)]
fn gradient<S: Simd>(simd: S, window: &Window, x: usize, (dx, dy): (isize, isize)) -> u16x32<S> {
    let mut sum = i16x32::splat(simd, 0);
    for across in [-1, 0, 0, 1] {
        let (x0, y0) = (across * dy, across * dx);
        sum += (window.grey(simd, x, (x0 + dx, y0 + dy)) - window.grey(simd, x, (x0 - dx, y0 - dy))) >> 1;
    }
    // Slopes along y say less about a shift along x.
    let slope = sum >> (5 + dy as u32);
    let compressed = (slope.clamp(-8, 8) * 2 + slope.clamp(-32, 32) + (slope >> 1)) >> 1;
    (compressed + 128).clamp(0, 255).cast_unsigned()
}
