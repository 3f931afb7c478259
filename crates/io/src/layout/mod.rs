//! The ways that data sets lie on disk. [`open`] recognises one and gives a [`Scene`].

mod assemble;
mod calibration;
pub mod colmap;
mod dtu_copies;
mod dtu_extras;
mod dtu_official;
mod find;
mod folder;
mod frame;
pub mod idr;
pub mod middlebury;
mod mvs_synth;
pub mod mvsnet;
mod names;
pub mod nerfstudio;
mod options;
mod par;
mod source;
mod text;
mod transform;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DAffine3;
use mvskit_geometry::{Camera, Progress};
use mvskit_scene::{DepthRange, Scene};
use serde::{Deserialize, Serialize};

pub use self::calibration::open_dtu_calibration;
pub use self::dtu_extras::{DtuExtras, dtu_extras};
pub use self::find::{Found, find_scenes};
pub use self::folder::id_ranges;
pub use self::folder::some_of;
pub use self::names::{image_files, natural_key};
pub use self::options::{Light, OpenOptions, Scan};
pub use self::source::ViewFiles;
pub use self::text::{json as read_json, rows};
pub use self::transform::read_transform;
use crate::Result;

/// A way of laying out a scene's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Layout {
    /// DTU's own release.
    Dtu,
    /// MVSNet's test scenes, training copy and outputs.
    Mvsnet,
    /// `cameras.npz`: IDR, NeuS, MonoSDF and pixelNeRF.
    Idr,
    /// A COLMAP model, as text or binary.
    Colmap,
    /// `transforms.json`.
    Nerfstudio,
    /// A sequence of MVS-Synth.
    MvsSynth,
    /// Middlebury's 2006 stereo scenes.
    Middlebury2006,
    /// Middlebury's 2014 stereo scenes, with `calib.txt`.
    Middlebury2014,
    /// Middlebury's multi-view scenes, with `*_par.txt`.
    MiddleburyPar,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[
        Self::Dtu,
        Self::Mvsnet,
        Self::Idr,
        Self::Colmap,
        Self::Nerfstudio,
        Self::MvsSynth,
        Self::Middlebury2006,
        Self::Middlebury2014,
        Self::MiddleburyPar,
    ];

    /// The name in flags and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dtu => "dtu",
            Self::Mvsnet => "mvsnet",
            Self::Idr => "idr",
            Self::Colmap => "colmap",
            Self::Nerfstudio => "nerfstudio",
            Self::MvsSynth => "mvs-synth",
            Self::Middlebury2006 => "middlebury2006",
            Self::Middlebury2014 => "middlebury2014",
            Self::MiddleburyPar => "middlebury-par",
        }
    }

    fn recognises(self, folder: &folder::Folder) -> bool {
        match self {
            Self::Dtu => dtu_official::recognises(folder),
            Self::Mvsnet => mvsnet::recognises(folder),
            Self::Middlebury2006 => middlebury::y2006::recognises(folder),
            Self::Middlebury2014 => middlebury::y2014::recognises(folder),
            Self::Colmap => colmap::recognises(folder),
            Self::MvsSynth => mvs_synth::recognises(folder),
            Self::Idr | Self::Nerfstudio | Self::MiddleburyPar => {
                folder.files().any(|(name, _)| self.has_camera_file(name))
            }
        }
    }

    /// Whether a file of this lower-case name holds all of a scene's cameras, and so can stand for the scene.
    fn has_camera_file(self, name: &str) -> bool {
        match self {
            Self::Idr => idr::is_camera_file(name),
            Self::Colmap => colmap::is_camera_file(name),
            Self::Nerfstudio => nerfstudio::is_camera_file(name),
            Self::Middlebury2014 => name == "calib.txt",
            Self::MiddleburyPar => par::is_camera_file(name),
            Self::Dtu | Self::Mvsnet | Self::MvsSynth | Self::Middlebury2006 => false,
        }
    }

    fn read(self, reading: &mut assemble::Reading) -> Result<Vec<frame::Frame>> {
        match self {
            Self::Dtu => dtu_official::read(reading),
            Self::Mvsnet => mvsnet::read(reading),
            Self::Idr => idr::read(reading),
            Self::Colmap => colmap::read(reading),
            Self::Nerfstudio => nerfstudio::read(reading),
            Self::MvsSynth => mvs_synth::read(reading),
            Self::Middlebury2006 => middlebury::y2006::read(reading),
            Self::Middlebury2014 => middlebury::y2014::read(reading),
            Self::MiddleburyPar => par::read(reading),
        }
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

impl std::str::FromStr for Layout {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|layout| layout.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|layout| layout.name()).collect();
            format!("the layouts are {}", names.join(", "))
        })
    }
}

/// A scene, and what its reader found out about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Opened {
    /// The chosen views.
    pub scene: Scene,
    /// The layout that was read.
    pub layout: Layout,
    /// The scene's own folder, which may be below the path that was given.
    pub folder: PathBuf,
    /// The number in that folder's name, as in `scan24`.
    pub scan: Option<u32>,
    /// What the files do not say and the reader took for granted or undid, one sentence each.
    pub assumptions: Vec<String>,
    /// The files of each view, by id.
    pub files: BTreeMap<u32, ViewFiles>,
    /// Whether the depth maps are a method's output rather than a reference.
    pub depth_is_estimate: bool,
    /// Whether lens distortion is removed from the images as they are loaded.
    pub undistorted: bool,
    /// IDR's `scale_mat`.
    pub world_from_normalised: Option<DAffine3>,
    /// A COLMAP model's points, or those that `transforms.json` names.
    pub points: Option<colmap::PointsFile>,
}

/// Opens the scene at or below `path`. Only cameras and image headers are read.
pub fn open(path: &Path, options: &OpenOptions, progress: &dyn Progress) -> Result<Opened> {
    find::choose(path, options)?.open(options, progress)
}

/// Whether a file of this name, such as `cameras.npz`, can be given in place of its scene's folder.
pub fn is_scene_file(name: &str) -> bool {
    Layout::ALL.iter().any(|layout| layout.has_camera_file(&name.to_lowercase()))
}

/// Reads one `cam.txt`, or a projection matrix such as DTU's `pos_001.txt`. The image size is guessed from K.
pub fn read_camera(path: &Path) -> Result<(Camera, Option<DepthRange>)> {
    let files = ViewFiles { camera: path.into(), ..ViewFiles::default() };
    if text::read(path)?.trim_start().starts_with(char::is_alphabetic) {
        let cam = mvsnet::cam::read(path)?;
        return Ok((frame::Frame::new(0, files, cam.k, cam.cam_from_world)?.camera(None)?, cam.depth_range));
    }
    Ok((frame::Frame::from_projection(0, files, text::projection(path)?)?.camera(None)?, None))
}
