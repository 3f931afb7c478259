//! `mvskit reconstruct`: from images and cameras to depth maps and a point cloud.

mod folder;
mod preset;

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_io::format::ply;
use mvskit_io::layout::{self, OpenOptions};
use mvskit_reconstruct::fusion::{self, Consensus, Grid, Rule, Tally};
use mvskit_reconstruct::patchmatch::{self, Processor, Settings};
pub use mvskit_reconstruct::patchmatch::{Adapter, Device};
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
    /// Which of several graphics cards, by its [`Adapter::index`]. It implies [`Device::Gpu`].
    pub gpu: Option<usize>,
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
            gpu: None,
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
    /// Where matching ran: the GPU if it made any of the maps, and otherwise the CPU.
    pub device: Device,
    /// The graphics card that was taken, even if it failed later.
    pub adapter: Option<Adapter>,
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
    /// Where this run made its maps, if it did.
    pub device: Option<Device>,
}

/// Wall times, files included.
#[derive(Debug, Clone, Serialize)]
pub struct ReconstructSeconds {
    /// Until the last depth map.
    pub matching: f64,
    /// The part of that for choosing source views, and meanwhile starting the graphics card.
    pub sources: f64,
    /// The parts for each stage of matching, coarsest first.
    pub stages: Vec<f64>,
    /// From the last depth map to the cloud's file.
    pub fusion: f64,
    /// The part of that for writing the file.
    pub writing: f64,
    /// Everything.
    pub total: f64,
}

/// Reconstructs the scene at `scene` into the folder `output`, and resumes if an earlier run was interrupted.
///
/// ```no_run
/// use mvskit::reconstruct::{Preset, ReconstructOptions, reconstruct};
///
/// let options = ReconstructOptions { preset: Preset::Fast, scale: 0.5, ..Default::default() };
/// let report = reconstruct("scan9".as_ref(), "out".as_ref(), &options, &mvskit::Silent)?;
/// println!("{} points in {}", report.points, report.cloud.display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn reconstruct(
    scene: &Path,
    output: &Path,
    options: &ReconstructOptions,
    progress: &dyn Progress,
) -> Result<ReconstructReport> {
    let start = Instant::now();
    let &ReconstructOptions { scale, preset, device, gpu, .. } = options;
    let processor = match (device, gpu) {
        (Device::Auto, None) => Processor::Auto,
        (Device::Cpu, None) => Processor::Cpu,
        (Device::Cpu, Some(_)) => return Err(Error::Options("--gpu contradicts --device cpu. Leave out one".into())),
        (_, index) => Processor::Gpu(index),
    };
    if !(scale > 0.0 && scale <= 1.0) {
        return Err(Error::Options(format!("--scale is {scale}. Give a number above 0 and at most 1")));
    }
    let opened = layout::open(scene, &options.open, progress)?;
    let scene = opened.scene.scaled(scale)?;
    let (matching, rule) = (preset.matching(), preset.fusion());
    let folder = Folder::open(output, &scene, matching)?;
    let matched = patchmatch::estimate_depth_maps(&scene, &matching, processor, &folder, progress)
        .map_err(on_input(&opened.folder))?;
    folder.declare_whole()?;
    let matching_s = start.elapsed().as_secs_f64();

    let (cloud, pixels) = fusion::fuse(&scene, &folder.files, Grid::Frame, &Rule::Consensus(rule), progress).map_err(
        |error| match error {
            // Fusion's own advice is for maps and flags that the user gave.
            mvskit_reconstruct::Error::NothingFused(_) => {
                let fix = "Give more or closer views of a textured surface, and run `mvskit check` on the scene";
                mvskit_io::Error::invalid(&opened.folder, "its views agree on no point", fix).into()
            }
            other => on_input(&opened.folder)(other),
        },
    )?;
    let (cloud_path, fused) = (output.join(CLOUD), Instant::now());
    ply::write_cloud(&cloud_path, &cloud)?;
    let (fusion_s, writing) = (start.elapsed().as_secs_f64() - matching_s, fused.elapsed().as_secs_f64());
    let meshing = mvskit_poisson::Settings { auto_trim: true, ..Default::default() };
    let mesh = options
        .mesh
        .then(|| write_mesh(cloud, &cloud_path, &[], &output.join(MESH), &meshing, progress))
        .transpose()?;
    mesh.iter().try_for_each(|_| folder.claim_mesh())?;
    let total = start.elapsed().as_secs_f64();

    let views = scene.views().iter().zip(&matched.neighbourhoods).zip(&matched.devices);
    let views = views.map(|((view, found), &device)| MatchedView {
        id: view.id,
        sources: found.sources.iter().take(matching.sources).map(|source| scene.views()[source.index].id).collect(),
        depth_range: found.depth_range.map(|range| [range.near, range.far]),
        reused: folder.reused.contains(&view.id),
        device,
    });
    Ok(ReconstructReport {
        cloud: cloud_path,
        points: pixels.kept,
        preset,
        scale,
        device: if matched.devices.contains(&Some(Device::Gpu)) { Device::Gpu } else { Device::Cpu },
        adapter: matched.adapter,
        matching,
        fusion: rule,
        views: views.collect(),
        pixels,
        mesh,
        seconds: ReconstructSeconds {
            matching: matching_s,
            sources: matched.start_s,
            stages: matched.stages_s,
            fusion: fusion_s,
            writing,
            total,
        },
    })
}
