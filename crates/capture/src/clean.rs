//! Removing a sensor's dark current, and filling its hot and dead pixels.

use mvskit_geometry::{Image, Size};

use crate::pixel::{Level, Pixel};
use crate::{Error, Result};

/// A pixel is hot if its dark level is off the median by this share of white, and by [`HOT_DEVIATIONS`].
const HOT_SHARE: f64 = 1.0 / 16.0;
/// In median absolute deviations of the dark levels.
const HOT_DEVIATIONS: f64 = 10.0;
/// A black pixel is dead if its neighbours are above this share of white.
const LIT_SHARE: f64 = 1.0 / 32.0;
/// Frames with a brighter median, or with more of their pixels hot, show a scene.
const MAX_DARK_SHARE: f64 = 0.25;
const MAX_HOT_PIXELS: f64 = 0.05;
/// Opposite neighbours, the nearer pairs first.
const OPPOSITES: [(isize, isize); 4] = [(1, 0), (0, 1), (1, 1), (1, -1)];

/// An image's size, channels and depth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    size: Size,
    channels: usize,
    full: u16,
}

impl Format {
    fn of<P: Pixel>(image: &Image<P>) -> Self {
        Self { size: image.size(), channels: P::CHANNELS, full: P::Level::FULL }
    }

    fn check<P: Pixel>(self, image: &Image<P>) -> Result<()> {
        let given = Self::of(image);
        if given == self { Ok(()) } else { Err(Error::UnlikeDark { given, dark: self }) }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.channels == 1 { "grey" } else { "colour" };
        write!(formatter, "{} in {}-bit {kind}", self.size, self.full.count_ones())
    }
}

/// The sum of photographs taken without light.
#[derive(Debug, Clone, Default)]
pub struct DarkSum {
    format: Option<Format>,
    sums: Vec<u32>,
    frames: u32,
}

impl DarkSum {
    /// Adds a frame, which must be like the first. Those past 65,535 add nothing.
    pub fn add<P: Pixel>(&mut self, frame: &Image<P>) -> Result<()> {
        self.format.get_or_insert(Format::of(frame)).check(frame)?;
        let levels: &[P::Level] = bytemuck::cast_slice(frame.pixels());
        self.sums.resize(levels.len(), 0);
        if self.frames < u16::MAX.into() {
            self.sums.iter_mut().zip(levels).for_each(|(sum, &level)| *sum += u32::from(level.into()));
            self.frames += 1;
        }
        Ok(())
    }

    /// The mean frame, and the pixels that stand out in it.
    pub fn finish(self) -> Result<Dark> {
        let format = self.format.filter(|format| format.size.area() > 0).ok_or(Error::NotDark)?;
        let levels: Vec<u16> = self.sums.iter().map(|sum| ((sum + self.frames / 2) / self.frames) as u16).collect();
        let median = median_of(levels.iter().copied());
        let deviation = median_of(levels.iter().map(|level| level.abs_diff(median)));
        let most = (HOT_SHARE * f64::from(format.full)).max(HOT_DEVIATIONS * f64::from(deviation));
        let is_hot = |pixel: &[u16]| pixel.iter().any(|level| f64::from(level.abs_diff(median)) > most);
        let hot: Vec<usize> = levels
            .chunks(format.channels)
            .enumerate()
            .filter_map(|(index, pixel)| is_hot(pixel).then_some(index))
            .collect();
        if f64::from(median) > MAX_DARK_SHARE * f64::from(format.full)
            || hot.len() as f64 > MAX_HOT_PIXELS * format.size.area() as f64
        {
            return Err(Error::NotDark);
        }
        Ok(Dark { format, levels, hot })
    }
}

fn median_of(levels: impl ExactSizeIterator<Item = u16>) -> u16 {
    let (half, mut counts) = (levels.len() / 2, vec![0usize; 1 << 16]);
    levels.for_each(|level| counts[usize::from(level)] += 1);
    let mut below = 0;
    let middle = counts.iter().position(|count| {
        below += count;
        below > half
    });
    middle.unwrap_or(0) as u16
}

/// What a sensor reads without light.
#[derive(Debug, Clone, PartialEq)]
pub struct Dark {
    format: Format,
    levels: Vec<u16>,
    /// Ascending indices of pixels.
    hot: Vec<usize>,
}

