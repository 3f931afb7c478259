//! What `capture calibrate` reports, and what it finds doubtful.

use std::path::PathBuf;

use mvskit_capture::{Board, Calibration, CameraFit, Rig, Side};
use mvskit_geometry::{Progress, Size, upper_median};
use mvskit_io::layout::{rows, some_of};
use serde::Serialize;

use super::{Key, Series};

/// A photograph fits badly if its error is this many times the median, and also over [`POOR_PX`].
const POOR_RATIO: f64 = 4.0;
const POOR_PX: f64 = 0.3;
/// The whole fit is bad past this share of the images' longer side, or one pixel if that is more.
const BAD_SHARE: f64 = 1e-3;
const DOUBTFUL_FOCAL_DEVIATION: f64 = 0.01;
const LEAST_REACH: f64 = 0.7;

/// A calibration.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CalibrateReport {
    /// The rig file.
    pub rig: PathBuf,
    /// The left camera, and then the right one.
    pub cameras: Vec<CameraReport>,
    /// If there are two.
    pub pair: Option<PairReport>,
    /// The numbers of the positions that have a pose.
    pub positions: Vec<u32>,
    /// The root mean square distance between found and projected corners.
    pub reprojection_px: f64,
    /// Corners that were far from where the rest of their photograph put them, and are not counted.
    pub dropped_corners: usize,
    /// The time that it all took.
    pub seconds: f64,
}

/// A camera. Standard deviations assume independent errors, and are 0 for terms that were not fitted.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CameraReport {
    /// Which one.
    pub camera: Side,
    /// Of its images.
    pub size: Size,
    /// fx and fy.
    pub focal_px: [f64; 2],
    /// Their standard deviations.
    pub focal_deviation_px: [f64; 2],
    /// The principal point.
    pub centre_px: [f64; 2],
    /// Its standard deviations.
    pub centre_deviation_px: [f64; 2],
    /// k1, k2, p1, p2 and k3.
    pub distortion: [f64; 5],
    /// Their standard deviations.
    pub distortion_deviation: [f64; 5],
    /// How far the boards reach from the principal point, as a share of the distance to the farthest pixel.
    pub reach: f64,
    /// Of its own corners.
    pub reprojection_px: Option<f64>,
    /// All that were given.
    pub photos: Vec<PhotoReport>,
}

/// A photograph of the board.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PhotoReport {
    /// The image.
    pub file: PathBuf,
    /// The number in its name. `None` if the board was hand-held.
    pub position: Option<u32>,
    /// The corners that were used, which is 0 if the board was not found.
    pub corners: usize,
    /// Their root mean square error.
    pub reprojection_px: Option<f64>,
}

/// How the cameras are fixed to each other.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PairReport {
    /// Row by row, in millimetres.
    pub right_from_left: [[f64; 4]; 4],
    /// The standard deviations of its translation.
    pub translation_deviation_mm: [f64; 3],
    /// The distance between the cameras.
    pub baseline_mm: f64,
    /// The angle between their axes.
    pub angle_degrees: f64,
}

