//! `score cloud`.

use std::path::PathBuf;

use mvskit::score::protocols::cloud::CloudSettings;
use mvskit::score::{CloudResult, ScoreCloudOptions, Source, SurfaceInput, score_cloud};

use super::{ResultArguments, summary};
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(
    after_help = "Lengths are in the files' own unit. The size is the diagonal of the box between the reference's 5th and 95th percentiles."
)]
pub struct Arguments {
    /// The cloud or mesh to score (PLY or OBJ)
    path: PathBuf,
    /// The cloud or mesh to score it against
    #[arg(long, value_name = "FILE")]
    reference: PathBuf,
    /// Distances for precision and recall [default: 0.2%, 0.5% and 1% of the size]
    #[arg(long, alias = "threshold", value_name = "LENGTH,...", value_delimiter = ',')]
    thresholds: Vec<f64>,
    /// Sample and thin meshes at this spacing [default: 0.1% of the size, at most half a threshold]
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
        self.run_on([None, None], terminal)
    }

    /// Takes each side from memory if it is given, and otherwise from its path.
    pub fn run_on(
        self,
        [surface, reference_surface]: [Option<SurfaceInput>; 2],
        terminal: &Terminal,
    ) -> anyhow::Result<()> {
        let Self { path, reference, thresholds, spacing, thin, seed, cutoff, save_errors, result } = self;
        let settings = CloudSettings { spacing, thin, seed, cutoff, thresholds };
        let options = ScoreCloudOptions { settings, label: result.label()?, save_errors, output: result.output };
        let surface = surface.map_or(Source::File(&path), Source::Memory);
        let reference = reference_surface.map_or(Source::File(&reference), Source::Memory);
        terminal.report(&score_cloud(surface, reference, &options, terminal)?, text)
    }
}

fn text(result: &CloudResult) -> String {
    let (score, protocol) = (&result.score, &result.protocol);
    let thinned = if protocol.thin { "meshes and clouds" } else { "meshes" };
    let spacing = protocol.spacing.map_or_else(String::new, |spacing| format!("{thinned} thinned at {spacing}, "));
    let cutoff = protocol.cutoff.map_or_else(|| "no cut-off".into(), |cutoff| format!("cut-off {cutoff}"));
    // The unit is unknown, so show five significant digits rather than fixed decimals.
    let length = |value: f64| {
        let decimals = if value.is_normal() { (4.0 - value.log10().floor()).clamp(0.0, 15.0) } else { 0.0 };
        format!("{value:.*}", decimals as usize)
    };
    format!(
        "surface: {}\nreference: {}\n{spacing}{cutoff}\n\n{}Precision is out of all {} points of the surface, recall out of all {} of the reference.",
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
