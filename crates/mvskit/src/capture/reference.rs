//! `capture reference`.

use std::path::{Path, PathBuf};

use glam::{DVec3, DVec4};
use mvskit_capture::Rig;
use mvskit_capture::merge::{Ground, Merged};
use mvskit_geometry::{Bounds, Progress};
use mvskit_io::dtu::ReferenceFiles;
use mvskit_io::format::{Attributes, read_surface};
use mvskit_spatial::MaskOptions;
use serde::{Deserialize, Serialize};

use super::clouds::{cloud_files, number_in_name, read_scanner};
use super::read_rig;
use crate::files::check_outputs;
use crate::simulate::check_range;
use crate::{Error, Result};

/// Scans that lie further apart than this are not in one frame.
const SUSPECT_DISAGREEMENT_MM: f32 = 1.5;

/// How scans become a reference. The defaults are DTU's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReferenceOptions {
    /// The number in the files' names.
    pub scan: u32,
    /// The least distance between reference points.
    pub spacing_mm: f64,
    /// The side of the mask's voxels.
    pub voxel_mm: f64,
    /// How far the mask reaches behind the points.
    pub ray_extension_mm: f64,
    /// The ground plane: a point is on the object if `plane · (p, 1) > 0`. By default, it is fitted to the table.
    pub plane: Option<[f64; 4]>,
    /// How far above the table a fitted plane lies.
    pub plane_height_mm: f64,
    /// Write no plane.
    pub no_plane: bool,
    /// Keep only the points between these two corners.
    pub crop_mm: Option<[f64; 6]>,
    /// The rig file, for clouds that do not say where they were scanned from. The numbers in their names are positions.
    pub rig: Option<PathBuf>,
    /// Replace the scan's files if they exist. They may be a published data set's.
    pub replace: bool,
}

impl Default for ReferenceOptions {
    fn default() -> Self {
        let MaskOptions { voxel_mm, extension_mm, .. } = MaskOptions::default();
        Self {
            scan: 1,
            spacing_mm: 0.2,
            voxel_mm,
            ray_extension_mm: extension_mm,
            plane: None,
            plane_height_mm: 2.0,
            no_plane: false,
            crop_mm: None,
            rig: None,
            replace: false,
        }
    }
}

impl ReferenceOptions {
    fn check(&self) -> Result<(Ground, Option<Bounds>)> {
        check_range("scan", self.scan, 1..=999)?;
        check_range("spacing", self.spacing_mm, 1e-4..=100.0)?;
        check_range("voxel", self.voxel_mm, 1e-3..=100.0)?;
        check_range("ray-extension", self.ray_extension_mm, 0.0..=1000.0)?;
        check_range("plane-height", self.plane_height_mm, -1000.0..=1000.0)?;
        let ground = match self.plane.map(DVec4::from) {
            None if self.no_plane => Ground::None,
            None => Ground::Fitted { height_mm: self.plane_height_mm },
            Some(_) if self.no_plane => return Err(Error::Options("--plane contradicts --no-plane. Give one".into())),
            Some(plane) if plane.is_finite() && plane.truncate() != DVec3::ZERO => Ground::Given(plane),
            Some(plane) => {
                return Err(Error::Options(format!("--plane {plane} is no plane. Give one such as 0,0,1,-2")));
            }
        };
        let corners = self.crop_mm.map(|crop| [DVec3::from_slice(&crop), DVec3::from_slice(&crop[3..])]);
        Ok((ground, corners.map(Bounds::around)))
    }
}

/// What [`reference()`] made.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReferenceReport {
    /// What `score dtu` takes as `--dataset`.
    pub dataset: PathBuf,
    /// And as `--scan`.
    pub scan: u32,
    /// What was written.
    pub files: ReferenceFiles,
    /// What was merged.
    pub clouds: Vec<MergedCloud>,
    /// The points left by thinning.
    pub points: usize,
    /// Those of them above the plane, on which completeness is measured.
    pub above_plane: Option<usize>,
    /// The ground plane.
    pub plane: Option<DVec4>,
    /// The mask's voxels along x, y and z.
    pub mask_shape: [usize; 3],
    /// How many of them were observed.
    pub observed_voxels: usize,
}

/// One of the scans in a reference.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MergedCloud {
    /// The file.
    pub cloud: PathBuf,
    /// Its points, after cropping.
    pub points: usize,
    /// Where it was scanned from.
    pub scanner_mm: DVec3,
    /// The median distance of its points above the plane from the scan made nearest to it, where they overlap.
    pub disagreement_mm: Option<f32>,
}

