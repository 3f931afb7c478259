//! Which points are judged, exactly as each program decides it.

use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, VoxelMask};

use super::{DtuProtocol, DtuSettings};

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
        let voxel = offset.to_array().map(|offset| match self.protocol {
            DtuProtocol::Official => round_half_away(offset + 1.0) - 1,
            DtuProtocol::DtuevalPython => round_half_even(offset),
        });
        let [x, y, z] = voxel.map(|index| index as usize);
        let [width, height, depth] = mask.shape;
        x < width && y < height && z < depth && mask.observed[x + width * (y + height * z)] != 0
    }

    /// Whether a reference point counts towards completeness, or is discarded from it.
    #[inline]
    pub fn judges_completeness(&self, point_mm: DVec3) -> bool {
        self.plane.is_none_or(|plane| plane.truncate().dot(point_mm) + plane.w > 0.0)
    }
}

// `f64::round` and its kin are library calls in a portable x86 build, and these run for every point.
// Both are exact from -0.5 up to any voxel index, and negative or too large elsewhere.

#[inline]
fn round_half_away(value: f64) -> i64 {
    let whole = value.clamp(-2.0, 1e15) as i64;
    whole + i64::from(value - whole as f64 >= 0.5)
}

#[inline]
fn round_half_even(value: f64) -> i64 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    (value.clamp(-2.0, 1e15) + ROUNDER - ROUNDER) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_agrees_with_the_standard_library_around_ties() {
        for value in
            (0..2000).map(|halves| f64::from(halves) / 2.0).flat_map(|tie| [tie.next_down(), tie, tie.next_up()])
        {
            assert_eq!(round_half_away(value), value.round() as i64);
            assert_eq!(round_half_even(value - 1.0), (value - 1.0).round_ties_even() as i64);
        }
    }
}
