//! `check`: whether a scene's cameras, images, masks and depths agree.

use std::path::{Path, PathBuf};

use mvskit_io::layout::{self, Layout, OpenOptions};
use mvskit_scene::check::{self as tests, Check, Fault, Verdict};
use serde::Serialize;

use crate::{Progress, Result};

/// What [`check`] found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CheckReport {
    /// The scene's folder.
    pub folder: PathBuf,
    /// Its layout.
    pub layout: Layout,
    /// What the reader took for granted.
    pub assumptions: Vec<String>,
    /// The verdict and the evidence.
    #[serde(flatten)]
    pub check: Check,
}

/// Tests the scene at or below `path`. Disagreement is reported, not returned as an error.
///
/// ```no_run
/// use mvskit::io::layout::OpenOptions;
///
/// let report = mvskit::check("scan9".as_ref(), &OpenOptions::default(), &mvskit::Silent)?;
/// for finding in &report.check.findings {
///     eprintln!("{}", finding.message);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check(path: &Path, options: &OpenOptions, progress: &dyn Progress) -> Result<CheckReport> {
    let options = OpenOptions { allow_projective: true, all_cameras: false, ..options.clone() };
    let opened = layout::open(path, &options.matching(), progress)?;
    let has_images = opened.files.values().all(|files| files.image.is_some());
    let of_cameras = tests::check_cameras(opened.scene.views());
    // A pair's depths are computed from its K, so they would vouch for any K.
    let is_decided = opened.layout == Layout::Middlebury2014 && of_cameras.verdict == Verdict::Disagree;
    let mut check = if has_images && !is_decided { tests::check(&opened.scene, progress)? } else { of_cameras };
    for finding in &mut check.findings {
        match (finding.fault, options.k_size, options.depth_scale) {
            (Fault::IntrinsicsSize, Some(given), _) => {
                finding.message += &format!(". That is after --k-size {given}; try without it")
            }
            (Fault::DepthUnit, _, Some(given)) => finding.message += &format!(" times the {given} that was given"),
            _ => {}
        }
    }
    if check.verdict == Verdict::Untested {
        let lack =
            if has_images { "no two views have the texture, overlap and parallax" } else { "there are no images" };
        progress.warn(&format!("{}: {lack} to test the cameras with", opened.folder.display()));
    }
    Ok(CheckReport { folder: opened.folder, layout: opened.layout, assumptions: opened.assumptions, check })
}
