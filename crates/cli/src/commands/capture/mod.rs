//! `mvskit capture`.

mod board;
mod calibrate;
mod clean;
mod clouds;
mod stripes;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Capture {
    /// Draw a checkerboard to print
    Board(board::Arguments),
    /// Find one camera or a rigid pair, and its positions, from photographs of a checkerboard
    Calibrate(calibrate::Arguments),
    /// Remove dark current, and fill hot and dead pixels
    Clean(clean::Clean),
    /// Remove a calibrated lens's distortion
    Undistort(clean::Undistort),
    /// Write the Gray-code images for a projector to show
    Patterns(stripes::Patterns),
    /// Find the projector's column and row at each pixel of one camera
    Decode(stripes::Decode),
    /// Make clouds from two cameras' photographs of the patterns
    Scan(stripes::Scan),
    /// Merge scans into a reference cloud, observability mask and ground plane
    Reference(clouds::Reference),
    /// Fit a sphere to scans of a ball, to measure the rig's accuracy
    Sphere(clouds::Sphere),
}

impl Capture {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {
            Self::Board(command) => command.run(terminal),
            Self::Calibrate(command) => command.run(terminal),
            Self::Clean(command) => command.run(terminal),
            Self::Undistort(command) => command.run(terminal),
            Self::Patterns(command) => command.run(terminal),
            Self::Decode(command) => command.run(terminal),
            Self::Scan(command) => command.run(terminal),
            Self::Reference(command) => command.run(terminal),
            Self::Sphere(command) => command.run(terminal),
        }
    }
}
