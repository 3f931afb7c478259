//! DTU's own release: `Rectified/scan9/rect_001_3_r5000.png`, and `Calibration/cal18/pos_001.txt` nearby.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mvskit_geometry::Lens;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::assemble::Reading;
use super::folder::{Folder, file_name, number, number_between, some_of, stem};
use super::frame::Frame;
use super::{Light, ViewFiles, text};
use crate::format::{mat, picture};
use crate::{Error, Result, check_finished};

/// All of the LEDs on.
const DEFAULT_LIGHT: Light = Light::Index(3);

/// Where the projection matrices are, from a folder above the images.
const CALIBRATION_FOLDERS: &[&str] = &[
    "Calibration/cal18",
    "MVS Data/Calibration/cal18",
    "SampleSet/MVS Data/Calibration/cal18",
    "SampleSet/Calibration/cal18",
    "cal18",
    "Calibration",
];

pub(super) fn recognises(folder: &Folder) -> bool {
    has_lit_images(folder) && !super::mvsnet::is_training_scan(folder)
}

pub(super) fn calibration_folder(scan: &Folder) -> Option<Folder> {
    scan.nearby(3, CALIBRATION_FOLDERS)
}

/// The folder itself, or the calibration in it.
pub(super) fn calibration_below(folder: &Folder) -> Option<Folder> {
    let has_positions =
        |folder: &Folder| folder.files().any(|(name, _)| name.starts_with("pos_") && name.ends_with(".txt"));
    Some(folder.clone()).filter(has_positions).or_else(|| folder.below(CALIBRATION_FOLDERS).ok()?.filter(has_positions))
}

pub(super) fn has_lit_images(folder: &Folder) -> bool {
    folder.files().any(|(name, _)| parse_image_name(name).is_some())
}

/// The view id and lighting of `rect_001_3_r5000.png`, `clean_050_3_r7000.png` or `rect_001_max.png`.
pub(super) fn parse_image_name(name: &str) -> Option<(u32, Light)> {
    let mut parts = stem(name, picture::EXTENSIONS)?.split('_');
    parts.next().filter(|kind| ["rect", "clean"].contains(kind))?;
    let id = number(parts.next()?)?.checked_sub(1)?;
    let light = parts.next()?.parse().ok().filter(|light| *light != Light::Random)?;
    parts.all(|radius| number_between("r", radius, "").is_some()).then_some((id, light))
}

/// Each view's image under the lighting that was asked for.
pub(super) fn lit_images(reading: &mut Reading) -> Result<BTreeMap<u32, PathBuf>> {
    reading.has_lights = true;
    let mut by_view: BTreeMap<u32, BTreeMap<Light, &Path>> = BTreeMap::new();
    for (name, path) in reading.folder.files() {
        let Some((id, light)) = parse_image_name(name) else { continue };
        if let Some(other) = by_view.entry(id).or_default().insert(light, path) {
            let cause = format!("{} and {} are the same view and lighting", file_name(other), file_name(path));
            return Err(reading.invalid(cause, "Move one of them away"));
        }
    }
    let present: BTreeSet<Light> = by_view.values().flat_map(|lights| lights.keys().copied()).collect();
    let only = present.first().copied().filter(|_| present.len() == 1);
    let light = reading.options.light.or(only).unwrap_or(DEFAULT_LIGHT);
    let numbered: Vec<Light> = present.iter().copied().filter(|light| matches!(light, Light::Index(_))).collect();
    let seed = reading.options.light_seed;
    let mut images = BTreeMap::new();
    for (&id, lights) in &by_view {
        if reading.options.views.as_ref().is_some_and(|views| !views.contains(&id)) {
            images.extend(lights.values().next().map(|path| (id, path.to_path_buf())));
            continue;
        }
        let chosen = match light {
            Light::Random if numbered.len() > 1 => draw(seed, reading.found.scan, id, &numbered),
            light => light,
        };
        let path = lights.get(&chosen).ok_or_else(|| {
            let cause =
                format!("view {id} has no image under lighting {chosen}, only under {}", some_of(lights.keys()));
            reading.invalid(cause, "Fetch the missing images, or choose with --light or --views")
        })?;
        images.insert(id, path.to_path_buf());
    }
    reading.assume(match light {
        Light::Random => format!("Each image's lighting is drawn from {}, with seed {seed}.", some_of(numbered)),
        light => format!("Lighting {light} is used, of {}.", some_of(present)),
    });
    reading.assume("View ids count from 0: position 1 is view 0.");
    Ok(images)
}

