//! `capture calibrate`.

mod files;
mod report;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use mvskit_capture::{self as capture, Board, LensTerms, Miss, Moment, Rig, Side, Sighting};
use mvskit_geometry::{Progress, Size};
use mvskit_io::format::picture::write_jpeg;
use mvskit_io::layout::some_of;
use serde::{Deserialize, Serialize};

use self::files::CalibrationFiles;
pub use self::report::{CalibrateReport, CameraReport, PairReport, PhotoReport};
use super::images::file_name;
use super::numbering::{Key, board_keys};
use super::{BoardOptions, ImageFolder};
use crate::{Error, Result};

/// A smaller grid may be windows or tiles, and is no reason to suggest other `--corners`.
const LEAST_CONVINCING_CORNERS: usize = 20;

/// How to calibrate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalibrateOptions {
    /// The board that was photographed.
    pub board: BoardOptions,
    /// What is fitted beside k1 and k2, even if the photographs do not call for it.
    pub lens: LensTerms,
    /// Number and pair the photographs by their order, not by the numbers in their names.
    pub in_order: bool,
    /// Also write a picture of each photograph's corners, under `corners/`.
    pub overlays: bool,
}

/// One camera's photographs.
struct Series {
    side: Side,
    folder: ImageFolder,
    keys: Vec<Key>,
}

/// Calibrates a camera or a rigid pair from folders of photographs, and writes `rig.json` and DTU's
/// `Calibration/cal18` in `output`.
///
/// ```no_run
/// use mvskit::capture::{CalibrateOptions, calibrate};
///
/// let (left, right) = ("rig/board/left".as_ref(), "rig/board/right".as_ref());
/// let report = calibrate(left, Some(right), "mine".as_ref(), &CalibrateOptions::default(), &mvskit::Silent)?;
/// println!("{:.2} px", report.reprojection_px);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn calibrate(
    left: &Path,
    right: Option<&Path>,
    output: &Path,
    options: &CalibrateOptions,
    progress: &dyn Progress,
) -> Result<CalibrateReport> {
    let start = Instant::now();
    let board = options.board.board()?;
    let open = |(side, path)| {
        let folder = ImageFolder::open(path)?;
        Ok(Series { side, keys: board_keys(&folder, options.in_order)?, folder })
    };
    let paths = std::iter::once((Side::Left, left)).chain(right.map(|right| (Side::Right, right)));
    let cameras: Vec<Series> = paths.map(open).collect::<Result<_>>()?;
    if let [left, right] = &cameras[..] {
        check_pairs(left, right, options.in_order, progress)?;
    }
    let files = CalibrationFiles::claim(output)?;

    progress.stage("Finding the board", cameras.iter().map(|series| series.keys.len() as u64).sum());
    let mut moments: BTreeMap<&Key, Moment> = BTreeMap::new();
    for (index, series) in cameras.iter().enumerate() {
        let overlays = options.overlays.then(|| output.join(format!("corners/{}", series.side)));
        for (key, sighting) in series.keys.iter().zip(series.find(&board, overlays.as_deref(), progress)?) {
            moments.entry(key).or_default()[index] = sighting;
        }
    }
    let (keys, moments): (Vec<&Key>, Vec<Moment>) = moments.into_iter().unzip();

    progress.stage("Calibrating", 0);
    let sizes = (cameras[0].folder.size, cameras.get(1).map(|right| right.folder.size));
    let calibration = capture::calibrate(&board, &moments, sizes, options.lens, progress)
        .map_err(|error| with_names(error, &cameras, &keys))?;
    let position = |(key, moment): (&&Key, &Option<capture::MomentFit>)| match key {
        Key::Position(number) if !board.is_symmetric() => Some((*number, moment.as_ref()?.position)),
        _ => None,
    };
    let rig = Rig {
        left: calibration.cameras[0].optics,
        right: calibration.cameras.get(1).map(|right| right.optics),
        positions: keys.iter().zip(&calibration.moments).filter_map(position).collect(),
    };
    files.write(&rig, &calibration)?;
    files.warn_of_dependants(progress);
    let mut report = CalibrateReport::new(files.rig(), &rig, &calibration, &cameras, &keys);
    report.warn(&board, progress);
    report.seconds = start.elapsed().as_secs_f64();
    Ok(report)
}

