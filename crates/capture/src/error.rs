//! What can go wrong in capturing.

use mvskit_geometry::{Cancelled, Size};

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A step failed. The message gives the cause and the fix; the caller knows the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The board cannot exist, or cannot be told from clutter.
    #[error("a board cannot have {0} inner corners. Give 3 to 200 each way, such as 9x6")]
    BoardCorners(Size),
    /// The squares have no usable size.
    #[error("a square cannot be {0} mm wide. Give the side of one printed square, in millimetres")]
    BoardSquare(f64),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
