//! `mvskit fuse`

use std::path::PathBuf;

use mvskit::fuse::{FuseOptions, FuseReport, RuleName, Thresholds, fuse};
use mvskit::fusion::Grid;

use crate::choice::by_name;
use crate::numbers::limits;
use crate::scene_args::SceneArgs;
use crate::terminal::{Terminal, table};

const RULES: [&str; 6] = ["consensus", "mvsnet", "casmvsnet", "dynamic", "gipuma", "mvsnet-fusibile"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene's folder, in any layout; for a network's maps, best the one where it saved images and cameras
    scene: PathBuf,
    /// The folder that holds depth_est/ and confidence/, the PFM files themselves, or scanN/
    #[arg(long, value_name = "DIR")]
    depths: PathBuf,
    /// The cloud to write
    #[arg(long, short, value_name = "FILE.ply")]
    output: PathBuf,
    /// Which depths become points
    #[arg(long, default_value = RULES[0], value_parser = by_name::<RuleName>(RULES))]
    rule: RuleName,
    /// How depth maps smaller than the images lie on them [default: as makes them agree best]
    #[arg(long, value_parser = by_name::<Grid>(["frame", "mvsnet", "mvsnet-resized"]))]
    grid: Option<Grid>,
    /// Keep only the points in this box, in the frame of the poses
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = limits::<6>, allow_hyphen_values = true)]
    bounds: Option<[f64; 6]>,
    #[command(flatten)]
    thresholds: ThresholdArgs,
    #[command(flatten)]
    open: SceneArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Replacing the rule's thresholds")]
struct ThresholdArgs {
    /// Reject pixels of lower confidence
    #[arg(long, value_name = "C", allow_negative_numbers = true)]
    min_confidence: Option<f32>,
    /// The least number of other views that agree with a pixel
    #[arg(long, value_name = "N")]
    min_views: Option<usize>,
    /// How far a round trip through a source may move a pixel
    #[arg(long, value_name = "PX")]
    max_reprojection: Option<f32>,
    /// The share by which it may change the depth, such as 0.01
    #[arg(long, value_name = "SHARE")]
    max_relative_depth: Option<f32>,
    /// Fusibile's disp_thresh
    #[arg(long, value_name = "PX")]
    max_disparity: Option<f32>,
    /// Fusibile's normal_thresh
    #[arg(long, value_name = "DEGREES")]
    max_normal_angle: Option<f32>,
    /// The least angle between the rays of a point, in pixels at the focal length (consensus only)
    #[arg(long, value_name = "PX")]
    min_parallax: Option<f32>,
    /// How many views may give a point for the same spot (consensus only)
    #[arg(long, value_name = "N")]
    max_copies: Option<f32>,
    /// How many views each is compared with
    #[arg(long, value_name = "N")]
    sources: Option<usize>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { scene, depths, output, rule, grid, bounds, thresholds: given, open } = self;
        let thresholds = Thresholds {
            min_confidence: given.min_confidence,
            min_views: given.min_views,
            max_reprojection: given.max_reprojection,
            max_relative_depth: given.max_relative_depth,
            max_disparity: given.max_disparity,
            max_normal_angle: given.max_normal_angle,
            min_parallax: given.min_parallax,
            max_copies: given.max_copies,
            sources: given.sources,
        };
        let options = FuseOptions { open: open.options(), rule, thresholds, grid, bounds };
        terminal.report(&fuse(&scene, &depths, &output, &options, terminal)?, text)
    }
}

fn text(report: &FuseReport) -> String {
    let FuseReport { cloud, views, points, pixels, seconds, grid, .. } = report;
    let grid = serde_json::json!(grid);
    let grid = grid.as_str().unwrap_or_default();
    let rejections = pixels.rejections().into_iter().chain([("outside the bounds", pixels.kept - points)]);
    let outcomes: Vec<_> = rejections.filter(|(_, count)| *count > 0).chain([("kept", *points)]).collect();
    let total: u64 = outcomes.iter().map(|(_, count)| count).sum();
    let rows = outcomes.iter().map(|&(outcome, count)| {
        vec![outcome.to_owned(), count.to_string(), format!("{:.1}%", 100.0 * count as f64 / total as f64)]
    });
    format!(
        "{}: {points} points from {views} depth maps on the {grid} grid in {seconds:.1} s\n\n{}",
        cloud.display(),
        table(["", "pixels", "share"], rows)
    )
}
