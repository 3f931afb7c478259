//! `capture scan`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DVec3;
use mvskit_capture::gray::{self, DecodeOptions};
use mvskit_capture::scan::{self, MatchOptions, View};
use mvskit_capture::{Error as CaptureError, Optics, Rig, Side};
use mvskit_geometry::{Progress, Rigid, Size};
use mvskit_io::format::picture::read_rgb;
use mvskit_io::{Error as FileError, Unfinished};
use serde::{Deserialize, Serialize};

use super::clouds::{number_in_name, read_scanner, write_scan};
use super::decode::{DecodeSeconds, decode_folder};
use super::images::{ImageFolder, file_name};
use super::patterns::patterns_for;
use super::read_rig;
use crate::files::{check_outputs, extension};
use crate::{Error, Result};

const SIDES: [Side; 2] = [Side::Left, Side::Right];
/// Rays that typically miss each other by more than this show a fault, which noise alone does not.
const SUSPECT_GAP_PX: f32 = 0.35;
const LEAST_COVERAGE: f64 = 0.03;

/// Which scans to triangulate, and what to keep of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanOptions {
    /// Only these positions; by default, all. For a single scan whose folder has no number, its position.
    pub positions: Vec<u32>,
    /// Which pixels to decode.
    pub decoding: DecodeOptions,
    /// Which matches to keep.
    pub matching: MatchOptions,
}

/// What [`scan()`] made.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScanReport {
    /// In order of position.
    pub scans: Vec<ScannedPosition>,
    /// How long all took.
    pub seconds: ScanSeconds,
}

/// One cloud.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScannedPosition {
    /// Its number in the rig file.
    pub position: u32,
    /// The file.
    pub cloud: PathBuf,
    /// The right camera's centre.
    pub scanner_mm: DVec3,
    /// What became of the left camera's pixels in decoding.
    pub left: gray::Summary,
    /// And of the right camera's.
    pub right: gray::Summary,
    /// What became of the right camera's decoded pixels.
    #[serde(flatten)]
    pub summary: scan::Summary,
}

/// Wall times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ScanSeconds {
    /// For both cameras.
    #[serde(flatten)]
    pub images: DecodeSeconds,
    /// From the decoded maps to each pixel's place in the other image.
    pub matching: f64,
}

struct Job {
    position: u32,
    folder: PathBuf,
    cameras: [(ImageFolder, Optics, Rigid); 2],
    cloud: PathBuf,
}

/// Makes a cloud in the world's frame from each position's `left` and `right` photographs of the patterns.
///
/// `scans` holds those two folders, or a numbered folder with them for each position. The clouds are `output/001.ply`
/// and so on; a single one may also be named in full.
///
/// ```no_run
/// use mvskit::capture::{ScanOptions, scan};
/// use mvskit::geometry::Size;
///
/// let (scans, rig, projector) = ("rig/scans".as_ref(), "mine/rig.json".as_ref(), Size::new(640, 480));
/// let report = scan(scans, rig, projector, "clouds".as_ref(), &ScanOptions::default(), &mvskit::Silent)?;
/// report.scans.iter().for_each(|position| println!("{}", position.cloud.display()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn scan(
    scans: &Path,
    rig: &Path,
    projector: Size,
    output: &Path,
    options: &ScanOptions,
    progress: &dyn Progress,
) -> Result<ScanReport> {
    let patterns = patterns_for(projector)?;
    options.decoding.check().and(options.matching.check()).map_err(|cause| Error::Options(cause.to_string()))?;
    let jobs = jobs(scans, (rig, &read_rig(rig)?), output, &options.positions)?;
    check_outputs(jobs.iter().map(|job| job.cloud.as_path()), [rig])?;

    check_earlier(&jobs, output, options.positions.is_empty() && !is_scan(scans)?)?;

    let unfinished = Unfinished::begin((jobs.len() > 1).then_some(output))?;
    let mut report = ScanReport { scans: Vec::new(), seconds: ScanSeconds::default() };
    progress
        .stage("Scanning", jobs.iter().flat_map(|job| &job.cameras).map(|camera| camera.0.files.len() as u64).sum());
    for Job { position, folder, cameras, cloud } in jobs {
        let mut decode = |side: usize| {
            decode_folder(&cameras[side].0, &patterns, &options.decoding, &mut report.seconds.images, progress)
        };
        let decoded = [decode(0)?, decode(1)?];
        let [left, right] = [0, 1].map(|side| View {
            optics: &cameras[side].1,
            cam_from_world: cameras[side].2,
            decoded: &decoded[side],
        });
        let white = read_rgb(&cameras[1].0.files[patterns.count() - 2])?;
        let made = scan::scan(left, right, projector, Some(&white), &options.matching).map_err(Error::on(&folder))?;
        if made.summary.median_gap_px > SUSPECT_GAP_PX {
            progress.warn(&format!(
                "{}: the cameras' rays typically miss each other by {:.2} px, so the calibration is poor or stale, and \
                 the cloud may be warped. Calibrate again",
                folder.display(),
                made.summary.median_gap_px
            ));
        }
        if (made.cloud.positions.len() as f64) < LEAST_COVERAGE * white.size().area() as f64 {
            progress.warn(&format!(
                "{}: under {:.0}% of the pixels give a point. If the photographs are dark, expose longer or lower --min-contrast",
                folder.display(),
                100.0 * LEAST_COVERAGE
            ));
        }
        write_scan(&cloud, &made.cloud, made.scanner_mm)?;
        report.seconds.matching += made.matching_seconds;
        let ([left, right], scanner_mm) = (decoded.map(|decoded| decoded.summary), made.scanner_mm);
        report.scans.push(ScannedPosition { position, cloud, scanner_mm, left, right, summary: made.summary });
    }
    unfinished.finish()?;
    Ok(report)
}

