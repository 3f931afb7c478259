//! `mvskit capture`.

mod board;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Capture {
    /// Draw a checkerboard to print
    Board(board::Arguments),
}

impl Capture {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {
            Self::Board(command) => command.run(terminal),
        }
    }
}
