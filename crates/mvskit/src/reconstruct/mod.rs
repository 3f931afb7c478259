//! `mvskit reconstruct`: from images and cameras to depth maps and a point cloud.

mod folder;
mod preset;
mod screening;

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_io::layout::{self, OpenOptions};
use mvskit_reconstruct::fusion::{self, Consensus, Fused, Grid, Rule, Tally};
use mvskit_reconstruct::patchmatch::{self, Processor, Settings};
pub use mvskit_reconstruct::patchmatch::{Adapter, Device};
use mvskit_scene::neighbours::Thumbnails;
use mvskit_scene::{DepthRange, Scene, View};
use serde::{Deserialize, Serialize};

use self::folder::Folder;
pub use self::preset::Preset;
use crate::fuse::bounds::{checked_bounds, crop};
use crate::fuse::{on_input, warn_of_far_surfaces};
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
    /// Reconstruct what the scene's masks and alpha channels leave out, too.
    pub no_masks: bool,
    /// The nearest and the farthest depth to reconstruct, in the unit of the poses. By default there is no limit.
    pub depth_range: Option<[f64; 2]>,
    /// Only points in this box are kept: its least x, y and z, and then its greatest.
    pub bounds: Option<[f64; 6]>,
    /// Match the views even if their cameras fail the test of [`check`](crate::check()).
    pub no_check: bool,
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
            no_masks: false,
            depth_range: None,
            bounds: None,
            no_check: false,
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
    /// As in the options.
    pub bounds: Option<[f64; 6]>,
    /// Whether the cameras were tested.
    pub checked: bool,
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
    /// Its image's name.
    pub name: String,
    /// The ids of its sources, best first.
    pub sources: Vec<u32>,
    /// Where the search looked first: the depths of its corners, and the range that was stated.
    pub depth_range: Option<[f64; 2]>,
    /// The share of its pixels whose surface was reconstructed, before any cut to bounds.
    pub reconstructed: f64,
    /// Whether its mask limited that.
    pub masked: bool,
    /// Whether it was left out, as its camera does not fit its image.
    pub left_out: bool,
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
    let &ReconstructOptions { scale, preset, device, gpu, depth_range, .. } = options;
    let processor = match (device, gpu) {
        (Device::Auto, None) => Processor::Auto,
        (Device::Cpu, None) => Processor::Cpu,
        (Device::Cpu, Some(_)) => return Err(Error::Options("--gpu contradicts --device cpu. Leave out one".into())),
        (_, index) => Processor::Gpu(index),
    };
    if !(scale > 0.0 && scale <= 1.0) {
        return Err(Error::Options(format!("--scale is {scale}. Give a number above 0 and at most 1")));
    }
    let bounds = options.bounds.map(checked_bounds).transpose()?;
    let stated_range = depth_range.map(checked_range).transpose()?.flatten();
    let opened = layout::open(scene, &options.open.matching(), progress)?;
    let with_range = |view: &View| View { depth_range: stated_range.or(view.depth_range), ..view.clone() };
    let whole = opened.scene.with_views(opened.scene.views().iter().map(with_range).collect());
    let whole = if options.no_masks { whole.without_masks() } else { whole };
    let scene = whole.scaled(scale)?;
    patchmatch::check_views(scene.views()).map_err(on_input(&opened.folder))?;
    let (thumbnails, mut left_out) = if options.no_check {
        progress.warn("the cameras were not tested. If they are wrong, so is the cloud");
        (Thumbnails::load(&whole, progress)?, Vec::new())
    } else {
        screening::screen(&whole, &opened.folder, progress)?
    };

    let (matching, rule) = (Settings { depth_limits: depth_range, ..preset.matching() }, preset.fusion());
    let folder = Folder::open(output, &scene, matching, &left_out)?;
    let matched = patchmatch::estimate_depth_maps(&scene, &thumbnails, &matching, processor, &folder, progress)
        .map_err(on_input(&opened.folder))?;
    folder.declare_whole()?;
    for (view, found) in scene.views().iter().zip(&matched.neighbourhoods) {
        if found.sources.is_empty() && !left_out.contains(&view.id) {
            progress.warn(&format!("{} gets no depths: it is blank, or no other view shows its surfaces", view.name));
        }
    }
    let matching_s = start.elapsed().as_secs_f64();

    let fuse = |scene: &Scene| {
        fusion::fuse(scene, &folder.files, Grid::Frame, &Rule::Consensus(rule), progress).map_err(|error| match error {
            // Fusion's own advice is for maps and flags that the user gave.
            mvskit_reconstruct::Error::NothingFused(pixels) => {
                let fix = advice_for_no_points(&pixels, options, !folder.masked.is_empty());
                mvskit_io::Error::invalid(&opened.folder, "its views agree on no point", fix).into()
            }
            other => on_input(&opened.folder)(other),
        })
    };
    let Fused { mut cloud, tally: pixels, view_tallies } = if options.no_check {
        fuse(&scene)?
    } else {
        screening::fuse_confirmed(&scene, fuse, &mut left_out, progress)?
    };
    warn_of_far_surfaces(&pixels, progress);
    bounds.map_or(Ok(()), |bounds| crop(&mut cloud, bounds))?;
    let points = cloud.positions.len() as u64;
    let (cloud_path, fused) = (output.join(CLOUD), Instant::now());
    folder.write_cloud(&cloud)?;
    let (fusion_s, writing) = (start.elapsed().as_secs_f64() - matching_s, fused.elapsed().as_secs_f64());
    let meshing = mvskit_poisson::Settings { auto_trim: true, ..Default::default() };
    let mesh = options
        .mesh
        .then(|| write_mesh(cloud, &cloud_path, &[], &output.join(MESH), &meshing, progress))
        .transpose()?;
    mesh.iter().try_for_each(|_| folder.claim_mesh())?;
    let total = start.elapsed().as_secs_f64();

    let views = scene.views().iter().zip(&matched.neighbourhoods).zip(&matched.devices).zip(view_tallies);
    let views = views.map(|(((view, found), &device), tally)| MatchedView {
        id: view.id,
        name: view.name.clone(),
        sources: found.sources.iter().take(matching.sources).map(|source| scene.views()[source.index].id).collect(),
        depth_range: found.depth_range.map(|range| [range.near, range.far]),
        reconstructed: tally.reconstructed_share(),
        masked: folder.masked.contains(&view.id),
        left_out: left_out.contains(&view.id),
        reused: folder.reused.contains(&view.id),
        device,
    });
    Ok(ReconstructReport {
        cloud: cloud_path,
        points,
        preset,
        scale,
        bounds: options.bounds,
        checked: !options.no_check,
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

/// `None` for a range that is open at one end, which says little about where to look.
fn checked_range([near, far]: [f64; 2]) -> Result<Option<DepthRange>> {
    if !(near >= 0.0 && near < far) {
        let fix = "Give two depths from 0 to inf, the nearer first";
        return Err(Error::Options(format!("--depth-range is {near} to {far}. {fix}")));
    }
    Ok((near > 0.0 && far.is_finite()).then_some(DepthRange { near, far }))
}

fn advice_for_no_points(pixels: &Tally, options: &ReconstructOptions, has_masks: bool) -> &'static str {
    if options.depth_range.is_some() {
        "Check that --depth-range holds the surfaces, in the unit of the poses"
    } else if pixels.parallax > pixels.unseen + pixels.depth + pixels.reprojection {
        "The cameras stand too close together for what they show: add views from farther apart"
    } else if has_masks {
        "Check that the masks are white, and the images opaque, on the object, or pass --no-masks"
    } else {
        "Give more or closer views of a surface whose texture does not repeat, and run `mvskit check` on the scene"
    }
}
