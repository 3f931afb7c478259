//! What the projector shows, in the order and the coding of OpenCV's `GrayCodePattern`.

use mvskit_geometry::{Image, Size};

use crate::{Error, Result};

/// The widest and highest projector: twice 8K.
pub const MAX_PROJECTOR_PX: usize = 16_384;

/// The images for one projector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patterns {
    projector: Size,
}

/// One of the images.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frame {
    /// Lit where one bit of the Gray code of the column or the row is set.
    Stripes {
        /// 0 for columns, 1 for rows.
        axis: usize,
        /// 0 has the finest stripes.
        bit: u32,
        /// Lit where the bit is clear instead.
        is_inverse: bool,
    },
    /// All lit.
    White,
    /// All dark.
    Black,
}

impl std::fmt::Display for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Stripes { axis, bit, is_inverse } => {
                let inverse = if is_inverse { "the inverse of " } else { "" };
                write!(formatter, "{inverse}bit {bit} of the {}", ["columns", "rows"][axis.min(1)])
            }
            Self::White => formatter.write_str("the white image"),
            Self::Black => formatter.write_str("the black image"),
        }
    }
}

impl Patterns {
    /// For a projector of this many pixels.
    pub fn new(projector: Size) -> Result<Self> {
        let fits = [projector.width, projector.height].iter().all(|side| (2..=MAX_PROJECTOR_PX).contains(side));
        if fits { Ok(Self { projector }) } else { Err(Error::ProjectorSize(projector)) }
    }

    /// The projector's size.
    pub fn projector(&self) -> Size {
        self.projector
    }

    /// The bits of a column's number, and of a row's.
    pub fn bits(&self) -> [u32; 2] {
        [self.projector.width, self.projector.height].map(|side| side.next_power_of_two().ilog2())
    }

    /// The number of images, white and black included.
    pub fn count(&self) -> usize {
        2 * self.bits().iter().sum::<u32>() as usize + 2
    }

    /// Columns from coarse to fine, each followed by its inverse; the same for rows; white; black.
    pub fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let bits = self.bits();
        let pair = |axis, bit| [false, true].map(|is_inverse| Frame::Stripes { axis, bit, is_inverse });
        let stripes = (0..2).flat_map(move |axis| (0..bits[axis]).rev().flat_map(move |bit| pair(axis, bit)));
        stripes.chain([Frame::White, Frame::Black])
    }

    /// The frame at a place in the sequence.
    pub fn frame(&self, index: usize) -> Option<Frame> {
        self.frames().nth(index)
    }

    /// A frame as one row or one column, to be repeated.
    pub fn stripes(&self, frame: Frame) -> Image<u8> {
        let size = match frame {
            Frame::Stripes { axis: 0, .. } => Size::new(self.projector.width, 1),
            Frame::Stripes { .. } => Size::new(1, self.projector.height),
            Frame::White | Frame::Black => Size::new(1, 1),
        };
        Image::from_fn(size, |x, y| level(frame, x, y))
    }

    /// A whole frame.
    pub fn image(&self, frame: Frame) -> Image<u8> {
        Image::from_fn(self.projector, |x, y| level(frame, x, y))
    }
}

#[inline]
fn level(frame: Frame, x: usize, y: usize) -> u8 {
    let is_lit = match frame {
        Frame::Stripes { axis, bit, is_inverse } => {
            let number = if axis == 0 { x } else { y };
            ((number ^ (number >> 1)).checked_shr(bit).unwrap_or(0) & 1 == 1) != is_inverse
        }
        Frame::White => true,
        Frame::Black => false,
    };
    255 * u8::from(is_lit)
}
