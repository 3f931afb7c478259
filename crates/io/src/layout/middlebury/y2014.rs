//! The 2014 scenes: `im0.png`, `im1.png`, `calib.txt`, and perhaps `disp0GT.pfm` and `mask0nocc.png`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use glam::DVec2;
use mvskit_geometry::Size;
use mvskit_scene::DepthRange;

use super::{Calibration, DisparityFile, Pair};
use crate::format::picture;
use crate::layout::assemble::Reading;
use crate::layout::folder::Folder;
use crate::layout::frame::Frame;
use crate::layout::{Layout, OpenOptions, ViewFiles, text};
use crate::{Error, Result, write_atomically};

pub(in crate::layout) fn recognises(folder: &Folder) -> bool {
    folder.file("calib.txt").is_some() && folder.file_with("im0", picture::EXTENSIONS).is_some()
}

/// What `calib.txt` says.
struct Calib {
    path: PathBuf,
    calibration: Calibration,
    size: Option<Size>,
    disparity_levels: Option<u32>,
}

impl Calib {
    fn read(scene: &Folder) -> Result<Self> {
        let path = scene.file("calib.txt").map_or_else(|| scene.path.join("calib.txt"), Path::to_owned);
        let content = text::read(&path)?;
        let entries: BTreeMap<String, &str> = content
            .split(['\n', '\r'])
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.trim().to_lowercase(), value.trim()))
            .collect();
        let damaged = |cause: String| Error::invalid(&path, cause, "Restore the file from the scene's archive");
        let required = |key: &str| entries.get(key).copied().ok_or_else(|| damaged(format!("it has no `{key}=` line")));
        let optional = |key: &str| entries.get(key).map(|value| text::number(&path, value)).transpose();
        let matrix = |key: &str| {
            let words = required(key)?.split(|letter: char| letter.is_whitespace() || "[];".contains(letter));
            text::numbers::<9>(&path, key, words.filter(|word| !word.is_empty()))
        };
        let (left, right) = (matrix("cam0")?, matrix("cam1")?);
        let calibration = Calibration {
            focal_px: DVec2::new(left[0], left[4]),
            centre_px: DVec2::new(left[2], left[5]),
            offset_px: right[2] - left[2],
            baseline_mm: text::number(&path, required("baseline")?)?,
        };
        if [0, 4, 5].into_iter().any(|entry| (left[entry] - right[entry]).abs() > 0.01) {
            return Err(damaged("cam0 and cam1 differ in more than cx, so the pair is not rectified".into()));
        }
        if let Some(stated) = optional("doffs")?.filter(|stated| (stated - calibration.offset_px).abs() > 0.05) {
            return Err(damaged(format!("doffs is {stated}, but the two cx are {:.3} apart", calibration.offset_px)));
        }
        if calibration.baseline_mm <= 0.0 || calibration.focal_px.min_element() <= 0.0 {
            return Err(damaged("the baseline and the focal length are not both above 0".into()));
        }
        let size = optional("width")?
            .zip(optional("height")?)
            .map(|(width, height)| Size::new(width as usize, height as usize));
        let disparity_levels = optional("ndisp")?.map(|levels| levels.ceil() as u32).filter(|levels| *levels > 0);
        Ok(Self { path, calibration, size, disparity_levels })
    }
}

/// Writes a `calib.txt`. `disparities_px` are the least and the greatest to expect.
pub fn write_calib(path: &Path, calibration: &Calibration, size: Size, disparities_px: [f64; 2]) -> Result<()> {
    let Calibration { focal_px, centre_px, offset_px, baseline_mm } = *calibration;
    let k = |cx: f64| format!("[{} 0 {cx}; 0 {} {}; 0 0 1]", focal_px.x, focal_px.y, centre_px.y);
    let (least, greatest) = (disparities_px[0].floor(), disparities_px[1].ceil());
    write_atomically(path, |out| {
        writeln!(out, "cam0={}\ncam1={}", k(centre_px.x), k(centre_px.x + offset_px))?;
        writeln!(out, "doffs={offset_px}\nbaseline={baseline_mm}\nwidth={}\nheight={}", size.width, size.height)?;
        writeln!(out, "ndisp={}\nisint=0\nvmin={least}\nvmax={greatest}\ndyavg=0\ndymax=0", greatest + 1.0)
    })
}

fn images(scene: &Folder) -> Result<[PathBuf; 2]> {
    let image = |stem| {
        let missing =
            || Error::invalid(&scene.path, format!("{stem}.png is missing"), "Unpack the scene's archive again");
        scene.file_with(stem, picture::EXTENSIONS).map(Path::to_owned).ok_or_else(missing)
    };
    Ok([image("im0")?, image("im1")?])
}

fn truth_file(scene: &Folder, id: u32) -> Option<PathBuf> {
    scene.file(&format!("disp{id}GT.pfm")).or(scene.file(&format!("disp{id}.pfm"))).map(Path::to_owned)
}

pub(super) fn pair(scene: &Folder, options: &OpenOptions) -> Result<Pair> {
    if options.light.is_some() || options.exposure.is_some() {
        return Err(Error::invalid(&scene.path, "it has one image for each view", "Leave out --light and --exposure"));
    }
    let (calib, images) = (Calib::read(scene)?, images(scene)?);
    let size = picture::read_size(&images[0])?;
    if let Some(stated) = calib.size.filter(|stated| *stated != size) {
        let cause = format!("it is for {stated}, but the images are {size}");
        return Err(Error::invalid(&calib.path, cause, "Take all of a scene's files from the archive of one size"));
    }
    Ok(Pair {
        name: scene.own_name(),
        layout: Layout::Middlebury2014,
        folder: scene.path.clone(),
        images,
        size,
        resolution: None,
        calibration: Some(calib.calibration),
        disparity_levels: calib.disparity_levels,
        exposure_ms: [None; 2],
        truth_files: [0, 1].map(|id| truth_file(scene, id).map(|path| DisparityFile { path, divisor: 1.0 })),
        mask_files: [0, 1].map(|id| scene.file(&format!("mask{id}nocc.png")).map(Path::to_owned)),
    })
}

pub(in crate::layout) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let scene = reading.folder.clone();
    let calib = Calib::read(&scene)?;
    let images: BTreeMap<u32, PathBuf> = (0..).zip(images(&scene)?).collect();
    let depth_of = |disparity_px: f64| calib.calibration.depth_mm(disparity_px);
    // Disparity 0 may be infinitely far, or beyond.
    let least_disparity_px = (1.0 - calib.calibration.offset_px).max(0.0);
    let depth_range = calib
        .disparity_levels
        .map(|levels| DepthRange { near: depth_of(levels.into()), far: depth_of(least_disparity_px) });
    reading.assume("The world is the left camera's frame. Lengths are in mm.");
    reading.frames(&images, &images, |id, image| {
        let files = ViewFiles {
            camera: calib.path.clone(),
            image: Some(image.clone()),
            depth: truth_file(&scene, id),
            mask: None,
        };
        let mut frame = calib.calibration.frame(id, id.into(), files, 1.0)?;
        frame.depth_range = depth_range.filter(|range| range.near > 0.0 && range.far > range.near);
        frame.stated_size = calib.size;
        Ok(frame)
    })
}
