//! What can go wrong in capturing.

use mvskit_geometry::{Cancelled, Size};

use crate::fit::SHELL_MM;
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
    /// The largest gap between rays is out of range.
    #[error("the largest gap is {0}. Give a number of pixels above 0")]
    MaxGap(f32),
    /// The photographs are not of the calibrated camera's size.
    #[error("the photographs have {taken} pixels, but the camera was calibrated at {calibrated}. Give them as taken")]
    Uncalibrated {
        /// The photographs' size.
        taken: Size,
        /// The camera's.
        calibrated: Size,
    },
    /// The two cameras disagree on the projector's handedness.
    #[error(
        "one camera sees the patterns mirrored. Check that it does not flip its images, and that the first pattern of \
         the columns and of the rows comes before its inverse"
    )]
    Mirrored,
    /// Too few pixels match.
    #[error("the two cameras see almost nothing in common. Give photographs that both took of one sequence")]
    NoOverlap,
    /// The rays meet only with the cameras exchanged.
    #[error(
        "the cameras are swapped: their rays miss each other by {gap_px:.1} px, but by {swapped_px:.2} px the other \
         way round. Exchange the scan's `left` and `right`, or calibrate again with the left camera first"
    )]
    Swapped {
        /// The median gap as given.
        gap_px: f32,
        /// And exchanged.
        swapped_px: f32,
    },
    /// Most rays do not meet.
    #[error(
        "the cameras' rays typically miss each other by {gap_px:.1} px, and --max-gap is {max_gap_px}: the calibration \
         is stale, or another rig's. Calibrate again, and give photographs that were not undistorted"
    )]
    Stale {
        /// The median gap.
        gap_px: f32,
        /// The largest that is kept.
        max_gap_px: f32,
    },
    /// There is nothing to merge.
    #[error("the scans have no point, or none inside --crop. Give other scans, or a box around the scene")]
    NoPoints,
    /// No ground plane could be fitted.
    #[error("no table was found: no large plane under the scene is nearly level. Give --plane, or --no-plane")]
    NoTable,
    /// The band of a sphere fit is out of range.
    #[error("the band is {0} mm. Give a distance above 0, and at most {SHELL_MM}")]
    Band(f64),
    /// No sphere could be fitted.
    #[error(
        "no ball was found. Give a scan of one in millimetres, and a --band above its noise and well under its radius"
    )]
    NoBall,
    /// Scans could not be thinned or masked.
    #[error(transparent)]
    Spatial(mvskit_spatial::Error),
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
    /// A camera saw the board too seldom.
    #[error(
        "the board is in {found} of its photographs, and 3 are the least. Take 10 or more, tilted in different ways"
    )]
    TooFewBoards {
        /// The camera.
        side: crate::Side,
        /// The photographs with a board.
        found: usize,
    },
    /// The board faces the same way in all photographs, which leaves the focal length open.
    #[error(
        "the board's tilt changes by only {degrees:.1} degrees between its photographs, which leaves the focal length \
         unknown. Add some with the board tilted by 20 to 45 degrees, in different directions"
    )]
    ParallelBoards {
        /// The camera.
        side: crate::Side,
        /// The angle between the two boards that are least parallel.
        degrees: f64,
    },
    /// The photographs fit many cameras equally well.
    #[error(
        "its photographs do not determine the camera. Take more, with the board filling more of the frame and tilted \
         about both axes, and keep zoom and focus fixed"
    )]
    Undetermined(crate::Side),
    /// Nothing ties the two cameras together.
    #[error("too few pairs of photographs show the board to both cameras. Hold it where both see all of it")]
    NoPairs,
    /// Some pairs of photographs put the cameras elsewhere than the rest do.
    #[error("{} of {of} pairs of photographs do not fit one rigid pair of cameras. Leave them out", moments.len())]
    NotRigid {
        /// The indices of those pairs.
        moments: Vec<usize>,
        /// The pairs in which both cameras saw the board.
        of: usize,
    },
    /// The dark frames show something.
    #[error("its images are not dark. Take them with the lens capped, at the photographs' exposure and gain")]
    NotDark,
    /// An image cannot be from the sensor of the dark frames.
    #[error("it is {given}, but the dark frames are {dark}. Take and save them all in the same way")]
    UnlikeDark {
        /// The image.
        given: crate::Format,
        /// The first dark frame.
        dark: crate::Format,
    },
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<mvskit_spatial::Error> for Error {
    fn from(error: mvskit_spatial::Error) -> Self {
        match error {
            mvskit_spatial::Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            other => Self::Spatial(other),
        }
    }
}
