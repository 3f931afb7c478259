//! What can go wrong in capturing.

use mvskit_geometry::{Cancelled, Size};

use crate::gray::{Fault, MAX_PROJECTOR_PX};

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A step failed. The message gives the cause and the fix; the caller knows the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No Gray code is made for such a projector.
    #[error("a projector cannot have {0} pixels. Give 2 to {MAX_PROJECTOR_PX} each way, such as 1920x1080")]
    ProjectorSize(Size),
    /// The least contrast is out of range.
    #[error("the least contrast is {0}. Give a number of levels above 0, and at most 255")]
    MinContrast(f32),
    /// The photographs of the patterns differ in size.
    #[error("the photographs do not have one size. Give one camera's, neither resized nor cropped")]
    FrameSizes,
    /// There are too few or too many photographs of the patterns.
    #[error("there are {count} photographs, but a projector of {projector} has {expected} patterns. Give one of each")]
    FrameCount {
        /// The photographs.
        count: usize,
        /// The patterns, white and black included.
        expected: usize,
        /// The projector's size.
        projector: Size,
        /// Where the photographs first depart from the patterns, if that shows.
        fault: Option<Fault>,
    },
    /// The photographs are not those of the patterns in order.
    #[error("{}. Give one photograph of each pattern, in order", .0.describe(&|index| format!("photograph {index}")))]
    Sequence(Fault),
    /// The projector lights no pixel enough.
    #[error("no pixel is enough brighter under white than under black. Expose for longer, or lower --min-contrast")]
    Unlit,
    /// The projector lights pixels, but they read no code.
    #[error("almost no lit pixel reads the stripes. Focus the camera and the projector, and fix the camera's exposure")]
    Unreadable,
    /// Pixels read columns or rows that the projector does not have.
    #[error(
        "{percent}% of the pixels read a place outside a projector of {projector}. Give the size that the patterns \
         were made for, and check that the first pattern of the columns and of the rows comes before its inverse"
    )]
    PastProjector {
        /// Of the pixels that read a code.
        percent: usize,
        /// The projector's size.
        projector: Size,
    },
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
