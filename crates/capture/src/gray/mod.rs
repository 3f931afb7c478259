//! Gray-code stripes: what to project, and which point of the projector each pixel of a camera saw.

mod axis;
mod patterns;
mod sequence;

use std::borrow::Borrow;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use mvskit_geometry::{Image, Size, simd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::axis::{Block, LANES, narrow, padded};
pub use self::patterns::{Frame, MAX_PROJECTOR_PX, Patterns};
pub use self::sequence::Fault;
use crate::{Error, Result};

/// Photographs run from 0 to 65535, and this is one of their 255 levels.
pub const LEVEL: u16 = 257;

/// Blocks that stay in the cache while several pairs pass over them.
const BAND: usize = 128;
/// A pixel may stop this many bits before the typical one does, as it must on a steep slope.
const SPARE_BITS: u32 = 2;
/// No pixel may stop more than this many bits before the last.
const MOST_UNREAD_BITS: u32 = 5;

/// How to decode.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecodeOptions {
    /// The least difference between a pixel under white and under black, in levels of 255.
    pub min_contrast: f32,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { min_contrast: 20.0 }
    }
}

impl DecodeOptions {
    /// Whether the options are in range.
    pub fn check(&self) -> Result<()> {
        let is_in_range = self.min_contrast > 0.0 && self.min_contrast <= 255.0;
        if is_in_range { Ok(()) } else { Err(Error::MinContrast(self.min_contrast)) }
    }
}

/// What one camera saw of the projector.
#[derive(Debug, Clone)]
pub struct Decoded {
    /// For each pixel, the projector's column and row, with its pixel centres at integers. NaN where unknown.
    pub maps: [Image<f32>; 2],
    /// What became of the pixels.
    pub summary: Summary,
}

/// What became of a camera's pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// Those with a column and a row.
    pub decoded: usize,
    /// Those in shadow, underexposed or dead.
    pub unlit: usize,
    /// Those whose bits contradict each other, as where a pixel sees two surfaces.
    pub ambiguous: usize,
    /// The spacing of the finest edges that the typical pixel resolves, in the projector's columns and rows.
    pub resolution_px: [u32; 2],
}

/// Decodes `count` photographs of the patterns. `load` is asked for a few at a time, and for each once.
///
/// They must be the whole sequence, in order. If not, the error tells where they depart from it.
pub fn decode<I, E>(
    patterns: &Patterns,
    count: usize,
    options: &DecodeOptions,
    mut load: impl FnMut(Range<usize>) -> Result<Vec<I>, E>,
) -> Result<Decoded, E>
where
    I: Borrow<Image<u16>> + Sync,
    E: From<Error>,
{
    options.check()?;
    let min_contrast = (options.min_contrast * f32::from(LEVEL)).ceil() as u16;
    let (mut samples, mut size) = (vec![Vec::new(); count], None);
    let mut load = |range: Range<usize>| {
        let images = load(range.clone())?;
        let size = *size.get_or_insert(images.first().map(|image| image.borrow().size()));
        if images.len() != range.len() || images.iter().any(|image| Some(image.borrow().size()) != size) {
            return Err(E::from(Error::FrameSizes));
        }
        samples[range]
            .par_iter_mut()
            .zip(&images)
            .for_each(|(sample, image)| *sample = sequence::sample(image.borrow()));
        Ok(images)
    };
    let at_once = 2 * rayon::current_num_threads().clamp(2, 8);
    let batches = |end: usize| (0..end).step_by(at_once).map(move |first| first..end.min(first + at_once));
    let expected = patterns.count();
    if count != expected {
        // Far too many are another folder's images, with no fault to find.
        let is_near = count < 2 * expected;
        batches(if is_near { count } else { 0 }).try_for_each(|range| load(range).map(drop))?;
        let fault = sequence::first_fault(patterns, &samples, min_contrast);
        return Err(Error::FrameCount { count, expected, projector: patterns.projector(), fault }.into());
    }

    let mut state = {
        let plain = load(count - 2..count)?;
        State::new(plain[0].borrow(), plain[1].borrow(), min_contrast)
    };
    for range in batches(count - 2) {
        let images = load(range.clone())?;
        state.take(patterns, range.start / 2, &images.iter().map(|image| image.borrow().pixels()).collect::<Vec<_>>());
    }
    let (fault, decoded) =
        rayon::join(|| sequence::first_fault(patterns, &samples, min_contrast), || state.finish(patterns));
    Ok(fault.map_or(decoded, |fault| Err(Error::Sequence(fault)))?)
}

struct State {
    size: Size,
    /// White less black, or 0 where that is too little.
    contrasts: Vec<[u16; LANES]>,
    axes: [Vec<Block>; 2],
}

impl State {
    fn new(white: &Image<u16>, black: &Image<u16>, min_contrast: u16) -> Self {
        let contrast = |(white, black): (&[u16], &[u16])| {
            let (white, black) = (padded(white), padded(black));
            let contrast: [u16; LANES] = std::array::from_fn(|lane| white[lane].saturating_sub(black[lane]));
            contrast.map(|contrast| if contrast >= min_contrast { contrast } else { 0 })
        };
        let blocks = white.pixels().par_chunks(LANES).zip(black.pixels().par_chunks(LANES));
        let contrasts: Vec<_> = blocks.with_min_len(BAND).map(contrast).collect();
        // An unlit pixel has no clear edge to leave behind, so it takes no bit.
        let axes = [(); 2].map(|()| contrasts.par_iter().with_min_len(BAND).copied().map(Block::new).collect());
        Self { size: white.size(), contrasts, axes }
    }

