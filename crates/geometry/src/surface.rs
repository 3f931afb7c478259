//! Point clouds and triangle meshes.

use glam::DVec3;

/// A type that coordinates are stored in.
pub trait Coordinate: bytemuck::Pod + PartialOrd + Into<f64> + Send + Sync + std::fmt::Debug {
    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// The same point in f64, exactly.
    #[inline(always)]
    fn widen(point: [Self; 3]) -> DVec3 {
        DVec3::new(point[0].into(), point[1].into(), point[2].into())
    }
}

impl Coordinate for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Coordinate for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Points at the precision they came in: narrowing would move them, and widening doubles their memory.
#[derive(Debug, Clone, PartialEq)]
pub enum Positions {
    /// Single precision.
    F32(Vec<[f32; 3]>),
    /// Double precision.
    F64(Vec<[f64; 3]>),
}

/// Runs one generic expression on the vector inside [`Positions`], whichever its precision.
#[macro_export]
macro_rules! with_positions {
    ($positions:expr, $points:pat => $body:expr) => {
        match $positions {
            $crate::Positions::F32($points) => $body,
            $crate::Positions::F64($points) => $body,
        }
    };
}

impl Positions {
    /// The number of points.
    pub fn len(&self) -> usize {
        with_positions!(self, points => points.len())
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One point, exactly. Panics past the end, as indexing does.
    #[inline]
    pub fn get(&self, index: usize) -> DVec3 {
        with_positions!(self, points => Coordinate::widen(points[index]))
    }

    /// All points in order, exactly.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = DVec3> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl Default for Positions {
    fn default() -> Self {
        Self::F32(Vec::new())
    }
}

impl From<Vec<[f32; 3]>> for Positions {
    fn from(points: Vec<[f32; 3]>) -> Self {
        Self::F32(points)
    }
}

impl From<Vec<[f64; 3]>> for Positions {
    fn from(points: Vec<[f64; 3]>) -> Self {
        Self::F64(points)
    }
}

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
