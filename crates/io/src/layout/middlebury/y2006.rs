//! The 2006 scenes: `view0.png` to `view6.png`, here or under `Illum1/Exp2`, with `disp1.png`, `disp5.png`, `dmin.txt`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DVec2;
use mvskit_geometry::Size;
use mvskit_scene::DepthRange;

use super::{Calibration, DisparityFile, Pair, Resolution};
use crate::format::picture;
use crate::layout::assemble::Reading;
use crate::layout::folder::{Folder, number_between, some_of};
use crate::layout::frame::Frame;
use crate::layout::{Layout, Light, OpenOptions, ViewFiles, text};
use crate::{Error, Result};

const FULL_FOCAL_PX: f64 = 3740.0;
const FULL_HEIGHT: usize = 1110;
/// From view 1 to view 5.
const BASELINE_MM: f64 = 160.0;
/// The archives with one image for each view hold this illumination and exposure.
const DEFAULT_SETTING: (u32, u32) = (1, 2);

fn views_in(folder: &Folder) -> Result<BTreeMap<u32, PathBuf>> {
    folder.by_id(picture::EXTENSIONS, |stem| number_between("view", stem, "").filter(|id| *id <= 6))
}

pub(in crate::layout) fn recognises(folder: &Folder) -> bool {
    let has = |stem| folder.file_with(stem, picture::EXTENSIONS).is_some();
    let has_views = has("view1") && (has("view5") || has("disp1"));
    has_views || folder.folders().any(|(name, _)| number_between("illum", name, "").is_some())
}

/// One illumination and exposure of a scene.
struct Shots {
    images: BTreeMap<u32, PathBuf>,
    setting: Option<(u32, u32)>,
    exposure_ms: Option<f64>,
    size: Size,
    resolution: Resolution,
    dmin: Option<f64>,
}

impl Shots {
    fn read(scene: &Folder, options: &OpenOptions) -> Result<Self> {
        let (setting, folder) = choose_setting(scene, options)?;
        let images = views_in(&folder)?;
        let first = images.values().next().ok_or_else(|| missing(&folder, 1))?;
        let size = picture::read_size(first)?;
        let one_number = |path: &Path| Ok(text::numbers::<1>(path, "it", text::read(path)?.split_whitespace())?[0]);
        let stored_dmin = || scene.file("dmin.txt").map(one_number);
        let dmin = options.dmin.map(Ok::<_, Error>).or_else(stored_dmin).transpose()?;
        if let Some(dmin) = dmin.filter(|dmin| !(0.0..1e6).contains(dmin)) {
            return Err(Error::invalid(&scene.path, format!("dmin is {dmin}"), "Give a disparity offset of 0 or more"));
        }
        Ok(Self {
            exposure_ms: folder.file("exposure_ms.txt").map(one_number).transpose()?,
            resolution: options.resolution.map_or_else(|| resolution(scene, size), Ok)?,
            images,
            setting,
            size,
            dmin,
        })
    }

    /// The data set gives no principal point.
    fn calibration(&self, dmin: f64) -> Calibration {
        let divisor = self.resolution.divisor() as f64;
        Calibration {
            focal_px: DVec2::splat(FULL_FOCAL_PX / divisor),
            centre_px: (DVec2::new(self.size.width as f64, self.size.height as f64) - 1.0) / 2.0,
            offset_px: dmin / divisor,
            baseline_mm: BASELINE_MM,
        }
    }
}

/// The folder of the illumination and exposure asked for. What is not asked for takes its default, or its only value.
fn choose_setting(scene: &Folder, options: &OpenOptions) -> Result<(Option<(u32, u32)>, Folder)> {
    let mut settings = BTreeMap::new();
    for (name, path) in scene.folders() {
        let Some(light) = number_between("illum", name, "") else { continue };
        for (name, path) in Folder::list(path)?.folders() {
            settings.extend(number_between("exp", name, "").map(|exposure| ((light, exposure), path.to_owned())));
        }
    }
    let is_flat = settings.is_empty();
    if is_flat || !views_in(scene)?.is_empty() {
        settings.entry(DEFAULT_SETTING).or_insert_with(|| scene.path.clone());
    }
    let only = |part: fn(&(u32, u32)) -> u32| {
        settings.keys().map(part).min().filter(|&least| settings.keys().all(|key| part(key) == least))
    };
    let light = match options.light {
        Some(Light::Index(light)) => light.into(),
        Some(other) => {
            return Err(Error::invalid(&scene.path, format!("--light {other} is for DTU"), "Give 1, 2 or 3"));
        }
        None => only(|setting| setting.0).unwrap_or(DEFAULT_SETTING.0),
    };
    let exposure = options.exposure.map(u32::from).or(only(|setting| setting.1)).unwrap_or(DEFAULT_SETTING.1);
    let path = settings.get(&(light, exposure)).ok_or_else(|| {
        let present = some_of(settings.keys().map(|(light, exposure)| format!("Illum{light}/Exp{exposure}")));
        let cause = format!("it has no Illum{light}/Exp{exposure}, only the images of {present}");
        Error::invalid(&scene.path, cause, "Choose with --light and --exposure, or fetch the archive that has all nine")
    })?;
    Ok(((!is_flat).then_some((light, exposure)), Folder::list(path)?))
}

