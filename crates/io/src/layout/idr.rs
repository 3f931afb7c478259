//! `cameras.npz`, as IDR, NeuS, MonoSDF and pixelNeRF have it: `world_mat_N` projects, and `scale_mat_N` takes the
//! unit sphere to the object.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DAffine3;
use mvskit_scene::View;

use super::assemble::Reading;
use super::folder::{Folder, file_name, number, number_between, stem};
use super::frame::Frame;
use super::{ViewFiles, names, text};
use crate::format::{npz, picture};
use crate::{Error, Result};

pub(super) fn is_camera_file(name: &str) -> bool {
    name.starts_with("cameras") && name.ends_with(".npz")
}

/// The matrices of a `cameras.npz`, by their `view_id_N` where it has those, and otherwise by their numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Cameras {
    /// Whole projections from the world, at any scale.
    pub world_mats: BTreeMap<u32, DAffine3>,
    /// The world from normalised coordinates. Often all equal, and sometimes absent.
    pub scale_mats: BTreeMap<u32, DAffine3>,
    /// Whether the file says which view each is for.
    pub has_view_ids: bool,
}

/// Reads a `cameras.npz`.
pub fn read_cameras(path: &Path) -> Result<Cameras> {
    let numbered = |prefix, name: &str| number_between(prefix, name, "");
    let is_wanted = |name: &str| {
        ["world_mat_", "scale_mat_", "view_id_"].iter().any(|prefix| number_between(prefix, name, "").is_some())
    };
    let matrices = npz::read_matrices(path, is_wanted)?;
    let with_prefix = |prefix| {
        let named = matrices.iter().filter_map(|(name, matrix)| Some((numbered(prefix, name)?, name, matrix)));
        named
            .map(|(index, name, matrix)| match matrix.shape {
                [3 | 4, 4] if matrix.values.iter().all(|value| value.is_finite()) => {
                    Ok((index, text::affine(&matrix.values)))
                }
                _ => Err(Error::invalid(path, format!("`{name}` is not a finite 3x4 or 4x4 matrix"), "Save it as one")),
            })
            .collect::<Result<BTreeMap<_, _>>>()
    };
    let view_ids = with_prefix("view_id_")?;
    let by_view = |prefix| {
        let mut by_view = BTreeMap::new();
        for (index, matrix) in with_prefix(prefix)? {
            let stated = view_ids.get(&index).map(|id| id.translation.x);
            let id = stated.map_or(index, |id| id as u32);
            let is_sound = stated.map_or(view_ids.is_empty(), |stated| stated == f64::from(id));
            if !is_sound || by_view.insert(id, matrix).is_some() {
                let cause = format!("`view_id_{index}` does not give `{prefix}{index}` a view of its own");
                return Err(Error::invalid(
                    path,
                    cause,
                    "Give each camera its image's number, or remove every view_id",
                ));
            }
        }
        Ok(by_view)
    };
    let cameras = Cameras {
        world_mats: by_view("world_mat_")?,
        scale_mats: by_view("scale_mat_")?,
        has_view_ids: !view_ids.is_empty(),
    };
    if cameras.world_mats.is_empty() {
        return Err(Error::invalid(path, "it has no `world_mat_0`", "Give a camera file in IDR's form"));
    }
    Ok(cameras)
}

/// Writes a `cameras.npz`. The matrices are numbered by position, as IDR's loader pairs them with sorted images.
/// Where positions are not ids, `view_id_N` is filled with the id, so that losing an image shifts no camera.
pub fn write_cameras(path: &Path, views: &[View], world_from_normalised: DAffine3) -> Result<()> {
    let matrices = views.iter().enumerate().flat_map(|(index, view)| {
        [("world_mat", view.camera.projection()), ("scale_mat", world_from_normalised)]
            .map(|(name, matrix)| (format!("{name}_{index}"), text::rows(matrix)))
    });
    let needs_ids = views.iter().zip(0..).any(|(view, position)| view.id != position);
    let ids = views.iter().enumerate().map(|(index, view)| (format!("view_id_{index}"), [[f64::from(view.id); 4]; 4]));
    npz::write_matrices(path, matrices.chain(ids.filter(|_| needs_ids)))
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let path = reading.camera_file(is_camera_file, &["cameras.npz", "cameras_sphere.npz"])?;
    let Cameras { world_mats, scale_mats, has_view_ids } = read_cameras(&path)?;
    reading.world_from_normalised = scale_mats.values().next().copied();
    if reading.world_from_normalised.is_some() {
        reading.assume(format!(
            "Poses are in the world of world_mat. The scale_mat of {} is kept, not applied.",
            file_name(&path)
        ));
    }
    let images = images(&reading.folder)?;
    let mut cameras = world_mats;
    if !has_view_ids && images.len() == cameras.len() && !images.keys().eq(cameras.keys()) {
        cameras = images.keys().copied().zip(cameras.into_values()).collect();
        reading.assume("The images' numbers are not the cameras', so the two are paired in order.");
    }
    let mut masks = reading.folder.by_id_below(&["mask", "masks"], picture::EXTENSIONS, number)?;
    if masks.len() == images.len() && masks.keys().any(|id| !cameras.contains_key(id)) {
        masks = images.keys().copied().zip(masks.into_values()).collect();
        reading.assume("The masks' numbers are not the images', so the two are paired in order.");
    }
    let depths = reading.folder.by_id_below(&["depth", "depths"], &["pfm"], number)?;
    reading.frames(&cameras, &images, |id, projection| {
        let [image, depth, mask] = [&images, &depths, &masks].map(|files| files.get(&id).cloned());
        Frame::from_projection(id, ViewFiles { camera: path.clone(), image, depth, mask }, *projection)
    })
}

/// MonoSDF keeps `000000_rgb.png` beside the cameras; the others have a folder.
fn images(scene: &Folder) -> Result<BTreeMap<u32, PathBuf>> {
    let flat = scene.by_id(picture::EXTENSIONS, |stem| number_between("", stem, "_rgb"))?;
    let Some(folder) = scene.below(&["image", "images", "rgb"])?.filter(|_| flat.is_empty()) else { return Ok(flat) };
    let numbered = folder.by_id(picture::EXTENSIONS, |stem| number(stem.trim_end_matches("_rgb")))?;
    if !numbered.is_empty() {
        return Ok(numbered);
    }
    let (names, paths): (Vec<&str>, Vec<&Path>) =
        folder.files().filter(|(name, _)| stem(name, picture::EXTENSIONS).is_some()).unzip();
    Ok(names::view_ids(&names).0.into_iter().zip(paths.into_iter().map(Path::to_owned)).collect())
}
