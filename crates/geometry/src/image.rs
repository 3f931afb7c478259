//! Rectangular grids of pixels.

mod resample;

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// An 8-bit sRGB colour.
pub type Rgb = [u8; 3];

/// The size of an image, in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    /// `width` columns by `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// The number of pixels.
    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// Both sides times `factor`, rounded, and at least 1.
    pub fn scaled(self, factor: f64) -> Self {
        let scale = |side: usize| ((side as f64 * factor).round() as usize).max(1);
        Self::new(scale(self.width), scale(self.height))
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse::<u16>().ok().filter(|&side| side > 0).map(usize::from);
        text.split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self::new(side(width)?, side(height)?)))
            .ok_or_else(|| format!("`{text}` is not a size such as 800x600, with sides from 1 to 65535"))
    }
}

/// A rectangle of whole pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Window {
    /// The first column.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// Columns and rows.
    pub size: Size,
}

impl Window {
    /// Whether it has pixels, and all are inside an image of `size`.
    pub fn fits(&self, size: Size) -> bool {
        let fits = |start: usize, length: usize, limit| length > 0 && start.saturating_add(length) <= limit;
        fits(self.x, self.size.width, size.width) && fits(self.y, self.size.height, size.height)
    }
}

/// From `WxH+X+Y` or `X,Y,W,H`.
impl std::str::FromStr for Window {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<usize>, _> = text.split(['x', 'X', '+', ',']).map(|part| part.trim().parse()).collect();
        match (numbers.as_deref(), text.matches(',').count(), text.matches('+').count()) {
            (Ok(&[x, y, width, height]), 3, _) | (Ok(&[width, height, x, y]), 0, 2) => {
                Ok(Self { x, y, size: Size::new(width, height) })
            }
            _ => Err(format!("`{text}` is not a window such as 1280x1024+160+88 or 160,88,1280,1024")),
        }
    }
}

impl std::fmt::Display for Window {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}+{}+{}", self.size, self.x, self.y)
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

/// Pixels row by row from the top, indexed by `(x, y)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Image<P> {
    size: Size,
    pixels: Vec<P>,
}

impl<P> Image<P> {
    /// Wraps `pixels`, or gives `None` if there are not exactly `size.area()` of them.
    pub fn from_pixels(size: Size, pixels: Vec<P>) -> Option<Self> {
        (size.width.checked_mul(size.height) == Some(pixels.len())).then_some(Self { size, pixels })
    }

    /// An image of one value.
    pub fn filled(size: Size, value: P) -> Self
    where
        P: Clone,
    {
        Self { size, pixels: vec![value; size.area()] }
    }

    /// The image of `pixel(x, y)`.
    pub fn from_fn(size: Size, mut pixel: impl FnMut(usize, usize) -> P) -> Self {
        let mut pixels = Vec::with_capacity(size.area());
        for y in 0..size.height {
            pixels.extend((0..size.width).map(|x| pixel(x, y)));
        }
        Self { size, pixels }
    }

    /// Each pixel converted.
    pub fn map<Q>(&self, convert: impl FnMut(&P) -> Q) -> Image<Q> {
        Image { size: self.size, pixels: self.pixels.iter().map(convert).collect() }
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.size.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.size.height
    }

    /// All pixels, row by row.
    pub fn pixels(&self) -> &[P] {
        &self.pixels
    }

    /// All pixels, row by row.
    pub fn pixels_mut(&mut self) -> &mut [P] {
        &mut self.pixels
    }

    /// All pixels, row by row.
    pub fn into_pixels(self) -> Vec<P> {
        self.pixels
    }

    /// The pixels inside `window`. Panics unless it [fits](Window::fits).
    pub fn cropped(&self, window: Window) -> Self
    where
        P: Copy,
    {
        let mut pixels = Vec::with_capacity(window.size.area());
        for y in window.y..window.y + window.size.height {
            pixels.extend_from_slice(&self.row(y)[window.x..][..window.size.width]);
        }
        Self { size: window.size, pixels }
    }

    /// Row `y`.
    pub fn row(&self, y: usize) -> &[P] {
        &self.pixels[y * self.size.width..][..self.size.width]
    }
}

impl<P> Index<(usize, usize)> for Image<P> {
    type Output = P;

    #[inline]
    fn index(&self, (x, y): (usize, usize)) -> &P {
        debug_assert!(x < self.size.width);
        &self.pixels[y * self.size.width + x]
    }
}

impl<P> IndexMut<(usize, usize)> for Image<P> {
    #[inline]
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut P {
        debug_assert!(x < self.size.width);
        &mut self.pixels[y * self.size.width + x]
    }
}
