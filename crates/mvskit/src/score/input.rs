//! The forms that a surface to score can come in.

use std::path::Path;

use mvskit_geometry::{PointCloud, PositionSlice, Progress, Surface, with_slice};
use mvskit_io::format::{Attributes, read_surface};

use crate::{Error, Result};

/// A cloud or mesh in memory.
pub enum SurfaceInput<'a> {
    /// Its memory is freed as soon as it is thinned.
    Owned(Surface),
    /// Vertices and triangles, which are not copied unless they have to be moved or culled.
    Borrowed(PositionSlice<'a>, &'a [[u32; 3]]),
}

impl SurfaceInput<'_> {
    pub(super) fn parts(&self) -> (PositionSlice<'_>, &[[u32; 3]]) {
        match self {
            Self::Owned(surface) => (surface.vertices.positions.as_slice(), &surface.triangles),
            Self::Borrowed(vertices, triangles) => (*vertices, triangles),
        }
    }

    pub(super) fn into_owned(self) -> Surface {
        match self {
            Self::Owned(surface) => surface,
            Self::Borrowed(vertices, triangles) => Surface {
                vertices: with_slice!(vertices, points => PointCloud::new(points.to_vec())),
                triangles: triangles.into(),
            },
        }
    }
}

/// A cloud or mesh, in a file or in memory.
pub enum Source<'a> {
    /// A PLY or OBJ file.
    File(&'a Path),
    /// Arrays.
    Memory(SurfaceInput<'a>),
}

impl<'a> From<&'a Path> for Source<'a> {
    fn from(path: &'a Path) -> Self {
        Self::File(path)
    }
}

impl From<Surface> for Source<'_> {
    fn from(surface: Surface) -> Self {
        Self::Memory(SurfaceInput::Owned(surface))
    }
}

impl<'a> Source<'a> {
    pub(super) fn path(&self) -> Option<&'a Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub(super) fn load(self, attributes: Attributes, progress: &dyn Progress) -> Result<SurfaceInput<'a>> {
        match self {
            Self::File(path) => Ok(SurfaceInput::Owned(read_surface(path, attributes, progress)?)),
            Self::Memory(surface) => Ok(surface),
        }
    }
}

/// For `map_err`: names the file, if there is one.
pub(super) fn naming<E: Into<Error>>(path: Option<&Path>) -> impl Fn(E) -> Error + '_ {
    move |cause| match path {
        Some(path) => Error::on(path)(cause),
        None => cause.into(),
    }
}
