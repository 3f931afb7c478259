//! `mvskit fuse`: anyone's depth maps, joined into a point cloud.

pub(crate) mod bounds;
pub(crate) mod maps;
mod rules;

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_io::format::ply;
use mvskit_io::layout::{self, OpenOptions, Opened, id_ranges};
use mvskit_reconstruct::fusion::{self, Fused, Grid, Rule, Tally};
use mvskit_scene::View;
use serde::{Deserialize, Serialize};

use self::bounds::{checked_bounds, crop};
use self::maps::MapFiles;
pub use self::rules::{RuleName, Thresholds};
use crate::files::{check_outputs, extension};
use crate::{Error, Progress, Result};

/// Nearly every outdoor scene has a little of the horizon.
const NOTED_FAR_SHARE: f64 = 0.05;

/// How to fuse.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FuseOptions {
    /// Which scene and views.
    pub open: OpenOptions,
    /// Which rule.
    pub rule: RuleName,
    /// Changes to it.
    pub thresholds: Thresholds,
    /// How depth maps smaller than the images lie on them. By default, as makes them agree best.
    pub grid: Option<Grid>,
    /// Only points in this box are kept: its least x, y and z, and then its greatest.
    pub bounds: Option<[f64; 6]>,
}

/// What was fused, and what became of its pixels.
#[derive(Debug, Clone, Serialize)]
pub struct FuseReport {
    /// The file that was written.
    pub cloud: PathBuf,
    /// How many views had a depth map.
    pub views: usize,
    /// The number of points.
    pub points: u64,
    /// As in the options.
    pub bounds: Option<[f64; 6]>,
    /// The rule.
    pub rule: RuleName,
    /// All its thresholds.
    pub thresholds: Rule,
    /// How smaller depth maps were taken to lie on the images.
    pub grid: Grid,
    /// How many pixels each test rejected.
    pub pixels: Tally,
    /// The wall time, files included.
    pub seconds: f64,
}

/// Fuses the depth maps below `depths`, which belong to the scene at `scene`, and writes the PLY file `output`.
///
/// ```no_run
/// use mvskit::fuse::{FuseOptions, RuleName, fuse};
///
/// let options = FuseOptions { rule: RuleName::Casmvsnet, ..Default::default() };
/// let report = fuse("scan9".as_ref(), "outputs/scan9".as_ref(), "scan9.ply".as_ref(), &options, &mvskit::Silent)?;
/// println!("{} points", report.points);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn fuse(
    scene: &Path,
    depths: &Path,
    output: &Path,
    options: &FuseOptions,
    progress: &dyn Progress,
) -> Result<FuseReport> {
    let start = Instant::now();
    let rule = options.thresholds.applied_to(options.rule.rule())?;
    let bounds = options.bounds.map(checked_bounds).transpose()?;
    if extension(output) != "ply" {
        return Err(Error::Options(format!(
            "cannot write {}: the cloud is a PLY file. End its name in .ply",
            output.display()
        )));
    }
    let opened = layout::open(scene, &options.open.matching(), progress)?;
    // A network's output has a folder for each scan.
    let own_folder = opened.scan.map(|scan| depths.join(format!("scan{scan}"))).filter(|folder| folder.is_dir());
    let find = |folder: &Path| MapFiles::find(folder, opened.scene.views());
    let files = find(depths).or_else(|error| own_folder.map_or(Err(error), |folder| find(&folder)))?;
    let scene = &opened.scene;
    let map_paths: Vec<_> = scene.views().iter().map(|view| files.paths(view.id)).collect();
    check_outputs([output], scene_files(&opened).chain(map_paths.iter().flatten().map(PathBuf::as_path)))?;
    check_view_count(depths, scene.views().len(), &rule, options)?;
    check_complete(scene.views(), &map_paths, &rule, options)?;

    let is_ours = files.root.join(crate::reconstruct::MANIFEST).exists();
    let grid = match options.grid.or(is_ours.then_some(Grid::Frame)) {
        Some(grid) => grid,
        None => mvskit_reconstruct::likely_grid(scene, &files).map_err(on_input(depths))?,
    };
    let Fused { mut cloud, tally: pixels, .. } =
        fusion::fuse(scene, &files, grid, &rule, progress).map_err(on_input(depths))?;
    warn_of_far_surfaces(&pixels, progress);
    bounds.map_or(Ok(()), |bounds| crop(&mut cloud, bounds))?;
    ply::write_cloud(output, &cloud)?;
    Ok(FuseReport {
        cloud: output.into(),
        views: scene.views().len(),
        points: cloud.positions.len() as u64,
        bounds: options.bounds,
        rule: options.rule,
        thresholds: rule,
        grid,
        pixels,
        seconds: start.elapsed().as_secs_f64(),
    })
}

