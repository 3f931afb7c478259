//! Calibrated views of one scene. Algorithms see a [`Scene`] and never learn where it came from.

pub mod check;
mod error;
pub mod neighbours;
mod reframe;
mod scene;

pub use error::{Error, Result};
pub use scene::{DepthRange, Scene, View, ViewSource};
