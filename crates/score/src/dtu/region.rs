//! Where a mesh sample can affect the score.

use glam::DVec3;
use mvskit_geometry::{Bounds, VoxelMask};
use mvskit_spatial::{PointIndex, Region};

use super::DtuSettings;

/// A sample further out could still change which point thinning keeps, but only along a chain of this
/// many neighbours that are visited in order and decide each other. Such chains die out within a few steps.
const CHAIN_LENGTH: f64 = 32.0;

/// Skipping a sample renumbers the later ones, which acts like another seed. With a fixed reach, the usual
/// cut-offs and thresholds all give the same points.
const MIN_REACH_MM: f64 = 60.0;

/// The observed voxels, and everything within reach of a reference point.
pub struct Relevant<'a> {
    reference: &'a PointIndex,
    mask: &'a VoxelMask,
    reach_mm: f64,
    margin_mm: f64,
}

impl<'a> Relevant<'a> {
    /// `None` without a mask, where every sample is judged.
    pub fn new(reference: &'a PointIndex, mask: &'a VoxelMask, settings: &DtuSettings) -> Option<Self> {
        // With a cut-off above the block's edge, any point of the 27 blocks displaces the fill value.
        let reach_mm = if settings.reach_mm() > settings.block_mm {
            settings.reach_mm().max(2.0 * 3f64.sqrt() * settings.block_mm)
        } else {
            settings.reach_mm().max(MIN_REACH_MM)
        };
        settings.mask.then_some(Self { reference, mask, reach_mm, margin_mm: CHAIN_LENGTH * settings.spacing_mm })
    }

    fn has_observed_voxel(&self, piece: Bounds) -> bool {
        let [width, height, _] = self.mask.shape;
        let in_voxels = |point: DVec3| (point - self.mask.bounds_mm.min) / self.mask.voxel_mm;
        let (low, high) = (in_voxels(piece.min).floor(), in_voxels(piece.max).ceil() + 1.0);
        let [xs, ys, mut zs] = [0, 1, 2].map(|axis| {
            let [start, end] = [low, high].map(|corner| (corner[axis] as usize).min(self.mask.shape[axis]));
            start..end
        });
        let row = |y: usize, z: usize| &self.mask.observed[width * (y + height * z)..][xs.clone()];
        zs.any(|z| ys.clone().any(|y| row(y, z).iter().fold(0, |any, voxel| any | voxel) != 0))
    }
}

impl Region for Relevant<'_> {
    fn bounds(&self) -> Bounds {
        let extent_mm = DVec3::from_array(self.mask.shape.map(|voxels| voxels as f64)) * self.mask.voxel_mm;
        let first = self.mask.bounds_mm.min;
        let voxels = Bounds { min: first - self.mask.voxel_mm, max: first + extent_mm };
        voxels.union(self.reference.bounds().grown(self.reach_mm)).grown(self.margin_mm)
    }

    fn touches(&self, piece: Bounds) -> bool {
        let reach_mm = self.reach_mm + self.margin_mm + piece.diagonal() / 2.0;
        self.has_observed_voxel(piece.grown(self.margin_mm))
            || self.reference.nearest(piece.centre(), reach_mm).is_some()
    }
}
