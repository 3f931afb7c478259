//! `info`: what a file or folder is, and what is assumed in reading it.

mod file;
mod scene;

use std::path::Path;

use mvskit_io::layout::{self, DtuExtras, OpenOptions};
use serde::Serialize;

pub use self::file::{CameraInfo, MapInfo, SurfaceInfo};
pub use self::scene::{SceneInfo, Unreadable, ViewInfo};
use crate::{Progress, Result};

/// What a path holds. In JSON, `kind` names the variant.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Info {
    /// One scene, with each of its views.
    Scene(Box<SceneInfo>),
    /// Several scenes.
    Collection {
        /// Those that open, without their views.
        scenes: Vec<SceneInfo>,
        /// Those that do not.
        unreadable: Vec<Unreadable>,
    },
    /// DTU's scoring files, with no scene beside them.
    Reference {
        /// The scans that have any.
        scans: Vec<DtuExtras>,
    },
    /// A point cloud or a mesh.
    Surface(SurfaceInfo),
    /// A depth, disparity or confidence map.
    Map(MapInfo),
    /// A photograph, or a three-channel map.
    Image {
        /// Its size.
        size: mvskit_geometry::Size,
    },
    /// One `cam.txt` or projection matrix.
    Camera(CameraInfo),
    /// A `pair.txt`.
    Pairs {
        /// The views that it lists.
        views: usize,
        /// The most sources of any of them.
        sources: usize,
    },
    /// One of DTU's observability masks.
    ObservabilityMask {
        /// Voxels along x, y and z.
        shape: [usize; 3],
        /// A voxel's side.
        voxel_mm: f64,
        /// The number of voxels that were observed.
        observed: usize,
    },
    /// One of DTU's ground planes.
    Plane {
        /// A point p is on the object if `plane · (p, 1) > 0`.
        plane: [f64; 4],
    },
}

/// Describes a file, a scene or a folder of scenes. A scene's pixels are not read.
///
/// ```
/// use mvskit::info::{Info, info};
/// use mvskit::io::layout::OpenOptions;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// # let size = mvskit::geometry::Size::new(64, 36);
/// # let street = mvskit::simulate::StreetOptions { frames: 2, size, ..Default::default() };
/// # mvskit::simulate::street("GTAV_540".as_ref(), &street, &mvskit::Silent)?;
/// let found = info("GTAV_540/0000".as_ref(), &OpenOptions::default(), &mvskit::Silent)?;
/// assert!(matches!(found, Info::Scene(scene) if scene.depths == scene.images));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn info(path: &Path, options: &OpenOptions, progress: &dyn Progress) -> Result<Info> {
    if path.is_file()
        && let Some(info) = file::describe(path, progress)?
    {
        return Ok(info);
    }
    let options = OpenOptions { allow_projective: true, ..options.clone() };
    match layout::find_scenes(path, &options) {
        Ok(found) => scene::describe(&found, &options, progress),
        Err(no_scene) => {
            let scans = layout::dtu_extras(path);
            if scans.is_empty() || options.scan.is_some() {
                Err(no_scene.into())
            } else {
                Ok(Info::Reference { scans })
            }
        }
    }
}
