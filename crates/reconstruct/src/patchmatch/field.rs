//! Per-pixel values, laid out so that sixteen neighbours are one load.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Image, Size};
use rayon::prelude::*;

use crate::lanes::{Floats, LANES};

/// How far beside a row a load may reach. The margin holds zeros.
pub(super) const MARGIN: usize = 32;

/// One slanted plane for each pixel, with what is known of its quality.
///
/// Disparity is inverse depth, scaled so that a step of 1 moves the match by about a pixel in a typical
/// source view. It is linear in the pixel's coordinates on any plane, and 0 where there is no estimate.
pub(super) type Field = Rows<FIELD_CHANNELS>;
pub(super) const FIELD_CHANNELS: usize = 7;
pub(super) const DISPARITY: usize = 0;
pub(super) const SLOPE_X: usize = 1;
pub(super) const SLOPE_Y: usize = 2;
/// The matching cost in the best views.
pub(super) const COST: usize = 3;
/// The estimated variance of the disparity.
pub(super) const VARIANCE: usize = 4;
/// The bits hold the numbers of the best source views, four bits each and best lowest.
pub(super) const VIEWS: usize = 5;
/// How much better the sources match the surface here than a little nearer or farther. Chance gives 0 on average.
/// Between stages it is negative on blank pixels, and holds their grain.
pub(super) const EVIDENCE: usize = 6;

/// The cost of a plane that was not measured, which is that of a middling match.
const ASSUMED_COST: f32 = 0.3;

/// `CHANNELS` images of one size, stored row by row and within a row channel by channel.
#[derive(Clone)]
pub(super) struct Rows<const CHANNELS: usize> {
    size: Size,
    /// Ends with a row of zeros, which stands for every row outside the image.
    values: Vec<f32>,
}

impl<const CHANNELS: usize> Rows<CHANNELS> {
    pub fn zeroed(size: Size) -> Self {
        Self { size, values: zeroed_vec(Self::value_count(size)) }
    }

    /// `fill` is given each row's channels, which hold zeros.
    pub fn from_rows(size: Size, fill: impl Fn(usize, [&mut [f32]; CHANNELS]) + Sync) -> Self {
        let mut rows = Self::zeroed(size);
        rows.bands_mut(8).for_each(|mut band| {
            for y in band.rows() {
                let row = band.row_mut(y);
                let mut channels = row.values.chunks_exact_mut(row.stride).map(|all| &mut all[MARGIN..][..size.width]);
                fill(y, std::array::from_fn(|_| channels.next().unwrap_or_default()));
            }
        });
        rows
    }

    /// Fills the margins of `channels` with each row's first and last value.
    pub fn repeat_edges(&mut self, channels: Range<usize>) {
        let (stride, width) = (self.stride(), self.size.width);
        for row in self.values.chunks_exact_mut(CHANNELS * stride) {
            for values in row.chunks_exact_mut(stride).take(channels.end).skip(channels.start) {
                let (first, last) = (values[MARGIN], values[MARGIN + width - 1]);
                values[..MARGIN].fill(first);
                values[MARGIN + width..].fill(last);
            }
        }
    }

    /// The inverse of [`Self::into_values`], or `None` if their number is wrong for `size`.
    pub fn from_values(size: Size, values: Vec<f32>) -> Option<Self> {
        (values.len() == Self::value_count(size)).then_some(Self { size, values })
    }

    fn value_count(size: Size) -> usize {
        (size.height + 1) * CHANNELS * stride(size)
    }

    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// The values from one channel of a row to the next.
    pub fn stride(&self) -> usize {
        stride(self.size)
    }

    /// One channel of row `y`, without its margins.
    pub fn channel(&self, y: usize, channel: usize) -> &[f32] {
        &self.values[(y * CHANNELS + channel) * self.stride() + MARGIN..][..self.size.width]
    }

    pub fn channel_mut(&mut self, y: usize, channel: usize) -> &mut [f32] {
        let start = (y * CHANNELS + channel) * self.stride() + MARGIN;
        &mut self.values[start..][..self.size.width]
    }

    /// One channel, as an image.
    pub fn image(&self, channel: usize) -> Image<f32> {
        let rows: Vec<_> = (0..self.size.height).map(|y| self.channel(y, channel)).collect();
        Image::from_pixels(self.size, rows.concat()).expect("there is one value for each pixel")
    }

