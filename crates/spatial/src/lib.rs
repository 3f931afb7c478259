//! Exact searches over many points.
//!
//! Kernels narrow their candidates with f32 vectors and leave every close call to f64, so no result
//! depends on the instruction set or the number of threads.

mod forest;
mod lanes;
mod nearest;
mod observability;
mod sample;
mod thin;

pub use forest::Forest;
pub use nearest::{Neighbour, PointIndex};
pub use observability::{MAX_VOXELS, MaskOptions, observability_mask};
pub use sample::{Region, Samples, sample_mesh};
pub use thin::{Thinned, VisitOrder, thin};

use mvskit_geometry::{Cancelled, PositionSlice};
use rayon::prelude::*;

/// The most points that one cloud may hold, mesh samples included.
pub const MAX_POINTS: usize = 1_000_000_000;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Points or triangles could not be processed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are more than [`MAX_POINTS`].
    #[error("{0} points are more than the limit of {MAX_POINTS}. Crop or subsample the cloud")]
    TooManyPoints(usize),
    /// A coordinate is NaN or infinite.
    #[error("a point is not finite. Remove such points first")]
    NotFinite,
    /// The spacing is not a usable length.
    #[error("the spacing is {0}. Give a length between 1e-30 and 1e30")]
    Spacing(f64),
    /// Sampling would make more points than the limit.
    #[error(
        "sampling the mesh every {spacing} would make more than {limit} points. \
         Check its unit, crop it, or give a larger --spacing"
    )]
    TooManySamples {
        /// The spacing that was asked for.
        spacing: f64,
        /// The most samples that are made.
        limit: u64,
    },
    /// A triangle names a vertex that does not exist.
    #[error("a triangle uses vertex {index}, but there are only {vertices}. Indices start at 0")]
    VertexIndex {
        /// The index.
        index: u32,
        /// How many vertices there are.
        vertices: usize,
    },
    /// An observability mask would be empty or too large.
    #[error(
        "the mask would have sides of {0:?} voxels, and the limit is 1 to {MAX_VOXELS} in all. \
         Check the unit, remove stray points, or give larger voxels"
    )]
    MaskSize([f64; 3]),
    /// The rays of an observability mask are ill described.
    #[error("cannot build the mask: {0}")]
    MaskRays(String),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Refuses triangles that name a vertex past the last of `vertices`.
pub fn check_triangles(triangles: &[[u32; 3]], vertices: usize) -> Result<()> {
    let last = triangles.as_flattened().par_chunks(1 << 18).filter_map(|chunk| chunk.iter().copied().max()).max();
    last.filter(|&index| index as usize >= vertices).map_or(Ok(()), |index| Err(Error::VertexIndex { index, vertices }))
}

fn check_count(points: PositionSlice) -> Result<()> {
    if points.len() <= MAX_POINTS { Ok(()) } else { Err(Error::TooManyPoints(points.len())) }
}

fn check_spacing(spacing: f64) -> Result<()> {
    if (1e-30..=1e30).contains(&spacing) { Ok(()) } else { Err(Error::Spacing(spacing)) }
}
