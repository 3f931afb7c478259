//! The protocol's constants.

use serde::{Deserialize, Serialize};

use crate::error::check_length;
use crate::{Error, Result};

/// Whose rules to follow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DtuProtocol {
    /// The MATLAB code that ships with the data set.
    #[default]
    Official,
    /// jzhangbs/DTUeval-python.
    DtuevalPython,
}

/// Everything that decides a DTU score, other than the surface and the reference.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DtuSettings {
    /// Whose rules to follow.
    #[serde(rename = "name", alias = "protocol")]
    pub protocol: DtuProtocol,
    /// Chooses the order of thinning.
    pub seed: u64,
    /// For sampling meshes and for thinning.
    pub spacing_mm: f64,
    /// Distances from here on are discarded.
    pub cutoff_mm: f64,
    /// The edge of the official code's blocks, and the port's `patch_size`.
    pub block_mm: f64,
    /// Whether accuracy is limited to the observability mask.
    pub mask: bool,
    /// Whether completeness is limited to the points above the ground plane.
    pub plane: bool,
    /// For precision and recall.
    pub thresholds_mm: Vec<f64>,
}

impl Default for DtuSettings {
    fn default() -> Self {
        Self {
            protocol: DtuProtocol::Official,
            seed: 0,
            spacing_mm: 0.2,
            cutoff_mm: 20.0,
            block_mm: 60.0,
            mask: true,
            plane: true,
            thresholds_mm: vec![1.0, 2.0],
        }
    }
}

impl DtuSettings {
    /// Refuses values that have no meaning.
    pub fn check(&self) -> Result<()> {
        check_length("spacing", self.spacing_mm)?;
        check_length("cutoff", self.cutoff_mm)?;
        if !(1.0..=1e30).contains(&self.block_mm) {
            return Err(Error::Setting { flag: "block", value: self.block_mm, expected: "1 mm or more" });
        }
        self.thresholds_mm.iter().try_for_each(|&threshold| check_length("thresholds", threshold))
    }

    /// How these settings depart from the published protocol, as flags. Empty if the score is comparable.
    pub fn changes(&self) -> Vec<String> {
        let published = Self::default();
        let lengths = [
            ("spacing", self.spacing_mm, published.spacing_mm),
            ("cutoff", self.cutoff_mm, published.cutoff_mm),
            ("block", self.block_mm, published.block_mm),
        ];
        let lengths = lengths.into_iter().filter(|(_, ours, theirs)| ours != theirs);
        let switches = [("--no-mask", self.mask), ("--no-plane", self.plane)].into_iter().filter(|(_, on)| !on);
        lengths
            .map(|(flag, value, _)| format!("--{flag} {value}"))
            .chain(switches.map(|(flag, _)| flag.into()))
            .collect()
    }

    /// No figure depends on a distance above this.
    pub(super) fn reach_mm(&self) -> f64 {
        self.thresholds_mm.iter().copied().fold(self.cutoff_mm, f64::max)
    }
}
