//! `mvskit mesh`

use std::path::PathBuf;

use mvskit::mesh::{MeshOptions, MeshReport, mesh};
use mvskit::poisson::{NormalSource, Settings};

use crate::scene_args::SceneArgs;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "DTU's baselines are meshed with --depth 11 --trim 8, and MVSNet's references with --trim 9.5.")]
pub struct Arguments {
    /// The points (PLY or OBJ), with or without normals and colours
    cloud: PathBuf,
    /// The mesh to write
    #[arg(long, short, value_name = "FILE.ply")]
    output: PathBuf,
    /// At most 2^N cells along the cloud, from 3 to 12; the grid is coarser where points are sparse
    #[arg(long, value_name = "N", default_value_t = Settings::default().depth)]
    depth: u32,
    /// Cut away the surface where the points are too sparse for this depth [default: keep all]
    #[arg(long, value_name = "DEPTH")]
    trim: Option<f32>,
    /// Trim at 2 below the cloud's median density, or below --depth if that is lower
    #[arg(long, conflicts_with = "trim")]
    auto_trim: bool,
    /// Trimming leaves no hole or cut-off piece smaller than this share of the area
    #[arg(long, value_name = "SHARE", default_value_t = Settings::default().island_ratio)]
    island_ratio: f32,
    /// How strongly the surface is pulled to the points; 0 is unscreened
    #[arg(long, value_name = "WEIGHT", default_value_t = Settings::default().point_weight)]
    point_weight: f32,
    /// Refine the grid while a cell holds this many points; more smooths noise
    #[arg(long, value_name = "N", default_value_t = Settings::default().samples_per_node)]
    samples_per_node: f32,
    /// Estimate normals even if the cloud has them
    #[arg(long)]
    estimate_normals: bool,
    /// Use the cloud's normals even if they seem not to be oriented
    #[arg(long, conflicts_with = "estimate_normals")]
    trust_normals: bool,
    /// Fit each estimated normal to this many points
    #[arg(long, value_name = "N", default_value_t = Settings::default().normal_neighbours)]
    normal_neighbours: usize,
    /// Turn estimated normals towards this scene's cameras [default: make neighbours agree]
    #[arg(long, value_name = "SCENE")]
    scene: Option<PathBuf>,
    #[command(flatten)]
    open: SceneArgs,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let settings = Settings {
            depth: self.depth,
            point_weight: self.point_weight,
            samples_per_node: self.samples_per_node,
            trim: self.trim,
            auto_trim: self.auto_trim,
            island_ratio: self.island_ratio,
            estimate_normals: self.estimate_normals,
            trust_normals: self.trust_normals,
            normal_neighbours: self.normal_neighbours,
        };
        let options = MeshOptions { settings, scene: self.scene, open: self.open.options() };
        terminal.report(&mesh(&self.cloud, &self.output, &options, terminal)?, text)
    }
}

pub fn text(report: &MeshReport) -> String {
    let MeshReport { output, vertices, triangles, summary, settings, .. } = report;
    let normals = match summary.normals {
        NormalSource::Cloud => "with their own normals",
        NormalSource::Cameras => "with estimated normals, turned towards the cameras",
        NormalSource::Propagation => "with estimated normals, oriented without cameras (--scene is surer)",
    };
    let trim = summary.trim.map_or_else(
        || "not trimmed: --trim or --auto-trim removes the surface that no points support".into(),
        |trim| format!("trimmed at {trim:.1}"),
    );
    format!(
        "{}: {vertices} vertices, {triangles} triangles\nfrom {} of {} points, {normals}\n\
         depth {} has cells of {:.4}; the median density is that of depth {:.1}\n{trim}",
        output.display(),
        summary.points.used,
        summary.points.input,
        settings.depth,
        summary.cell_size,
        summary.median_density,
    )
}
