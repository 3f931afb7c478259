//! `mvskit render`

use std::path::PathBuf;

use mvskit::geometry::Size;
use mvskit::render::{DepthFormat, RenderOptions, RenderReport, render};

use crate::choice::by_name;
use crate::scene_args::{FrameArgs, SceneArgs};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// A PLY or OBJ mesh or cloud, in the frame of the cameras
    surface: PathBuf,
    /// The scene whose cameras to use, in any layout
    #[arg(long, value_name = "SCENE")]
    scene: PathBuf,
    /// The folder for the maps
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    frame: FrameArgs,
    /// Give every map this size
    #[arg(long, alias = "resize", value_name = "WxH")]
    size: Option<Size>,
    /// The depth maps' format; mvsnet is PFM under the names of MVSNet's training data [default: pfm]
    #[arg(long, value_parser = by_name::<DepthFormat>(["pfm", "exr", "mvsnet"]))]
    format: Option<DepthFormat>,
    /// Write no normals
    #[arg(long)]
    no_normals: bool,
    #[command(flatten)]
    open: SceneArgs,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { surface, scene, output, frame: FrameArgs { crop, scale }, size, format, no_normals, open } = self;
        let options = RenderOptions {
            open: open.options(),
            crop,
            scale,
            size,
            format: format.unwrap_or_default(),
            normals: !no_normals,
        };
        terminal.report(&render(&surface, &scene, &output, &options, terminal)?, text)
    }
}

fn text(report: &RenderReport) -> String {
    let RenderReport { output, points, triangles, views, seconds } = report;
    let surface = if *triangles > 0 { format!("{triangles} triangles") } else { format!("{points} points") };
    let percent = 100.0 * views.iter().map(|view| view.coverage).sum::<f64>() / views.len() as f64;
    let (count, output) = (views.len(), output.display());
    format!(
        "Rendered {surface} through {count} cameras into {output} in {seconds:.1} s; they cover {percent:.1}% of the pixels"
    )
}
