//! `convert`.

use std::path::PathBuf;

use mvskit::geometry::{Size, Window};
use mvskit::{ConvertOptions, ConvertReport, ImageFormat, Target, convert};

use crate::scene_args::{SceneArgs, bullets};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene's folder, or one above it
    scene: PathBuf,
    /// mvsnet, idr, colmap, nerfstudio, or middlebury for a rectified pair
    #[arg(long, value_name = "LAYOUT", value_parser = by_name::<Target>)]
    to: Target,
    /// A new or empty folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Keep this window of each image, before any resizing: 1280x1024+160+88, or X,Y,W,H
    #[arg(long, value_name = "WxH+X+Y")]
    crop: Option<Window>,
    /// Multiply the images' sides
    #[arg(long, value_name = "FACTOR")]
    scale: Option<f64>,
    /// Give every image this size
    #[arg(long, alias = "size", value_name = "WxH")]
    resize: Option<Size>,
    /// Multiply translations, depths and points together: 0.001 takes millimetres to metres
    #[arg(long, value_name = "FACTOR")]
    world_scale: Option<f64>,
    /// The images' format [default: jpg for mvsnet, png for idr and middlebury, else the source's]
    #[arg(long, value_name = "png|jpg", value_parser = by_name::<ImageFormat>)]
    images: Option<ImageFormat>,
    /// Write the COLMAP model as text
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    open: SceneArgs,
}

fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.to_lowercase().into())
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { scene, to, output, crop, scale, resize, world_scale, images, text, open } = self;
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
