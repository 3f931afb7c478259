//! `score cloud`.

use std::path::PathBuf;

use mvskit::score::protocols::cloud::CloudSettings;
use mvskit::score::{CloudResult, ScoreCloudOptions, score_cloud};

use super::{ResultArguments, summary};
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "Lengths are in the files' own unit. The diagonal is that of the reference's bounding box.")]
pub struct Arguments {
    /// The cloud or mesh to score (PLY or OBJ)
    path: PathBuf,
    /// The cloud or mesh to score it against
    #[arg(long, value_name = "FILE")]
    reference: PathBuf,
    /// Distances for precision and recall [default: 0.2%, 0.5% and 1% of the diagonal]
    #[arg(long, alias = "threshold", value_name = "LENGTH,...", value_delimiter = ',')]
    thresholds: Vec<f64>,
    /// Sample and thin meshes at this spacing [default: 0.1% of the diagonal]
    #[arg(long, value_name = "LENGTH")]
    spacing: Option<f64>,
    /// Thin clouds at the spacing too, so that their density carries no weight
    #[arg(long)]
    thin: bool,
    /// Chooses the random order of thinning
    #[arg(long, default_value_t = CloudSettings::default().seed)]
    seed: u64,
    /// Leave distances from here on out of the means [default: none]
    #[arg(long, value_name = "LENGTH")]
    cutoff: Option<f64>,
    /// Save accuracy.ply and completeness.ply, white to red up to the largest threshold
    #[arg(long, value_name = "DIR")]
    save_errors: Option<PathBuf>,
    #[command(flatten)]
    result: ResultArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { path, reference, thresholds, spacing, thin, seed, cutoff, save_errors, result } = self;
        let settings = CloudSettings { spacing, thin, seed, cutoff, thresholds };
        let options = ScoreCloudOptions { settings, label: result.label()?, save_errors, output: result.output };
        terminal.report(&score_cloud(&path, &reference, &options, terminal)?, text)
    }
}

fn text(result: &CloudResult) -> String {
    let score = &result.score;
    // The unit is unknown, so show five significant digits rather than fixed decimals.
    let length = |value: f64| {
        let decimals = if value.is_normal() { (4.0 - value.log10().floor()).clamp(0.0, 15.0) } else { 0.0 };
        format!("{value:.*}", decimals as usize)
    };
    format!(
        "surface: {}\nreference: {}\n\n{}Precision is out of all {} points of the surface, recall out of all {} of the reference.",
        summary::points(&score.points),
        summary::points(&score.reference_points),
        summary::tables(
            [&score.accuracy, &score.completeness],
            ("Chamfer (their mean)", score.chamfer),
            &score.fscores,
            length
        ),
        summary::grouped(score.accuracy.judged()),
        summary::grouped(score.completeness.judged()),
    )
}
