//! The cameras of a pair that comes without a scene.

use glam::DVec2;
use mvskit_geometry::Size;
use mvskit_io::layout::middlebury::Calibration;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The cameras of a rectified pair. With a focal length and a baseline, a point cloud is written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rig {
    /// In pixels.
    pub focal: Option<f64>,
    /// In the unit that the cloud is to have.
    pub baseline: Option<f64>,
    /// The left principal point, in pixels. By default, the image's centre.
    pub centre: Option<[f64; 2]>,
    /// How many pixels further right the right principal point is. By default, 0.
    pub doffs: Option<f64>,
}

impl Rig {
    pub(super) fn calibration(&self, size: Size) -> Result<Option<Calibration>> {
        let middle = (DVec2::new(size.width as f64, size.height as f64) - 1.0) / 2.0;
        let (centre_px, offset_px) = (self.centre.map_or(middle, DVec2::from), self.doffs.unwrap_or(0.0));
        let is_length = |value: f64| (1e-9..1e9).contains(&value);
        match (self.focal, self.baseline) {
            (Some(focal), Some(baseline_mm))
                if is_length(focal) && is_length(baseline_mm) && (centre_px + offset_px).is_finite() =>
            {
                Ok(Some(Calibration { focal_px: DVec2::splat(focal), centre_px, offset_px, baseline_mm }))
            }
            _ if *self == Self::default() => Ok(None),
            _ => Err(Error::Options(
                "the calibration is incomplete. Give both --focal and --baseline, above 0, and finite offsets".into(),
            )),
        }
    }
}
