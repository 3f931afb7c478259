//! `mvskit reconstruct`: from images and cameras to depth maps and a point cloud.

mod folder;
mod preset;

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_io::format::ply;
use mvskit_io::layout::{self, OpenOptions};
use mvskit_reconstruct::fusion::{self, Consensus, Grid, Rule, Tally};
use mvskit_reconstruct::patchmatch::{self, Settings};
use serde::{Deserialize, Serialize};

use self::folder::Folder;
pub use self::preset::Preset;
use crate::fuse::on_input;
use crate::mesh::{MeshReport, write_mesh};
use crate::{Error, Progress, Result};

/// Files in the output folder.
pub(crate) const MANIFEST: &str = "reconstruct.json";
const CLOUD: &str = "cloud.ply";
const MESH: &str = "mesh.ply";

/// Where matching runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// The fastest that this build has.
    #[default]
    Auto,
    /// All cores of the processor.
    Cpu,
    /// A graphics card. No build has a kernel for one yet, so this is an error.
    Gpu,
}

/// How to reconstruct.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReconstructOptions {
    /// Which scene and views.
    pub open: OpenOptions,
    /// The images are first resized by this factor. A half takes about a quarter of the time.
    pub scale: f64,
    /// The trade between accuracy, completeness and time.
    pub preset: Preset,
    /// Where matching runs.
    pub device: Device,
    /// Also mesh the cloud, trimmed to where it has points.
    pub mesh: bool,
}

impl Default for ReconstructOptions {
    fn default() -> Self {
        Self {
            open: OpenOptions::default(),
            scale: 1.0,
            preset: Preset::default(),
            device: Device::default(),
            mesh: false,
        }
    }
}

/// What was made, and how.
#[derive(Debug, Clone, Serialize)]
pub struct ReconstructReport {
    /// The cloud's file. The maps are in folders beside it.
    pub cloud: PathBuf,
    /// The number of points.
    pub points: u64,
    /// As in the options.
    pub preset: Preset,
    /// As in the options.
    pub scale: f64,
    /// Where matching ran.
    pub device: Device,
    /// The preset's settings for matching.
    pub matching: Settings,
    /// Its thresholds for fusion.
    pub fusion: Consensus,
    /// How each view was matched.
    pub views: Vec<MatchedView>,
    /// How many pixels each of fusion's tests rejected.
    pub pixels: Tally,
    /// The mesh, if one was asked for.
    pub mesh: Option<MeshReport>,
    /// Wall times.
    pub seconds: ReconstructSeconds,
}

/// How one view was matched.
#[derive(Debug, Clone, Serialize)]
pub struct MatchedView {
    /// The view's id, which names its maps.
    pub id: u32,
    /// The ids of its sources, best first.
    pub sources: Vec<u32>,
    /// The nearest and farthest depth that its corners suggested. The search may go beyond them.
    pub depth_range: Option<[f64; 2]>,
    /// Whether an earlier run had finished it.
    pub reused: bool,
}

/// Wall times, files included.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct ReconstructSeconds {
    /// Until the last depth map.
    pub matching: f64,
    /// From there to the cloud.
    pub fusion: f64,
    /// Everything.
    pub total: f64,
}

/// Reconstructs the scene at `scene` into the folder `output`, and resumes if an earlier run was interrupted.
pub fn reconstruct(
    scene: &Path,
    output: &Path,
    options: &ReconstructOptions,
    progress: &dyn Progress,
) -> Result<ReconstructReport> {
    let start = Instant::now();
    let &ReconstructOptions { scale, preset, device, .. } = options;
    if device == Device::Gpu {
        return Err(Error::Options("this build has no GPU kernel. Use --device cpu".into()));
    }
    if !(scale > 0.0 && scale <= 1.0) {
        return Err(Error::Options(format!("--scale is {scale}. Give a number above 0 and at most 1")));
    }
    let opened = layout::open(scene, &options.open, progress)?;
    let scene = opened.scene.scaled(scale)?;
    let (matching, rule) = (preset.matching(), preset.fusion());
    let folder = Folder::open(output, &scene, matching)?;
    let neighbourhoods =
        patchmatch::estimate_depth_maps(&scene, &matching, &folder, progress).map_err(on_input(&opened.folder))?;
    folder.discard_all_drafts();
    let matching_s = start.elapsed().as_secs_f64();

    let (cloud, pixels) = fusion::fuse(&scene, &folder.files, Grid::Frame, &Rule::Consensus(rule), progress)
        .map_err(on_input(&opened.folder))?;
    let cloud_path = output.join(CLOUD);
    ply::write_cloud(&cloud_path, &cloud)?;
    let fusion_s = start.elapsed().as_secs_f64() - matching_s;
    let meshing = mvskit_poisson::Settings { auto_trim: true, ..Default::default() };
    let mesh = options
        .mesh
        .then(|| write_mesh(cloud, &cloud_path, &[], &output.join(MESH), &meshing, progress))
        .transpose()?;
    mesh.iter().try_for_each(|_| folder.claim_mesh())?;
    let total = start.elapsed().as_secs_f64();

    let views = scene.views().iter().zip(neighbourhoods).map(|(view, found)| MatchedView {
        id: view.id,
        sources: found.sources.iter().take(matching.sources).map(|source| scene.views()[source.index].id).collect(),
        depth_range: found.depth_range.map(|range| [range.near, range.far]),
        reused: folder.reused.contains(&view.id),
    });
    Ok(ReconstructReport {
        cloud: cloud_path,
        points: pixels.kept,
        preset,
        scale,
        device: Device::Cpu,
        matching,
        fusion: rule,
        views: views.collect(),
        pixels,
        mesh,
        seconds: ReconstructSeconds { matching: matching_s, fusion: fusion_s, total },
    })
}
