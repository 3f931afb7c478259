//! nerfstudio's `transforms.json`: camera-to-world poses with OpenGL's axes, and pixel centres at half-integers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3, DVec2, DVec3};
use mvskit_geometry::{Lens, Size};
use mvskit_scene::View;
use serde::{Deserialize, Serialize};

use super::assemble::Reading;
use super::colmap::PointsFile;
use super::frame::Frame;
use super::names::{self, Finder};
use super::source::DepthCoding;
use super::{ViewFiles, text};
use crate::{Error, Result, write_atomically};

/// nerfstudio multiplies stored depths by this, whatever their format, unless it is told otherwise.
pub const DEPTH_UNIT: f32 = 1e-3;

/// OpenGL's camera looks along -z with y up. This is its own inverse.
fn flip_axes() -> DAffine3 {
    DAffine3::from_scale(DVec3::new(1.0, -1.0, -1.0))
}

pub(super) fn is_camera_file(name: &str) -> bool {
    name.starts_with("transforms") && name.ends_with(".json")
}

#[derive(Deserialize)]
struct Transforms {
    frames: Vec<Entry>,
    /// Took the world of the original reconstruction to this file's.
    applied_transform: Option<Vec<[f64; 4]>>,
    /// Sparse points, in this file's world.
    ply_file_path: Option<String>,
    #[serde(flatten)]
    shared: Fields,
}

#[derive(Deserialize)]
struct Entry {
    file_path: String,
    transform_matrix: Vec<[f64; 4]>,
    mask_path: Option<String>,
    depth_file_path: Option<String>,
    #[serde(flatten)]
    own: Fields,
}

type Fields = BTreeMap<String, serde_json::Value>;

/// A frame's intrinsics: its own fields, or else the file's.
struct Lookup<'a> {
    path: &'a Path,
    entry: &'a Entry,
    shared: &'a Fields,
}

