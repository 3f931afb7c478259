//! What can stop a reconstruction.

use mvskit_geometry::{Cancelled, Size};

use crate::fusion::Tally;
use crate::patchmatch::MAX_PIXELS;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A reconstruction failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An image or a map could not be loaded or stored.
    #[error(transparent)]
    Scene(#[from] mvskit_scene::Error),
    /// There is nothing to compare a view with.
    #[error("depth needs at least two views, and there is {}. Give more views", if *.0 == 0 { "none" } else { "one" })]
    TooFewViews(usize),
    /// No view has a source view.
    #[error(
        "no two views show the same textured surface from different positions. \
         Check that the images are not blank, and that the cameras are theirs and stand apart"
    )]
    NoOverlap,
    /// The depths that were asked for are far from all that the views show.
    #[error(
        "--depth-range is {} to {}, but the surfaces are about {:.3e} to {:.3e} away. Give it in the unit of the poses",
        limits[0], limits[1], surfaces[0], surfaces[1]
    )]
    DepthLimits {
        /// The nearest and the farthest depth that were asked for.
        limits: [f64; 2],
        /// Those of a view's corners.
        surfaces: [f64; 2],
    },
    /// An image or a map is past the size limit.
    #[error("{name} is {size}, past the limit of {} megapixels. Shrink it with --scale", MAX_PIXELS / 1_000_000)]
    TooLarge {
        /// The view's name.
        name: String,
        /// Its size.
        size: Size,
    },
    /// A view's confidence or normal map does not fit its depth map.
    #[error("the depth map of {name} is {depth}, but its confidence or normal map is {other}. Give maps of one size")]
    UnequalMaps {
        /// The view's name.
        name: String,
        /// The depth map's size.
        depth: Size,
        /// The other map's.
        other: Size,
    },
    /// The depth maps agree far better as crops of their images.
    #[error(
        "its {map} depth maps agree far better as crops of the {image} images than as the whole frames. Give as the scene \
         the folder in which the network saved its own images and cameras, or insist with --grid"
    )]
    Cropped {
        /// The maps' size.
        map: Size,
        /// The images'.
        image: Size,
    },
    /// The depth maps agree far better with their rows reversed.
    #[error("its depth maps agree far better upside down. A PFM file holds the bottom row first: write them so")]
    UpsideDown,
    /// Fusion rejected every pixel.
    #[error("no point survived fusion: {0}. {advice}", advice = .0.advice())]
    NothingFused(Tally),
    /// There is no such graphics card, or it cannot be used. The text gives the cause and the fix.
    #[error("{0}")]
    NoGpu(String),
    /// The graphics card failed.
    #[error("{adapter} failed: {cause}. Finished depth maps are kept: run the command again, or add --device cpu")]
    GpuFailed {
        /// The card's name.
        adapter: String,
        /// What it, or its driver, did.
        cause: String,
    },
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
