//! What can go wrong.

use mvskit_geometry::Cancelled;

use crate::{MAX_POINTS, MIN_POINTS};

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cloud could not be meshed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{0}")]
    Settings(String),
    /// Normals or colours do not match the points in number.
    #[error("there are {points} points but {values} normals or colours. Give one for each point")]
    Lengths {
        /// How many points there are.
        points: usize,
        /// How many normals or colours there are.
        values: usize,
    },
    /// There are more than [`MAX_POINTS`].
    #[error("{0} points are more than the limit of {MAX_POINTS}. Crop or subsample the cloud")]
    TooManyPoints(usize),
    /// There are fewer than [`MIN_POINTS`].
    #[error("{0} usable points are too few for a surface. Give a cloud of at least {MIN_POINTS}")]
    TooFewPoints(usize),
    /// The points lie on one line.
    #[error(
        "the points lie on one line or in one place, so they describe no surface. Give a cloud that covers an area"
    )]
    Collinear,
    /// The coordinates are beyond what f64 can square.
    #[error("the cloud is {0:e} across. Scale it to between 1e-30 and 1e30")]
    Extent(f64),
    /// The points fall into a handful of cells.
    #[error(
        "the points fill only {cells} cells of side {cell_size:.4}: they are in a few tight clumps far apart. \
         Crop the cloud to one object"
    )]
    Clumped {
        /// How many cells hold points.
        cells: usize,
        /// The side of a cell.
        cell_size: f64,
    },
    /// The grid or the mesh would be too large.
    #[error("the grid or its mesh would pass the size limit. Give a lower --depth or a higher --samples-per-node")]
    TooLarge,
    /// Neighbouring normals point opposite ways.
    #[error(
        "{percent}% of the normals point against their neighbour's, so they seem not to be oriented. \
         Give --estimate-normals or, for the two sides of a thin sheet, --trust-normals"
    )]
    Unoriented {
        /// How many do.
        percent: usize,
    },
    /// The function has no level set.
    #[error("the normals cancel out, so there is no surface. Give --estimate-normals")]
    NoSurface,
    /// Trimming left nothing.
    #[error(
        "trimming at {trim} leaves nothing of a cloud whose median density is {median_density:.1}. \
         Give a lower --trim, or --auto-trim"
    )]
    TrimmedAway {
        /// The density that was asked for.
        trim: f32,
        /// The cloud's own.
        median_density: f32,
    },
    /// No camera sees the cloud.
    #[error(
        "no point is in view of any camera. Give the scene that the cloud was made from, in the same frame and unit"
    )]
    OutOfView,
    /// The points could not be searched.
    #[error(transparent)]
    Spatial(#[from] mvskit_spatial::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
