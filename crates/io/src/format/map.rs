//! Maps of one float a pixel, in whichever format.

use std::path::Path;

use mvskit_geometry::Image;

use super::{exr, npz, pfm};
use crate::Result;

/// Reads EXR or NPY by the file's extension, and otherwise PFM.
pub fn read_map(path: &Path) -> Result<Image<f32>> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "exr" => exr::read(path),
        "npy" => npz::read_map(path),
        _ => pfm::read(path),
    }
}
