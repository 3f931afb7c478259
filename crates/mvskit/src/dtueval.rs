//! `dtueval`: DTUeval-python's options and files, over `score dtu`.

use std::path::PathBuf;

use mvskit_geometry::{Positions, Progress};
use mvskit_io::format::{Attributes, ply, read_surface};
use mvskit_io::write_atomically;
use mvskit_score::ErrorColors;
use mvskit_score::dtu::{DtuProtocol, DtuSettings};
use serde::{Deserialize, Serialize};
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::files::check_outputs;
use crate::score::{DtuScan, ScoreDtuOptions};
use crate::{Error, Result};

/// The port's options, under its own names and with its defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DtuevalOptions {
    /// The cloud or mesh.
    pub data: PathBuf,
    /// The scan's number.
    pub scan: u32,
    /// The port's `--mode pcd`: score a mesh on its vertices alone.
    pub vertices_only: bool,
    /// Any folder near `ObsMask` and `Points`.
    pub dataset_dir: PathBuf,
    /// Where the two `vis_*.ply` files go, if they are wanted.
    pub vis_out_dir: Option<PathBuf>,
    /// The spacing, in millimetres.
    pub downsample_density: f64,
    /// The margin of the box, in millimetres.
    pub patch_size: f64,
    /// The cut-off, in millimetres.
    pub max_dist: f64,
    /// The distance that is fully red, in millimetres.
    pub visualize_threshold: f64,
    /// Chooses the order of thinning, which the port leaves to chance.
    pub seed: u64,
    /// Where to write the file that the Gaussian-splatting scripts read.
    pub results_json: Option<PathBuf>,
}

impl Default for DtuevalOptions {
    fn default() -> Self {
        let DtuSettings { seed, spacing_mm, cutoff_mm, block_mm, .. } = DtuSettings::default();
        Self {
            data: "data_in.ply".into(),
            scan: 1,
            vertices_only: false,
            dataset_dir: ".".into(),
            vis_out_dir: Some(".".into()),
            downsample_density: spacing_mm,
            patch_size: block_mm,
            max_dist: cutoff_mm,
            visualize_threshold: 10.0,
            seed,
            results_json: None,
        }
    }
}

/// The port's three numbers, under the keys of `results.json`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct DtuevalReport {
    /// Mean accuracy.
    pub mean_d2s: f64,
    /// Mean completeness.
    pub mean_s2d: f64,
    /// Their mean.
    pub overall: f64,
}

/// Scores as DTUeval-python does, and writes the files that it writes.
///
/// ```no_run
/// use mvskit::dtueval::{DtuevalOptions, dtueval};
///
/// let options = DtuevalOptions { data: "mesh.ply".into(), scan: 24, dataset_dir: "DTU".into(), ..Default::default() };
/// println!("{}", dtueval(&options, &mvskit::Silent)?.overall);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn dtueval(options: &DtuevalOptions, progress: &dyn Progress) -> Result<DtuevalReport> {
    let settings = DtuSettings {
        protocol: DtuProtocol::DtuevalPython,
        seed: options.seed,
        spacing_mm: options.downsample_density,
        cutoff_mm: options.max_dist,
        block_mm: options.patch_size,
        ..DtuSettings::default()
    };
    let lengths = [options.downsample_density, options.max_dist, options.patch_size, options.visualize_threshold];
    if settings.check().is_err() || !lengths.iter().all(|&length| length > 0.0) {
        let rule =
            "--downsample_density, --max_dist and --visualize_threshold must be above 0, and --patch_size 1 or more";
        return Err(Error::Options(rule.into()));
    }
    let vis_files = options
        .vis_out_dir
        .iter()
        .flat_map(|folder| ["d2s", "s2d"].map(|way| folder.join(format!("vis_{:03}_{way}.ply", options.scan))));
    let vis_files: Vec<PathBuf> = vis_files.collect();
    check_outputs(vis_files.iter().chain(&options.results_json).map(PathBuf::as_path), [options.data.as_path()])?;

    let (surface, scan) = rayon::join(
        || read_surface(&options.data, Attributes::PositionsOnly, progress),
        || DtuScan::open(&options.dataset_dir, options.scan, true),
    );
    let mut surface = surface?;
    if options.vertices_only {
        surface.triangles = Vec::new();
    }
    let scoring = ScoreDtuOptions { settings, ..ScoreDtuOptions::default() };
    let (_, outcome) = scan?.score(surface, &scoring, progress).map_err(Error::on(&options.data))?;

    // The port would print `nan`, which the scripts around it go on to average.
    if !outcome.score.has_completeness() {
        let cause = "there are not three figures to print, as it has no completeness";
        return Err(mvskit_io::Error::invalid(&options.data, cause, "`mvskit score dtu` gives the rest").into());
    }
    let colors = ErrorColors { ramp_top: options.visualize_threshold, cutoff: options.max_dist };
    for (path, distances) in vis_files.iter().zip([&outcome.accuracy, &outcome.completeness]) {
        let mut cloud = distances.to_cloud(Some(colors));
        // The port writes doubles.
        cloud.positions = Positions::from_iter(cloud.positions.iter());
        ply::write_cloud(path, &cloud)?;
    }
    let score = outcome.score;
    let report =
        DtuevalReport { mean_d2s: score.accuracy.mean, mean_s2d: score.completeness.mean, overall: score.overall };
    if let Some(path) = &options.results_json {
        write_atomically(path, |out| {
            Ok(report.serialize(&mut Serializer::with_formatter(out, PrettyFormatter::with_indent(b" ")))?)
        })?;
    }
    Ok(report)
}
