//! `capture clean` and `capture undistort`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use mvskit_capture::{Dark, DarkSum, Rig, Side, Undistorter};
use mvskit_geometry::{Progress, Size};
use mvskit_io::Unfinished;
use mvskit_io::format::photo::Photo;
use mvskit_io::layout::id_ranges;
use serde::{Deserialize, Serialize};

use super::images::file_name;
use super::numbering::positions_and_lightings;
use super::{ImageFolder, read_rig};
use crate::files::check_outputs;
use crate::{Error, Result};

/// Evaluates `$body` with the photograph's image, whatever its pixels are.
macro_rules! with_image {
    ($photo:expr, $image:ident => $body:expr) => {
        match $photo {
            Photo::Grey8($image) => $body,
            Photo::Rgb8($image) => $body,
            Photo::Grey16($image) => $body,
            Photo::Rgb16($image) => $body,
        }
    };
}

/// How the new images are named.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CleanOptions {
    /// Write them as this scan of DTU's layout. Otherwise they keep their names, as PNG files.
    pub scan: Option<u32>,
    /// With `scan`, count positions by the images' order, not by the numbers in their names.
    pub in_order: bool,
    /// Write over earlier images, and with `scan` remove that scan's others.
    pub replace: bool,
}

/// How to undistort.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndistortOptions {
    /// The camera that took the images. By default it is the one that they or their folder are named after, or else
    /// the rig's [photographer](Rig::photographer).
    pub camera: Option<Side>,
    /// A folder of dark frames, to clean the images first.
    pub dark: Option<PathBuf>,
    /// The new images' names.
    pub names: CleanOptions,
}

/// What was written.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CleanReport {
    /// The folder of the new images.
    pub folder: PathBuf,
    /// How many there are.
    pub images: usize,
    /// Of each.
    pub size: Size,
    /// The camera whose lens was removed, if one was.
    pub camera: Option<Side>,
    /// The faults that were removed, if there were dark frames.
    pub sensor: Option<SensorReport>,
    /// The time that it all took.
    pub seconds: f64,
}

/// A sensor's faults.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SensorReport {
    /// The frames that were averaged.
    pub dark_frames: usize,
    /// Their mean, in the files' own levels.
    pub dark_level: f64,
    /// The pixels that stand out in them.
    pub hot_pixels: usize,
    /// The most that were black among lit neighbours in one image.
    pub dead_pixels: usize,
}

/// A camera's dark frames, averaged.
#[derive(Debug, Clone, PartialEq)]
pub struct DarkFrames {
    /// For cleaning arrays.
    pub dark: Dark,
    /// How many there were.
    pub frames: usize,
}

impl DarkFrames {
    /// Reads a folder of them.
    pub fn open(path: &Path, progress: &dyn Progress) -> Result<Self> {
        Self::average(&ImageFolder::open(path)?, progress)
    }

    fn average(folder: &ImageFolder, progress: &dyn Progress) -> Result<Self> {
        let sum = Mutex::new(DarkSum::default());
        progress.stage("Averaging the dark frames", folder.files.len() as u64);
        folder.map(progress, |index, photo| {
            let mut sum = sum.lock().expect("adding does not panic");
            with_image!(&photo, image => sum.add(image)).map_err(Error::on(&folder.files[index]))
        })?;
        let dark = sum.into_inner().expect("adding does not panic").finish().map_err(Error::on(&folder.path))?;
        Ok(Self { dark, frames: folder.files.len() })
    }

    /// [`Dark::clean`], on the photograph that was read from `file`.
    ///
    /// ```no_run
    /// use mvskit::capture::{CleanOptions, clean};
    ///
    /// let (photos, dark) = ("rig/photos".as_ref(), "rig/dark/right".as_ref());
    /// println!("{} images", clean(photos, dark, "mine".as_ref(), &CleanOptions::default(), &mvskit::Silent)?.images);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn clean(&self, photo: &mut Photo, file: &Path) -> Result<usize> {
        with_image!(photo, image => self.dark.clean(image)).map_err(Error::on(file))
    }
}

