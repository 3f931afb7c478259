//! Whether a scene's cameras, images, masks and depths agree.
//!
//! Patches of each view are sought in a band around their epipolar lines in nearby views. With right cameras the
//! best matches lie on the lines, in front of both. Those matches then test the depth maps, ranges and masks.
//! Where they do not, the usual mistakes are undone one at a time, to name the cause.

mod band;
mod repair;
mod sample;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::BTreeSet;

use mvskit_geometry::{Camera, Progress};
use rayon::prelude::*;
use serde::Serialize;

use self::sample::Sample;
use self::trial::Trial;
use crate::neighbours::Thumbnails;
use crate::{Result, Scene, View};

/// Fewer matches than this say nothing about a depth map, a range or a mask.
const MIN_VOTES: usize = 10;
/// Corners often lie on depth edges, so even an exact map loses some votes.
const MIN_DEPTH_SHARE: f64 = 0.35;
const MIN_RANGE_SHARE: f64 = 0.2;
const MIN_MASK_SHARE: f64 = 0.5;

/// The outcome for a view or a scene.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The tests that could be made passed.
    Agree,
    /// A test failed.
    Disagree,
    /// There was too little texture, overlap or parallax to tell.
    Untested,
}

/// What is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// K is for another image size.
    IntrinsicsSize,
    /// World-to-camera and camera-to-world are swapped.
    InvertedPose,
    /// The camera's y and z axes are flipped.
    FlippedAxes,
    /// The cameras do not fit the images, for no known reason.
    Cameras,
    /// The depth maps are right up to a factor.
    DepthUnit,
    /// The depth maps are wrong in another way.
    Depth,
    /// The surfaces are outside the stated depth range.
    DepthRange,
    /// The masks do not cover the same object.
    Masks,
}

/// One fault, and the views that show it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// What is wrong.
    pub fault: Fault,
    /// The views' ids.
    pub views: Vec<u32>,
    /// The cause and the fix.
    pub message: String,
}

/// The evidence about one view. Shares are from 0 to 1, and `None` where there was too little to test.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ViewCheck {
    /// The view's id.
    pub id: u32,
    /// Its image's name.
    pub name: String,
    /// Whether its camera fits its image.
    pub camera: Verdict,
    /// The id of the view that it matched best.
    pub partner: Option<u32>,
    /// The patches that were found there.
    pub matches: usize,
    /// The share of those that lie on their epipolar lines. Chance gives 0.2.
    pub on_line: Option<f64>,
    /// The share of matched patches that the depth map warps onto their match.
    pub depth: Option<f64>,
    /// The share of matched patches in the mask whose match is in the other view's mask.
    pub mask: Option<f64>,
}

/// The outcome of [`check`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Check {
    /// [`Verdict::Disagree`] if there are findings.
    pub verdict: Verdict,
    /// What is wrong, the likeliest root cause first.
    pub findings: Vec<Finding>,
    /// Each view.
    pub views: Vec<ViewCheck>,
}

/// Tests every view against its neighbours. Loads each image, mask and depth map once.
pub fn check(scene: &Scene, progress: &dyn Progress) -> Result<Check> {
    Ok(check_with_thumbnails(scene, progress)?.0)
}

/// [`check`], and the thumbnails that it made, so that choosing sources need not load the images again.
pub fn check_with_thumbnails(scene: &Scene, progress: &dyn Progress) -> Result<(Check, Thumbnails)> {
    let views = scene.views();
    progress.stage("Checking", 2 * views.len() as u64);
    let step = || progress.check().map(|()| progress.advance(1));
    let load = |view| step().map_err(Into::into).and_then(|()| Sample::load(scene, view));
    let samples: Vec<Sample> = views.par_iter().map(load).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    let cameras: Vec<Camera> = samples.iter().map(|sample| sample.thumbnail.camera).collect();
    let run = |index| step().map(|()| Trial::run(&samples, &cameras, index));
    let trials: Vec<Trial> = (0..views.len()).into_par_iter().map(run).collect::<Result<_, _>>()?;

    let mut findings = repair::camera_findings(views, &samples, &cameras, &trials, progress)?;
    let blamed: BTreeSet<u32> = findings.iter().flat_map(|finding| finding.views.iter().copied()).collect();
    if findings.is_empty() {
        findings.extend(depth_finding(views, &trials));
        findings.extend(range_finding(views, &trials));
        findings.extend(mask_finding(views, &trials));
    }
    let view_check = |(view, trial): (&View, &Trial)| ViewCheck {
        id: view.id,
        name: view.name.clone(),
        camera: if blamed.contains(&view.id) { Verdict::Disagree } else { trial.verdict },
        partner: trial.partner.map(|index| views[index].id),
        matches: trial.on_line.all,
        on_line: trial.on_line.share(),
        depth: trial.depth.share(),
        mask: trial.mask.share(),
    };
    let any_agree = trials.iter().any(|trial| trial.verdict == Verdict::Agree);
    let views = views.iter().zip(&trials).map(view_check).collect();
    let thumbnails = samples.into_iter().map(|sample| sample.thumbnail).collect();
    Ok((Check { verdict: verdict(&findings, any_agree), findings, views }, Thumbnails(thumbnails)))
}

