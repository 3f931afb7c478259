//! Which views are fit to be matched, by the test of `mvskit check`.

use std::path::Path;

use mvskit_io::Error as IoError;
use mvskit_scene::Scene;
use mvskit_scene::check::{Fault, Finding, Verdict, check_with_thumbnails};
use mvskit_scene::neighbours::Thumbnails;

use crate::{Progress, Result};

/// If more than this share of the cameras are wrong, the rest are not trusted either.
const MAX_LEFT_OUT_SHARE: f64 = 0.25;

/// Gives the scene's thumbnails, and the ids of the single views whose cameras are wrong, which are left out of them.
/// A fault in the scene as a whole is an error.
pub(super) fn screen(scene: &Scene, folder: &Path, progress: &dyn Progress) -> Result<(Thumbnails, Vec<u32>)> {
    let (check, mut thumbnails) = check_with_thumbnails(&scene.without_depths(), progress)?;
    let refuse = |finding: &Finding, way_out: &str| Err(IoError::invalid(folder, &finding.message, way_out).into());
    if let Some(finding) = check.findings.iter().find(|finding| finding.fault == Fault::Masks) {
        return refuse(finding, "To do without them, pass --no-masks");
    }
    let wrong: Vec<_> = check.views.iter().enumerate().filter(|(_, view)| view.camera == Verdict::Disagree).collect();
    if let Some(finding) = check.findings.first()
        && wrong.len() as f64 > MAX_LEFT_OUT_SHARE * check.views.len() as f64
    {
        return refuse(finding, "If you know the cameras to be right, pass --no-check");
    }
    for &(index, view) in &wrong {
        let finding = check.findings.iter().find(|finding| finding.views.contains(&view.id));
        let cause = finding.map_or("its camera does not fit its image", |finding| &finding.message);
        progress.warn(&format!("{} is left out: {cause}", view.name));
        thumbnails.leave_out(index);
    }
    Ok((thumbnails, wrong.iter().map(|(_, view)| view.id).collect()))
}
