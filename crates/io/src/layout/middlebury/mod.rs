//! Middlebury's stereo scenes of 2006 and 2014, as rectified pairs. [`open`](super::open) gives them as scenes.
//!
//! Disparities are in the images' own pixels, and +inf where unknown. A left pixel at x matches the right one
//! at x - disparity.

pub(super) mod y2006;
pub(super) mod y2014;

use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3, DVec2, DVec3};
use mvskit_geometry::{Image, Size};
use serde::{Deserialize, Serialize};

pub use self::y2014::write_calib;
use super::folder::Folder;
use super::frame::Frame;
use super::source::DepthCoding;
use super::{Found, Layout, OpenOptions, ViewFiles};
use crate::format::{pfm, picture};
use crate::{Error, Result, check_finished};

/// One of the three sizes of the 2006 scenes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolution {
    /// 1110 rows.
    Full,
    /// 555 rows.
    Half,
    /// 370 rows.
    Third,
}

impl Resolution {
    /// Every size, largest first.
    pub const ALL: [Self; 3] = [Self::Full, Self::Half, Self::Third];

    /// How many full-size pixels one of its own spans.
    pub fn divisor(self) -> usize {
        self as usize + 1
    }

    /// `full`, `half` or `third`.
    pub fn name(self) -> &'static str {
        ["full", "half", "third"][self as usize]
    }
}

impl std::str::FromStr for Resolution {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|size| size.name() == name).ok_or("the sizes are full, half and third")
    }
}

/// One image of a pair. As a number, it indexes the arrays of [`Pair`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// `view1.png` or `im0.png`.
    Left,
    /// `view5.png` or `im1.png`.
    Right,
}

/// What the other image sees of a pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// There is no true disparity.
    Unknown,
    /// It is hidden there, or outside the frame.
    Occluded,
    /// It is seen in both.
    Visible,
}

impl Visibility {
    /// Its value in `mask0nocc.png`.
    pub fn grey(self) -> u8 {
        [0, 128, 255][self as usize]
    }
}

/// The cameras of a rectified pair, in the images' own pixels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Calibration {
    /// fx and fy of both cameras.
    pub focal_px: DVec2,
    /// The left camera's principal point.
    pub centre_px: DVec2,
    /// The right camera's principal point is this much further right: `doffs`, or `dmin` at this size.
    pub offset_px: f64,
    /// The distance between the cameras.
    pub baseline_mm: f64,
}

impl Calibration {
    /// The depth of a disparity. An unknown one gives 0.
    pub fn depth_mm(&self, disparity_px: f64) -> f64 {
        self.focal_px.x * self.baseline_mm / (disparity_px + self.offset_px)
    }

    /// The disparity of a depth. An unknown one, 0, gives +inf.
    pub fn disparity_px(&self, depth_mm: f64) -> f64 {
        self.focal_px.x * self.baseline_mm / depth_mm - self.offset_px
    }

    /// The view at `position` along the baseline: 0 is the left camera, whose frame is the world, and 1 the right.
    fn frame(&self, id: u32, position: f64, files: ViewFiles, divisor: f32) -> Result<Frame> {
        let centre = self.centre_px + DVec2::X * position * self.offset_px;
        let k = DMat3::from_scale_angle_translation(self.focal_px, 0.0, centre);
        let mut frame =
            Frame::new(id, files, k, DAffine3::from_translation(DVec3::NEG_X * position * self.baseline_mm))?;
        let focal_times_baseline = self.focal_px.x * self.baseline_mm;
        frame.recipe.depth_coding = DepthCoding::Disparity { divisor, focal_times_baseline, offset_px: self.offset_px };
        Ok(frame)
    }
}

/// A disparity map on disk.
#[derive(Debug, Clone, PartialEq)]
pub struct DisparityFile {
    /// A PFM, or a grey image in which 0 is unknown.
    pub path: PathBuf,
    /// A grey image's values are this many times the disparity.
    pub divisor: f32,
}

impl DisparityFile {
    /// The disparities, +inf where unknown.
    pub fn read(&self) -> Result<Image<f32>> {
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pfm")) {
            return Ok(pfm::read(&self.path)?.map(|&value| if value.is_finite() { value } else { f32::INFINITY }));
        }
        let stored = picture::read_grey(&self.path)?.values;
        Ok(stored.map(|&value| if value == 0 { f32::INFINITY } else { f32::from(value) / self.divisor }))
    }
}

