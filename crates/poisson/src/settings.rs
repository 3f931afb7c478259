//! The parameters, named and scaled as in Kazhdan's PoissonRecon and SurfaceTrimmer.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How far below the cloud's median density `auto_trim` cuts: where points are a sixteenth as dense.
const AUTO_TRIM_DROP: f32 = 2.0;

/// How to mesh a cloud.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The finest grid has 2^depth cells along a cube 1.1 times the cloud's longest side. From 3 to 12.
    /// Each step takes up to four times the time and memory, until the cells are as small as the points' spacing.
    pub depth: u32,
    /// How strongly the surface is pulled to the points. 0 is unscreened, and 4 is the paper's choice.
    pub point_weight: f32,
    /// The grid is refined while a cell on the surface holds this many points. Raising it smooths noise.
    pub samples_per_node: f32,
    /// Cut away the surface where the points are too sparse to refine the grid to this depth.
    pub trim: Option<f32>,
    /// Trim at 2 below the cloud's median density, or below `depth` if that is lower.
    pub auto_trim: bool,
    /// Trimming leaves no holes, and no cut-off pieces, smaller than this share of the untrimmed area.
    pub island_ratio: f32,
    /// Estimate normals even if the cloud has them.
    pub estimate_normals: bool,
    /// Use the cloud's normals even if many point against their neighbours', as on the two sides of a thin sheet.
    pub trust_normals: bool,
    /// How many points each estimated normal is fitted to.
    pub normal_neighbours: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            depth: 11,
            point_weight: 4.0,
            samples_per_node: 1.5,
            trim: None,
            auto_trim: false,
            island_ratio: 0.001,
            estimate_normals: false,
            trust_normals: false,
            normal_neighbours: 20,
        }
    }
}

impl Settings {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Result<()> {
        check_range("--depth", self.depth, 3..=12)?;
        check_range("--point-weight", self.point_weight, 0.0..=1000.0)?;
        check_range("--samples-per-node", self.samples_per_node, 1.0..=1000.0)?;
        check_range("--trim", self.trim.unwrap_or_default(), 0.0..=20.0)?;
        check_range("--island-ratio", self.island_ratio, 0.0..=0.5)?;
        check_normal_neighbours(self.normal_neighbours)?;
        if self.auto_trim && self.trim.is_some() {
            return Err(Error::Settings("--trim and --auto-trim contradict each other. Give one of them".into()));
        }
        Ok(())
    }

    pub(crate) fn trim_for(&self, median_density: f32) -> Option<f32> {
        self.trim.or(self.auto_trim.then_some(median_density.min(self.depth as f32) - AUTO_TRIM_DROP))
    }
}

pub fn check_normal_neighbours(neighbours: usize) -> Result<()> {
    check_range("--normal-neighbours", neighbours, 4..=256)
}

fn check_range<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Settings(format!("{name} is {value}. Give a value from {} to {}", range.start(), range.end())))
}
