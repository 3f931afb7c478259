//! From calibrated photographs to surfaces.
//!
//! [`patchmatch`] gives each view a depth map, and [`fusion`] joins anyone's depth maps into a point cloud.

mod cache;
mod error;
pub mod fusion;
mod lanes;
mod likely_grid;
mod maps;
pub mod patchmatch;

pub use error::{Error, Result};
pub use likely_grid::likely_grid;
pub use maps::DepthMaps;