fn check_pairs(left: &Series, right: &Series, in_order: bool, progress: &dyn Progress) -> Result<()> {
    let refuse = |cause: String, fix| Err(mvskit_io::Error::invalid(&right.folder.path, cause, fix).into());
    if left.folder.files[0].canonicalize().ok() == right.folder.files[0].canonicalize().ok() {
        return refuse("it is given for both cameras".into(), "Give each camera's own photographs");
    }
    if left.folder.named_side() == Some(Side::Right) && right.folder.named_side() == Some(Side::Left) {
        return refuse("it is named as the left camera's, but given second".into(), "Give the left camera's first");
    }
    let alone = |series: &Series, other: &Series| -> Vec<String> {
        let others: std::collections::BTreeSet<&Key> = other.keys.iter().collect();
        let files = series.keys.iter().zip(&series.folder.files).filter(|(key, _)| !others.contains(key));
        files.map(|(_, file)| file.display().to_string()).collect()
    };
    let (left_alone, right_alone) = (alone(left, right), alone(right, left));
    let positions = |series: &Series| series.keys.iter().filter(|key| matches!(key, Key::Position(_))).count();
    if in_order && positions(left) != positions(right) {
        let cause = format!("it has {} photographs, and the left camera {}", positions(right), positions(left));
        return refuse(cause, "--in-order needs as many of each: remove those that have no partner");
    }
    // Hand-held boards pair by name, and so say nothing about how the positions are counted.
    let is_shared = |key: &Key| matches!(key, Key::Position(_)) && left.keys.contains(key);
    let count_apart = positions(left) > 0 && positions(right) > 0 && !right.keys.iter().any(is_shared);
    if count_apart || right_alone.len() == right.keys.len() {
        let cause = "its photographs are numbered or named unlike the left camera's".into();
        return refuse(cause, "Name the pairs alike, or add --in-order to pair them by their order");
    }
    if !(left_alone.is_empty() && right_alone.is_empty()) {
        progress.warn(&format!(
            "The other camera has no photograph for {}",
            some_of(left_alone.iter().chain(&right_alone))
        ));
    }
    Ok(())
}

impl Series {
    /// The board in each photograph. Those without one are named, in an error if that is all of them.
    fn find(&self, board: &Board, overlays: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Option<Sighting>>> {
        let found = self.folder.map(progress, |index, photo| {
            let grey = photo.into_grey();
            let found = capture::find_board(&grey, board);
            if let Some(folder) = overlays {
                let path = folder.join(format!("{}.jpg", file_name(&self.folder.files[index])));
                write_jpeg(&path, &capture::overlay(&grey, board, &found), 90)?;
            }
            Ok(found)
        })?;
        let misses: Vec<(&Path, &Miss)> = self
            .folder
            .files
            .iter()
            .zip(&found)
            .filter_map(|(file, found)| Some((&**file, found.as_ref().err()?)))
            .collect();
        let corners = board.corners();
        let mut spans: Vec<Size> = misses.iter().filter_map(|(_, miss)| miss.span).collect();
        spans.sort_by_key(|span| (span.area(), span.width));
        let usual = spans.chunk_by(PartialEq::eq).max_by_key(|same| same.len());
        // A board of the wrong size is sometimes found in part, so a few finds do not clear the option.
        if let Some(same @ [usual, ..]) = usual
            && 2 * same.len() > found.len()
            && usual.area() >= LEAST_CONVINCING_CORNERS
            && (usual.area() > corners.area() || (misses.len() == found.len() && usual.area() != corners.area()))
        {
            let cause =
                format!("{} of its photographs show a board of {usual} inner corners, not {corners}", same.len());
            let fix = format!("Give --corners {usual}, which counts the points where four squares meet");
            return Err(mvskit_io::Error::invalid(&self.folder.path, cause, fix).into());
        }
        const FIX: &str = "Show the whole board, sharp and without glare; --overlays draws what was seen";
        if misses.len() == found.len() {
            let names = some_of(misses.iter().map(|(file, _)| file_name(file)));
            let cause = format!("no board of {corners} inner corners is found in {names}");
            return Err(mvskit_io::Error::invalid(&self.folder.path, cause, FIX).into());
        }
        for (file, miss) in misses {
            let seen = miss
                .span
                .map_or_else(String::new, |span| format!(", only {} corners of a {span} grid", miss.corners_px.len()));
            progress
                .warn(&format!("{}: no board of {corners} is found{seen}, so it is left out. {FIX}", file.display()));
        }
        Ok(found.into_iter().map(Result::ok).collect())
    }
}

/// Puts files and folders in place of cameras and moments.
fn with_names(error: capture::Error, cameras: &[Series], keys: &[&Key]) -> Error {
    use capture::Error::*;
    let last = &cameras[cameras.len() - 1].folder;
    match error {
        Cancelled(cancelled) => cancelled.into(),
        TooFewBoards { side: Side::Left, .. } | ParallelBoards { side: Side::Left, .. } | Undetermined(Side::Left) => {
            Error::on(&cameras[0].folder.path)(error)
        }
        NotRigid { moments, of } => {
            let name = |series: &Series, moment: usize| {
                Some(file_name(&series.folder.files[series.keys.iter().position(|key| key == keys[moment])?]))
            };
            let pair = |&moment: &usize| {
                cameras.iter().filter_map(|series| name(series, moment)).collect::<Vec<_>>().join(" with ")
            };
            let cause = format!(
                "{} of {of} pairs put the two cameras elsewhere than the others do: {}",
                moments.len(),
                some_of(moments.iter().map(pair))
            );
            let fix = "Remove pairs between which the board moved. If the cameras count differently, add --in-order";
            mvskit_io::Error::invalid(&last.path, cause, fix).into()
        }
        error => Error::on(&last.path)(error),
    }
}