impl Dark {
    /// The mean level, in the frames' own scale.
    pub fn mean_level(&self) -> f64 {
        self.levels.iter().map(|&level| u64::from(level)).sum::<u64>() as f64 / self.levels.len() as f64
    }

    /// How many pixels stand out in the dark.
    pub fn hot_pixels(&self) -> usize {
        self.hot.len()
    }

    /// Subtracts the dark levels, and fills hot and dead pixels from their neighbours. Gives the number of dead ones.
    ///
    /// Darkness cannot show a dead pixel, so each image does: it is 0 both there and in the dark, among lit neighbours.
    pub fn clean<P: Pixel>(&self, image: &mut Image<P>) -> Result<usize> {
        self.format.check(image)?;
        let dead = self.dead(image);
        let levels: &mut [P::Level] = bytemuck::cast_slice_mut(image.pixels_mut());
        for (level, &dark) in levels.iter_mut().zip(&self.levels) {
            // What is clipped stays white, or the dark pattern would be printed on it.
            let value: u16 = (*level).into();
            *level = Level::of(if value == P::Level::FULL { value } else { value.saturating_sub(dark) });
        }
        let is_sound = |index: &usize| self.hot.binary_search(index).is_err() && dead.binary_search(index).is_err();
        for &index in self.hot.iter().chain(&dead) {
            let pairs = self.around(index).map(|pair| pair.map(|other| Some(image.pixels()[other.filter(is_sound)?])));
            if let Some(filled) = between(pairs) {
                image.pixels_mut()[index] = filled;
            }
        }
        Ok(dead.len())
    }

    fn dead<P: Pixel>(&self, image: &Image<P>) -> Vec<usize> {
        let lit = (LIT_SHARE * f64::from(self.format.full)) as u16;
        let dark = |index: usize| &self.levels[index * P::CHANNELS..][..P::CHANNELS];
        let is_lit = |index: usize| {
            let levels = image.pixels()[index].levels().iter().zip(dark(index));
            levels.into_iter().any(|(&level, &dark)| level.into().saturating_sub(dark) > lit)
        };
        let is_black = |pixel: &P| pixel.levels().iter().all(|&level| level.into() == 0);
        let black = image.pixels().iter().enumerate().filter(|(_, pixel)| is_black(pixel)).map(|(index, _)| index);
        let unlit = |index| self.around(index).into_iter().flatten().flatten().filter(|&other| !is_lit(other));
        // Two faults may touch. Three unlit pixels are a detail of the scene.
        let is_alone = |index| unlit(index).nth(1).is_none() && unlit(index).all(|other| unlit(other).count() == 1);
        black.filter(|&index| dark(index).iter().all(|&level| level == 0) && is_alone(index)).collect()
    }

    /// The pairs of opposite neighbours that are inside the image.
    fn around(&self, index: usize) -> [[Option<usize>; 2]; 4] {
        let Size { width, height } = self.format.size;
        let (x, y) = (index % width, index / width);
        let at = |dx: isize, dy: isize| {
            Some(
                y.checked_add_signed(dy).filter(|&y| y < height)? * width
                    + x.checked_add_signed(dx).filter(|&x| x < width)?,
            )
        };
        OPPOSITES.map(|(dx, dy)| [at(dx, dy), at(-dx, -dy)])
    }
}

/// The mean of the opposite neighbours that are most alike, which follows an edge, or else any neighbour.
fn between<P: Pixel>(pairs: [[Option<P>; 2]; 4]) -> Option<P> {
    let level = |pixel: &P, channel: usize| u32::from(pixel.levels()[channel].into());
    let gap =
        |(a, b): &(P, P)| (0..P::CHANNELS).map(|channel| level(a, channel).abs_diff(level(b, channel))).sum::<u32>();
    match pairs.iter().filter_map(|&[a, b]| a.zip(b)).min_by_key(gap) {
        Some((a, b)) => Some(P::from_fn(|channel| (level(&a, channel) + level(&b, channel)).div_ceil(2) as u16)),
        None => pairs.into_iter().flatten().flatten().next(),
    }
}
