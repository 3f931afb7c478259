//! `simulate rig`: the raw photographs of a structured-light head, and the truth that `capture` should find.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_capture::gray::{Frame, LEVEL};
use mvskit_geometry::{Image, Lens, Progress, Rgb, Size};
use mvskit_io::format::photo::Photo;
use mvskit_io::format::{picture, ply};
use mvskit_io::layout::rows;
use mvskit_simulate::scanner::{self, BOARD_CORNERS, Head, SQUARE_MM, Subject};
use mvskit_simulate::tabletop::{NEAR_POSITIONS, middle_positions};
use mvskit_simulate::{Lighting, Shot, Stage};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::output::Claim;
use super::{check_range, each_view, lightings, noise_seed, sensor};
use crate::capture::patterns::patterns_for;
use crate::files::write_json;
use crate::{Error, Result};

const SIDES: [&str; 2] = ["left", "right"];
const DARK_FRAMES: usize = 8;
/// The board is photographed under all lamps.
const BOARD_LIGHTING: usize = 3;

/// What the rig scans, and with what.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RigOptions {
    /// What stands on the table.
    pub subject: Subject,
    /// Chooses the lenses, the sensors' faults, the subject's looks and the noise.
    pub seed: u64,
    /// The positions from which the board and the subject are photographed.
    pub views: usize,
    /// How many of the positions are also scanned, at most. They are spread over all.
    pub scans: usize,
    /// The size of the images.
    pub size: Size,
    /// The projector's pixels. By default, as many as a camera's.
    pub projector: Option<Size>,
    /// The lightings to photograph the subject under, from 0 to 6.
    pub lights: Vec<usize>,
    /// The standard deviation of the sensor's noise, in 8-bit levels.
    pub noise: f32,
}

impl Default for RigOptions {
    fn default() -> Self {
        let (subject, size) = (Subject::default(), Size::new(640, 480));
        Self { subject, seed: 0, views: 12, scans: 4, size, projector: None, lights: vec![3], noise: 1.5 }
    }
}

/// What [`rig`] wrote, and what `capture` must be told about it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RigReport {
    /// The folder.
    pub output: PathBuf,
    /// The positions.
    pub views: usize,
    /// The numbers of those that were scanned.
    pub scans: Vec<usize>,
    /// The photographs in all.
    pub images: usize,
    /// Their size.
    pub size: Size,
    /// The projector's pixels.
    pub projector: Size,
    /// The board's inner corners.
    pub corners: Size,
    /// The side of its squares.
    pub square_mm: f32,
    /// The file that holds the [`Truth`].
    pub truth: PathBuf,
    /// The mesh that was photographed.
    pub surface: PathBuf,
    /// The time that it all took.
    pub seconds: f64,
}

/// The parameters that the photographs were made with.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Truth {
    left: TrueCamera,
    right: TrueCamera,
    ball: Option<TrueBall>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct TrueCamera {
    /// By rows.
    k: [[f64; 3]; 3],
    /// In OpenCV's order: k1, k2, p1, p2 and k3.
    distortion: [f64; 5],
    /// By rows, for each position.
    cam_from_world: Vec<[[f64; 4]; 4]>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct TrueBall {
    centre_mm: [f32; 3],
    radius_mm: f32,
}

/// Pictures that one camera takes without moving.
struct Series<'a> {
    shot: Shot,
    lightings: &'a [Lighting<'a>],
    files: Vec<PathBuf>,
}

