//! Which points are judged, exactly as each program decides it.

use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, VoxelMask};

use super::{DtuProtocol, DtuSettings};
use crate::rounding::{round_half_away, round_half_even};

pub struct Rules<'a> {
    protocol: DtuProtocol,
    mask: Option<&'a VoxelMask>,
    plane: Option<DVec4>,
    first_voxel_mm: DVec3,
    /// The official block grid, or the port's enlarged box.
    pub scope_mm: Bounds,
}

impl<'a> Rules<'a> {
    pub fn new(settings: &DtuSettings, mask: &'a VoxelMask, plane: Option<DVec4>) -> Self {
        let Bounds { min, max } = mask.bounds_mm;
        let block_mm = settings.block_mm;
        let (first_voxel_mm, scope_mm) = match settings.protocol {
            DtuProtocol::Official => {
                (min, Bounds { min, max: min + block_mm * (((max - min) / block_mm).floor() + 1.0) })
            }
            // The port rounds the box to f32, and enlarges it in f32.
            DtuProtocol::DtuevalPython => {
                let (min, max) = (min.as_vec3(), max.as_vec3());
                let scope =
                    Bounds { min: (min - block_mm as f32).as_dvec3(), max: (max + (2.0 * block_mm) as f32).as_dvec3() };
                (min.as_dvec3(), scope)
            }
        };
        Self {
            protocol: settings.protocol,
            mask: settings.mask.then_some(mask),
            plane: plane.filter(|_| settings.plane),
            first_voxel_mm,
            scope_mm,
        }
    }

    /// Whether a reconstructed point counts towards accuracy, or is discarded from it.
    #[inline]
    pub fn judges_accuracy(&self, point_mm: DVec3) -> bool {
        if self.protocol == DtuProtocol::DtuevalPython && !self.scope_mm.contains_half_open(point_mm) {
            return false;
        }
        let Some(mask) = self.mask else { return true };
        let offset = (point_mm - self.first_voxel_mm) / mask.voxel_mm;
        // A negative index wraps to a huge one.
        let index = |offset: f64| match self.protocol {
            DtuProtocol::Official => (round_half_away(offset + 1.0) - 1) as usize,
            DtuProtocol::DtuevalPython => round_half_even(offset) as usize,
        };
        let (x, y, z) = (index(offset.x), index(offset.y), index(offset.z));
        let [width, height, depth] = mask.shape;
        x < width && y < height && z < depth && mask.observed[x + width * (y + height * z)] != 0
    }

    /// Whether a reference point counts towards completeness, or is discarded from it.
    #[inline]
    pub fn judges_completeness(&self, point_mm: DVec3) -> bool {
        self.plane.is_none_or(|plane| plane.truncate().dot(point_mm) + plane.w > 0.0)
    }
}
