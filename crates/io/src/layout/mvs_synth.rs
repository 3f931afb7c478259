//! A sequence of MVS-Synth: `images/0000.png`, `depths/0000.exr` and `poses/0000.json`.

use std::path::Path;

use glam::{DMat3, DVec2};
use mvskit_geometry::Size;
use serde::Deserialize;

use super::assemble::Reading;
use super::folder::{Folder, number};
use super::frame::Frame;
use super::{ViewFiles, text};
use crate::Result;
use crate::format::picture;

/// The older edition squeezed the game's 16:9 frames to these sizes, and left f_x as it was.
const SQUEEZED_SIZES: [Size; 3] = [Size::new(810, 540), Size::new(1080, 720), Size::new(1620, 1080)];
const SQUEEZE: f64 = 810.0 / 960.0;

#[derive(Deserialize)]
struct Pose {
    extrinsic: [[f64; 4]; 4],
    f_x: f64,
    f_y: f64,
    c_x: f64,
    c_y: f64,
}

pub(super) fn recognises(folder: &Folder) -> bool {
    let poses = folder.below(&["poses"]).ok().flatten();
    poses.is_some_and(|poses| poses.files().any(|(name, _)| name.strip_suffix(".json").and_then(number).is_some()))
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let poses = reading.folder.by_id_below(&["poses"], &["json"], number)?;
    let images = reading.folder.by_id_below(&["images"], picture::EXTENSIONS, number)?;
    let depths = reading.folder.by_id_below(&["depths"], &["exr"], number)?;
    let mut frames = reading.frames(&poses, &images, |id, path| {
        let Pose { extrinsic, f_x, f_y, c_x, c_y } = text::json(path, "an MVS-Synth pose")?;
        let k = DMat3::from_scale_angle_translation(DVec2::new(f_x, f_y), 0.0, DVec2::new(c_x, c_y));
        let [image, depth] = [&images, &depths].map(|files| files.get(&id).cloned());
        Frame::new(
            id,
            ViewFiles { camera: path.clone(), image, depth, mask: None },
            k,
            text::pose(path, extrinsic.as_flattened())?,
        )
    })?;
    if reading.options.k_size.is_none() && frames.iter().all(is_squeezed) {
        let mut moves_centre = false;
        for frame in &mut frames {
            frame.k.x_axis.x *= SQUEEZE;
            let middle = frame.image_size.map_or(0.0, |size| size.width as f64 / 2.0);
            if (frame.k.z_axis.x * SQUEEZE - middle).abs() < 2.0 {
                frame.k.z_axis.x *= SQUEEZE;
                moves_centre = true;
            }
        }
        reading.assume("This is the older edition, whose images are squeezed to 3:2: f_x is multiplied by 810 / 960.");
        if moves_centre {
            reading.assume("c_x is the middle of the frame before squeezing, so it is multiplied by 810 / 960 too.");
        }
    }
    reading.assume("Depths and poses are in the files' own unit, which is undocumented and probably decimetres.");
    warn_of_missing_frames(reading, images.len());
    Ok(frames)
}

/// Square pixels in a squeezed image show that nobody has corrected the file.
fn is_squeezed(frame: &Frame) -> bool {
    let has_square_pixels = (frame.k.x_axis.x / frame.k.y_axis.y - 1.0).abs() < 0.05;
    has_square_pixels && frame.image_size.is_some_and(|size| SQUEEZED_SIZES.contains(&size))
}

/// `num_images.json`, above the sequences, lists their lengths. Nothing else depends on it.
fn warn_of_missing_frames(reading: &Reading, count: usize) {
    let listed = || {
        let list = reading.folder.ancestors().nth(1)?.join(Path::new("num_images.json"));
        let lengths: Vec<usize> = text::json(&list, "a list of lengths").ok()?;
        lengths.get(number(&reading.folder.own_name())? as usize).copied()
    };
    if let Some(listed) = listed().filter(|&listed| listed > count) {
        let folder = reading.folder.path.display();
        reading.progress.warn(&format!("{folder} has {count} images, and num_images.json lists {listed}"));
    }
}
