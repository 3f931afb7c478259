//! Naming what is wrong with cameras, by finding the correction that makes the images match.

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Camera, Intrinsics, Progress, Rigid};
use rayon::prelude::*;

use super::sample::Sample;
use super::trial::Trial;
use super::{Fault, Finding, Verdict, indices_where};
use crate::{Result, View};

/// A correction of all cameras is tried on this many views, and one of a single camera on this many.
const SCENE_TRIALS: usize = 4;
const VIEW_TRIALS: usize = 12;
/// A scale that makes no view agree is believed if it gives this many mutual matches a view, and this many times
/// as many as before. Chance gives about 10.
const MIN_IN_BAND: f64 = 20.0;
const MIN_IN_BAND_GAIN: f64 = 1.5;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Repair {
    /// K is for images this many times as large.
    Rescale(f64),
    Invert,
    Flip,
    InvertAndFlip,
}

impl Repair {
    /// For a view with these intrinsics, likeliest first.
    fn candidates(intrinsics: &Intrinsics) -> Vec<Self> {
        let rescale = Some(implied_scale(intrinsics)).filter(|scale| scale.ln().abs() > 0.05).map(Self::Rescale);
        rescale.into_iter().chain([Self::Invert, Self::Flip, Self::InvertAndFlip]).collect()
    }

    fn apply(self, camera: &Camera) -> Camera {
        let flip = Rigid { rotation: DMat3::from_diagonal(DVec3::new(1.0, -1.0, -1.0)), ..Rigid::IDENTITY };
        let Camera { mut intrinsics, mut cam_from_world } = *camera;
        match self {
            Self::Rescale(scale) => {
                intrinsics.focal_px /= scale;
                intrinsics.centre_px = (intrinsics.centre_px + 0.5) / scale - 0.5;
            }
            Self::Invert => cam_from_world = cam_from_world.inverse(),
            Self::Flip => cam_from_world = flip * cam_from_world,
            Self::InvertAndFlip => cam_from_world = flip * cam_from_world.inverse(),
        }
        Camera { intrinsics, cam_from_world }
    }

    fn finding(self, views: &[View], indices: &[usize]) -> Option<Finding> {
        let size = views[*indices.first()?].camera.intrinsics.size;
        let fault = match self {
            Self::Rescale(_) => Fault::IntrinsicsSize,
            Self::Invert | Self::InvertAndFlip => Fault::InvertedPose,
            Self::Flip => Fault::FlippedAxes,
        };
        Finding::of(fault, views, indices, |views| match self {
            Self::Rescale(scale) => format!(
                "K is for another image size in {views}: about {0}, where the image is {size}. Scale K with the \
                 images, or pass --k-size {0} if they are that whole frame resized",
                size.scaled(scale)
            ),
            Self::Invert => format!(
                "the pose is inverted in {views}: the images match once world-to-camera and camera-to-world are \
                 swapped. Store the inverse"
            ),
            Self::Flip => format!(
                "the camera's y and z axes are flipped in {views}, as between OpenGL and OpenCV. Negate the second \
                 and third rows of world-to-camera"
            ),
            Self::InvertAndFlip => format!(
                "the pose is inverted in {views}, and its y and z axes are flipped, as between OpenGL and OpenCV. \
                 Store the inverse, with its second and third rows negated"
            ),
        })
    }
}

/// The principal point's place, where 1 is the middle of the image.
fn centre_ratio(intrinsics: &Intrinsics) -> DVec2 {
    2.0 * (intrinsics.centre_px + 0.5) / DVec2::new(intrinsics.size.width as f64, intrinsics.size.height as f64)
}

/// How much larger an image must be to have the principal point in its middle, snapped to a usual size.
fn implied_scale(intrinsics: &Intrinsics) -> f64 {
    let implied = centre_ratio(intrinsics).element_product().abs().sqrt().clamp(0.01, 100.0);
    let to_usual_widths = [1600.0, 1920.0].map(|width| width / intrinsics.size.width as f64);
    let usual =
        [2.0, 3.0, 4.0, 8.0].into_iter().flat_map(|factor: f64| [factor, factor.recip()]).chain(to_usual_widths);
    let distance = |scale: &f64| (scale / implied).ln().abs();
    usual.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|scale| distance(scale) < 0.12).unwrap_or(implied)
}

/// Whether the principal point is off the middle by one factor on both axes, as resizing only the image leaves it.
fn looks_resized(intrinsics: &Intrinsics) -> bool {
    let ratio = centre_ratio(intrinsics);
    // Only a crop puts it left of the image or above it.
    let is_small = ratio.min_element() > 0.0 && ratio.max_element() < 1.0 / 1.2;
    (ratio.min_element() > 1.2 || is_small) && (ratio.x / ratio.y).ln().abs() < 0.45
}

fn resized_views(views: &[View]) -> Vec<usize> {
    (0..views.len()).filter(|&index| looks_resized(&views[index].camera.intrinsics)).collect()
}