/// What can be said of cameras that have no images: whether each principal point suits its image size.
pub fn check_cameras(views: &[View]) -> Check {
    let findings: Vec<Finding> = repair::off_centre_finding(views).into_iter().collect();
    Check { verdict: verdict(&findings, false), findings, views: Vec::new() }
}

fn verdict(findings: &[Finding], any_agree: bool) -> Verdict {
    match (findings.is_empty(), any_agree) {
        (false, _) => Verdict::Disagree,
        (true, true) => Verdict::Agree,
        (true, false) => Verdict::Untested,
    }
}

/// Votes for and against.
#[derive(Debug, Clone, Copy, Default)]
struct Votes {
    yes: usize,
    all: usize,
}

impl Votes {
    fn add(&mut self, vote: bool) {
        self.yes += usize::from(vote);
        self.all += 1;
    }

    fn share(self) -> Option<f64> {
        (self.all >= MIN_VOTES).then(|| self.yes as f64 / self.all as f64)
    }

    fn is_below(self, least: f64) -> bool {
        self.share().is_some_and(|share| share < least)
    }
}

impl Finding {
    /// `cause` is given a phrase for the views. `None` if there are none.
    fn of(fault: Fault, views: &[View], indices: &[usize], cause: impl FnOnce(&str) -> String) -> Option<Self> {
        let first = &views[*indices.first()?].name;
        let phrase = match indices.len() {
            1 => first.clone(),
            count if count == views.len() => format!("all {count} views"),
            count => format!("{count} of the {} views, such as {first}", views.len()),
        };
        Some(Self { fault, views: indices.iter().map(|&index| views[index].id).collect(), message: cause(&phrase) })
    }
}

fn indices_where(trials: &[Trial], test: impl Fn(&Trial) -> bool) -> Vec<usize> {
    (0..trials.len()).filter(|&index| test(&trials[index])).collect()
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// Three significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

fn depth_finding(views: &[View], trials: &[Trial]) -> Option<Finding> {
    let wrong = indices_where(trials, |trial| trial.depth.is_below(MIN_DEPTH_SHARE));
    let ratios: Vec<f64> = wrong.iter().flat_map(|&index| trials[index].depth_ratios.iter().copied()).collect();
    let factor = median(ratios.clone())?;
    let is_near = |value: f64, other: f64, tolerance: f64| (value / other).ln().abs() < tolerance;
    let consistent = ratios.iter().filter(|&&ratio| is_near(ratio, factor, 0.15)).count();
    if 2 * consistent < ratios.len() || is_near(factor, 1.0, 0.2) {
        return Finding::of(Fault::Depth, views, &wrong, |views| {
            format!(
                "the depth maps do not warp the images onto each other in {views}. Check that they are these \
                 views', the right way up, and z rather than distance or disparity"
            )
        });
    }
    let power_of_ten = rounded(10f64.powf(factor.log10().round()));
    let factor = if is_near(factor, power_of_ten, 0.1) { power_of_ten } else { rounded(factor) };
    Finding::of(Fault::DepthUnit, views, &wrong, |views| {
        format!(
            "the depth maps are in another unit than the poses in {views}: the images put surfaces {factor} times \
             as far. Scale the depths or the translations, or pass --depth-scale {factor}"
        )
    })
}

fn range_finding(views: &[View], trials: &[Trial]) -> Option<Finding> {
    let is_outside = |&index: &usize| {
        let mut votes = Votes::default();
        if let Some(range) = views[index].depth_range {
            trials[index]
                .depths
                .iter()
                .for_each(|depth| votes.add((range.near / 1.5..range.far * 1.5).contains(depth)));
        }
        votes.is_below(MIN_RANGE_SHARE)
    };
    let wrong: Vec<usize> = (0..views.len()).filter(is_outside).collect();
    let first = *wrong.first()?;
    let (range, depth) = (views[first].depth_range?, rounded(median(trials[first].depths.clone())?));
    let (near, far) = (rounded(range.near), rounded(range.far));
    Finding::of(Fault::DepthRange, views, &wrong, |views| {
        format!(
            "the depth range misses the surfaces in {views}: it is {near} to {far}, and they are about {depth} away. \
             Give the range in the unit of the poses"
        )
    })
}

fn mask_finding(views: &[View], trials: &[Trial]) -> Option<Finding> {
    let wrong = indices_where(trials, |trial| trial.mask.is_below(MIN_MASK_SHARE));
    Finding::of(Fault::Masks, views, &wrong, |views| {
        format!(
            "what is masked in {views} is not masked in the neighbouring views. Check that the masks are these \
             images', in order, and cropped with them"
        )
    })
}