impl Lookup<'_> {
    fn value(&self, key: &str) -> Option<&serde_json::Value> {
        self.entry.own.get(key).or(self.shared.get(key)).filter(|value| !value.is_null())
    }

    fn number(&self, key: &str) -> Result<Option<f64>> {
        let parse = |value: &serde_json::Value| text::number(self.path, value.to_string().trim_matches('"'));
        self.value(key).map(|value| value.as_f64().map_or_else(|| parse(value), Ok)).transpose()
    }

    fn invalid(&self, cause: &str, fix: &str) -> Error {
        Error::invalid(self.path, format!("{} {cause}", self.entry.file_path), fix)
    }

    fn lens(&self) -> Result<Lens> {
        let listed = self.value("distortion_params");
        let mut values = [0.0; 6];
        for (index, key) in ["k1", "k2", "k3", "k4", "p1", "p2"].into_iter().enumerate() {
            values[index] = self.number(key)?.or_else(|| listed?.get(index)?.as_f64()).unwrap_or(0.0);
        }
        let is_fisheye = self.value("is_fisheye").is_some_and(|value| value == true);
        let default = if is_fisheye { "OPENCV_FISHEYE" } else { "OPENCV" };
        let model = self.value("camera_model").and_then(|model| model.as_str()).unwrap_or(default);
        match model.trim().to_uppercase().as_str() {
            "OPENCV_FISHEYE" => Ok(Lens::fisheye(&values[..4])),
            "SIMPLE_PINHOLE" | "PINHOLE" | "SIMPLE_RADIAL" | "RADIAL" | "OPENCV" => match values {
                [k1, k2, k3, 0.0, p1, p2] => Ok(Lens::radial_tangential(&[k1, k2, k3], [p1, p2])),
                _ => Err(self
                    .invalid("has a k4, which only a fisheye can", "Set camera_model to OPENCV_FISHEYE, or k4 to 0")),
            },
            _ => Err(self.invalid(&format!("has the camera model `{model}`"), "Give OPENCV or OPENCV_FISHEYE images")),
        }
    }

    /// K and the size that the file states. The first NeRF files give only a field of view.
    fn intrinsics(&self, image_size: Option<Size>) -> Result<(DMat3, Option<Size>)> {
        let stated =
            self.number("w")?.zip(self.number("h")?).map(|(width, height)| Size::new(width as usize, height as usize));
        let middle = stated.or(image_size).map(|size| DVec2::new(size.width as f64, size.height as f64) / 2.0);
        let from_angle =
            self.number("camera_angle_x")?.zip(middle).map(|(angle, middle)| middle.x / (angle / 2.0).tan());
        let focal_x = self.number("fl_x")?.or(from_angle);
        let centre = self.number("cx")?.zip(self.number("cy")?).map(DVec2::from).or(middle);
        let (focal_x, centre) = focal_x.zip(centre).ok_or_else(|| {
            self.invalid("has no intrinsics", "Give fl_x, fl_y, cx, cy, w and h, for the file or for each frame")
        })?;
        let focal = DVec2::new(focal_x, self.number("fl_y")?.unwrap_or(focal_x));
        Ok((DMat3::from_scale_angle_translation(focal, 0.0, centre - 0.5), stated))
    }
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let path = reading.camera_file(is_camera_file, &["transforms.json"])?;
    let transforms: Transforms = text::json(&path, "a transforms.json")?;
    let applied =
        transforms.applied_transform.as_ref().map(|rows| text::pose(&path, rows.as_flattened())).transpose()?;
    if applied.is_some_and(|applied| applied != DAffine3::IDENTITY) {
        reading.assume("applied_transform is undone, so poses are in the world of the original reconstruction.");
    }
    let names: Vec<&str> = transforms.frames.iter().map(|entry| entry.file_path.as_str()).collect();
    let (ids, numbering) = names::view_ids(&names);
    reading.assume(numbering);
    let (mut finder, base) = (Finder::default(), reading.folder.path.clone());
    if let Some(name) = &transforms.ply_file_path {
        let world_from_file = applied.unwrap_or(DAffine3::IDENTITY).inverse();
        reading.points = finder.file(&base, name).map(|cloud| PointsFile::cloud(cloud, world_from_file));
        if reading.points.is_none() {
            reading.assume(format!("There are no sparse points, as {name} is missing."));
        }
    }
    let mut cameras = BTreeMap::new();
    let mut images: BTreeMap<u32, PathBuf> = BTreeMap::new();
    for (id, entry) in ids.into_iter().zip(&transforms.frames) {
        let image =
            finder.file(&base, &entry.file_path).or_else(|| finder.file(&base, &format!("{}.png", entry.file_path)));
        images.extend(image.clone().map(|image| (id, image)));
        // A listed map that is missing is reported when it is read.
        let mut listed = |name: &Option<String>| {
            name.as_ref().map(|name| finder.file(&base, name).unwrap_or_else(|| base.join(name)))
        };
        let files = ViewFiles {
            camera: path.clone(),
            image,
            depth: listed(&entry.depth_file_path),
            mask: listed(&entry.mask_path),
        };
        cameras.insert(id, (entry, files));
    }
    if transforms.frames.iter().any(|entry| entry.depth_file_path.is_some()) {
        reading.assume("Stored depths are in thousandths of the poses' unit, as nerfstudio reads them by default.");
    }
    reading.frames(&cameras, &images, |id, (entry, files)| {
        let world_from_opengl = text::pose(&path, entry.transform_matrix.as_flattened())?;
        let cam_from_world = flip_axes() * world_from_opengl.inverse() * applied.unwrap_or(DAffine3::IDENTITY);
        let mut frame = Frame::new(id, files.clone(), DMat3::IDENTITY, cam_from_world)?;
        let lookup = Lookup { path: &path, entry, shared: &transforms.shared };
        (frame.k, frame.stated_size) = lookup.intrinsics(frame.image_size)?;
        frame.name = names::last_part(&entry.file_path).into();
        frame.recipe.lens = Some(lookup.lens()?);
        frame.recipe.depth_coding = DepthCoding::Scaled(DEPTH_UNIT);
        Ok(frame)
    })
}

/// One view's files, relative to `transforms.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct FramePaths {
    /// The photograph.
    pub file_path: String,
    /// The mask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask_path: Option<String>,
    /// The depth map, divided by [`DEPTH_UNIT`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth_file_path: Option<String>,
}

/// Writes a `transforms.json` in the views' own world, with intrinsics for each frame. It cannot hold skew.
pub fn write_transforms(path: &Path, frames: &[(&View, FramePaths)], ply_file_path: Option<&str>) -> Result<()> {
    let entry = |(view, paths): &(&View, FramePaths)| {
        let k = view.camera.intrinsics;
        let mut entry = serde_json::json!(paths);
        entry["w"] = k.size.width.into();
        entry["h"] = k.size.height.into();
        for (key, value) in
            [("fl_x", k.focal_px.x), ("fl_y", k.focal_px.y), ("cx", k.centre_px.x + 0.5), ("cy", k.centre_px.y + 0.5)]
        {
            entry[key] = value.into();
        }
        entry["transform_matrix"] =
            serde_json::json!(text::rows(view.camera.cam_from_world.inverse().affine() * flip_axes()));
        entry
    };
    let mut document =
        serde_json::json!({"camera_model": "OPENCV", "frames": frames.iter().map(entry).collect::<Vec<_>>()});
    if let Some(cloud) = ply_file_path {
        document["ply_file_path"] = cloud.into();
    }
    write_atomically(path, |out| Ok(serde_json::to_writer_pretty(out, &document)?))
}
