//! `stereo`: the disparity of rectified pairs.

mod lighting;
mod photographs;
mod products;
mod rig;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_geometry::{Image, Progress, Rgb, Size};
use mvskit_io::Unfinished;
use mvskit_io::format::{pfm, picture, ply};
use mvskit_io::layout::OpenOptions;
use mvskit_io::layout::middlebury::{self, Calibration};
pub use mvskit_stereo as matching;
use mvskit_stereo::{DisparityRange, Matched, Preset, match_pair};
use serde::{Deserialize, Serialize};

pub use self::lighting::{Combination, LightingOptions, LightingResult, LightingScene, Setting, stereo_lighting};
pub use self::rig::Rig;
use crate::files::{check_outputs, extension};
use crate::score::maps::Truth;
use crate::{Error, Result};

/// If less than this share of the pixels is confirmed, something is likely wrong with the pair.
const LEAST_CONFIRMED: f64 = 0.5;
/// Likewise for [`Matched::resemblance`]. It is about 0.8 on sound pairs, and under 0.3 where no match is right.
const LEAST_RESEMBLANCE: f64 = 0.4;
/// What follows a map's name in those of its preview and its cloud.
const PREVIEW_ENDING: &str = "preview.png";
const CLOUD_ENDING: &str = "cloud.ply";

/// How [`stereo`] matches, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StereoOptions {
    /// The preset and the search range.
    #[serde(flatten)]
    pub matching: mvskit_stereo::Options,
    /// Which scene, illumination and exposure.
    #[serde(flatten)]
    pub scene: OpenOptions,
    /// The cameras of a pair that is given as two images.
    #[serde(flatten)]
    pub rig: Rig,
    /// Write neither the preview nor the cloud.
    pub map_only: bool,
    /// Write the files, with a warning, even if the two images do not bear the map out.
    pub allow_mismatch: bool,
}

/// Wall time, in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Reading and decoding the images.
    pub reading: f64,
    /// Everything between the decoded images and the finished map.
    pub matching: f64,
    /// Making and writing the files.
    pub writing: f64,
}

/// The files written for one pair.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StereoFiles {
    /// The left image's disparities, as PFM.
    pub disparity: PathBuf,
    /// The same in colours.
    pub preview: Option<PathBuf>,
    /// The confirmed pixels as points in the left camera's frame.
    pub cloud: Option<PathBuf>,
}

/// What became of one pair.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StereoPair {
    /// The scene's name, or the left image's.
    pub name: String,
    /// The left and right images.
    pub images: [PathBuf; 2],
    /// Their size.
    pub size: Size,
    /// The disparities that were tried.
    pub range: DisparityRange,
    /// The share of pixels that are [`Matched::confirmed`].
    pub confirmed: f64,
    /// What was written.
    pub files: StereoFiles,
    /// How long it took.
    pub seconds: Seconds,
}

/// The report of [`stereo`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StereoReport {
    /// The preset that was used.
    pub preset: Preset,
    /// Each pair, in order.
    pub pairs: Vec<StereoPair>,
    /// The sums over the pairs.
    pub seconds: Seconds,
}

struct Job {
    name: String,
    images: [PathBuf; 2],
    calibration: Option<Calibration>,
    /// The images, and any truth that lies beside them.
    inputs: Vec<PathBuf>,
}