/// Removes the dark current that the frames in `dark` show, and fills hot and dead pixels.
pub fn clean(
    images: &Path,
    dark: &Path,
    output: &Path,
    options: &CleanOptions,
    progress: &dyn Progress,
) -> Result<CleanReport> {
    let (start, images) = (Instant::now(), ImageFolder::open(images)?);
    let targets = Targets::new(&images, output, options, ("Cleaned", "clean"))?;
    redraw(&images, targets, Some(dark), None, start, progress)
}

/// Removes the distortion of a lens in the file `rig`. The new images have the same size and K.
///
/// ```no_run
/// use mvskit::capture::{UndistortOptions, undistort};
///
/// let options = UndistortOptions { dark: Some("rig/dark/right".into()), ..Default::default() };
/// let (photos, rig) = ("rig/photos".as_ref(), "mine/rig.json".as_ref());
/// println!("{}", undistort(photos, rig, "mine".as_ref(), &options, &mvskit::Silent)?.folder.display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn undistort(
    images: &Path,
    rig: &Path,
    output: &Path,
    options: &UndistortOptions,
    progress: &dyn Progress,
) -> Result<CleanReport> {
    let (start, images, path) = (Instant::now(), ImageFolder::open(images)?, rig);
    let rig = read_rig(path)?;
    let side = options.camera.or_else(|| rig.right.and(images.named_side())).unwrap_or(rig.photographer());
    let optics =
        rig.optics(side).ok_or_else(|| mvskit_io::Error::invalid(path, "it has one camera", "Leave out --camera"))?;
    if images.size != optics.intrinsics.size {
        let unlike = mvskit_capture::Error::Uncalibrated { taken: images.size, calibrated: optics.intrinsics.size };
        return Err(Error::on(&images.path)(unlike));
    }
    if file_name(&images.files[0]).to_lowercase().starts_with("rect_") {
        let cause = "its images are named as rectified ones, which have no distortion left";
        return Err(mvskit_io::Error::invalid(&images.path, cause, "Give the raw or the cleaned photographs").into());
    }
    if let Some(dark) = options.dark.as_deref().filter(|_| rig.right.is_some())
        && ImageFolder::open(dark)?.named_side().is_some_and(|named| named != side)
    {
        let cause = format!("it is named as the other camera's, and the images are the {side} one's");
        return Err(mvskit_io::Error::invalid(dark, cause, format!("Give the {side} camera's dark frames")).into());
    }
    let targets = Targets::new(&images, output, &options.names, ("Rectified", "rect"))?;
    targets.check_positions(&images, &rig, side, options.names.in_order)?;
    redraw(&images, targets, options.dark.as_deref(), Some((side, Undistorter::new(optics))), start, progress)
}

/// Where each image goes.
struct Targets {
    folder: PathBuf,
    files: Vec<PathBuf>,
    /// Empty unless they make a scan.
    positions: Vec<u32>,
    replace: bool,
}

impl Targets {
    fn new(images: &ImageFolder, output: &Path, options: &CleanOptions, (kind, prefix): (&str, &str)) -> Result<Self> {
        let (folder, names, positions): (_, Vec<PathBuf>, _) = match options.scan {
            Some(scan) => {
                let numbers = positions_and_lightings(images, options.in_order)?;
                let name =
                    |(position, lighting): &(u32, u32)| format!("{prefix}_{position:03}_{lighting}_r5000.png").into();
                let positions = numbers.iter().map(|&(position, _)| position).collect();
                (output.join(format!("{kind}/scan{scan}")), numbers.iter().map(name).collect(), positions)
            }
            None => {
                let name = |file: &PathBuf| Path::new(file.file_name().unwrap_or_default()).with_extension("png");
                (output.into(), images.files.iter().map(name).collect(), Vec::new())
            }
        };
        let files: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        let targets = Self { folder, files, positions, replace: options.replace };
        targets.keep_off(images)?;
        Ok(targets)
    }

    /// New images beside the old would be taken for photographs the next time.
    fn keep_off(&self, inputs: &ImageFolder) -> Result<()> {
        let home = std::path::absolute(&inputs.files[0]).ok().and_then(|file| file.parent()?.canonicalize().ok());
        if home.is_some() && home == self.folder.canonicalize().ok() {
            return Err(Error::Options(format!(
                "{} holds images that are read. Give -o another folder",
                self.folder.display()
            )));
        }
        check_outputs(self.files.iter().map(PathBuf::as_path), inputs.files.iter().map(PathBuf::as_path))
    }