/// Each view has its own stream, so choosing other views does not change its lighting.
fn draw(seed: u64, scan: Option<u32>, id: u32, lights: &[Light]) -> Light {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(u64::from(scan.unwrap_or(0)) << 32 | u64::from(id));
    lights[generator.random_range(0..lights.len() as u32) as usize]
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let images = if has_lit_images(&reading.folder) { lit_images(reading)? } else { BTreeMap::new() };
    let calibration =
        calibration_below(&reading.folder).or_else(|| calibration_folder(&reading.folder)).ok_or_else(|| {
            let fix = "Unpack SampleSet.zip, which holds it, beside the Rectified folder";
            Error::invalid(&reading.folder.path, "Calibration/cal18 is not in any of the three folders above", fix)
        })?;
    check_finished(&calibration.path)?;
    let cameras = calibration.by_id(&["txt"], |stem| number_between("pos_", stem, "")?.checked_sub(1))?;
    let depths = simulated_depths(reading)?;
    let mut frames = reading.frames(&cameras, &images, |id, path| {
        let (image, depth) = (images.get(&id).cloned(), depths.get(&id).cloned());
        let files = ViewFiles { camera: path.clone(), image, depth, mask: None };
        Frame::from_projection(id, files, text::projection(path)?)
    })?;
    if let Some(first) = frames.first().filter(|frame| frame.name.to_lowercase().starts_with("clean")) {
        let lens = lens_of_cleaned_images(&calibration, first.k.x_axis.x)?;
        frames.iter_mut().for_each(|frame| frame.recipe.lens = lens);
        if lens.is_none() {
            let sentence =
                "The Cleaned images keep their lens distortion: no Calib_Results_stereo.mat describes this camera.";
            reading.progress.warn(&format!("{sentence} Put it beside pos_001.txt, or use the Rectified images"));
            reading.assume(sentence);
        }
    }
    Ok(frames)
}

/// DTU has no depth maps, but a simulated scan may. Any others in that place might show a part of the frame.
fn simulated_depths(reading: &Reading) -> Result<BTreeMap<u32, PathBuf>> {
    let root = reading.folder.ancestors().nth(2).and_then(|path| Folder::list(&path).ok());
    let Some((root, scan)) = root.zip(reading.found.scan) else { return Ok(BTreeMap::new()) };
    let (list, name) = (root.file(&format!("scan{scan}.simulated.json")), format!("Depths/scan{scan}"));
    match root.below(&[&name])? {
        Some(folder) if list.is_some() && folder.file("rendered.json").is_none() => folder.by_id(&["pfm"], number),
        _ => Ok(BTreeMap::new()),
    }
}

/// From the file of Bouguet's toolbox, for the camera of the stereo head that has this focal length.
fn lens_of_cleaned_images(calibration: &Folder, focal_px: f64) -> Result<Option<Lens>> {
    let Some(path) = calibration.file("Calib_Results_stereo.mat") else { return Ok(None) };
    let arrays = mat::read(path, ["fc_right", "kc_right", "fc_left", "kc_left"])?;
    let values = arrays.map(|array| array.values().take(6).collect::<Vec<f64>>());
    Ok(values.chunks(2).find_map(|camera| match (&camera[0][..], &camera[1][..]) {
        (&[fx, _], &[k1, k2, p1, p2, k3]) if (fx - focal_px).abs() < 1.0 => {
            Some(Lens::radial_tangential(&[k1, k2, k3], [p1, p2]))
        }
        _ => None,
    }))
}