/// Matches the Middlebury scenes at or below `path` or, with `right`, the pair whose left image is `path`.
///
/// `output` is a `.pfm` file for one pair, or a folder that gets a map named after each.
///
/// ```no_run
/// use mvskit::stereo::{Rig, StereoOptions, stereo};
///
/// let rig = Rig { focal: Some(720.0), baseline: Some(120.0), ..Default::default() };
/// let options = StereoOptions { rig, ..Default::default() };
/// let (left, right) = ("left.png".as_ref(), "right.png".as_ref());
/// let report = stereo(left, Some(right), "pair.pfm".as_ref(), &options, &mvskit::Silent)?;
/// println!("{:?}", report.pairs[0].files.cloud);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn stereo(
    path: &Path,
    right: Option<&Path>,
    output: &Path,
    options: &StereoOptions,
    progress: &dyn Progress,
) -> Result<StereoReport> {
    let jobs = match right {
        Some(right) => vec![pair_job(path, right, options)?],
        None => scene_jobs(path, options)?,
    };
    let is_one_file = extension(output) == "pfm";
    if is_one_file && jobs.len() > 1 {
        return Err(Error::Options(format!(
            "{} holds {} scenes. Give -o a folder, or choose one with --scan",
            path.display(),
            jobs.len()
        )));
    } else if output.is_file() && !is_one_file
        || ["png", "jpg", "exr", "npy", "ply", "tif", "tiff"].contains(&extension(output).as_str())
    {
        return Err(Error::Options(format!(
            "cannot write disparities to {}. Give -o a .pfm file or a folder",
            output.display()
        )));
    }
    let files: Vec<StereoFiles> = (jobs.iter())
        .map(|job| {
            let disparity = if is_one_file { output.into() } else { output.join(format!("{}.pfm", job.name)) };
            let beside = |ending| (!options.map_only).then(|| disparity.with_extension(ending));
            StereoFiles { preview: beside(PREVIEW_ENDING), cloud: job.calibration.and(beside(CLOUD_ENDING)), disparity }
        })
        .collect();
    let outputs = files.iter().flat_map(|files| files.preview.iter().chain(&files.cloud).chain([&files.disparity]));
    check_outputs(outputs.map(PathBuf::as_path), jobs.iter().flat_map(|job| &job.inputs).map(PathBuf::as_path))?;

    // Some scenes' new maps among the others' old ones would score as one method's.
    let folders = files.iter().filter_map(|files| files.disparity.parent()).filter(|_| jobs.len() > 1);
    let unfinished = Unfinished::begin(folders.collect::<BTreeSet<_>>())?;
    progress.stage("Matching", jobs.len() as u64);
    let pairs = jobs.into_iter().zip(files).map(|(job, files)| run(job, files, options, progress));
    let pairs = pairs.collect::<Result<Vec<_>>>()?;
    unfinished.finish()?;
    let total = |part: fn(&Seconds) -> f64| pairs.iter().map(|pair| part(&pair.seconds)).sum();
    let seconds =
        Seconds { reading: total(|s| s.reading), matching: total(|s| s.matching), writing: total(|s| s.writing) };
    Ok(StereoReport { preset: options.matching.preset, pairs, seconds })
}

/// Matches two images as [`stereo`] does, and warns under `name` if the map cannot be trusted.
pub fn stereo_arrays(
    name: &str,
    pair: [&Image<Rgb>; 2],
    options: &mvskit_stereo::Options,
    progress: &dyn Progress,
) -> mvskit_stereo::Result<Matched> {
    let matched = match_photographs(pair, options, progress)?;
    mismatch(&matched).inspect(|cause| progress.warn(&format!("{name}: {cause}. {}", advice(&matched))));
    Ok(matched)
}

fn match_photographs(
    pair: [&Image<Rgb>; 2],
    options: &mvskit_stereo::Options,
    progress: &dyn Progress,
) -> mvskit_stereo::Result<Matched> {
    let [left, right] = photographs::comparable(pair);
    match_pair(&left, &right, options, progress)
}

/// Why the map cannot be trusted, if so.
fn mismatch(matched: &Matched) -> Option<String> {
    let doubts = [
        (Some(matched.confirmed_share()), LEAST_CONFIRMED, "pixels"),
        (matched.resemblance, LEAST_RESEMBLANCE, "textured patches"),
    ];
    let (share, of) =
        doubts.into_iter().find_map(|(share, least, of)| Some((share.filter(|&share| share < least)?, of)))?;
    Some(format!("the views agree on only {:.0}% of the {of}", 100.0 * share))
}

fn advice(matched: &Matched) -> String {
    format!("Check that the pair is rectified, left image first, and within the range {}", matched.range)
}

