//! DTU's cameras without its images.

use std::path::Path;

use mvskit_geometry::Silent;
use mvskit_scene::Scene;

use super::folder::Folder;
use super::{OpenOptions, dtu_official};
use crate::{Error, Result};

/// Every calibrated position, from any folder near `Calibration/cal18`.
pub fn open_dtu_calibration(dataset: &Path) -> Result<Scene> {
    let root = Folder::list(dataset)?;
    let found = dtu_official::calibration_below(&root).or_else(|| dtu_official::calibration_folder(&root));
    let missing =
        || Error::invalid(dataset, "DTU's Calibration/cal18 is not in or near it", "Unpack SampleSet.zip there");
    Ok(super::open(&found.ok_or_else(missing)?.path, &OpenOptions::default(), &Silent)?.scene)
}
