//! `demo`: the whole loop, on a scan that it simulates itself.

use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_results::dtu::DtuResult;
use mvskit_results::{Label, SavedResult};
use serde::Serialize;

use crate::Result;
use crate::compare::write_report;
use crate::reconstruct::{Preset, ReconstructOptions, reconstruct};
use crate::score::{ScoreDtuOptions, score_dtu};
use crate::simulate::{TabletopOptions, tabletop};

/// What the demo made.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DemoReport {
    /// The simulated scan, in DTU's layout.
    pub dataset: PathBuf,
    /// Its reconstruction.
    pub cloud: PathBuf,
    /// The page that compares it with the `fast` preset's.
    pub report: PathBuf,
    /// The reconstruction's score.
    #[serde(flatten)]
    pub result: DtuResult,
}

/// Simulates a table-top scan in `output`, reconstructs it with two presets, scores both and writes the page.
///
/// ```no_run
/// use mvskit::demo::demo;
///
/// let made = demo("mvskit-demo".as_ref(), &mvskit::Silent)?;
/// println!("Open {}", made.report.display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn demo(output: &Path, progress: &dyn Progress) -> Result<DemoReport> {
    let dataset = output.join("dataset");
    let scan = TabletopOptions::small();
    tabletop(&dataset, &scan, progress)?;

    let run = |preset, name: &str, folder: &Path| {
        let cloud =
            reconstruct(&dataset, folder, &ReconstructOptions { preset, ..ReconstructOptions::default() }, progress)?
                .cloud;
        let options = ScoreDtuOptions {
            scans: vec![scan.scan],
            label: Label { name: Some(name.into()), ..Label::default() },
            output: Some(folder.join("result.json")),
            ..ScoreDtuOptions::default()
        };
        score_dtu(std::slice::from_ref(&cloud), &dataset, &options, progress).map(|result| (cloud, result))
    };
    let (cloud, mut result) = run(Preset::Default, "default preset", output)?;
    let (_, fast) = run(Preset::Fast, "fast preset", &output.join("fast"))?;

    let report = output.join("report.html");
    write_report(
        &[SavedResult::of("result.json", &result)?, SavedResult::of("fast/result.json", &fast)?],
        &report,
        progress,
    )?;
    result.scans.iter_mut().for_each(|scan| scan.error_samples = None);
    Ok(DemoReport { dataset, cloud, report, result })
}
