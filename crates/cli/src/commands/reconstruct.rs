//! `mvskit reconstruct`

use std::path::PathBuf;

use mvskit::reconstruct::{Device, MatchedView, Preset, ReconstructOptions, ReconstructReport, reconstruct};
use mvskit::shard::{Shard, reconstruct_shard};

use crate::choice::by_name;
use crate::numbers::limits;
use crate::scene_args::SceneArgs;
use crate::terminal::Terminal;

const VIEWS_IN_A_ROW: usize = 7;

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene's folder, in any layout
    scene: PathBuf,
    /// The folder for depth_est/, confidence/, normal/ and cloud.ply. An interrupted run resumes there
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The trade between accuracy, completeness and time
    #[arg(long, default_value = "default", value_parser = by_name::<Preset>(["accurate", "default", "complete", "fast"]))]
    preset: Preset,
    /// Shrink the images by this factor first; 0.5 takes about a quarter of the time
    #[arg(long, value_name = "FACTOR", default_value_t = ReconstructOptions::default().scale)]
    scale: f64,
    /// Reconstruct what the scene's masks and alpha channels leave out, too
    #[arg(long)]
    no_masks: bool,
    /// Reconstruct only between these depths, in the unit of the poses [default: any depth]
    #[arg(long, value_name = "NEAR,FAR", value_parser = limits::<2>, allow_hyphen_values = true)]
    depth_range: Option<[f64; 2]>,
    /// Keep only the points in this box, in the frame of the poses
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = limits::<6>, allow_hyphen_values = true)]
    bounds: Option<[f64; 6]>,
    /// Match the views even if their cameras or masks fail the test of `mvskit check`
    #[arg(long)]
    no_check: bool,
    /// Where matching runs; auto takes a hardware GPU if there is one that works
    #[arg(long, default_value = "auto", value_parser = by_name::<Device>(["auto", "cpu", "gpu"]))]
    device: Device,
    /// Which of several GPUs, from 0; implies --device gpu
    #[arg(long, value_name = "N")]
    gpu: Option<usize>,
    /// Also write mesh.ply, as `mvskit mesh cloud.ply --auto-trim` would
    #[arg(long)]
    mesh: bool,
    /// Take SCENE as a folder of scenes, and do job I's share of N, each into DIR/NAME; 1/1 does all
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    open: SceneArgs,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self {
            scene,
            output,
            preset,
            scale,
            no_masks,
            depth_range,
            bounds,
            no_check,
            device,
            gpu,
            mesh,
            shard,
            open,
        } = self;
        let options = ReconstructOptions {
            open: open.options(),
            scale,
            preset,
            device,
            gpu,
            mesh,
            no_masks,
            depth_range,
            bounds,
            no_check,
        };
        let Some(shard) = shard else {
            let report = reconstruct(&scene, &output, &options, terminal)?;
            tell_device(&report, terminal);
            return terminal.report(&report, text);
        };
        let done = reconstruct_shard(&scene, &output, shard, &options, terminal)?;
        done.scenes.iter().for_each(|report| tell_device(report, terminal));
        terminal.report(&done, |done| {
            done.scenes.iter().map(text).collect::<String>()
                + &format!("\nReconstructed {} of this shard's scenes.", done.scenes.len())
        })?;
        anyhow::ensure!(done.failures.is_empty(), "{}", done.failures.join("\n"));
        Ok(())
    }
}

fn tell_device(report: &ReconstructReport, terminal: &Terminal) {
    let card = report.adapter.as_ref().map_or_else(String::new, ToString::to_string);
    for (device, name) in [(Device::Gpu, card.as_str()), (Device::Cpu, "the CPU")] {
        let count = report.views.iter().filter(|view| view.device == Some(device)).count();
        if count > 0 {
            terminal.inform(&format!("Matched {count} of {} views on {name}", report.views.len()));
        }
    }
}

fn text(report: &ReconstructReport) -> String {
    let ReconstructReport { cloud, points, views, mesh, seconds, .. } = report;
    let reused = match views.iter().filter(|view| view.reused).count() {
        0 => String::new(),
        count => format!(", {count} of them from an earlier run"),
    };
    let mesh = mesh.as_ref().map_or_else(String::new, super::mesh::text);
    format!(
        "{}: {points} points from {} depth maps{reused}\n{}\nmatching {:.1} s, fusion {:.1} s\n{mesh}",
        cloud.display(),
        views.len(),
        coverage(views),
        seconds.matching,
        seconds.fusion
    )
}

/// How much of each view was reconstructed, as `id: share` in rows.
fn coverage(views: &[MatchedView]) -> String {
    let share =
        |view: &MatchedView| if view.left_out { "out".into() } else { format!("{:.0}%", 100.0 * view.reconstructed) };
    let cells: Vec<_> = views.iter().map(|view| format!("{:>5}: {:>4}", view.id, share(view))).collect();
    let rows: Vec<_> = cells.chunks(VIEWS_IN_A_ROW).map(<[String]>::concat).collect();
    let masks = match views.iter().filter(|view| view.masked).count() {
        0 => String::new(),
        count => format!(", of which {count} have masks (--no-masks ignores them)"),
    };
    format!("reconstructed of each view{masks}:\n{}", rows.join("\n"))
}
