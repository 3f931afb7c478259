//! `score dtu`.

use std::path::PathBuf;

use mvskit::score::protocols::dtu::{DtuProtocol, DtuSettings};
use mvskit::score::{ScoreDtuOptions, score_dtu};

use super::{ResultArguments, summary};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// Clouds or meshes (PLY or OBJ)
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// DTU's folder, or any folder near its ObsMask and Points
    #[arg(long, value_name = "DIR")]
    dataset: PathBuf,
    /// The scan's number [default: read from the path]
    #[arg(long, value_name = "N")]
    scan: Option<u32>,
    #[arg(long)]
    save_thinned: Option<PathBuf>,
    #[command(flatten)]
    result: ResultArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let settings = DtuSettings { protocol: DtuProtocol::Official, ..Default::default() };
        let options = ScoreDtuOptions {
            scan: self.scan,
            settings,
            label: self.result.label()?,
            save_thinned: self.save_thinned,
            save_errors: None,
            output: self.result.output,
        };
        terminal.report(&score_dtu(&self.paths, &self.dataset, &options, terminal)?, |result| {
            let score = &result.scans[0].score;
            summary::points(&score.points)
                + "\n"
                + &summary::tables(
                    [&score.accuracy, &score.completeness],
                    ("overall", score.overall),
                    &score.fscores,
                    |mm| format!("{mm:.4}"),
                )
        })
    }
}