    /// The values of whole rows, as they are stored.
    #[cfg(feature = "gpu")]
    pub fn values_of(&self, rows: Range<usize>) -> &[f32] {
        &self.values[rows.start * CHANNELS * self.stride()..rows.end * CHANNELS * self.stride()]
    }

    #[cfg(feature = "gpu")]
    pub fn values_of_mut(&mut self, rows: Range<usize>) -> &mut [f32] {
        let row_length = CHANNELS * self.stride();
        &mut self.values[rows.start * row_length..rows.end * row_length]
    }

    pub fn size(&self) -> Size {
        self.size
    }

    #[inline(always)]
    pub fn row(&self, y: isize) -> Row<&[f32]> {
        let stride = stride(self.size);
        let start = (y as usize).min(self.size.height) * CHANNELS * stride;
        Row { values: &self.values[start..][..CHANNELS * stride], stride }
    }

    /// Bands of `height` rows, to be written in parallel.
    pub fn bands_mut(&mut self, height: usize) -> impl IndexedParallelIterator<Item = Band<'_>> {
        let stride = stride(self.size);
        let row_length = CHANNELS * stride;
        let bands = self.values[..self.size.height * row_length].par_chunks_mut(height * row_length);
        bands.enumerate().map(move |(index, values)| Band { top: index * height, values, stride, row_length })
    }
}

#[inline(always)]
fn stride(size: Size) -> usize {
    size.width.next_multiple_of(LANES) + 2 * MARGIN
}

impl Field {
    /// Gives a pixel a plane that was not measured there. Its dot product with (x, y, 1) is the disparity.
    pub fn assume_plane(&mut self, (x, y): (usize, usize), plane: Vec3, variance: f32) {
        let disparity = plane.dot(Vec3::new(x as f32, y as f32, 1.0)).max(0.0);
        let values = [disparity, plane.x, plane.y, variance, ASSUMED_COST];
        for (channel, value) in [DISPARITY, SLOPE_X, SLOPE_Y, VARIANCE, COST].into_iter().zip(values) {
            self.channel_mut(y, channel)[x] = value;
        }
    }

    /// Takes the plane from each pixel for whose column, row and disparity `is_removed` holds.
    pub fn remove_planes(&mut self, mut is_removed: impl FnMut(usize, usize, f32) -> bool) {
        for y in 0..self.size.height {
            for (x, disparity) in self.channel_mut(y, DISPARITY).iter_mut().enumerate() {
                *disparity = if is_removed(x, y, *disparity) { 0.0 } else { *disparity };
            }
        }
    }
}

/// Consecutive rows of a [`Rows`].
pub(super) struct Band<'a> {
    top: usize,
    values: &'a mut [f32],
    stride: usize,
    row_length: usize,
}

impl Band<'_> {
    pub fn rows(&self) -> Range<usize> {
        self.top..self.top + self.values.len() / self.row_length
    }

    /// Row `y` of the image, if it is in this band.
    #[inline(always)]
    pub fn row(&self, y: isize) -> Option<Row<&[f32]>> {
        let start = (y as usize).checked_sub(self.top)?.checked_mul(self.row_length)?;
        Some(Row { values: self.values.get(start..)?.get(..self.row_length)?, stride: self.stride })
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> Row<&mut [f32]> {
        Row { values: &mut self.values[(y - self.top) * self.row_length..][..self.row_length], stride: self.stride }
    }
}

/// All channels of one row.
#[derive(Clone, Copy)]
pub(super) struct Row<V> {
    values: V,
    stride: usize,
}

impl<'a> Row<&'a [f32]> {
    /// A channel from column `x` on, which may be in the margin. Other channels follow it.
    #[inline(always)]
    pub fn shifted(self, channel: usize, x: isize) -> &'a [f32] {
        &self.values[(channel * self.stride + MARGIN).wrapping_add_signed(x)..]
    }

    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, channel: usize, x: isize) -> Floats<S> {
        Floats::from_slice(simd, &self.shifted(channel, x)[..LANES])
    }
}

impl Row<&mut [f32]> {
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, channel: usize, x: isize, values: Floats<S>) {
        values.store_slice(&mut self.values[(channel * self.stride + MARGIN).wrapping_add_signed(x)..][..LANES]);
    }

    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }
}
