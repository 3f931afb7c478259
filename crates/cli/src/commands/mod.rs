//! One module for each command: its arguments, and how its report reads as text.

mod capture;
mod check;
mod compare;
mod convert;
mod demo;
mod download;
mod dtueval;
mod fuse;
mod info;
mod mesh;
mod reconstruct;
mod render;
pub mod score;
mod simulate;
mod splits;
mod stereo;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Simulate a scan, reconstruct it, score it and write the report page
    Demo(demo::Arguments),
    /// Score a result by a published protocol
    #[command(subcommand)]
    Score(Box<score::Score>),
    /// Tables, significance tests and a page from saved results
    Compare(Box<compare::Arguments>),
    /// Score with DTUeval-python's own flags and output
    Dtueval(Box<dtueval::Arguments>),
    /// Make depth maps and a point cloud from images and cameras
    Reconstruct(Box<reconstruct::Arguments>),
    /// Find the disparities of a rectified pair
    Stereo(Box<stereo::Arguments>),
    /// Join anyone's depth maps into a point cloud
    Fuse(Box<fuse::Arguments>),
    /// Mesh a cloud by screened Poisson reconstruction
    Mesh(Box<mesh::Arguments>),
    /// Render depth, normals and a mask of a mesh or a cloud, for each camera of a scene
    Render(Box<render::Arguments>),
    /// Fetch only the files of a data set that a job needs
    Download(Box<download::Arguments>),
    /// Say what a folder or file is, and what is assumed in reading it
    Info(Box<info::Arguments>),
    /// Test whether a scene's cameras, images, masks and depths agree; exit 1 if not
    Check(Box<check::Arguments>),
    /// Write a scene in another layout, resized or cropped
    Convert(Box<convert::Arguments>),
    /// List DTU's scans by split, and find what two lists share
    Splits(splits::Arguments),
    /// Make a synthetic data set with exact geometry
    #[command(subcommand)]
    Simulate(Box<simulate::Simulate>),
    /// Make a benchmark from a real rig's photographs
    #[command(subcommand)]
    Capture(Box<capture::Capture>),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {
            Self::Demo(command) => command.run(terminal),
            Self::Info(command) => command.run(terminal),
            Self::Check(command) => command.run(terminal),
            Self::Convert(command) => command.run(terminal),
            Self::Reconstruct(command) => command.run(terminal),
            Self::Fuse(command) => command.run(terminal),
            Self::Score(command) => command.run(terminal),
            Self::Dtueval(arguments) => arguments.run(terminal),
            Self::Download(command) => command.run(terminal),
            Self::Render(command) => command.run(terminal),
            Self::Simulate(command) => command.run(terminal),
            Self::Capture(command) => command.run(terminal),
            Self::Mesh(command) => command.run(terminal),
            Self::Splits(command) => command.run(terminal),
            Self::Compare(command) => command.run(terminal),
            Self::Stereo(command) => command.run(terminal),
        }
    }
}
