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

use mvskit_geometry::{Camera, Cancelled, Image, PositionSlice, Progress, Size};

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

/// A mesh or a cloud, ready for any number of cameras.
pub enum Renderer<'a> {
    /// It has triangles.
    Mesh(Mesh<'a>),
    /// It has none.
    Cloud(Discs),
}

impl<'a> Renderer<'a> {
    /// Borrows a mesh or, if there are no `triangles`, fits discs to a cloud.
    pub fn new(vertices: PositionSlice<'a>, triangles: &'a [[u32; 3]], progress: &dyn Progress) -> Result<Self> {
        if triangles.is_empty() {
            Discs::new(vertices, progress).map(Self::Cloud)
        } else {
            Mesh::new(vertices, triangles).map(Self::Mesh)
        }
    }

    /// Depth, and normals if wanted, on one thread.
    pub fn render(&self, camera: &Camera, with_normals: bool) -> Result<Maps> {
        match self {
            Self::Mesh(mesh) => mesh.render(camera, with_normals),
            Self::Cloud(discs) => discs.render(camera, with_normals),
        }
    }
}

/// Refuses a size that cannot be rendered.
pub fn check_size(size: Size) -> Result<()> {
    let fits = |side| (1..=MAX_SIDE).contains(&side);
    if fits(size.width) && fits(size.height) { Ok(()) } else { Err(Error::Size(size)) }
}
