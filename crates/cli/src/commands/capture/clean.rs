//! `capture clean` and `capture undistort`.

use std::path::PathBuf;

use mvskit::capture::{CleanOptions, CleanReport, SensorReport, Side, UndistortOptions, clean, undistort};

use crate::choice::by_name;
use crate::terminal::Terminal;

#[derive(clap::Args)]
struct Files {
    /// The folder of one camera's images, or a pattern in quotes such as "photos/left*"
    images: PathBuf,
    /// The folder for the new images; with --scan, the data set's
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Write them under DTU's names, as this scan
    #[arg(long, value_name = "N")]
    scan: Option<u32>,
    /// Count positions by the images' order, not by the numbers in their names
    #[arg(long, requires = "scan")]
    in_order: bool,
    /// Write over earlier images; with --scan, remove all of that scan's first
    #[arg(long)]
    replace: bool,
}

impl Files {
    fn names(&self) -> CleanOptions {
        CleanOptions { scan: self.scan, in_order: self.in_order, replace: self.replace }
    }
}

#[derive(clap::Args)]
pub struct Clean {
    /// The folder of frames that the camera took with its lens capped
    #[arg(long, value_name = "DIR")]
    dark: PathBuf,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
pub struct Undistort {
    /// The rig.json of `capture calibrate`
    #[arg(long, value_name = "FILE")]
    rig: PathBuf,
    /// The camera of a pair that took them [default: the one that they or their folder are named after, or right]
    #[arg(long, value_parser = by_name::<Side>(["left", "right"]))]
    camera: Option<Side>,
    /// Clean them first, with this folder of dark frames
    #[arg(long, value_name = "DIR")]
    dark: Option<PathBuf>,
    #[command(flatten)]
    files: Files,
}

impl Clean {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { dark, files } = self;
        terminal.report(&clean(&files.images, &dark, &files.output, &files.names(), terminal)?, text)
    }
}

impl Undistort {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { rig, camera, dark, files } = self;
        let options = UndistortOptions { camera, dark, names: files.names() };
        terminal.report(&undistort(&files.images, &rig, &files.output, &options, terminal)?, text)
    }
}

fn text(report: &CleanReport) -> String {
    let CleanReport { folder, images, size, camera, sensor, seconds } = report;
    let sensor = sensor.iter().map(|SensorReport { dark_frames, dark_level, hot_pixels, dead_pixels }| {
        format!(
            "Subtracted the mean of {dark_frames} dark frames, {dark_level:.1} levels, and filled {hot_pixels} hot and \
             {dead_pixels} dead pixels"
        )
    });
    let lens = camera.iter().map(|camera| format!("Removed the {camera} camera's distortion"));
    let wrote = format!("Wrote {images} images of {size} to {} in {seconds:.1} s", folder.display());
    sensor.chain(lens).chain([wrote]).collect::<Vec<_>>().join("\n")
}