fn resolution(scene: &Folder, size: Size) -> Result<Resolution> {
    let by_height = Resolution::ALL.into_iter().find(|resolution| size.height * resolution.divisor() == FULL_HEIGHT);
    let by_name = |path: PathBuf| path.file_name()?.to_str()?.to_lowercase().strip_suffix("size")?.parse().ok();
    by_height.or_else(|| scene.ancestors().take(3).find_map(by_name)).ok_or_else(|| {
        let cause = format!("its images are {size}, and the three published sizes have 1110, 555 and 370 rows");
        Error::invalid(&scene.path, cause, "Say which size they were cut from with --resolution full, half or third")
    })
}

fn missing(folder: &Folder, id: u32) -> Error {
    Error::invalid(&folder.path, format!("view{id}.png is missing"), "Unpack the scene's archive again")
}

fn truth_file(scene: &Folder, id: u32) -> Option<PathBuf> {
    scene.file_with(&format!("disp{id}"), &["png", "pgm"]).map(Path::to_owned)
}

pub(super) fn pair(scene: &Folder, options: &OpenOptions) -> Result<Pair> {
    let shots = Shots::read(scene, options)?;
    let image = |id| shots.images.get(&id).cloned().ok_or_else(|| missing(scene, id));
    let divisor = shots.resolution.divisor();
    Ok(Pair {
        name: scene.own_name(),
        layout: Layout::Middlebury2006,
        folder: scene.path.clone(),
        images: [image(1)?, image(5)?],
        size: shots.size,
        resolution: Some(shots.resolution),
        calibration: shots.dmin.map(|dmin| shots.calibration(dmin)),
        disparity_levels: Some(256u32.div_ceil(divisor as u32)),
        exposure_ms: [shots.exposure_ms; 2],
        truth_files: [1, 5].map(|id| truth_file(scene, id).map(|path| DisparityFile { path, divisor: divisor as f32 })),
        mask_files: [None, None],
    })
}

pub(in crate::layout) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    (reading.has_lights, reading.has_exposures) = (true, true);
    let scene = reading.folder.clone();
    let shots = Shots::read(&scene, reading.options)?;
    let (size, divisor) = (shots.resolution.name(), shots.resolution.divisor());
    if divisor > 1 {
        reading.assume(format!(
            "This is the {size} size: stored disparities, dmin and the 3740 px focal length are divided by {divisor}."
        ));
    }
    reading.assume("The principal point of view 1, which is not published, is the image's centre. Lengths are in mm.");
    if let Some((light, exposure)) = shots.setting {
        let time = shots.exposure_ms.map_or_else(String::new, |time| format!(" ({time} ms)"));
        reading.assume(format!("Illumination {light} and exposure {exposure}{time} are used."));
    }
    if shots.dmin.is_none() {
        if !reading.options.allow_projective {
            let fix = "Pass its value with --dmin, or fetch the scene's own archive, which has the file";
            return Err(reading.invalid("dmin.txt is missing, and disparity cannot become depth without it", fix));
        }
        reading.assume("dmin.txt is missing, so 0 is used: the views agree, but depths and 3D shapes are not true.");
    }
    let calibration = shots.calibration(shots.dmin.unwrap_or(0.0));
    let depth_of = |stored: f64| calibration.depth_mm(stored / divisor as f64);
    let camera = scene.file("dmin.txt").unwrap_or(&scene.path);
    reading.frames(&shots.images, &shots.images, |id, image| {
        let files =
            ViewFiles { camera: camera.into(), image: Some(image.clone()), depth: truth_file(&scene, id), mask: None };
        let mut frame = calibration.frame(id, (f64::from(id) - 1.0) / 4.0, files, divisor as f32)?;
        frame.depth_range = Some(DepthRange { near: depth_of(255.0), far: depth_of(1.0) });
        frame.stated_size = Some(shots.size);
        Ok(frame)
    })
}
