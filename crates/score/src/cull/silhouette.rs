//! Object masks, dilated and packed as bits.

use mvskit_geometry::{Image, Size};

/// The shape that a mask is dilated with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dilation {
    /// scikit-image's `disk(radius)`.
    Disk(usize),
    /// OpenCV's ellipse of size `2 radius + 1`, which is slightly fatter.
    Ellipse(usize),
}

impl Dilation {
    /// How far the shape reaches to each side, in each of its rows from the top.
    fn half_widths(self) -> Vec<usize> {
        let (Self::Disk(radius) | Self::Ellipse(radius)) = self;
        let exact = (0..=2 * radius).map(|row| ((radius.pow(2) - row.abs_diff(radius).pow(2)) as f64).sqrt());
        exact.map(|exact| if matches!(self, Self::Disk(_)) { exact } else { exact.round() } as usize).collect()
    }
}

/// One bit a pixel, so that all of a scan's masks stay in cache.
pub struct Bits {
    pub size: Size,
    words_per_row: usize,
    words: Vec<u64>,
}

impl Bits {
    /// Stamps the shape along each run of foreground. Masks have few runs, so this costs little at any radius.
    pub fn dilated(mask: &Image<bool>, dilation: Dilation) -> Self {
        let size = mask.size();
        let words_per_row = size.width.div_ceil(64);
        let mut bits = Self { size, words_per_row, words: vec![0; words_per_row * size.height] };
        let half_widths = dilation.half_widths();
        for y in 0..size.height {
            let mut start = 0;
            for run in mask.row(y).chunk_by(|a, b| a == b) {
                let end = start + run.len();
                for (offset, &half_width) in half_widths.iter().enumerate().filter(|_| run[0]) {
                    if let Some(row) = (y + offset).checked_sub(half_widths.len() / 2).filter(|&row| row < size.height)
                    {
                        bits.set_run(row, start.saturating_sub(half_width), (end + half_width).min(size.width) - 1);
                    }
                }
                start = end;
            }
        }
        bits
    }

    fn set_run(&mut self, y: usize, first: usize, last: usize) {
        for word in first / 64..=last / 64 {
            let (low, high) = (first.max(64 * word) % 64, last.min(64 * word + 63) % 64);
            self.words[y * self.words_per_row + word] |= u64::MAX << low & u64::MAX >> (63 - high);
        }
    }

    /// `None` outside the image.
    #[inline]
    pub fn get(&self, x: i64, y: i64) -> Option<bool> {
        let (x, y) = (x as usize, y as usize);
        (x < self.size.width && y < self.size.height)
            .then(|| self.words[y * self.words_per_row + x / 64] >> (x % 64) & 1 != 0)
    }
}

/// Pillow's default resize: bicubic, widened by the ratio, rows first, and rounded to bytes after each pass.
pub fn shrink_bicubic(image: &Image<u8>, size: Size) -> Image<u8> {
    let (columns, rows) = (cubic_taps(image.width(), size.width), cubic_taps(image.height(), size.height));
    let blend = |(first, weights): &(usize, Vec<f32>), value: &dyn Fn(usize) -> u8| {
        let last = first + weights.len() - 1;
        if (*first..last).all(|at| value(at) == value(last)) {
            return value(last);
        }
        (weights.iter().zip(*first..).map(|(weight, at)| weight * f32::from(value(at))).sum::<f32>() + 0.5) as u8
    };
    let narrow = Image::from_fn(Size::new(size.width, image.height()), |x, y| blend(&columns[x], &|at| image[(at, y)]));
    Image::from_fn(size, |x, y| blend(&rows[y], &|at| narrow[(x, at)]))
}

/// For each output position, the first input position and the weights from there on.
fn cubic_taps(from: usize, to: usize) -> Vec<(usize, Vec<f32>)> {
    let ratio = from as f64 / to as f64;
    let catmull_rom = |x: f64| match x.abs() {
        x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x => ((-0.5 * x + 2.5) * x - 4.0) * x + 2.0,
    };
    let taps = |position: usize| {
        let centre = (position as f64 + 0.5) * ratio;
        let (first, end) = ((centre - 2.0 * ratio + 0.5) as usize, ((centre + 2.0 * ratio + 0.5) as usize).min(from));
        let weights: Vec<f64> = (first..end).map(|at| catmull_rom((at as f64 + 0.5 - centre) / ratio)).collect();
        let total: f64 = weights.iter().sum();
        (first, weights.iter().map(|weight| (weight / total) as f32).collect())
    };
    (0..to).map(taps).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pixel_grows_into_the_shape_across_word_boundaries() {
        let mask = Image::from_fn(Size::new(130, 11), |x, y| (x, y) == (63, 5));
        let widths = |dilation| {
            let bits = Bits::dilated(&mask, dilation);
            (0..11).map(|y| (0..130).filter(|&x| bits.get(x, y) == Some(true)).count()).collect::<Vec<_>>()
        };
        assert_eq!(widths(Dilation::Ellipse(5)), [1, 7, 9, 11, 11, 11, 11, 11, 9, 7, 1]);
        assert_eq!(widths(Dilation::Disk(5)), [1, 7, 9, 9, 9, 11, 9, 9, 9, 7, 1]);
    }
}