pub(super) fn off_centre_finding(views: &[View]) -> Option<Finding> {
    let suspects = resized_views(views);
    Repair::Rescale(implied_scale(&views[*suspects.first()?].camera.intrinsics)).finding(views, &suspects)
}

/// At most `count` of `indices`, evenly spread.
fn spread(indices: &[usize], count: usize) -> Vec<usize> {
    indices.iter().copied().step_by(indices.len().div_ceil(count).max(1)).collect()
}

/// What some views' matches say for one guess at K.
#[derive(Default)]
struct Evidence {
    support: f64,
    in_band: f64,
    views: f64,
}

impl Evidence {
    fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        trials.into_iter().fold(Self::default(), |sum, trial| Self {
            support: sum.support + trial.support(),
            in_band: sum.in_band + trial.in_band as f64,
            views: sum.views + 1.0,
        })
    }

    /// Whether this, for a resized frame, is to be believed before that for a cropped one.
    fn outweighs(&self, cropped: &Self) -> bool {
        if self.support + cropped.support > 0.0 {
            // Cameras that only slide keep their epipolar lines under any scale of K, so a crop must do clearly better.
            return self.support >= 0.8 * cropped.support;
        }
        // The scale is a guess, which may bring matches only near their lines.
        self.in_band >= (MIN_IN_BAND * self.views).max(MIN_IN_BAND_GAIN * cropped.in_band)
    }
}

pub(super) fn camera_findings(
    views: &[View],
    samples: &[Sample],
    cameras: &[Camera],
    trials: &[Trial],
    progress: &dyn Progress,
) -> Result<Vec<Finding>> {
    // The trials of `judged` once `repaired` are corrected.
    let trials_after = |repair: Repair, repaired: &[usize], judged: &[usize]| -> Result<Vec<Trial>> {
        progress.check()?;
        let mut cameras = cameras.to_vec();
        repaired.iter().for_each(|&index| cameras[index] = repair.apply(&cameras[index]));
        Ok(judged.par_iter().map(|&index| Trial::run(samples, &cameras, index)).collect())
    };
    let support_after = |repair: Repair, repaired: &[usize], judged: &[usize]| -> Result<Vec<f64>> {
        Ok(trials_after(repair, repaired, judged)?.iter().map(Trial::support).collect())
    };

    let suspects = resized_views(views);
    if let Some(&first) = suspects.first() {
        let repair = Repair::Rescale(implied_scale(&views[first].camera.intrinsics));
        let judged = spread(&suspects, SCENE_TRIALS);
        let as_given = Evidence::of(judged.iter().map(|&index| &trials[index]));
        let rescaled = Evidence::of(&trials_after(repair, &suspects, &judged)?);
        if rescaled.outweighs(&as_given) {
            return Ok(repair.finding(views, &suspects).into_iter().collect());
        }
    }

    let unconfirmed = indices_where(trials, |trial| trial.verdict != Verdict::Agree);
    let Some(&first) = unconfirmed.first() else { return Ok(Vec::new()) };
    if 4 * unconfirmed.len() > views.len() {
        let (all, judged): (Vec<usize>, _) = ((0..views.len()).collect(), spread(&unconfirmed, SCENE_TRIALS));
        for repair in Repair::candidates(&views[first].camera.intrinsics) {
            if 2 * support_after(repair, &all, &judged)?.iter().filter(|&&support| support > 0.0).count() > judged.len()
            {
                return Ok(repair.finding(views, &all).into_iter().collect());
            }
        }
    }

    let mut repaired: Vec<(Repair, usize)> = Vec::new();
    for index in spread(&unconfirmed, VIEW_TRIALS) {
        for repair in Repair::candidates(&views[index].camera.intrinsics) {
            if support_after(repair, &[index], &[index])?[0] > 0.0 {
                repaired.push((repair, index));
                break;
            }
        }
    }
    let mut findings = Vec::new();
    while let Some(&(repair, _)) = repaired.first() {
        let indices: Vec<usize> =
            repaired.extract_if(.., |(other, _)| *other == repair).map(|(_, index)| index).collect();
        findings.extend(repair.finding(views, &indices));
    }
    if findings.is_empty() {
        // A few views of a real capture match nothing; most of them failing to is the cameras' doing.
        let mostly_unconfirmed = 2 * unconfirmed.len() > views.len();
        let wrong = indices_where(trials, |trial| match trial.verdict {
            Verdict::Untested => mostly_unconfirmed && trial.should_match,
            verdict => verdict == Verdict::Disagree,
        });
        findings.extend(Finding::of(Fault::Cameras, views, &wrong, |views| {
            format!(
                "the cameras do not fit the images in {views}: patches are not found on their epipolar lines. Check \
                 that images and cameras are paired in order, that K was cropped and resized with the images, and \
                 that the images are undistorted"
            )
        }));
    }
    Ok(findings)
}
