//! Why a pair could not be matched.

use mvskit_geometry::{Cancelled, Size};

use crate::DisparityRange;
use crate::matcher::{MAX_ROW_COSTS, MIN_SIDE};

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A pair could not be matched. The message gives the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The images differ in size.
    #[error("the left image is {left} and the right is {right}. Give a rectified pair, whose images have one size")]
    Sizes {
        /// The left image's size.
        left: Size,
        /// The right image's size.
        right: Size,
    },
    /// The images are too small.
    #[error("the images are {0}, which is too small to match. Give at least {MIN_SIDE}x{MIN_SIDE} pixels")]
    TooSmall(Size),
    /// The search would need too much memory.
    #[error(
        "the range {range} across {width} columns is past the limit of {MAX_ROW_COSTS} costs a row. \
         Shrink the images, or narrow the search with --range"
    )]
    TooLarge {
        /// The disparities to try.
        range: DisparityRange,
        /// The images' width.
        width: usize,
    },
    /// The given range is empty, or reaches past the images.
    #[error(
        "the range {range} does not suit images {width} pixels wide. Give a smaller and a larger disparity, both within the width"
    )]
    Range {
        /// The range given.
        range: DisparityRange,
        /// The images' width.
        width: usize,
    },
    /// Things move to the right from the first image to the second.
    #[error(
        "the pair looks swapped, as its disparities are negative. Give the left image first or, if the cameras \
         converge behind the scene, name the negative disparities with --range"
    )]
    Swapped,
    /// The survey found next to nothing that both images show on the same rows.
    #[error(
        "the images do not match along their rows. Give two rectified views of one textured scene; \
         --range skips this check, and is needed for disparities past half the width"
    )]
    NoMatch,
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