fn pair_job(left: &Path, right: &Path, options: &StereoOptions) -> Result<Job> {
    if options.scene != OpenOptions::default() {
        return Err(Error::Options(
            "two images are not a scene. Leave out the options that choose one, such as --light".into(),
        ));
    } else if let Some(folder) = [left, right].into_iter().find(|path| path.is_dir()) {
        return Err(Error::Options(format!(
            "{} is a folder. Give two images, or one folder that holds all the scenes",
            folder.display()
        )));
    }
    let images = [left, right].map(PathBuf::from);
    let calibration = options.rig.calibration(picture::read_size(left)?)?;
    let name = left.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Job { name, inputs: images.to_vec(), images, calibration })
}

fn scene_jobs(path: &Path, options: &StereoOptions) -> Result<Vec<Job>> {
    if options.rig != Rig::default() {
        return Err(Error::Options(
            "a scene has its own calibration. Give two images with --focal, or --dmin for a 2006 scene".into(),
        ));
    } else if path.is_file() && picture::EXTENSIONS.contains(&extension(path).as_str()) {
        return Err(Error::Options(format!(
            "{} is one image. Give the right image after it, or a scene's folder",
            path.display()
        )));
    }
    let found = middlebury::find_pairs(path, &options.scene)?;
    if found.len() > 1 && options.scene.dmin.is_some() {
        return Err(Error::Options("each scene has its own dmin. Choose one scene with --scan".into()));
    }
    let open = OpenOptions { scan: None, ..options.scene.clone() };
    let job = |scene: mvskit_io::layout::Found| {
        let pair = middlebury::open_pair(&scene.folder, &open)?;
        let inputs = Truth::files(&pair).map(PathBuf::from).collect();
        Ok(Job { name: scene.name, images: pair.images, calibration: pair.calibration, inputs })
    };
    found.into_iter().map(job).collect()
}

fn run(job: Job, files: StereoFiles, options: &StereoOptions, progress: &dyn Progress) -> Result<StereoPair> {
    let mut clock = Instant::now();
    let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
    let [left, right] = photographs::read_pair(&job.images)?;
    let reading = lap();
    let matched = match_job(&job, [&left, &right], options, progress)?;
    let matching = lap();
    let extras = || -> Result<()> {
        files.preview.iter().try_for_each(|path| picture::write_png(path, &products::preview(&matched.disparity)))?;
        let mut cloud = files.cloud.iter().zip(job.calibration);
        Ok(cloud.try_for_each(|(path, calibration)| {
            ply::write_cloud(path, &products::cloud(&matched, &left, &calibration))
        })?)
    };
    let (map, extras) = rayon::join(|| pfm::write(&files.disparity, &matched.disparity), extras);
    map?;
    extras?;
    for (written, ending) in [(&files.preview, PREVIEW_ENDING), (&files.cloud, CLOUD_ENDING)] {
        let path = files.disparity.with_extension(ending);
        if written.is_none() && path.exists() {
            progress.warn(&format!(
                "{} is from an earlier run, and was not made from the new map. Delete it, or run with the options that write it",
                path.display()
            ));
        }
    }
    progress.advance(1);
    let seconds = Seconds { reading, matching, writing: lap() };
    Ok(StereoPair {
        name: job.name,
        images: job.images,
        size: left.size(),
        range: matched.range,
        confirmed: matched.confirmed_share(),
        files,
        seconds,
    })
}

/// A map that the images do not bear out is an error, as its file and its cloud would outlive a warning.
fn match_job(job: &Job, pair: [&Image<Rgb>; 2], options: &StereoOptions, progress: &dyn Progress) -> Result<Matched> {
    let left = &job.images[0];
    if options.allow_mismatch {
        return stereo_arrays(&job.name, pair, &options.matching, progress).map_err(Error::on(left));
    }
    let matched = match_photographs(pair, &options.matching, progress).map_err(Error::on(left))?;
    let Some(cause) = mismatch(&matched) else { return Ok(matched) };
    let fix = format!("{}; --allow-mismatch writes the map all the same", advice(&matched));
    Err(mvskit_io::Error::invalid(left, cause, fix).into())
}
