//! `capture board`.

use std::path::PathBuf;

use mvskit::capture::{BoardOptions, BoardReport, board};
use mvskit::geometry::Size;

use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The SVG file
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The points where four squares meet, across and up; make one count odd and the other even
    #[arg(long, value_name = "NxM", default_value_t = BoardOptions::default().corners)]
    corners: Size,
    /// The side of a square
    #[arg(long, value_name = "MM", default_value_t = BoardOptions::default().square_mm)]
    square: f64,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let options = BoardOptions { corners: self.corners, square_mm: self.square };
        terminal.report(&board(&self.output, &options, terminal)?, |report| {
            let BoardReport { output, corners, square_mm, sheet_mm: [width, height] } = report;
            format!(
                "Wrote {}: {corners} corners {square_mm} mm apart, on {width:.0} x {height:.0} mm.\n\
                 Print it at 100%, glue it to something flat, and measure the squares for --square.",
                output.display()
            )
        })
    }
}
