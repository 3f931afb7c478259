//! What a caller can choose.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How to match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The trade between time and accuracy.
    pub preset: Preset,
    /// The disparities to try. `None` finds them from the images. Time and memory grow with its length.
    pub range: Option<DisparityRange>,
}

/// The trade between time and accuracy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Semi-global matching in bands of 64 rows.
    Fast,
    /// Semi-global matching of the whole image, with planes for blank regions and sub-pixel refinement.
    #[default]
    Default,
}

/// Whole disparities, with both ends included. A left pixel at x matches the right pixel at x - disparity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisparityRange {
    /// The smallest, which is negative if the cameras converge.
    pub min: i32,
    /// The largest.
    pub max: i32,
}

impl DisparityRange {
    /// The number of disparities.
    pub(crate) fn levels(self) -> usize {
        self.max.abs_diff(self.min) as usize + 1
    }
}

impl std::fmt::Display for DisparityRange {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.min, self.max)
    }
}

impl FromStr for DisparityRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (min, max) = text.split_once(':')?;
            Some(Self { min: min.trim().parse().ok()?, max: max.trim().parse().ok()? })
        };
        parse().filter(|range| range.min < range.max).ok_or("write two whole numbers, the smaller first, such as 0:128")
    }
}
