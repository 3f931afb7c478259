//! Choosing what to download.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;
use serde::{Deserialize, Serialize};

use crate::dtu::Split;
use crate::layout::Light;

/// A data set that can be downloaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dataset {
    /// DTU MVS.
    Dtu,
    /// Middlebury's 2006 stereo scenes.
    Middlebury2006,
    /// MVS-Synth.
    MvsSynth,
}

impl Dataset {
    /// What its authors ask of those who use it.
    pub fn terms(self) -> &'static str {
        match self {
            Self::Dtu => {
                "DTU MVS is free to use if you cite Jensen et al., CVPR 2014, or Aanæs et al., IJCV 2016. Its authors \
                 name no licence, and say nothing of commercial use or redistribution."
            }
            Self::Middlebury2006 => {
                "The authors of Middlebury 2006 ask you to cite Scharstein and Pal, CVPR 2007, or Hirschmüller and \
                 Scharstein, CVPR 2007. They name no licence."
            }
            Self::MvsSynth => {
                "MVS-Synth is for research and educational use only. Cite Huang et al., DeepMVS, CVPR 2018."
            }
        }
    }
}

/// A kind of file that DTU has for each scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// The rectified images, with the cameras.
    Images,
    /// The reference cloud, the mask and the plane, with the cameras.
    Reference,
    /// The images before rectification, with the cameras.
    Cleaned,
    /// The clouds of the three methods in DTU's papers.
    Baselines,
    /// The meshes of those clouds.
    Surfaces,
}

impl FromStr for Dataset {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::deserialize(name.to_ascii_lowercase().into_deserializer())
    }
}

impl FromStr for Part {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::deserialize(name.to_ascii_lowercase().into_deserializer())
    }
}

/// Which files to fetch, and from where.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DownloadOptions {
    /// DTU's scans (`24`, `1-6`), Middlebury's scenes (`Aloe`) or MVS-Synth's sequences (`7`). For the last two, none
    /// means all.
    pub scans: Vec<String>,
    /// Adds the scans of a DTU split.
    pub split: Option<Split>,
    /// DTU's lightings (by default 3) or Middlebury's illuminations. [`Light::Random`] takes all that it draws from.
    pub lights: Vec<Light>,
    /// Middlebury's exposures.
    pub exposures: Vec<u8>,
    /// Middlebury's `full`, `half` or `third` (the default); MVS-Synth's `1080`, `720` or `540` (the default).
    pub size: Option<String>,
    /// Middlebury's seven views rather than the two that have disparities.
    pub all_views: bool,
    /// The kinds of DTU file. By default, images and reference.
    pub only: Vec<Part>,
    /// In place of the authors' server: a mirror's address, a folder of archives, or one archive at either.
    pub from: Option<String>,
    /// Replace files that differ from the archive's, rather than stop at them.
    pub replace: bool,
    /// Report what would be fetched, and write nothing.
    pub dry_run: bool,
    /// Attempts after a connection fails, counted afresh whenever data arrives.
    pub retries: u32,
}

impl Default for DownloadOptions {
    fn default() -> Self {
        Self {
            scans: Vec::new(),
            split: None,
            lights: Vec::new(),
            exposures: Vec::new(),
            size: None,
            all_views: false,
            only: Vec::new(),
            from: None,
            replace: false,
            dry_run: false,
            retries: 8,
        }
    }
}
