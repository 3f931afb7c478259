//! What a camera or a ray sees of a surface.
//!
//! [`Mesh::first_hits`] serves pinhole cameras, and needs no preparation. [`RayCaster`] serves any other rays.
//! No ray passes between triangles that share an edge or a corner, and triangles have two sides. [`Discs`] stand in for the
//! surface of a cloud. Results depend neither on the instruction set nor on the number of threads.

mod cloud;
pub mod lanes;
mod mesh;
mod raster;
mod rays;
mod tree;

pub use cloud::Discs;
pub use mesh::{Hits, Mesh, NO_FACE};
pub use rays::{PacketHits, RayCaster, Rays};

use mvskit_geometry::{Cancelled, Image, Size};

/// The most pixels along either side of an image.
pub const MAX_SIDE: usize = 16_384;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A surface could not be rendered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The image is empty, or larger than [`MAX_SIDE`].
    #[error("cannot render an image of {0}. Give a size from 1 to {MAX_SIDE} pixels on each side")]
    Size(Size),
    /// The points or triangles are unusable.
    #[error(transparent)]
    Surface(#[from] mvskit_spatial::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// What a camera sees of a surface.
#[derive(Debug, Clone, PartialEq)]
pub struct Maps {
    /// z in the camera's frame, or 0 where there is no surface.
    pub depth: Image<f32>,
    /// If asked for: unit normals in the camera's frame and towards it, or zero where there is no surface.
    pub normals: Option<Image<[f32; 3]>>,
}

/// Refuses a size that cannot be rendered.
pub fn check_size(size: Size) -> Result<()> {
    let fits = |side| (1..=MAX_SIDE).contains(&side);
    if fits(size.width) && fits(size.height) { Ok(()) } else { Err(Error::Size(size)) }
}
