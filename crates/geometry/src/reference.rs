//! The geometry that a reconstruction is scored against.

use glam::DVec4;

use crate::{Bounds, Positions};

/// The voxels that a scanner observed.
#[derive(Debug, Clone, PartialEq)]
pub struct VoxelMask {
    /// DTU's `BB`. `min` is the centre of the first voxel; `max` need not match `shape`.
    pub bounds_mm: Bounds,
    /// DTU's `Res`.
    pub voxel_mm: f64,
    /// Voxels along x, y and z.
    pub shape: [usize; 3],
    /// Non-zero where observed, with x varying fastest.
    pub observed: Vec<u8>,
}

/// A scanned cloud, with what says where it can be trusted.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// The scanned points, table included.
    pub points_mm: Positions,
    /// Where reconstructed points are judged.
    pub mask: Option<VoxelMask>,
    /// A reference point `p` is on the object if `plane · (p, 1) > 0`. Not normalised.
    pub plane: Option<DVec4>,
}