/// Merges scanned clouds, or folders of them, into DTU's reference cloud, observability mask and ground plane.
///
/// ```no_run
/// use mvskit::capture::{ReferenceOptions, reference};
///
/// let options = ReferenceOptions { scan: 2, ..Default::default() };
/// println!("{} points", reference(&["clouds".into()], "mine".as_ref(), &options, &mvskit::Silent)?.points);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn reference(
    clouds: &[PathBuf],
    dataset: &Path,
    options: &ReferenceOptions,
    progress: &dyn Progress,
) -> Result<ReferenceReport> {
    let ((ground, crop_mm), clouds) = (options.check()?, cloud_files(clouds)?);
    let mut files = ReferenceFiles::under(dataset, options.scan);
    let outputs = || [&files.points].into_iter().chain(&files.mask).chain(&files.plane).map(PathBuf::as_path);
    check_outputs(outputs(), clouds.iter().map(PathBuf::as_path))?;
    if let Some(path) = outputs().find(|path| !options.replace && path.exists()) {
        let fix = "Give --scan another number, or add --replace";
        return Err(mvskit_io::Error::invalid(path, "the data set already has this scan's reference", fix).into());
    }
    let rig = options.rig.as_deref().map(read_rig).transpose()?;
    let scanners = clouds.iter().map(|cloud| scanner(cloud, rig.as_ref())).collect::<Result<Vec<_>>>()?;

    progress.stage("Reading the scans", clouds.len() as u64);
    let (mut merged, mut parts) = (Merged::default(), Vec::new());
    for (cloud, scanner_mm) in clouds.into_iter().zip(scanners) {
        let positions = read_surface(&cloud, Attributes::PositionsOnly, progress)?.vertices.positions;
        let points = merged.add(positions.as_slice(), scanner_mm, crop_mm);
        parts.push(MergedCloud { cloud, points, scanner_mm, disagreement_mm: None });
        progress.advance(1);
    }
    let plane = merged.plane(ground)?;
    for (part, disagreement_mm) in parts.iter_mut().zip(merged.disagreements_mm(plane, progress)?) {
        part.disagreement_mm = disagreement_mm;
        if let Some(apart_mm) = disagreement_mm.filter(|&apart_mm| apart_mm > SUSPECT_DISAGREEMENT_MM) {
            progress.warn(&format!(
                "{} typically lies {apart_mm:.1} mm from the scan made nearest to it. Check that the scene did not \
                 move, and that both were given their own positions",
                part.cloud.display()
            ));
        }
    }
    let mask = MaskOptions { voxel_mm: options.voxel_mm, extension_mm: options.ray_extension_mm, bounds_mm: None };
    let reference = merged.reference(options.spacing_mm, &mask, plane, progress)?;
    drop(merged);

    let points = reference.points_mm.len();
    let above = |plane: DVec4| reference.points_mm.iter().filter(|point| plane.dot(point.extend(1.0)) > 0.0).count();
    let above_plane = plane.map(above);
    if let (Some(0), Some(plane)) = (above_plane, plane) {
        let fix = "Give a --plane whose normal points to the object, or --no-plane";
        return Err(Error::Options(format!("no point lies above the plane {plane}. {fix}")));
    }
    let (mask_shape, observed) = reference.mask.as_ref().map_or(([0; 3], &[][..]), |mask| (mask.shape, &mask.observed));
    let observed_voxels = observed.iter().filter(|&&voxel| voxel != 0).count();
    progress.stage("Writing the reference", 0);
    files.write(reference)?;
    // An earlier plane would be taken for this reference's.
    if let Some(earlier) = files.plane.take_if(|_| plane.is_none()).filter(|path| path.exists()) {
        std::fs::remove_file(&earlier).map_err(mvskit_io::Error::writing(&earlier))?;
    }
    let (dataset, scan) = (dataset.into(), options.scan);
    Ok(ReferenceReport { dataset, scan, files, clouds: parts, points, above_plane, plane, mask_shape, observed_voxels })
}

fn scanner(cloud: &Path, rig: Option<&Rig>) -> Result<DVec3> {
    let from_rig = || Some(rig?.camera(rig?.photographer(), number_in_name(cloud)?)?.centre_in_world());
    read_scanner(cloud)?.or_else(from_rig).ok_or_else(|| {
        let cause = "it does not say where it was scanned from, which editors of clouds tend to drop";
        let fix = "Give --rig, and name it for one of the rig's positions, as in 007.ply";
        mvskit_io::Error::invalid(cloud, cause, fix).into()
    })
}
