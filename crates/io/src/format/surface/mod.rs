//! Reading a cloud or a mesh in any format, and what the readers of those formats share.

pub(super) mod source;
pub(super) mod text;
pub(super) mod vertices;

use std::path::Path;

use mvskit_geometry::{Progress, Surface};

use self::source::Source;
use super::{obj, ply};
use crate::{Error, Result};

/// Which properties of the vertices to keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attributes {
    /// Leave out normals and colours.
    PositionsOnly,
    /// Keep normals and colours where the file has them.
    All,
}

/// Reads a PLY file, known by its content, or an OBJ file, known by its extension.
///
/// Positions keep their precision and order, non-finite ones included. Triangles keep the order of their corners,
/// and polygons become fans about their first corner. `progress` is polled and warned, but no stage is begun, so
/// several files can be read at once.
pub fn read_surface(path: &Path, attributes: Attributes, progress: &dyn Progress) -> Result<Surface> {
    let source = Source::open(path, progress)?;
    let start = source.read_up_to(source.start, 40)?;
    if start.is_empty() {
        Err(source.truncated("it is empty"))
    } else if start.trim_ascii_start().get(..3).is_some_and(|magic| magic.eq_ignore_ascii_case(b"ply")) {
        ply::read(&source, attributes)
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("obj")) {
        obj::read(&source, attributes)
    } else {
        let cause = format!("it begins with {} rather than \"ply\", and is not named .obj", text::quoted(&start));
        Err(Error::invalid(path, cause, "Give an uncompressed PLY or OBJ file"))
    }
}

/// The triangles of a polygon, as a fan about its first corner. Fewer than three corners give none.
#[inline]
pub(super) fn fan(corners: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    corners.windows(2).skip(1).map(|edge| [corners[0], edge[0], edge[1]])
}

/// Joins the triangles of all blocks, freeing each block as it is copied.
pub(super) fn join(blocks: Vec<Vec<[u32; 3]>>) -> Vec<[u32; 3]> {
    let mut triangles = mvskit_geometry::memory::zeroed_vec(blocks.iter().map(Vec::len).sum());
    triangles.clear();
    triangles.extend(blocks.into_iter().flatten());
    triangles
}