    /// The images of an earlier scan of this number, which must go so that two are not mixed.
    fn earlier(&self) -> Result<Vec<PathBuf>> {
        // What an interrupted run left is ours to write over.
        let is_whole = mvskit_io::check_finished(&self.folder).is_ok();
        if let Some(taken) = self.files.iter().find(|file| is_whole && !self.replace && file.exists()) {
            let fix = "Give another -o or --scan, or add --replace";
            return Err(mvskit_io::Error::invalid(taken, "it is there already", fix).into());
        }
        let prefix = file_name(&self.files[0]).split_inclusive('_').next().unwrap_or_default().to_owned();
        let entries = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_replaced = self.replace && !self.positions.is_empty();
        Ok(entries.filter(|path| is_replaced && file_name(path).starts_with(&prefix) && path.is_file()).collect())
    }

    fn check_positions(&self, images: &ImageFolder, rig: &Rig, side: Side, in_order: bool) -> Result<()> {
        let refuse = |cause: String, fix| Err(mvskit_io::Error::invalid(&images.path, cause, fix).into());
        let mut unknown: Vec<u32> =
            self.positions.iter().copied().filter(|number| !rig.positions.contains_key(number)).collect();
        unknown.dedup();
        if !self.positions.is_empty() && side != rig.photographer() {
            refuse("it is the left camera's, and a scan's cameras are the right one's".into(), "Leave out --scan")
        } else if in_order && self.positions.last().is_some_and(|&count| count as usize != rig.positions.len()) {
            let (count, known) = (self.positions.last().unwrap_or(&0), rig.positions.len());
            let cause =
                format!("it has {count} positions and the rig {known}, so their order does not say which they are");
            refuse(cause, "Name the photographs by their positions, as 001_3.png, and leave out --in-order")
        } else if !unknown.is_empty() {
            let known = Some(id_ranges(rig.positions.keys().copied())).filter(|known| !known.is_empty());
            let cause = format!(
                "it has positions {}, but the rig has {}",
                id_ranges(unknown),
                known.as_deref().unwrap_or("none")
            );
            refuse(
                cause,
                "Number the photographs as those of the board, give both commands --in-order, or move these away",
            )
        } else {
            Ok(())
        }
    }
}

fn redraw(
    images: &ImageFolder,
    targets: Targets,
    dark: Option<&Path>,
    lens: Option<(Side, Undistorter)>,
    start: Instant,
    progress: &dyn Progress,
) -> Result<CleanReport> {
    let average = |folder| targets.keep_off(&folder).and_then(|()| DarkFrames::average(&folder, progress));
    let dark = dark.map(ImageFolder::open).transpose()?.map(average).transpose()?;
    let earlier = targets.earlier()?;
    let unfinished = Unfinished::begin([&targets.folder])?;
    earlier.iter().try_for_each(|path| std::fs::remove_file(path).map_err(mvskit_io::Error::writing(path)))?;
    progress.stage(if lens.is_some() { "Undistorting" } else { "Cleaning" }, images.files.len() as u64);
    let dead = images.map(progress, |index, mut photo| {
        let file = &images.files[index];
        let dead = dark.as_ref().map(|dark| dark.clean(&mut photo, file)).transpose()?;
        if let Some((_, undistorter)) = &lens {
            with_image!(&mut photo, image => *image = undistorter.image(image).map_err(Error::on(file))?);
        }
        photo.write_png(&targets.files[index])?;
        Ok(dead)
    })?;
    unfinished.finish()?;
    let sensor = dark.map(|DarkFrames { dark, frames }| SensorReport {
        dark_frames: frames,
        dark_level: dark.mean_level(),
        hot_pixels: dark.hot_pixels(),
        dead_pixels: dead.into_iter().flatten().max().unwrap_or(0),
    });
    Ok(CleanReport {
        folder: targets.folder,
        images: images.files.len(),
        size: images.size,
        camera: lens.map(|(side, _)| side),
        sensor,
        seconds: start.elapsed().as_secs_f64(),
    })
}