impl CalibrateReport {
    pub(super) fn new(path: PathBuf, rig: &Rig, calibration: &Calibration, cameras: &[Series], keys: &[&Key]) -> Self {
        let camera = |(index, (series, fit)): (usize, (&Series, &CameraFit))| {
            let photo = |(file, key): (&PathBuf, &Key)| {
                let fit = keys
                    .binary_search(&key)
                    .ok()
                    .and_then(|moment| calibration.moments[moment].as_ref()?.photos[index]);
                PhotoReport {
                    file: file.clone(),
                    position: if let Key::Position(number) = *key { Some(number) } else { None },
                    corners: fit.map_or(0, |fit| fit.corners),
                    reprojection_px: fit.map(|fit| fit.reprojection_px),
                }
            };
            let split = |[fx, fy, cx, cy, lens @ ..]: [f64; 9]| ([fx, fy], [cx, cy], lens);
            let (focal_px, centre_px, distortion) = split(fit.terms);
            let (focal_deviation_px, centre_deviation_px, distortion_deviation) = split(fit.deviations);
            CameraReport {
                camera: series.side,
                size: series.folder.size,
                focal_px,
                focal_deviation_px,
                centre_px,
                centre_deviation_px,
                distortion,
                distortion_deviation,
                reach: fit.reach,
                reprojection_px: fit.optics.reprojection_px,
                photos: series.folder.files.iter().zip(&series.keys).map(photo).collect(),
            }
        };
        let pair = calibration.pair.as_ref().map(|pair| PairReport {
            right_from_left: rows(pair.right_from_left.affine()),
            translation_deviation_mm: pair.deviations_mm,
            baseline_mm: pair.right_from_left.translation.length(),
            angle_degrees: pair.right_from_left.rotation.z_axis.angle_between(glam::DVec3::Z).to_degrees(),
        });
        Self {
            rig: path,
            cameras: cameras.iter().zip(&calibration.cameras).enumerate().map(camera).collect(),
            pair,
            positions: rig.positions.keys().copied().collect(),
            reprojection_px: calibration.reprojection_px,
            dropped_corners: calibration.dropped_corners,
            seconds: 0.0,
        }
    }

    pub(super) fn warn(&self, board: &Board, progress: &dyn Progress) {
        if board.is_symmetric() {
            progress.warn(&format!(
                "No positions are written, as a board of {} corners looks the same after a half turn. For positions, use \
                 one with an odd and an even count",
                board.corners()
            ));
        } else if self.positions.is_empty() {
            progress.warn(
                "No positions are written, as the names give no numbers. --in-order counts the photographs from 1",
            );
        } else if self.positions[0] == 0 {
            progress
                .warn("Position 0 gets no pos_000.txt, as DTU counts from 1. --in-order counts the photographs from 1");
        }
        if self.pair.as_ref().is_some_and(|pair| pair.right_from_left[0][3] > 0.7 * pair.baseline_mm) {
            progress.warn(
                "The second camera stands to the left of the first. The positions that are written are the second's: \
                 if the first takes the photographs, exchange them",
            );
        }
        self.cameras.iter().for_each(|camera| camera.warn(progress));
    }
}

impl CameraReport {
    fn warn(&self, progress: &dyn Progress) {
        let errors = || self.photos.iter().filter_map(|photo| Some((&photo.file, photo.reprojection_px?)));
        let usual = upper_median(&mut errors().map(|(_, error)| error).collect::<Vec<_>>()).unwrap_or(0.0);
        let poor: Vec<String> = errors()
            .filter(|&(_, error)| error > (POOR_RATIO * usual).max(POOR_PX))
            .map(|(file, error)| format!("{} ({error:.2} px)", file.display()))
            .collect();
        if !poor.is_empty() {
            progress.warn(&format!(
                "Most photographs fit to {usual:.2} px, but not {}. If the board bent or moved, remove them",
                some_of(poor)
            ));
        }
        if usual > (BAD_SHARE * self.size.width.max(self.size.height) as f64).max(1.0) {
            progress.warn(&format!(
                "The {} camera fits only to {usual:.1} px. Check that the board is flat, and zoom and focus are fixed",
                self.camera
            ));
        }
        if self.reach < LEAST_REACH {
            progress.warn(&format!(
                "The {} camera's boards reach only {:.0}% of the way to the image's corners, and past them the lens is \
                 a guess. Add photographs named hand1, hand2 and so on, with the board held in each corner",
                self.camera,
                100.0 * self.reach
            ));
        }
        let deviation = self.focal_deviation_px[0] / self.focal_px[0];
        if deviation > DOUBTFUL_FOCAL_DEVIATION {
            progress.warn(&format!(
                "The {} camera's focal length is known only to {:.1}%. Add photographs with the board nearer and more tilted",
                self.camera,
                100.0 * deviation
            ));
        }
    }
}
