//! `score dtu`.

mod text;

use std::path::PathBuf;

use mvskit::io::dtu::Split;
use mvskit::results::dtu::DtuResult;
use mvskit::score::protocols::cull::CullPreset;
use mvskit::score::protocols::dtu::{DtuProtocol, DtuSettings};
use mvskit::score::{Align, Preparation, ScoreDtuOptions, scans_to_score, score_dtu};
use mvskit::shard::Shard;

pub use self::text::describe;
use super::ResultArguments;
use crate::choice::by_name;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mvskit score dtu fused.ply --dataset DTU --scan 24
  mvskit score dtu outputs --dataset DTU --split mvsnet-test -o ours.json
  mvskit score dtu outputs --dataset DTU --split idr --cameras data --cull 2dgs --pattern '*_post.ply'")]
pub struct Arguments {
    /// Clouds or meshes (PLY or OBJ), or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// DTU's folder, or any folder near its ObsMask and Points
    #[arg(long, value_name = "DIR")]
    dataset: PathBuf,
    /// The scan's number, or several [default: read from the paths]
    #[arg(long = "scan", value_name = "N", value_delimiter = ',', conflicts_with = "split")]
    scans: Vec<u32>,
    /// A list of scans that must all be there
    #[arg(long, value_name = "NAME", value_parser = by_name::<Split>(Split::ALL.map(Split::name)))]
    split: Option<Split>,
    /// In folders, take only files that match, such as '*_post.ply'
    #[arg(long, value_name = "GLOB")]
    pattern: Option<String>,
    /// Score only job I's share of N, for a job array; `compare` merges the results
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Score scans side by side only within this much memory [default: 4]
    #[arg(long, value_name = "GB")]
    memory: Option<f64>,
    #[command(flatten)]
    protocol: ProtocolArguments,
    #[command(flatten)]
    preparation: PreparationArguments,
    #[command(flatten)]
    result: ResultArguments,
    /// Save the surface as it is scored, moved and culled; {scan} stands for the scan's number
    #[arg(long, value_name = "FILE")]
    save_prepared: Option<PathBuf>,
    /// Save the points that thinning kept
    #[arg(long, value_name = "FILE")]
    save_thinned: Option<PathBuf>,
    /// Save both clouds: white to red up to 10 mm, green if discarded, blue if not judged
    #[arg(long, value_name = "DIR")]
    save_errors: Option<PathBuf>,
    /// Also show how the score moves with the seed, spacing, cut-off, mask, plane and reference
    #[arg(long)]
    sensitivity: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Protocol (changes are recorded)")]
struct ProtocolArguments {
    /// Whose rules to follow
    #[arg(long, default_value = "official", value_parser = by_name::<DtuProtocol>(["official", "dtueval-python"]))]
    protocol: DtuProtocol,
    /// Chooses the random order of thinning
    #[arg(long, default_value_t = DtuSettings::default().seed)]
    seed: u64,
    /// For sampling meshes and for thinning
    #[arg(long, value_name = "MM", default_value_t = DtuSettings::default().spacing_mm)]
    spacing: f64,
    /// Distances from here on are discarded
    #[arg(long, value_name = "MM", default_value_t = DtuSettings::default().cutoff_mm)]
    cutoff: f64,
    /// The edge of the official block grid, and DTUeval-python's patch size
    #[arg(long, value_name = "MM", default_value_t = DtuSettings::default().block_mm)]
    block: f64,
    /// Judge accuracy outside the observability mask too
    #[arg(long)]
    no_mask: bool,
    /// Judge completeness below the ground plane too
    #[arg(long)]
    no_plane: bool,
    /// Distances for precision, recall and F-score
    #[arg(long, alias = "threshold", value_name = "MM,...", value_delimiter = ',', default_values_t = DtuSettings::default().thresholds_mm)]
    thresholds: Vec<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Before scoring (in paths, {scan} stands for the scan's number)")]
struct PreparationArguments {
    /// The surface's unit: m, dm, cm, mm, um, in, or its length in millimetres
    #[arg(long)]
    unit: Option<String>,
    /// Apply the 4x4 matrix in this text file, after the unit
    #[arg(long, value_name = "FILE")]
    transform: Option<PathBuf>,
    /// The method's own scene, a folder of them, or its cameras.npz: undoes scale_mat, and has masks for --cull
    #[arg(long, value_name = "DIR")]
    cameras: Option<PathBuf>,
    /// Cull with object masks as this method's script does
    #[arg(long, value_name = "PRESET", value_parser = by_name::<CullPreset>(CullPreset::ALL.map(CullPreset::name)))]
    cull: Option<CullPreset>,
    /// A scene with masks and DTU's cameras, to cull a surface that is not normalised
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// The views to cull with [default: all; for sparseneus 23,24,33]
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    cull_views: Option<Vec<u32>>,
    /// Fit the method's cameras to DTU's; icp and rigid-icp then refine on the reference
    #[arg(long, value_name = "MODE", value_parser = by_name::<Align>(["cameras", "icp", "rigid-icp"]))]
    align: Option<Align>,
}

impl Arguments {
    pub fn run(mut self, terminal: &Terminal) -> anyhow::Result<()> {
        let (paths, dataset) = (std::mem::take(&mut self.paths), std::mem::take(&mut self.dataset));
        report(score_dtu(&paths, &dataset, &self.options()?, terminal)?, terminal)
    }

    pub fn scans(mut self, progress: &dyn mvskit::Progress) -> mvskit::Result<Vec<u32>> {
        let (paths, dataset) = (std::mem::take(&mut self.paths), std::mem::take(&mut self.dataset));
        scans_to_score(&paths, &dataset, &self.options()?, progress)
    }

    pub fn options(self) -> mvskit::Result<ScoreDtuOptions> {
        let ProtocolArguments { protocol, seed, spacing, cutoff, block, no_mask, no_plane, thresholds } = self.protocol;
        let PreparationArguments { unit, transform, cameras, cull, masks, cull_views, align } = self.preparation;
        Ok(ScoreDtuOptions {
            scans: self.scans,
            split: self.split,
            pattern: self.pattern,
            shard: self.shard,
            settings: DtuSettings {
                protocol,
                seed,
                spacing_mm: spacing,
                cutoff_mm: cutoff,
                block_mm: block,
                mask: !no_mask,
                plane: !no_plane,
                thresholds_mm: thresholds,
            },
            preparation: Preparation { unit, transform, cameras, masks, cull, cull_views, align },
            sensitivity: self.sensitivity,
            memory_gb: self.memory,
            label: self.result.label()?,
            save_prepared: self.save_prepared,
            save_thinned: self.save_thinned,
            save_errors: self.save_errors,
            output: self.result.output,
        })
    }
}

/// Prints a result, and then fails if any of its scans did.
pub fn report(mut result: DtuResult, terminal: &Terminal) -> anyhow::Result<()> {
    result.scans.iter_mut().for_each(|scan| scan.error_samples = None);
    terminal.report(&result, describe)?;
    let failures: Vec<String> = result
        .unscored
        .iter()
        .filter_map(|scan| Some(format!("\n  scan {}: {}", scan.scan, scan.error.as_ref()?)))
        .collect();
    let asked = result.scans.len() + result.unscored.len();
    anyhow::ensure!(failures.is_empty(), "{} of {asked} scans failed:{}", failures.len(), failures.concat());
    Ok(())
}
