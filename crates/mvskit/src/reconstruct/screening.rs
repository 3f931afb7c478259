//! Which views are fit to be used: by the test of `mvskit check`, and then by whether the others confirm their depths.

use std::path::Path;

use mvskit_geometry::upper_median;
use mvskit_io::Error as IoError;
use mvskit_reconstruct::fusion::{Fused, Tally};
use mvskit_scene::Scene;
use mvskit_scene::check::{Fault, Finding, Verdict, check_with_thumbnails};
use mvskit_scene::neighbours::Thumbnails;

use crate::{Progress, Result};

/// If more than this share of the cameras are wrong, the rest are not trusted either.
const MAX_LEFT_OUT_SHARE: f64 = 0.25;
/// A view is left out if the share of its depths that are confirmed is under this much of the median view's.
const MIN_CONFIRMED_RATIO: f64 = 0.3;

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

/// Fuses `scene`, and again without any views whose depths the others reject, whose ids are added to `left_out`.
///
/// A camera that is off along its epipolar lines passes the first test. It then agrees with one source on a surface at
/// the wrong depth.
pub(super) fn fuse_confirmed(
    scene: &Scene,
    fuse: impl Fn(&Scene) -> Result<Fused>,
    left_out: &mut Vec<u32>,
    progress: &dyn Progress,
) -> Result<Fused> {
    let (views, fused) = (scene.views(), fuse(scene)?);
    let shares: Vec<_> = fused.view_tallies.iter().map(Tally::confirmed_share).collect();
    let usual = upper_median(&mut shares.iter().copied().flatten().collect::<Vec<_>>()).unwrap_or(0.0);
    let low = shares.iter().enumerate().filter_map(|(index, &share)| Some((index, share?)));
    let low: Vec<_> = low.filter(|&(_, share)| share < MIN_CONFIRMED_RATIO * usual).collect();
    if low.is_empty() || low.len() as f64 > MAX_LEFT_OUT_SHARE * views.len() as f64 {
        return Ok(fused);
    }
    drop(fused);
    for &(index, share) in &low {
        progress.warn(&format!(
            "{} is left out: the other views confirm only {:.0}% of its depths, against {:.0}% for a usual view. \
             Check its camera, or pass --no-check",
            views[index].name,
            100.0 * share,
            100.0 * usual
        ));
        left_out.push(views[index].id);
    }
    let others = views.iter().enumerate().filter(|(index, _)| low.iter().all(|(other, _)| other != index));
    let mut fused = fuse(&scene.with_views(others.map(|(_, view)| view.clone()).collect()))?;
    low.iter().for_each(|&(index, _)| fused.view_tallies.insert(index, Tally::default()));
    Ok(fused)
}
