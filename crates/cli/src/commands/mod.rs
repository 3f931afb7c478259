//! One module for each command: its arguments, and how its report reads as text.

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {}
    }
}
