//! Describing scenes.

use std::path::PathBuf;

use mvskit_geometry::Size;
use mvskit_io::layout::{self, DtuExtras, Found, Layout, OpenOptions, Opened, ViewFiles};
use rayon::prelude::*;
use serde::Serialize;

use super::{CameraInfo, Info};
use crate::{Progress, Result};

/// One scene.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SceneInfo {
    /// What `--scan` calls it.
    pub name: String,
    /// Its folder.
    pub folder: PathBuf,
    /// Its layout.
    pub layout: Layout,
    /// The number in its name.
    pub scan: Option<u32>,
    /// The number of views.
    pub view_count: usize,
    /// The views that have an image.
    pub images: usize,
    /// The views that have a depth or disparity map.
    pub depths: usize,
    /// The views that have a mask.
    pub masks: usize,
    /// Whether the depth maps are a method's output.
    pub depth_is_estimate: bool,
    /// The images' sizes, each once.
    pub sizes: Vec<Size>,
    /// IDR's `scale_mat`, row by row.
    pub scale_mat: Option<[[f64; 4]; 4]>,
    /// DTU's other files for this scan, if any are near. Not sought for the scenes of a collection.
    pub reference: Option<DtuExtras>,
    /// What the reader took for granted or undid.
    pub assumptions: Vec<String>,
    /// Each view. Empty for the scenes of a collection.
    pub views: Vec<ViewInfo>,
}

/// One view, as algorithms see it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ViewInfo {
    /// What `--views` calls it.
    pub id: u32,
    /// Its image's name.
    pub name: String,
    /// Its image's size.
    pub size: Size,
    /// Its camera.
    #[serde(flatten)]
    pub camera: CameraInfo,
    /// The data set's source views, best first.
    pub neighbours: Vec<u32>,
    /// Where it is read from.
    pub files: ViewFiles,
}

/// A scene that was recognised but does not open.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Unreadable {
    /// What `--scan` calls it.
    pub name: String,
    /// The cause and the fix.
    pub error: String,
}

pub(super) fn describe(found: &[Found], options: &OpenOptions, progress: &dyn Progress) -> Result<Info> {
    if let [only] = found {
        let opened = only.open(options, progress)?;
        let mut info = summary(only, &opened);
        info.reference =
            layout::dtu_extras(&only.folder).into_iter().find(|reference| Some(reference.scan) == only.scan);
        for view in opened.scene.views() {
            info.views.push(ViewInfo {
                id: view.id,
                name: view.name.clone(),
                size: view.camera.intrinsics.size,
                camera: CameraInfo::new(&view.camera, view.depth_range),
                neighbours: view.neighbour_ids.clone(),
                files: opened.files[&view.id].clone(),
            });
        }
        return Ok(Info::Scene(Box::new(info)));
    }
    progress.stage("Opening scenes", found.len() as u64);
    let open = |found: &Found| {
        found.open(options, progress).map(|opened| summary(found, &opened)).inspect(|_| progress.advance(1))
    };
    let outcomes: Vec<_> = found.par_iter().map(open).collect();
    progress.check()?;
    let (mut scenes, mut unreadable) = (Vec::new(), Vec::new());
    for (found, outcome) in found.iter().zip(outcomes) {
        match outcome {
            Ok(scene) => scenes.push(scene),
            Err(error) => unreadable.push(Unreadable { name: found.name.clone(), error: error.to_string() }),
        }
    }
    Ok(Info::Collection { scenes, unreadable })
}

fn summary(found: &Found, opened: &Opened) -> SceneInfo {
    let count =
        |file: fn(&ViewFiles) -> &Option<PathBuf>| opened.files.values().filter(|files| file(files).is_some()).count();
    let mut sizes: Vec<Size> = opened.scene.views().iter().map(|view| view.camera.intrinsics.size).collect();
    sizes.sort_by_key(|size| (size.width, size.height));
    sizes.dedup();
    SceneInfo {
        name: found.name.clone(),
        folder: opened.folder.clone(),
        layout: opened.layout,
        scan: opened.scan,
        view_count: opened.files.len(),
        images: count(|files| &files.image),
        depths: count(|files| &files.depth),
        masks: count(|files| &files.mask),
        depth_is_estimate: opened.depth_is_estimate,
        sizes,
        scale_mat: opened.world_from_normalised.map(layout::rows),
        reference: None,
        assumptions: opened.assumptions.clone(),
        views: Vec::new(),
    }
}
