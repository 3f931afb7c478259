//! Synthetic data sets with exact geometry, each in its benchmark's own layout.

mod output;
mod tabletop;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use mvskit_geometry::Size;
/// The renderer, for scenes of your own.
pub use mvskit_simulate as studio;
pub use mvskit_simulate::tabletop::Up;
use serde::Serialize;

pub use self::tabletop::{TabletopOptions, tabletop};
use crate::{Error, Result};

/// What was written.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SimulateReport {
    /// The data set's root: what `score dtu` takes as `--dataset`.
    pub dataset: PathBuf,
    /// The folder of each scene or sequence: what commands take as a scene.
    pub scenes: Vec<PathBuf>,
    /// The cameras of each scene.
    pub views: usize,
    /// The photographs in all.
    pub images: usize,
    /// Their size.
    pub size: Size,
    /// The points of the reference cloud, if there is one.
    pub reference_points: Option<usize>,
    /// The mesh that was photographed, if it was written.
    pub surface: Option<PathBuf>,
    /// The time that it all took.
    pub seconds: f64,
}

fn check_range<T: PartialOrd + std::fmt::Display>(flag: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Options(format!("--{flag} is {value}. Give a value from {} to {}", range.start(), range.end())))
}

/// Bounds how many views are in memory at once: they are taken in groups of this many.
fn views_at_once(pixels_per_view: usize) -> usize {
    const PIXELS_IN_MEMORY: usize = 200_000_000;
    (PIXELS_IN_MEMORY / pixels_per_view.max(1)).clamp(1, 2 * rayon::current_num_threads())
}
