//! A rectified pair in Middlebury's 2014 form.

use glam::DMat3;
use mvskit_geometry::{Camera, Image};
use mvskit_io::format::{pfm, picture};
use mvskit_io::layout::middlebury::{self, Calibration, Side, Visibility};
use mvskit_io::layout::{Layout, Opened};
use mvskit_scene::{Scene, View};

use super::Job;
use crate::Result;

/// The most that a pair may be from rectified, in pixels anywhere in the frame.
const TOLERANCE_PX: f64 = 0.01;

/// The scene's two views, or views 1 and 5 of a 2006 scene.
pub(super) fn choose_pair(opened: &Opened) -> Result<Scene> {
    let mut views = opened.scene.views().to_vec();
    if opened.layout == Layout::Middlebury2006 && views.len() > 2 {
        views.retain(|view| [1, 5].contains(&view.id));
    }
    if views.len() != 2 {
        let cause = format!("a pair has two views, and it has {}", opened.scene.views().len());
        return Err(mvskit_io::Error::invalid(&opened.folder, cause, "Choose two with --views").into());
    }
    Ok(opened.scene.with_views(views))
}

/// `None` unless the cameras are parallel, alike but for cx, and `right` is along `left`'s +x.
fn calibration(left: &Camera, right: &Camera) -> Option<Calibration> {
    let (k, other) = (left.intrinsics, right.intrinsics);
    let right_from_left = right.cam_from_world * left.cam_from_world.inverse();
    let baseline = -right_from_left.translation;
    let is_rectified = k.size == other.size
        && right_from_left.rotation.abs_diff_eq(DMat3::IDENTITY, TOLERANCE_PX / k.focal_px.x)
        && k.focal_px.abs_diff_eq(other.focal_px, TOLERANCE_PX)
        && (k.centre_px.y - other.centre_px.y).abs() <= TOLERANCE_PX
        && baseline.y.hypot(baseline.z) * (k.size.width as f64) < baseline.x * TOLERANCE_PX;
    let offset_px = other.centre_px.x - k.centre_px.x;
    is_rectified.then_some(Calibration {
        focal_px: k.focal_px,
        centre_px: k.centre_px,
        offset_px,
        baseline_mm: baseline.x,
    })
}

impl Job<'_> {
    pub(super) fn write_middlebury(&mut self) -> Result<()> {
        let mut views = self.scene.views().to_vec();
        if calibration(&views[0].camera, &views[1].camera).is_none() {
            views.reverse();
        }
        let calibration = calibration(&views[0].camera, &views[1].camera).ok_or_else(|| {
            let cause = format!("{} and {} are not a rectified pair", views[1].name, views[0].name);
            self.invalid(cause, "Choose two parallel views side by side with --views, or another layout")
        })?;
        self.left_id = Some(views[0].id);
        let (truths, masks) = self.truths(&views, &calibration)?;
        let known = || {
            truths
                .iter()
                .flatten()
                .flat_map(Image::pixels)
                .filter(|value| value.is_finite())
                .map(|&value| f64::from(value))
        };
        let span = known().reduce(f64::min).zip(known().reduce(f64::max));
        let needs_survey = span.is_none() && views.iter().any(|view| view.depth_range.is_none());
        let neighbourhoods = self.write_and_survey(needs_survey)?;
        let disparity_of = |depth: f64| calibration.disparity_px(depth).max(0.0);
        let (least, greatest) = span
            .or_else(|| {
                self.depth_ranges(&neighbourhoods)
                    .map(|ranges| (disparity_of(ranges[0].far), disparity_of(ranges[0].near)))
            })
            .ok_or_else(|| {
                self.invalid("no range of disparities was found for calib.txt", "Give views with depth or texture")
            })?;
        middlebury::write_calib(
            &self.folder.join("calib.txt"),
            &calibration,
            views[0].camera.intrinsics.size,
            [least, greatest],
        )?;
        for (side, (truth, mask)) in truths.iter().zip(masks).enumerate() {
            if let Some(truth) = truth {
                pfm::write(&self.folder.join(format!("disp{side}GT.pfm")), truth)?;
                self.report.depths += 1;
            }
            if let Some(mask) = mask {
                picture::write_png(
                    &self.folder.join(format!("mask{side}nocc.png")),
                    &mask.map(|visibility| visibility.grey()),
                )?;
                self.report.masks += 1;
            }
        }
        self.note(format!(
            "View {} is im0 and view {} is im1. The world becomes im0's frame.",
            views[0].id, views[1].id
        ));
        Ok(())
    }

    /// The left and the right view's disparities and occlusions.
    fn truths(&self, views: &[View], calibration: &Calibration) -> Result<(Both<f32>, Both<Visibility>)> {
        let is_published_pair = matches!(
            (self.opened.layout, views[0].id, views[1].id),
            (Layout::Middlebury2006, 1, 5) | (Layout::Middlebury2014, 0, 1)
        );
        // Going through depth would round the published values.
        if is_published_pair && self.has_source_pixels && self.options.open.depth_scale.is_none() {
            let pair = middlebury::open_pair(
                &self.opened.folder,
                &mvskit_io::layout::OpenOptions { scan: None, ..self.options.open.clone() },
            )?;
            let truths = [pair.truth(Side::Left)?, pair.truth(Side::Right)?];
            return Ok((truths, [pair.visibility(Side::Left)?, pair.visibility(Side::Right)?]));
        }
        let truth = |view| {
            let depth = if self.opened.depth_is_estimate { None } else { self.scene.depth(view)? };
            Result::<_>::Ok(depth.map(|depth| depth.map(|&depth| calibration.disparity_px(depth.into()) as f32)))
        };
        let truths = [truth(&views[0])?, truth(&views[1])?];
        let both = truths[0].as_ref().zip(truths[1].as_ref());
        let masks =
            [Side::Left, Side::Right].map(|side| both.map(|(left, right)| middlebury::cross_check(left, right, side)));
        Ok((truths, masks))
    }
}

type Both<P> = [Option<Image<P>>; 2];