/// Writes `board/`, `dark/`, `photos/`, `scans/`, `truth.json` and `truth.ply` under `output`.
///
/// An earlier simulation of a rig there is replaced. No other file is.
///
/// ```no_run
/// use mvskit::simulate::{RigOptions, rig};
///
/// let report = rig("rig".as_ref(), &RigOptions::default(), &mvskit::Silent)?;
/// println!("Scanned from the positions {:?}", report.scans);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rig(output: &Path, options: &RigOptions, progress: &dyn Progress) -> Result<RigReport> {
    let start = Instant::now();
    let &RigOptions { subject, seed, views, size, .. } = options;
    mvskit_render::check_size(size).map_err(|error| Error::Options(error.to_string()))?;
    check_range("views", views, 1..=NEAR_POSITIONS)?;
    let projector = options.projector.unwrap_or(size);
    let patterns = patterns_for(projector)?;
    let (head, lights) =
        (Head::new(seed, size, projector, sensor(options.noise)?.noise_levels), lightings(&options.lights)?);
    let poses: Vec<_> =
        middle_positions(NEAR_POSITIONS, views).into_iter().filter_map(|at| head.head_from_world(at)).collect();
    let count = options.scans.min(views);
    let scanned: Vec<_> = (0..count).map(|scan| (2 * scan + 1) * views / (2 * count)).collect();

    let slides: Vec<_> = patterns.frames().map(|frame| scanner::slide(&patterns.stripes(frame))).collect();
    let projecting: Vec<_> = slides.iter().map(scanner::projecting).collect();
    let on_subject: Vec<_> = lights.iter().filter_map(|&light| scanner::lighting(light)).collect();
    let (on_board, darkness) = (scanner::lighting(BOARD_LIGHTING), vec![scanner::darkness(); DARK_FRAMES]);
    let mut taken = 0;
    let mut series = |side: usize, pose, lightings, name: &dyn Fn(usize) -> String| {
        taken += 1;
        let files = (0..<[_]>::len(lightings)).map(|image| output.join(name(image) + ".png")).collect();
        Series { shot: head.shot(side, pose, noise_seed(seed, taken)), lightings, files }
    };
    let (mut of_board, mut of_subject, mut scans) = (Vec::new(), Vec::new(), Vec::new());
    for (side, name) in SIDES.iter().enumerate() {
        of_board.push(series(side, poses[0], &darkness, &|image| format!("dark/{name}/{:03}", image + 1)));
        for (number, &pose) in (1..).zip(&poses) {
            of_board.push(series(side, pose, on_board.as_slice(), &|_| format!("board/{name}/{number:03}")));
        }
        for (number, pose) in (1..).zip(head.hand_held_poses()) {
            of_board.push(series(side, pose, on_board.as_slice(), &|_| format!("board/{name}/hand{number}")));
        }
    }
    for (view, &pose) in poses.iter().enumerate() {
        of_subject.push(series(1, pose, &on_subject, &|image| format!("photos/{:03}_{}", view + 1, lights[image])));
    }
    for &view in &scanned {
        let name = |side: usize, image: usize| format!("scans/{:03}/{}/{image:02}", view + 1, SIDES[side]);
        scans.push([0, 1].map(|side| series(side, poses[view], &projecting, &|image| name(side, image))));
    }

    let (truth, surface) = (output.join("truth.json"), output.join("truth.ply"));
    let all = || of_board.iter().chain(&of_subject).chain(scans.as_flattened());
    let images: Vec<_> = all().flat_map(|series| series.files.clone()).collect();
    let mut folders: Vec<PathBuf> = images.iter().filter_map(|image| Some(image.parent()?.into())).collect();
    folders.sort();
    folders.dedup();
    let unfinished =
        Claim::new(output, "rig")?.take(&folders, images.iter().chain([&truth, &surface]).cloned(), options)?;

    progress.stage("Photographing", all().count() as u64);
    let take = |stage: &Stage, all: &[Series], is_grey: &(dyn Fn(usize) -> bool + Sync)| {
        let most = all.iter().map(|series| series.files.len()).max().unwrap_or(0);
        each_view(all, size.area() * (most + 2), progress, |series| photograph(stage, series, is_grey, progress))
    };
    take(&scanner::board_stage(seed)?, &of_board, &|_| false)?;
    let mut stage = scanner::stage(seed, subject)?;
    take(&stage, &of_subject, &|_| false)?;
    for (&view, both) in scanned.iter().zip(&scans) {
        head.aim(&mut stage, poses[view]);
        take(&stage, both, &|image| patterns.frame(image) != Some(Frame::White))?;
    }

    let [left, right] = [0, 1].map(|side| true_camera(poses.iter().map(|&pose| head.shot(side, pose, 0)).collect()));
    let (centre, radius_mm) = scanner::ball(seed);
    let ball = (subject == Subject::Ball).then_some(TrueBall { centre_mm: centre.to_array(), radius_mm });
    write_json(&truth, &Truth { left, right, ball })?;
    ply::write(&surface, &stage.surface())?;
    unfinished.finish()?;
    Ok(RigReport {
        output: output.into(),
        views,
        scans: scanned.iter().map(|view| view + 1).collect(),
        images: images.len(),
        size,
        projector,
        corners: Size::new(BOARD_CORNERS[0] as usize, BOARD_CORNERS[1] as usize),
        square_mm: SQUARE_MM,
        truth,
        surface,
        seconds: start.elapsed().as_secs_f64(),
    })
}

/// Stripes are kept in grey, which takes a third of the space.
fn photograph(
    stage: &Stage,
    series: &Series,
    is_grey: &(dyn Fn(usize) -> bool + Sync),
    progress: &dyn Progress,
) -> Result<()> {
    let images = stage.photograph(&series.shot, series.lightings, progress)?.images;
    let write = |(index, (path, image)): (usize, (&PathBuf, Image<Rgb>))| {
        if is_grey(index) {
            picture::write_png(
                path,
                &Photo::Rgb8(image).into_grey().map(|&grey| (grey.saturating_add(LEVEL / 2) / LEVEL) as u8),
            )
        } else {
            picture::write_png(path, &image)
        }
    };
    Ok(series.files.par_iter().zip(images).enumerate().try_for_each(write)?)
}

/// From one camera's shots, of which there is at least one.
fn true_camera(shots: Vec<Shot>) -> TrueCamera {
    let distortion = match shots[0].lens {
        Lens::RadialTangential { radial, tangential: [p1, p2] } => [radial[0], radial[1], p1, p2, radial[2]],
        _ => [0.0; 5],
    };
    let k = shots[0].camera.intrinsics.matrix().transpose().to_cols_array_2d();
    TrueCamera {
        k,
        distortion,
        cam_from_world: shots.iter().map(|shot| rows(shot.camera.cam_from_world.affine())).collect(),
    }
}
