//! Choosing what to open.

use std::convert::Infallible;
use std::str::FromStr;

use mvskit_geometry::Size;
use serde::{Deserialize, Serialize};

use super::Layout;
use super::middlebury::Resolution;

/// Which scene and views to open, and what the files leave unsaid.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenOptions {
    /// Which scene, where the folder holds several.
    pub scan: Option<Scan>,
    /// DTU's lighting, 0 to 6 (by default 3, the most diffuse), or Middlebury's illumination, 1 to 3 (by default 1).
    pub light: Option<Light>,
    /// The seed of [`Light::Random`].
    pub light_seed: u64,
    /// Middlebury's exposure, 0 to 2 (by default 2).
    pub exposure: Option<u8>,
    /// The ids of the views to keep, from 0. By default, all.
    pub views: Option<Vec<u32>>,
    /// Which layout, where the folder fits several.
    pub layout: Option<Layout>,
    /// The image size that K is for, if the images are that whole frame resized.
    pub k_size: Option<Size>,
    /// Multiplies the depth maps, where their unit is not that of the poses.
    pub depth_scale: Option<f64>,
    /// The value of a Middlebury 2006 scene's `dmin.txt`, in full-size pixels.
    pub dmin: Option<f64>,
    /// The size of a Middlebury 2006 scene, where neither its height nor its path tells.
    pub resolution: Option<Resolution>,
    /// Also keep the cameras that have no image. A scene with no images at all keeps them anyway.
    pub all_cameras: bool,
    /// Open a Middlebury 2006 scene without `dmin.txt`. Its views agree with each other, but its 3D is distorted.
    pub allow_projective: bool,
    /// Read the photographs as matching needs them: 16-bit files are scaled by the bits that the scene uses, and
    /// alpha is a mask. Otherwise they keep their stored brightness, as scoring needs.
    #[serde(skip)]
    pub for_matching: bool,
}

impl OpenOptions {
    /// These options, with [`Self::for_matching`] set.
    pub fn matching(&self) -> Self {
        Self { for_matching: true, ..self.clone() }
    }
}

/// One scene among several.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scan {
    /// The number in the folder's name: 24 for `scan24`, `scan024_train` or `0024`.
    Number(u32),
    /// The folder's name, or the end of its path, in any case: `Aloe`, `HalfSize/Aloe`.
    Name(String),
}

impl From<u32> for Scan {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl FromStr for Scan {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.parse().map_or_else(|_| Self::Name(text.into()), Self::Number))
    }
}

impl std::fmt::Display for Scan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

/// The lighting to take each image under. In JSON it is a number, `"random"` or `"max"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Light {
    /// A seeded draw for each image, as in the lighting experiment of DTU's paper.
    Random,
    /// DTU's `rect_001_max.png`.
    Max,
    /// The number in the file or folder names.
    #[serde(untagged)]
    Index(u8),
}

impl FromStr for Light {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "random" => Ok(Self::Random),
            "max" => Ok(Self::Max),
            _ => text.parse().map(Self::Index).map_err(|_| "give a lighting's number, `random` or `max`"),
        }
    }
}

impl std::fmt::Display for Light {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Random => formatter.write_str("random"),
            Self::Max => formatter.write_str("max"),
            Self::Index(index) => index.fmt(formatter),
        }
    }
}
