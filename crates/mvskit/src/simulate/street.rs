//! `simulate street`: sequences in MVS-Synth's layout.

use std::path::{Path, PathBuf};
use std::time::Instant;

use glam::{DAffine3, DMat4, DVec3};
use mvskit_geometry::{Camera, Progress, Size};
use mvskit_io::format::exr::{self, Precision};
use mvskit_io::format::picture;
use mvskit_simulate::street::{MAX_FRAMES, sequence};
use mvskit_simulate::{Sensor, Shot};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::output::Claim;
use super::{SimulateReport, check_range, each_view, sensor, shot, write_text};
use crate::{Error, Result};

/// The files hold decimetres, which MVS-Synth's probably are.
const UNITS_PER_METRE: f64 = 10.0;

/// How many streets to drive through, and for how long.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StreetOptions {
    /// Chooses the streets, the weather, the drives and the noise.
    pub seed: u64,
    /// How many streets. MVS-Synth has 120.
    pub sequences: usize,
    /// The frames of each, half a metre apart. MVS-Synth has 100.
    pub frames: usize,
    /// MVS-Synth has 960x540, 1280x720 and 1920x1080.
    pub size: Size,
    /// The standard deviation of the sensor's noise, in 8-bit levels.
    pub noise: f32,
}

impl Default for StreetOptions {
    fn default() -> Self {
        Self { seed: 0, sequences: 1, frames: 10, size: Size::new(960, 540), noise: Sensor::default().noise_levels }
    }
}

/// Writes frames, half-float depths, poses and `num_images.json` under `output`.
///
/// Earlier simulated streets there are replaced. No other file is.
///
/// ```
/// use mvskit::geometry::Size;
/// use mvskit::simulate::{StreetOptions, street};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let options = StreetOptions { frames: 2, size: Size::new(64, 36), ..Default::default() };
/// assert_eq!(street("streets".as_ref(), &options, &mvskit::Silent)?.images, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn street(output: &Path, options: &StreetOptions, progress: &dyn Progress) -> Result<SimulateReport> {
    let start = Instant::now();
    let &StreetOptions { seed, sequences, frames, size, noise } = options;
    check_range("sequences", sequences, 1..=1000)?;
    check_range("frames", frames, 1..=MAX_FRAMES)?;
    mvskit_render::check_size(size).map_err(|error| Error::Options(error.to_string()))?;
    if 2 * size.width == 3 * size.height && [540, 720, 1080].contains(&size.height) {
        let cause = format!("--size {size} is that of MVS-Synth's squeezed edition, so readers would change f_x");
        return Err(Error::Options(format!("{cause}. Give another, such as 960x540")));
    }
    let sensor = sensor(noise)?;
    let scenes: Vec<_> = (0..sequences).map(|number| output.join(format!("{number:04}"))).collect();
    let lengths = output.join("num_images.json");
    let files = scenes.iter().flat_map(|scene| (0..frames).flat_map(|frame| frame_files(scene, frame)));
    let unfinished = Claim::new(output, "street")?.take(&scenes, files.chain([lengths.clone()]), options)?;

    progress.stage("Photographing", (sequences * frames) as u64);
    for (number, scene) in scenes.iter().enumerate() {
        let sequence = sequence(seed, number as u64, frames, size)?;
        let views: Vec<_> = sequence.cameras.iter().copied().enumerate().collect();
        each_view(&views, 3 * size.area(), progress, |&(frame, camera)| {
            let shot = Shot { find_thin: true, ..shot(camera, sensor, seed, number * MAX_FRAMES + frame) };
            let taken = sequence.stage.photograph(&shot, std::slice::from_ref(&sequence.lighting), progress)?;
            let [image, depth, pose] = frame_files(scene, frame);
            picture::write_png(&image, &taken.images[0])?;
            let stored = |&metres: &f32| if metres > 0.0 { metres * UNITS_PER_METRE as f32 } else { f32::INFINITY };
            exr::write(&depth, &taken.depth.map(stored), Precision::Half)?;
            write_text(&pose, pose_json(&camera))
        })?;
    }
    write_text(&lengths, json!(vec![frames; sequences]))?;
    unfinished.finish()?;
    Ok(SimulateReport {
        dataset: output.into(),
        scenes,
        views: frames,
        images: sequences * frames,
        sizes: vec![size; sequences],
        reference_points: None,
        surface: None,
        seconds: start.elapsed().as_secs_f64(),
    })
}

fn frame_files(scene: &Path, frame: usize) -> [PathBuf; 3] {
    [("images", "png"), ("depths", "exr"), ("poses", "json")]
        .map(|(folder, extension)| scene.join(folder).join(format!("{frame:04}.{extension}")))
}

/// The world's x is mirrored, which gives the rotation the determinant -1.
fn pose_json(camera: &Camera) -> serde_json::Value {
    let mut cam_from_world = camera.cam_from_world.affine() * DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0));
    cam_from_world.translation *= UNITS_PER_METRE;
    let (focal, centre) = (camera.intrinsics.focal_px, camera.intrinsics.centre_px);
    let extrinsic = DMat4::from(cam_from_world).transpose().to_cols_array_2d();
    json!({"extrinsic": extrinsic, "f_x": focal.x, "f_y": focal.y, "c_x": centre.x, "c_y": centre.y})
}