fn check_view_count(depths: &Path, views: usize, rule: &Rule, options: &FuseOptions) -> mvskit_io::Result<()> {
    let sources = views.saturating_sub(1);
    let needed = match rule {
        Rule::Consensus(rule) => options.thresholds.min_views.map_or(0, |_| rule.min_views),
        Rule::Fixed(rule) => rule.min_views,
        Rule::Dynamic(rule) => rule.min_views,
        Rule::Fusibile(rule) => rule.min_views,
    };
    if (1..needed).contains(&sources) {
        let cause = format!("the rule needs {needed} views to agree with each, and there are only {sources} others");
        return Err(mvskit_io::Error::invalid(depths, cause, "Give more views, or lower --min-views"));
    }
    Ok(())
}

/// A cloud does not show that a view or a test was left out, so that takes a flag.
fn check_complete(views: &[View], paths: &[[PathBuf; 3]], rule: &Rule, options: &FuseOptions) -> mvskit_io::Result<()> {
    let missing = |kind: usize| paths.iter().map(move |paths| &paths[kind]).filter(|path| !path.exists());
    let require = |kind: usize, name: &str, fix: String| match missing(kind).next() {
        Some(first) => {
            let cause = format!("it is missing: {} of the {} views have no {name}", missing(kind).count(), views.len());
            Err(mvskit_io::Error::invalid(first, cause, fix))
        }
        None => Ok(()),
    };
    let present = views.iter().zip(paths).filter(|(_, [depth, ..])| depth.exists()).map(|(view, _)| view.id);
    let views_flag = id_ranges(present).replace(", ", ",");
    require(0, "depth map", format!("Finish the maps, or fuse the others with --views {views_flag}"))?;

    let min_confidence = match rule {
        // Our own rule serves methods that have no confidence at all, too.
        Rule::Consensus(_) if missing(1).count() == views.len() => options.thresholds.min_confidence.unwrap_or(0.0),
        Rule::Consensus(rule) => rule.min_confidence,
        Rule::Fixed(rule) => rule.min_confidence,
        Rule::Dynamic(rule) => rule.min_confidence,
        Rule::Fusibile(rule) => rule.min_confidence,
    };
    if min_confidence > 0.0 {
        require(1, "confidence map", "Add them, or skip the rule's test with --min-confidence 0".into())?;
    }
    if matches!(rule, Rule::Fusibile(rule) if rule.max_normal_angle_deg < 180.0) {
        require(2, "normal map", "Add them, or skip the rule's test with --max-normal-angle 180".into())?;
    }
    Ok(())
}

/// Says so if a part of the scene is missing because the cameras stand too close together for it.
pub(crate) fn warn_of_far_surfaces(pixels: &Tally, progress: &dyn Progress) {
    let share = pixels.parallax as f64 / (pixels.parallax + pixels.kept + pixels.duplicate) as f64;
    if share > NOTED_FAR_SHARE {
        progress.warn(&format!(
            "{:.0}% of what the views show is too far away for the distance between the cameras, and gets no points. \
             Add views from farther apart",
            100.0 * share
        ));
    }
}

/// The scene's cameras and photographs.
fn scene_files(opened: &Opened) -> impl Iterator<Item = &Path> {
    opened.files.values().flat_map(|files| std::iter::once(files.camera.as_path()).chain(files.image.as_deref()))
}

/// Names the input in errors that name no file of their own.
pub(crate) fn on_input(path: &Path) -> impl Fn(mvskit_reconstruct::Error) -> Error + '_ {
    move |error| match error {
        mvskit_reconstruct::Error::Cancelled(cancelled)
        | mvskit_reconstruct::Error::Scene(mvskit_scene::Error::Cancelled(cancelled)) => cancelled.into(),
        mvskit_reconstruct::Error::Scene(error) => error.into(),
        error @ (mvskit_reconstruct::Error::NoGpu(_) | mvskit_reconstruct::Error::GpuFailed { .. }) => error.into(),
        other => Error::on(path)(other),
    }
}
