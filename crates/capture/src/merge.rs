//! From the scans of one scene to its reference, by DTU's recipe.

use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, PositionSlice, Progress, Reference, upper_median};
use mvskit_spatial::{MaskOptions, PointIndex, VisitOrder, observability_mask, thin};
use rayon::prelude::*;

use crate::fit::ground_plane;
use crate::{Error, Result};

/// Two scans overlap where they are this close.
const OVERLAP_MM: f64 = 10.0;

/// Where the ground plane comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ground {
    /// There is none.
    None,
    /// Points with `plane · (p, 1) > 0` are on the object.
    Given(DVec4),
    /// The table is found, and the plane lies this far above it.
    Fitted {
        /// Enough to clear the table's noise.
        height_mm: f64,
    },
}

/// The points of several scans, each with the place that it was recorded from.
#[derive(Debug, Clone, Default)]
pub struct Merged {
    points_mm: Vec<[f32; 3]>,
    recorded_by: Vec<u32>,
    scanners_mm: Vec<DVec3>,
}

impl Merged {
    /// Adds a scan's finite points, or those of them inside `crop_mm`. Gives their number.
    pub fn add(&mut self, points_mm: PositionSlice, scanner_mm: DVec3, crop_mm: Option<Bounds>) -> usize {
        let is_inside = |point: &DVec3| crop_mm.is_none_or(|crop| crop.contains_half_open(*point));
        let kept = points_mm.iter().filter(is_inside).map(|point| point.as_vec3()).filter(|point| point.is_finite());
        let before = self.points_mm.len();
        self.points_mm.extend(kept.map(|point| point.to_array()));
        self.recorded_by.resize(self.points_mm.len(), self.scanners_mm.len() as u32);
        self.scanners_mm.push(scanner_mm);
        self.points_mm.len() - before
    }

    fn scan(&self, index: usize) -> PositionSlice<'_> {
        let [first, end] =
            [index, index + 1].map(|index| self.recorded_by.partition_point(|&by| (by as usize) < index));
        PositionSlice::F32(&self.points_mm[first..end])
    }

    /// For each scan, the median distance of its points from the scan that was made nearest to it, where they overlap.
    /// That is about half the spacing of the points, unless a pose is wrong. `None` with no overlap.
    ///
    /// Only points above `plane` count, since a table agrees with itself however it is turned.
    pub fn disagreements_mm(&self, plane: Option<DVec4>, progress: &dyn Progress) -> Result<Vec<Option<f32>>> {
        let scanners = &self.scanners_mm;
        let is_above = |point: &DVec3| plane.is_none_or(|plane| plane.dot(point.extend(1.0)) > 0.0);
        let one = |own: usize| {
            let apart = |other: &usize| scanners[*other].distance(scanners[own]);
            let others = (0..scanners.len()).filter(|&other| other != own && !self.scan(other).is_empty());
            let Some(other) = others.min_by(|one, other| apart(one).total_cmp(&apart(other))) else { return Ok(None) };
            let index = PointIndex::cancellable(self.scan(other), progress)?;
            let sample = self.scan(own).spread_sample(2000).into_iter().filter(is_above);
            let distances = sample.filter_map(|point| Some(index.nearest(point, OVERLAP_MM)?.distance as f32));
            Ok(upper_median(&mut Vec::from_iter(distances)))
        };
        progress.stage("Comparing the scans", 0);
        (0..scanners.len()).into_par_iter().map(one).collect()
    }

    fn all(&self) -> Result<PositionSlice<'_>> {
        if self.points_mm.is_empty() { Err(Error::NoPoints) } else { Ok(PositionSlice::F32(&self.points_mm)) }
    }

    /// The plane that `ground` stands for.
    pub fn plane(&self, ground: Ground) -> Result<Option<DVec4>> {
        Ok(match ground {
            Ground::None => None,
            Ground::Given(plane) => Some(plane),
            Ground::Fitted { height_mm } => Some(ground_plane(self.all()?)? - DVec4::W * height_mm),
        })
    }

    /// The points thinned to `spacing_mm`, the mask of the rays of all of them, and the plane.
    pub fn reference(
        &self,
        spacing_mm: f64,
        mask: &MaskOptions,
        plane: Option<DVec4>,
        progress: &dyn Progress,
    ) -> Result<Reference> {
        let all = self.all()?;
        let mask = observability_mask(all, &self.recorded_by, &self.scanners_mm, mask, progress)?;
        let points_mm = all.select(&thin(all, spacing_mm, VisitOrder::new(0), progress)?.kept);
        Ok(Reference { points_mm, mask: Some(mask), plane })
    }
}