    /// Takes patterns and their inverses, from the pair with the number `first` on.
    fn take(&mut self, patterns: &Patterns, first: usize, images: &[&[u16]]) {
        let ([columns, rows], column_bits) = (&mut self.axes, patterns.bits()[0] as usize);
        let bands = columns.par_chunks_mut(BAND).zip(rows.par_chunks_mut(BAND)).zip(self.contrasts.par_chunks(BAND));
        bands.enumerate().for_each(|(band, ((columns, rows), contrasts))| {
            for (number, pair) in (first..).zip(images.as_chunks::<2>().0) {
                let (blocks, earlier) =
                    if number < column_bits { (&mut *columns, number) } else { (&mut *rows, number - column_bits) };
                let pair = pair.map(|pixels| &pixels[band * BAND * LANES..]);
                dispatch!(simd::level(), simd => narrow(simd, blocks, contrasts, pair, earlier as u16));
            }
        });
    }

    /// The median number of bits that lit pixels took along an axis.
    fn typical_bits(&self, axis: usize) -> u32 {
        let mut counts = [0usize; 16];
        for (block, contrast) in self.axes[axis].iter().zip(&self.contrasts).step_by(1 + self.contrasts.len() / 8192) {
            (0..LANES).for_each(|lane| counts[usize::from(block.taken[lane])] += usize::from(contrast[lane] > 0));
        }
        let half = counts.iter().sum::<usize>().div_ceil(2);
        (0..counts.len()).find(|&bits| counts[..=bits].iter().sum::<usize>() >= half).unwrap_or(0) as u32
    }

    fn finish(&self, patterns: &Patterns) -> Result<Decoded> {
        let (bits, projector) = (patterns.bits(), patterns.projector());
        let typical = [0, 1].map(|axis| self.typical_bits(axis));
        let fewest =
            |axis: usize| typical[axis].saturating_sub(SPARE_BITS).max(bits[axis].saturating_sub(MOST_UNREAD_BITS));
        let limits = Limits {
            bits,
            fewest: [0, 1].map(|axis| fewest(axis).max(1) as u16),
            ends: [projector.width, projector.height].map(|side| side as f32 - 0.5),
        };
        let mut maps = [(); 2].map(|()| Image::filled(self.size, 0.0));
        let [columns, rows] = maps.each_mut().map(|map| map.pixels_mut().par_chunks_mut(BAND * LANES));
        let counts = columns.zip(rows).enumerate().map(|(band, (columns, rows))| {
            dispatch!(simd::level(), simd => locate(simd, self, band * BAND, &limits, [columns, rows]))
        });
        let [lit, read, decoded] = counts.reduce(|| [0; 3], |one, other| [0, 1, 2].map(|at| one[at] + other[at]));
        if lit == 0 {
            return Err(Error::Unlit);
        } else if read <= lit / 50 {
            return Err(Error::Unreadable);
        } else if read - decoded > read / 50 {
            return Err(Error::PastProjector { percent: 100 * (read - decoded) / read, projector });
        }
        let resolution_px = [0, 1].map(|axis| 1 << (bits[axis] - typical[axis]));
        Ok(Decoded {
            maps,
            summary: Summary { decoded, unlit: self.size.area() - lit, ambiguous: lit - decoded, resolution_px },
        })
    }
}

struct Limits {
    bits: [u32; 2],
    fewest: [u16; 2],
    ends: [f32; 2],
}

/// Fills the maps from block `first` on. Counts the pixels that are lit, that read enough bits, and that are inside
/// the projector's frame too.
#[simd]
fn locate<S: Simd>(_simd: S, state: &State, first: usize, limits: &Limits, maps: [&mut [f32]; 2]) -> [usize; 3] {
    let ([columns, rows], mut counts) = (maps, [0u32; 3]);
    for (at, (columns, rows)) in (first..).zip(columns.chunks_mut(LANES).zip(rows.chunks_mut(LANES))) {
        let (across, down, contrast) = (&state.axes[0][at], &state.axes[1][at], &state.contrasts[at]);
        let (mut x, mut y) = (across.coordinates(limits.bits[0]), down.coordinates(limits.bits[1]));
        for lane in 0..LANES {
            let is_read = (across.taken[lane] >= limits.fewest[0]) & (down.taken[lane] >= limits.fewest[1]);
            let is_inside = is_read & (x[lane] < limits.ends[0]) & (y[lane] < limits.ends[1]);
            counts[0] += u32::from(contrast[lane] > 0);
            counts[1] += u32::from(is_read);
            counts[2] += u32::from(is_inside);
            x[lane] = if is_inside { x[lane] } else { f32::NAN };
            y[lane] = if is_inside { y[lane] } else { f32::NAN };
        }
        columns.copy_from_slice(&x[..columns.len()]);
        rows.copy_from_slice(&y[..rows.len()]);
    }
    counts.map(|count| count as usize)
}
