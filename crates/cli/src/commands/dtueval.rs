//! `dtueval`.

use std::path::PathBuf;

use mvskit::dtueval::{DtuevalOptions, dtueval};

use crate::terminal::Terminal;

// Python's parser takes any unambiguous prefix of a flag, and the last of repeated ones.
#[derive(clap::Args)]
#[command(rename_all = "snake_case", infer_long_args = true, args_override_self = true)]
#[command(after_help = "Prints accuracy, completeness and their mean, in millimetres, on one line.")]
pub struct Arguments {
    /// The cloud or mesh
    #[arg(long, value_name = "FILE", default_value_os_t = DtuevalOptions::default().data)]
    data: PathBuf,
    /// The scan's number
    #[arg(long, value_name = "N", default_value_t = DtuevalOptions::default().scan)]
    scan: u32,
    /// pcd scores the vertices alone; mesh samples the faces too, if there are any
    #[arg(long, default_value = "mesh", value_parser = ["mesh", "pcd"])]
    mode: String,
    /// DTU's folder
    #[arg(long, value_name = "DIR", default_value_os_t = DtuevalOptions::default().dataset_dir)]
    dataset_dir: PathBuf,
    /// Where vis_NNN_d2s.ply and vis_NNN_s2d.ply go
    #[arg(long, value_name = "DIR", default_value = ".")]
    vis_out_dir: PathBuf,
    /// For sampling and thinning
    #[arg(long, value_name = "MM", default_value_t = DtuevalOptions::default().downsample_density)]
    downsample_density: f64,
    /// The margin around the mask's box
    #[arg(long, value_name = "MM", default_value_t = DtuevalOptions::default().patch_size)]
    patch_size: f64,
    /// The cut-off
    #[arg(long, value_name = "MM", default_value_t = DtuevalOptions::default().max_dist)]
    max_dist: f64,
    /// The distance that is fully red
    #[arg(long, value_name = "MM", default_value_t = DtuevalOptions::default().visualize_threshold)]
    visualize_threshold: f64,
    /// Chooses the random order of thinning
    #[arg(long, default_value_t = DtuevalOptions::default().seed)]
    seed: u64,
    /// Also write results.json in --vis_out_dir, as the Gaussian-splatting scripts do
    #[arg(long)]
    results_json: bool,
    /// Do not write the two vis files
    #[arg(long)]
    no_vis: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let options = DtuevalOptions {
            data: self.data,
            scan: self.scan,
            vertices_only: self.mode == "pcd",
            dataset_dir: self.dataset_dir,
            results_json: self.results_json.then(|| self.vis_out_dir.join("results.json")),
            vis_out_dir: (!self.no_vis).then_some(self.vis_out_dir),
            downsample_density: self.downsample_density,
            patch_size: self.patch_size,
            max_dist: self.max_dist,
            visualize_threshold: self.visualize_threshold,
            seed: self.seed,
        };
        terminal.report(&dtueval(&options, terminal)?, |means| {
            format!("{:?} {:?} {:?}", means.mean_d2s, means.mean_s2d, means.overall)
        })
    }
}
