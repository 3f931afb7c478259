//! Point clouds and triangle meshes.

use crate::Positions;

/// Points, with one normal and one colour each where present.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PointCloud {
    /// The points. They may be non-finite, as files hold such points.
    pub positions: Positions,
    /// Normals, not necessarily of unit length.
    pub normals: Option<Vec<[f32; 3]>>,
    /// sRGB colours.
    pub colors: Option<Vec<crate::Rgb>>,
}

impl PointCloud {
    /// A cloud of bare points.
    pub fn new(positions: impl Into<Positions>) -> Self {
        Self { positions: positions.into(), normals: None, colors: None }
    }
}

/// A triangle mesh, or a point cloud if it has no triangles.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Surface {
    /// The vertices, including any that no triangle uses.
    pub vertices: PointCloud,
    /// Indices into `vertices`.
    pub triangles: Vec<[u32; 3]>,
}

impl Surface {
    /// Whether there are triangles.
    pub fn is_mesh(&self) -> bool {
        !self.triangles.is_empty()
    }
}

impl From<PointCloud> for Surface {
    fn from(vertices: PointCloud) -> Self {
        Self { vertices, triangles: Vec::new() }
    }
}
