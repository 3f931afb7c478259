//! `convert`: a scene in another layout, resized or cropped on the way.

mod cameras;
mod pixels;
mod stereo;
mod survey;

use std::path::{Path, PathBuf};

use mvskit_geometry::{Size, Window};
use mvskit_io::Staging;
use mvskit_io::layout::{self, Layout, OpenOptions, Opened};
use mvskit_scene::Scene;
use serde::{Deserialize, Serialize};

use crate::framing::reframe;
use crate::{Error, Progress, Result};

/// Dropping a skew that moves no pixel further than this goes unremarked.
const NEGLIGIBLE_SKEW_PX: f64 = 0.005;

/// A layout that can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// `images/`, `cams/` and `pair.txt`.
    Mvsnet,
    /// `image/`, `mask/` and `cameras.npz`.
    Idr,
    /// `images/` and `sparse/0/`.
    Colmap,
    /// `images/` and `transforms.json`.
    Nerfstudio,
    /// A rectified pair as `im0.png`, `im1.png`, `calib.txt` and PFM disparities.
    #[serde(alias = "middlebury2014")]
    Middlebury,
}

/// A format for photographs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageFormat {
    /// Lossless.
    Png,
    /// Quality 95.
    #[serde(alias = "jpeg")]
    Jpg,
}

/// How to convert. The crop comes before the resize.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConvertOptions {
    /// Which scene and views.
    pub open: OpenOptions,
    /// The part of each image to keep.
    pub crop: Option<Window>,
    /// Multiplies both sides of each image.
    pub scale: Option<f64>,
    /// The size of every image, instead of `scale`.
    pub resize: Option<Size>,
    /// Multiplies every length in the world: translations, depths, ranges and points.
    pub world_scale: Option<f64>,
    /// By default, what the target's usual loaders look for: JPEG for MVSNet, PNG for IDR and Middlebury, and
    /// otherwise JPEG only if the source is.
    pub images: Option<ImageFormat>,
    /// Write a COLMAP model as text instead of binary.
    pub text: bool,
}

/// What [`convert`] wrote.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ConvertReport {
    /// The source's folder.
    pub source: PathBuf,
    /// The source's layout.
    pub from: Layout,
    /// The new folder.
    pub output: PathBuf,
    /// Its layout.
    pub to: Target,
    /// The number of views.
    pub views: usize,
    /// The number of images.
    pub images: usize,
    /// How many of them are the source's files, byte for byte.
    pub images_copied: usize,
    /// The number of depth or disparity maps.
    pub depths: usize,
    /// The number of masks.
    pub masks: usize,
    /// What the reader took for granted or undid.
    pub assumptions: Vec<String>,
    /// What was estimated, changed or left out in writing.
    pub notes: Vec<String>,
}

/// One conversion under way.
struct Job<'a> {
    opened: &'a Opened,
    /// The scene as it is to be written.
    scene: Scene,
    /// Whether its pixels are still those of the source's files.
    has_source_pixels: bool,
    /// Of a stereo pair.
    left_id: Option<u32>,
    options: &'a ConvertOptions,
    folder: &'a Path,
    progress: &'a dyn Progress,
    report: ConvertReport,
}

/// Writes the scene at or below `path` into `output`, which must be new or empty. The world frame and the view ids
/// stay as they are. On failure nothing is left behind.
///
/// ```
/// use mvskit::{ConvertOptions, Target, convert};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// # let size = mvskit::geometry::Size::new(64, 36);
/// # let street = mvskit::simulate::StreetOptions { frames: 2, size, ..Default::default() };
/// # mvskit::simulate::street("GTAV_540".as_ref(), &street, &mvskit::Silent)?;
/// let options = ConvertOptions { scale: Some(0.5), ..Default::default() };
/// let report = convert("GTAV_540/0000".as_ref(), Target::Nerfstudio, "street".as_ref(), &options, &mvskit::Silent)?;
/// assert!(report.output.join("transforms.json").is_file());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn convert(
    path: &Path,
    to: Target,
    output: &Path,
    options: &ConvertOptions,
    progress: &dyn Progress,
) -> Result<ConvertReport> {
    validate(to, options)?;
    let opened = layout::open(path, &options.open, progress)?;
    let mut notes = Vec::new();
    let mut scene = if to == Target::Middlebury { stereo::choose_pair(&opened)? } else { opened.scene.clone() };
    let source_views = scene.views().to_vec();
    scene = reframe(&scene, options.crop, options.scale, options.resize).map_err(Error::on(&opened.folder))?;
    scene = scene.in_unit(options.world_scale.unwrap_or(1.0));
    if !matches!(to, Target::Mvsnet | Target::Idr) && scene.largest_skew_px() > NEGLIGIBLE_SKEW_PX {
        let shift = scene.largest_skew_px();
        notes.push(format!(
            "This layout cannot hold skew, so the images are redrawn without it. Pixels move up to {shift:.3} px."
        ));
        scene = scene.without_skew();
    }
    let is_reframed =
        scene.views().iter().zip(&source_views).any(|(new, old)| new.camera.intrinsics != old.camera.intrinsics);
    let report = ConvertReport {
        source: opened.folder.clone(),
        from: opened.layout,
        output: output.into(),
        to,
        views: scene.views().len(),
        images: 0,
        images_copied: 0,
        depths: 0,
        masks: 0,
        assumptions: opened.assumptions.clone(),
        notes,
    };
    let staging = Staging::new(output)?;
    let has_source_pixels = !is_reframed && !opened.undistorted;
    let mut job = Job {
        opened: &opened,
        scene,
        has_source_pixels,
        left_id: None,
        options,
        folder: staging.path(),
        progress,
        report,
    };
    match to {
        Target::Mvsnet => job.write_mvsnet(),
        Target::Idr => job.write_idr(),
        Target::Colmap => job.write_colmap(),
        Target::Nerfstudio => job.write_nerfstudio(),
        Target::Middlebury => job.write_middlebury(),
    }?;
    let report = job.report;
    staging.finish()?;
    Ok(report)
}

fn validate(to: Target, options: &ConvertOptions) -> Result<()> {
    let is_bad = |factor: Option<f64>| factor.is_some_and(|factor| !((factor as f32).is_normal() && factor > 0.0));
    let complaint = if options.scale.is_some() && options.resize.is_some() {
        "--scale and --resize both set the size. Give one of them"
    } else if is_bad(options.scale) || is_bad(options.world_scale) {
        "--scale and --world-scale take a factor above 0, such as 0.5"
    } else if options.text && to != Target::Colmap {
        "--text is only for --to colmap"
    } else {
        return Ok(());
    };
    Err(Error::Options(complaint.into()))
}

impl Job<'_> {
    fn note(&mut self, sentence: impl Into<String>) {
        self.report.notes.push(sentence.into());
    }

    fn invalid(&self, cause: impl Into<String>, fix: &str) -> Error {
        mvskit_io::Error::invalid(&self.opened.folder, cause, fix).into()
    }
}