/// A rectified pair. Arrays hold the left image's item, then the right's.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pair {
    /// The scene's name, such as `Aloe`.
    pub name: String,
    /// [`Layout::Middlebury2006`] or [`Layout::Middlebury2014`].
    pub layout: Layout,
    /// The scene's folder.
    pub folder: PathBuf,
    /// The photographs.
    pub images: [PathBuf; 2],
    /// The size of both.
    pub size: Size,
    /// Which of the 2006 sizes that is.
    pub resolution: Option<Resolution>,
    /// `None` for a 2006 scene without `dmin.txt`.
    pub calibration: Option<Calibration>,
    /// Every disparity is below this: `ndisp`, or what the 2006 format can store. It owes nothing to the truth.
    pub disparity_levels: Option<u32>,
    /// The exposure times, where the scene has them.
    pub exposure_ms: [Option<f64>; 2],
    /// The true disparities.
    pub truth_files: [Option<DisparityFile>; 2],
    /// The scene's own occlusion masks.
    pub mask_files: [Option<PathBuf>; 2],
}

impl Pair {
    /// Reads the true disparity, if the scene has it.
    pub fn truth(&self, side: Side) -> Result<Option<Image<f32>>> {
        let Some(file) = &self.truth_files[side as usize] else { return Ok(None) };
        of_size(&file.path, file.read()?, self.size).map(Some)
    }

    /// Reads the scene's occlusion mask, or makes one with [`cross_check`]. `None` if it has the files for neither.
    pub fn visibility(&self, side: Side) -> Result<Option<Image<Visibility>>> {
        if let Some(path) = &self.mask_files[side as usize] {
            let mask = picture::read_grey(path)?.values.map(|&value| match value {
                0 => Visibility::Unknown,
                255 => Visibility::Visible,
                _ => Visibility::Occluded,
            });
            return of_size(path, mask, self.size).map(Some);
        }
        let (Some(left), Some(right)) = (self.truth(Side::Left)?, self.truth(Side::Right)?) else { return Ok(None) };
        Ok(Some(cross_check(&left, &right, side)))
    }
}

/// Disparities are in pixels, so unlike depths they cannot be taken from a map of another size.
pub(super) fn of_size<P>(path: &Path, map: Image<P>, image_size: Size) -> Result<Image<P>> {
    if map.size() != image_size {
        let cause = format!("it is {}, and the images are {image_size}", map.size());
        return Err(Error::invalid(path, cause, "Take all of a scene's files from the archive of one size"));
    }
    Ok(map)
}

/// A pixel of `side` is visible if the other map, at the pixel that it matches, agrees within 1 px.
/// Panics if the sizes differ.
pub fn cross_check(left: &Image<f32>, right: &Image<f32>, side: Side) -> Image<Visibility> {
    // Thirds are not exact in f32, and a difference of exactly 1 must pass.
    const TOLERANCE_PX: f32 = 1.0 + 1e-4;
    assert_eq!(left.size(), right.size());
    let (own, other, sign) = if side == Side::Left { (left, right, -1.0) } else { (right, left, 1.0) };
    Image::from_fn(own.size(), |x, y| {
        let disparity = own[(x, y)];
        let column = (x as f32 + sign * disparity).round_ties_even();
        match other.row(y).get(column as usize).filter(|_| column >= 0.0) {
            _ if !disparity.is_finite() => Visibility::Unknown,
            Some(matched) if (disparity - matched).abs() <= TOLERANCE_PX => Visibility::Visible,
            _ => Visibility::Occluded,
        }
    })
}

/// The 2006 and 2014 scenes at or below `path` that fit `options.scan`. It is an error if there are none.
pub fn find_pairs(path: &Path, options: &OpenOptions) -> Result<Vec<Found>> {
    let mut found = super::find_scenes(path, options)?;
    let other_layout = found[0].layout;
    found.retain(|scene| matches!(scene.layout, Layout::Middlebury2006 | Layout::Middlebury2014));
    if found.is_empty() {
        return Err(not_a_pair(path, other_layout));
    }
    Ok(found)
}

/// Opens the one pair at or below `path`, with both images under `options.light` and `options.exposure`.
/// To vary these between the sides, open it twice.
pub fn open_pair(path: &Path, options: &OpenOptions) -> Result<Pair> {
    let found = super::find::choose(path, options)?;
    check_finished(&found.folder)?;
    let folder = Folder::list(&found.folder)?;
    let pair = match found.layout {
        Layout::Middlebury2006 => y2006::pair(&folder, options)?,
        Layout::Middlebury2014 => y2014::pair(&folder, options)?,
        other => return Err(not_a_pair(path, other)),
    };
    let right_size = picture::read_size(&pair.images[1])?;
    if right_size != pair.size {
        let cause = format!("it is {right_size}, and the left image is {}", pair.size);
        return Err(Error::invalid(&pair.images[1], cause, "Give a rectified pair of one size"));
    }
    Ok(pair)
}

fn not_a_pair(path: &Path, layout: Layout) -> Error {
    let fix = "Give a Middlebury 2006 or 2014 scene, or the two images of a rectified pair";
    Error::invalid(path, format!("it is in the {layout} layout, which is not a rectified pair"), fix)
}
