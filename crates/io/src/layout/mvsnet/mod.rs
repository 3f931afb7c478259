//! MVSNet's layouts: test scenes, the training copy of DTU, and what the networks write.

pub(super) mod cam;
mod pair;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::cam::{DepthLine, write_cam};
pub use self::pair::{Pairs, read_pairs, write_pairs};
use super::assemble::Reading;
use super::folder::{Folder, number, number_between};
use super::frame::Frame;
use super::{ViewFiles, dtu_copies, dtu_official};
use crate::Result;
use crate::format::picture;

const CAMERA_FOLDERS: &[&str] = &["cams", "cams_1"];
const DEPTH_EXTENSIONS: &[&str] = &["pfm", "exr"];

type ById = BTreeMap<u32, PathBuf>;

/// Where the parts of a scene are.
#[derive(Default)]
struct Parts {
    cameras: ById,
    images: ById,
    depths: ById,
    depth_validity: ById,
    masks: ById,
    pairs: Option<PathBuf>,
}

pub(super) fn recognises(folder: &Folder) -> bool {
    let has_cameras =
        |cams: Folder| cams.files().any(|(name, _)| name.strip_suffix(".txt").and_then(camera_id).is_some());
    camera_folder(folder).ok().flatten().is_some_and(has_cameras) || is_flat_output(folder) || is_training_scan(folder)
}

/// VolRecon's copy keeps one `cameras` folder beside the scans, each of which has `image` and `mask`.
fn camera_folder(folder: &Folder) -> Result<Option<Folder>> {
    let shared = || folder.has_folder("image").then(|| folder.nearby(1, &["cameras"])).flatten();
    Ok(folder.below(CAMERA_FOLDERS)?.or_else(shared))
}

/// The original MVSNet writes `00000000.txt`, `.jpg`, `_init.pfm` and `_prob.pfm` side by side.
fn is_flat_output(folder: &Folder) -> bool {
    folder.files().any(|(name, _)| {
        name.strip_suffix("_init.pfm")
            .is_some_and(|id| number(id).is_some() && folder.file_with(id, &["txt"]).is_some())
    })
}

/// The images have the official names. Only the folder's name, or the lack of the official calibration, tells.
pub(super) fn is_training_scan(folder: &Folder) -> bool {
    dtu_official::has_lit_images(folder)
        && (folder.own_name().to_lowercase().ends_with("_train")
            || (folder.nearby(2, &["Cameras"]).is_some() && dtu_official::calibration_folder(folder).is_none()))
}

fn camera_id(stem: &str) -> Option<u32> {
    number(stem.strip_suffix("_cam").unwrap_or(stem))
}

fn depth_id(stem: &str) -> Option<u32> {
    number(stem.strip_prefix("depth_map_").unwrap_or(stem))
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let parts = if is_training_scan(&reading.folder) {
        training_parts(reading)?
    } else if is_flat_output(&reading.folder) {
        flat_output_parts(reading)?
    } else {
        test_parts(reading)?
    };
    let pairs = parts.pairs.as_deref().map(read_pairs).transpose()?.unwrap_or_default();
    let dialects = std::sync::Mutex::new(std::collections::BTreeSet::new());
    // --k-size moves K about the frame's edges, and the maps must follow it.
    let depth_is_strided = reading.depth_is_estimate && reading.options.k_size.is_none();
    let frames = reading.frames(&parts.cameras, &parts.images, |id, path| {
        let cam = cam::read(path)?;
        dialects.lock().expect("no holder panics").extend(cam.assumption);
        let [image, depth, mask] = [&parts.images, &parts.depths, &parts.masks].map(|files| files.get(&id).cloned());
        let files = ViewFiles { camera: path.clone(), image, depth, mask };
        let mut frame = Frame::new(id, files, cam.k, cam.cam_from_world)?;
        frame.depth_range = cam.depth_range;
        frame.neighbour_ids = pairs.get(&id).into_iter().flatten().map(|(other, _)| *other).collect();
        frame.recipe.depth_validity = parts.depth_validity.get(&id).cloned();
        frame.recipe.depth_is_strided = depth_is_strided;
        Ok(frame)
    })?;
    dialects.into_inner().expect("no holder panics").into_iter().for_each(|sentence| reading.assume(sentence));
    Ok(frames)
}

fn test_parts(reading: &mut Reading) -> Result<Parts> {
    let folder = &reading.folder;
    let cameras = camera_folder(folder)?.unwrap_or_else(|| folder.clone());
    let mut depths =
        folder.by_id_below(&["depths", "depth", "rendered_depth_maps", "gt_depths"], DEPTH_EXTENSIONS, depth_id)?;
    let estimated = depths.is_empty();
    if estimated {
        depths = folder.by_id_below(&["depth_est", "depth_est_0"], DEPTH_EXTENSIONS, depth_id)?;
    }
    let parts = Parts {
        cameras: cameras.by_id(&["txt"], camera_id)?,
        images: folder.by_id_below(&["images", "blended_images", "image"], picture::EXTENSIONS, number)?,
        masks: folder.by_id_below(&["masks", "mask"], picture::EXTENSIONS, number)?,
        pairs: folder.file("pair.txt").or(cameras.file("pair.txt")).map(Path::to_owned),
        depths,
        ..Parts::default()
    };
    reading.depth_is_estimate = estimated && !parts.depths.is_empty();
    Ok(parts)
}

fn flat_output_parts(reading: &mut Reading) -> Result<Parts> {
    reading.depth_is_estimate = true;
    let folder = &reading.folder;
    Ok(Parts {
        cameras: folder.by_id(&["txt"], camera_id)?,
        images: folder.by_id(picture::EXTENSIONS, number)?,
        depths: folder.by_id(&["pfm"], |stem| number_between("", stem, "_init"))?,
        pairs: folder.file("pair.txt").map(Path::to_owned),
        ..Parts::default()
    })
}

/// `Rectified/scan1_train` goes with `Cameras/train` and `Depths`; a full-size `Rectified/scan1` with `Cameras`.
fn training_parts(reading: &mut Reading) -> Result<Parts> {
    let images = dtu_official::lit_images(reading)?;
    let folder = &reading.folder;
    let all_cameras = folder.nearby(2, &["Cameras"]).ok_or_else(|| {
        reading
            .invalid("the Cameras folder is not in either folder above", "Unpack the whole of MVSNet's training copy")
    })?;
    let small = images.values().next().map(|path| picture::read_size(path)).transpose()? != Some(dtu_copies::FULL_SIZE);
    let cameras = all_cameras.below(&["train"])?.filter(|_| small).unwrap_or_else(|| all_cameras.clone());
    let name = folder.own_name().to_lowercase();
    let raw = format!("Depths_raw/{}", name.trim_end_matches("_train"));
    let mut parts = Parts {
        cameras: cameras.by_id(&["txt"], camera_id)?,
        pairs: all_cameras.file("pair.txt").map(Path::to_owned),
        images,
        ..Parts::default()
    };
    if let Some(depths) = folder.nearby(2, &[&raw, &format!("Depths/{name}")]) {
        parts.depths = depths.by_id(DEPTH_EXTENSIONS, depth_id)?;
        parts.depth_validity = depths.by_id(&["png"], |stem| number_between("depth_visual_", stem, ""))?;
    }
    Ok(parts)
}
