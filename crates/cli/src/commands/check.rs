//! `check`.

use std::path::PathBuf;

use mvskit::scene::check::{Verdict, ViewCheck};
use mvskit::{CheckReport, check};

use crate::scene_args::{SceneArgs, bullets};
use crate::terminal::{Terminal, table};

/// Larger scenes list only the views that did not agree, and no more than this.
const MAX_ROWS: usize = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene's folder, or one above it
    scene: PathBuf,
    #[command(flatten)]
    open: SceneArgs,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let report = check(&self.scene, &self.open.options(), terminal)?;
        terminal.report(&report, text)?;
        let messages: Vec<&str> = report.check.findings.iter().map(|finding| finding.message.as_str()).collect();
        anyhow::ensure!(messages.is_empty(), "{}: {}", report.folder.display(), messages.join(".\nAlso, "));
        Ok(())
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Agree => "agrees",
        Verdict::Disagree => "disagrees",
        Verdict::Untested => "untested",
    }
}

fn text(report: &CheckReport) -> String {
    let views = &report.check.views;
    let percent = |share: Option<f64>| share.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share));
    let row = |view: &ViewCheck| {
        let partner = view.partner.map_or("-".into(), |id| id.to_string());
        let figures =
            [partner, view.matches.to_string(), percent(view.on_line), percent(view.depth), percent(view.mask)];
        [view.name.clone(), view.id.to_string(), word(view.camera).into()].into_iter().chain(figures).collect()
    };
    let is_blamed = |view: &ViewCheck| report.check.findings.iter().any(|finding| finding.views.contains(&view.id));
    let listed =
        views.iter().filter(|view| views.len() <= MAX_ROWS || view.camera != Verdict::Agree || is_blamed(view));
    let rows: Vec<Vec<String>> = listed.take(MAX_ROWS).map(row).collect();
    let mut text =
        format!("{} ({})\n", report.folder.display(), report.layout) + &bullets("Assumed", &report.assumptions);
    if !rows.is_empty() {
        text += "\n";
        text += &table(["image", "view", "camera", "against", "matches", "on line", "depth", "mask"], rows);
    }
    let count = |test: fn(&ViewCheck) -> bool| views.iter().filter(|view| test(view)).count();
    text + &match report.check.verdict {
        Verdict::Agree => format!(
            "\nPassed. Of {} views, {} cameras, {} depth maps and {} masks could be tested, and they agree.",
            views.len(),
            count(|view| view.camera == Verdict::Agree),
            count(|view| view.depth.is_some()),
            count(|view| view.mask.is_some()),
        ),
        Verdict::Disagree => "\nFailed.".into(),
        Verdict::Untested => "\nNothing could be tested against images.".into(),
    }
}