/// Only a scan is written over. `reference` merges a whole folder, so a run of all positions leaves no others in it.
fn check_earlier(jobs: &[Job], output: &Path, is_whole_scene: bool) -> Result<()> {
    if let Some(Job { cloud, .. }) =
        jobs.iter().find(|job| job.cloud.is_file() && !matches!(read_scanner(&job.cloud), Ok(Some(_))))
    {
        return Err(FileError::invalid(cloud, "it is there already, and is no scan", "Give -o another name").into());
    }
    let entries = output.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut others = entries.filter(|path| is_whole_scene && jobs.iter().all(|job| job.cloud != *path));
    match others.find(|path| extension(path) == "ply") {
        Some(other) => {
            let cause = "it is not from these scans, and `capture reference` would merge it with them";
            Err(FileError::invalid(&other, cause, "Move it away, or give -o another folder").into())
        }
        None => Ok(()),
    }
}

/// Everything that can be checked before a photograph is decoded.
fn jobs(scans: &Path, (rig_path, rig): (&Path, &Rig), output: &Path, wanted: &[u32]) -> Result<Vec<Job>> {
    let Some(right) = rig.right else {
        return Err(
            FileError::invalid(rig_path, "it has one camera, and scanning takes two", "Calibrate the pair").into()
        );
    };
    let folders = positions(scans, rig, wanted)?;
    let is_file = extension(output) == "ply";
    if is_file && folders.len() > 1 {
        let (count, output) = (folders.len(), output.display());
        return Err(Error::Options(format!(
            "{count} scans cannot share {output}. Give -o a folder, or use --positions"
        )));
    }
    let job = |(position, folder): (u32, PathBuf)| {
        let camera = |side: Side, optics: Optics| {
            let Some(camera) = rig.camera(side, position) else {
                let cause = format!("it has no position {position}, which {} was scanned from", folder.display());
                let fix = "Calibrate with a photograph of the board from there, or leave it out with --positions";
                return Err(FileError::invalid(rig_path, cause, fix).into());
            };
            let Some(images) = side_folder(&folder, side)? else {
                let fix = "Put each camera's photographs in `left` and `right`";
                return Err(FileError::invalid(&folder, format!("it has no folder `{side}`"), fix).into());
            };
            let (images, calibrated) = (ImageFolder::open(&images)?, optics.intrinsics.size);
            if images.size != calibrated {
                return Err(Error::on(&images.path)(CaptureError::Uncalibrated { taken: images.size, calibrated }));
            }
            Ok((images, optics, camera.cam_from_world))
        };
        let cameras = [camera(Side::Left, rig.left)?, camera(Side::Right, right)?];
        let cloud = if is_file { output.into() } else { output.join(format!("{position:03}.ply")) };
        Ok(Job { position, folder, cameras, cloud })
    };
    folders.into_iter().map(job).collect()
}

fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().map_err(FileError::reading(folder))?;
    let mut folders: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.retain(|folder| !file_name(folder).starts_with('.'));
    folders.sort();
    Ok(folders)
}

fn side_folder(folder: &Path, side: Side) -> Result<Option<PathBuf>> {
    Ok(subfolders(folder)?.into_iter().find(|inner| file_name(inner).eq_ignore_ascii_case(&side.to_string())))
}

fn is_scan(folder: &Path) -> Result<bool> {
    SIDES.into_iter().try_fold(false, |found, side| Ok(found || side_folder(folder, side)?.is_some()))
}

/// The folder of each position.
fn positions(scans: &Path, rig: &Rig, wanted: &[u32]) -> Result<BTreeMap<u32, PathBuf>> {
    let invalid = |path: &Path, cause: &str, fix: &str| Error::from(FileError::invalid(path, cause, fix));
    if is_scan(scans)? {
        let only = rig.positions.keys().next().copied().filter(|_| rig.positions.len() == 1);
        let position = match wanted {
            [] => scans.canonicalize().ok().and_then(|folder| number_in_name(&folder)).or(only),
            &[position] => Some(position),
            _ => None,
        };
        let unknown = || invalid(scans, "it is one scan, from an unknown position", "Give --positions its one number");
        return Ok([(position.ok_or_else(unknown)?, scans.into())].into());
    }
    let mut folders = BTreeMap::new();
    for folder in subfolders(scans)? {
        match number_in_name(&folder) {
            Some(position) if wanted.is_empty() || wanted.contains(&position) => {
                if let Some(other) = folders.insert(position, folder.clone()) {
                    let cause =
                        format!("{} and {} are both position {position}", file_name(&other), file_name(&folder));
                    return Err(invalid(scans, &cause, "Move one away"));
                }
            }
            None if is_scan(&folder)? => {
                let fix = "Name it by that one number, as 007, or move it away";
                return Err(invalid(&folder, "its name does not say which position it was scanned from", fix));
            }
            None if file_name(&folder) == "scans" => {
                return Err(invalid(
                    scans,
                    "it holds the scans' folder, not the scans",
                    &format!("Give {}", folder.display()),
                ));
            }
            _ => {}
        }
    }
    let fix = "Give the folder that holds `001/left`, `001/right` and so on, or one of those positions";
    match wanted.iter().find(|position| !folders.contains_key(position)) {
        Some(position) => Err(invalid(scans, &format!("it has no scan from position {position}"), fix)),
        None if folders.is_empty() => Err(invalid(scans, "it has no scan", fix)),
        None => Ok(folders),
    }
}
