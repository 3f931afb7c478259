//! `convert`.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use mvskit::geometry::Size;
use mvskit::{ConvertOptions, ConvertReport, ImageFormat, Target, convert};

use crate::choice::by_name;
use crate::scene_args::{FrameArgs, SceneArgs, bullets};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene's folder, or one above it
    scene: PathBuf,
    /// The layout to write; middlebury is for a rectified pair
    #[arg(long, value_name = "LAYOUT", ignore_case = true, value_parser = by_name::<Target>(targets()))]
    to: Target,
    /// A new or empty folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    frame: FrameArgs,
    /// Give every image this size
    #[arg(long, alias = "size", value_name = "WxH")]
    resize: Option<Size>,
    /// Multiply translations, depths and points together: 0.001 takes millimetres to metres
    #[arg(long, value_name = "FACTOR")]
    world_scale: Option<f64>,
    /// The images' format [default: jpg for mvsnet, png for idr and middlebury, else the source's]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = by_name::<ImageFormat>([PossibleValue::new("png"), PossibleValue::new("jpg").alias("jpeg")]))]
    images: Option<ImageFormat>,
    /// Write the COLMAP model as text
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    open: SceneArgs,
}

fn targets() -> impl Iterator<Item = PossibleValue> {
    let pair = PossibleValue::new("middlebury").alias("middlebury2014");
    ["mvsnet", "idr", "colmap", "nerfstudio"].map(PossibleValue::new).into_iter().chain([pair])
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { scene, to, output, frame: FrameArgs { crop, scale }, resize, world_scale, images, text, open } =
            self;
        let options = ConvertOptions { open: open.options(), crop, scale, resize, world_scale, images, text };
        terminal.report(&convert(&scene, to, &output, &options, terminal)?, describe)
    }
}

fn describe(report: &ConvertReport) -> String {
    let ConvertReport { from, views, images, images_copied, depths, masks, .. } = report;
    format!(
        "Read {} ({from})\nWrote {}: {views} views, {images} images ({images_copied} copied), {depths} depth maps, {masks} masks\n{}{}",
        report.source.display(),
        report.output.display(),
        bullets("Assumed", &report.assumptions),
        bullets("Note", &report.notes),
    )
}
