//! `capture sphere`.

use std::path::PathBuf;

use glam::DVec3;
use mvskit_capture::fit::{SHELL_MM, SphereFit, fit_sphere};
use mvskit_geometry::Progress;
use mvskit_io::format::{Attributes, read_surface};
use serde::{Deserialize, Serialize};

use super::clouds::cloud_files;
use crate::simulate::check_range;
use crate::{Error, Result};

/// With a larger share of outliers, the deviation of the inliers flatters the rig.
const SUSPECT_OUTLIERS: f64 = 0.01;
/// Two scans are of one ball if its radius and centre differ by less than this share of the radius.
const SAME_BALL: f64 = 0.2;

/// How to fit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SphereOptions {
    /// The points within this distance of the sphere are its inliers. It does not shrink to fit them.
    pub band_mm: f64,
}

impl Default for SphereOptions {
    fn default() -> Self {
        Self { band_mm: 1.0 }
    }
}

/// What [`sphere`] found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SphereReport {
    /// A sphere for each cloud.
    pub scans: Vec<ScannedSphere>,
    /// The mean of their centres.
    pub centre_mm: DVec3,
    /// The mean of their radii.
    pub radius_mm: f64,
    /// The root mean square distance of all inliers from their own cloud's sphere.
    pub deviation_mm: f64,
    /// The same, of all inliers and outliers.
    pub deviation_with_outliers_mm: f64,
    /// The sample standard deviation of the centres, as a distance. `None` for one cloud.
    pub centre_deviation_mm: Option<f64>,
    /// The band that was used.
    pub band_mm: f64,
}

/// The ball in one cloud.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScannedSphere {
    /// The file.
    pub cloud: PathBuf,
    /// The sphere.
    #[serde(flatten)]
    pub fit: SphereFit,
}

/// Fits a sphere to each scan of one ball. Folders stand for their PLY files.
///
/// ```no_run
/// use mvskit::capture::{SphereOptions, sphere};
///
/// let report = sphere(&["clouds".into()], &SphereOptions::default(), &mvskit::Silent)?;
/// println!("radius {:.3} mm, deviation {:.3} mm", report.radius_mm, report.deviation_mm);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn sphere(clouds: &[PathBuf], options: &SphereOptions, progress: &dyn Progress) -> Result<SphereReport> {
    let band_mm = options.band_mm;
    check_range("band", band_mm, 1e-4..=SHELL_MM)?;
    let (clouds, mut scans) = (cloud_files(clouds)?, Vec::new());
    progress.stage("Fitting", clouds.len() as u64);
    for cloud in clouds {
        progress.check()?;
        let positions = read_surface(&cloud, Attributes::PositionsOnly, progress)?.vertices.positions;
        let fit = fit_sphere(positions.as_slice(), band_mm).map_err(Error::on(&cloud))?;
        let share = fit.outliers as f64 / (fit.inliers + fit.outliers) as f64;
        if share > SUSPECT_OUTLIERS {
            progress.warn(&format!(
                "{}: the deviation leaves out {:.1}% of the points near the ball, which are over {band_mm} mm from \
                 it. Crop its stand away, or widen --band",
                cloud.display(),
                100.0 * share
            ));
        }
        if let Some(ScannedSphere { cloud: first, fit: theirs }) = scans.first() {
            let (apart_mm, most_mm) = (fit.centre_mm.distance(theirs.centre_mm), SAME_BALL * theirs.radius_mm);
            if apart_mm.max((fit.radius_mm - theirs.radius_mm).abs()) > most_mm {
                let cause = format!(
                    "its sphere is not that of {}: the radii are {:.1} and {:.1} mm, and the centres {apart_mm:.1} mm apart",
                    first.display(),
                    fit.radius_mm,
                    theirs.radius_mm
                );
                let fix = "Give scans of one ball that did not move, or each cloud alone";
                return Err(mvskit_io::Error::invalid(&cloud, cause, fix).into());
            }
        }
        scans.push(ScannedSphere { cloud, fit });
        progress.advance(1);
    }
    let (fits, count) = (|| scans.iter().map(|scan| scan.fit), scans.len() as f64);
    let centre_mm = fits().map(|fit| fit.centre_mm).sum::<DVec3>() / count;
    let squares: f64 = fits().map(|fit| fit.centre_mm.distance_squared(centre_mm)).sum();
    let pooled = |part: fn(SphereFit) -> (usize, f64)| {
        let squares: f64 = fits().map(part).map(|(points, deviation)| points as f64 * deviation * deviation).sum();
        (squares / fits().map(|fit| part(fit).0 as f64).sum::<f64>()).sqrt()
    };
    Ok(SphereReport {
        centre_mm,
        radius_mm: fits().map(|fit| fit.radius_mm).sum::<f64>() / count,
        deviation_mm: pooled(|fit| (fit.inliers, fit.deviation_mm)),
        deviation_with_outliers_mm: pooled(|fit| (fit.inliers + fit.outliers, fit.deviation_with_outliers_mm)),
        centre_deviation_mm: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
        band_mm,
        scans,
    })
}
