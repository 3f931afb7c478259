//! `demo`.

use std::path::PathBuf;

use mvskit::demo::demo;

use super::score::dtu::describe;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the scan, cloud.ply and report.html
    #[arg(short, long, value_name = "DIR", default_value = "mvskit-demo")]
    output: PathBuf,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        terminal.report(&demo(&self.output, terminal)?, |made| {
            let [dataset, cloud, report] = [&made.dataset, &made.cloud, &made.report].map(|path| path.display());
            format!("Simulated {dataset}, and reconstructed {cloud} from its images.\n\n{}\n\nOpen {report} to see the errors in 3D.", describe(&made.result))
        })
    }
}
