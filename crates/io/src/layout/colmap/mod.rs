//! COLMAP's sparse models, as text or binary. Its pixel centres are at half-integers.

mod binary;
mod model;
mod plain;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};
use mvskit_geometry::{Rgb, Silent};

use self::model::{Model, Point};
pub use self::write::{Encoding, write_model};
use super::ViewFiles;
use super::assemble::Reading;
use super::folder::{Folder, file_name, number, some_of};
use super::frame::Frame;
use super::names::{self, Finder};
use crate::format::{Attributes, picture, read_surface};
use crate::{Error, Result};

/// A point of a sparse model.
#[derive(Debug, Clone, PartialEq)]
pub struct SparsePoint {
    /// In the world of the poses.
    pub position: DVec3,
    /// Its colour.
    pub color: Rgb,
    /// The views that it was seen in.
    pub view_ids: Vec<u32>,
}

/// Where a model's points are, to be read if they are needed.
#[derive(Debug, Clone, PartialEq)]
pub struct PointsFile {
    path: PathBuf,
    kind: PointsKind,
}

#[derive(Debug, Clone, PartialEq)]
enum PointsKind {
    Model { view_of_image: BTreeMap<u32, u32> },
    Cloud { world_from_file: DAffine3 },
}

impl PointsFile {
    /// A PLY file, whose points have no tracks.
    pub(super) fn cloud(path: PathBuf, world_from_file: DAffine3) -> Self {
        Self { path, kind: PointsKind::Cloud { world_from_file } }
    }

    /// Reads the points.
    pub fn read(&self) -> Result<Vec<SparsePoint>> {
        match &self.kind {
            PointsKind::Model { view_of_image } => self.read_model(view_of_image),
            PointsKind::Cloud { world_from_file } => self.read_cloud(*world_from_file),
        }
    }

    fn read_cloud(&self, world_from_file: DAffine3) -> Result<Vec<SparsePoint>> {
        let cloud = read_surface(&self.path, Attributes::All, &Silent)?.vertices;
        let point = |(index, position): (usize, DVec3)| SparsePoint {
            position: world_from_file.transform_point3(position),
            color: cloud.colors.as_ref().map_or([128; 3], |colors| colors[index]),
            view_ids: Vec::new(),
        };
        Ok(cloud.positions.iter().enumerate().map(point).filter(|point| point.position.is_finite()).collect())
    }

    fn read_model(&self, view_of_image: &BTreeMap<u32, u32>) -> Result<Vec<SparsePoint>> {
        let read = if is_binary(&self.path) { binary::points } else { plain::points };
        let point = |Point { position, color, image_ids }| {
            let view_ids = image_ids.iter().filter_map(|image| view_of_image.get(image).copied()).collect();
            SparsePoint { position, color, view_ids }
        };
        Ok(read(&self.path)?.into_iter().map(point).collect())
    }
}

fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

pub(super) fn is_camera_file(name: &str) -> bool {
    ["cameras.bin", "images.bin", "cameras.txt", "images.txt"].contains(&name)
}

/// `bin` before `txt`, as COLMAP prefers.
fn extension(folder: &Folder) -> Option<&'static str> {
    let has = |stem, extension| folder.file_with(stem, &[extension]).is_some();
    ["bin", "txt"].into_iter().find(|extension| has("cameras", extension) && has("images", extension))
}

/// The folder itself, its `sparse`, or the numbered folders in that.
fn model_folders(folder: &Folder) -> Vec<Folder> {
    if extension(folder).is_some() {
        return vec![folder.clone()];
    }
    let Ok(Some(sparse)) = folder.below(&["sparse"]) else { return Vec::new() };
    if extension(&sparse).is_some() {
        return vec![sparse];
    }
    sparse
        .folders()
        .filter_map(|(_, path)| Folder::list(path).ok())
        .filter(|model| extension(model).is_some())
        .collect()
}

pub(super) fn recognises(folder: &Folder) -> bool {
    !model_folders(folder).is_empty()
}

/// The folder that holds `images`: the given one, or the project above `sparse/0`.
fn project_folder(given: &Folder) -> Result<Folder> {
    let under_sparse = given.ancestors().position(|path| file_name(&path).eq_ignore_ascii_case("sparse"));
    let levels = under_sparse.filter(|level| *level < 2).map_or(1, |level| level + 2);
    let levels = if extension(given).is_some() { levels } else { 0 };
    let mut above = given.ancestors().take(levels + 1).skip(1).filter_map(|path| Folder::list(&path).ok());
    let own = Some(given.clone()).filter(|given| given.has_folder("images"));
    Ok(own.or_else(|| above.find(|folder| folder.has_folder("images"))).unwrap_or_else(|| given.clone()))
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let folders = model_folders(&reading.folder);
    let [folder] = &folders[..] else {
        let cause = format!("it has several models ({})", some_of(folders.iter().map(|model| model.path.display())));
        return Err(reading.invalid(cause, "Give the folder of one of them"));
    };
    let given = reading.found.file.as_deref().map(|file| if is_binary(file) { "bin" } else { "txt" });
    let extension = given.or(extension(folder)).unwrap_or("bin");
    let file = |stem| {
        folder
            .file_with(stem, &[extension])
            .map_or_else(|| folder.path.join(format!("{stem}.{extension}")), Path::to_owned)
    };
    let (cameras_file, images_file) = (file("cameras"), file("images"));
    let read = if extension == "bin" { binary::model } else { plain::model };
    let Model { cameras, poses } = read(&cameras_file, &images_file)?;

    let (ids, numbering) = names::view_ids(&poses.iter().map(|pose| pose.name.as_str()).collect::<Vec<_>>());
    reading.assume(numbering);
    let view_of_image = poses.iter().map(|pose| pose.image_id).zip(ids.iter().copied()).collect();
    reading.points = Some(PointsFile { path: file("points3D"), kind: PointsKind::Model { view_of_image } })
        .filter(|points| points.path.is_file());
    let mut maps = Maps::new(&project_folder(&reading.folder)?)?;
    let views: BTreeMap<u32, _> =
        ids.into_iter().zip(&poses).map(|(id, pose)| (id, (pose, maps.of(id, &pose.name, &cameras_file)))).collect();
    let images: BTreeMap<u32, &PathBuf> =
        views.iter().filter_map(|(id, (_, files))| Some((*id, files.image.as_ref()?))).collect();
    if (1..views.len()).contains(&images.len()) && reading.options.views.is_none() && !reading.options.all_cameras {
        let absent = views.values().filter(|(_, files)| files.image.is_none()).map(|(pose, _)| &pose.name);
        let (folder, absent) = (maps.images.display(), some_of(absent));
        reading.progress.warn(&format!("{folder} lacks images that the model has, which are left out: {absent}"));
    }
    reading.frames(&views, &images, |id, (pose, files)| {
        let camera = cameras.get(&pose.camera_id).ok_or_else(|| {
            let cause =
                format!("{} uses camera {}, which {} lacks", pose.name, pose.camera_id, file_name(&cameras_file));
            Error::invalid(&images_file, cause, "Take both files from one model")
        })?;
        let mut frame = Frame::new(id, files.clone(), camera.k, pose.cam_from_world)?;
        (frame.name, frame.stated_size, frame.recipe.lens) = (pose.name.clone(), Some(camera.size), Some(camera.lens));
        Ok(frame)
    })
}

/// A project's images, masks and depth maps.
struct Maps {
    finder: Finder,
    images: PathBuf,
    masks: Option<PathBuf>,
    depths: Option<PathBuf>,
    /// 2DGS's copy of DTU keeps IDR's masks, whose numbers are padded otherwise.
    numbered_masks: BTreeMap<u32, PathBuf>,
}

impl Maps {
    fn new(project: &Folder) -> Result<Self> {
        let path_of = |wanted: &[&str]| {
            project.folders().find(|(name, _)| wanted.contains(name)).map(|(_, path)| path.to_owned())
        };
        Ok(Self {
            finder: Finder::default(),
            images: path_of(&["images"]).unwrap_or_else(|| project.path.clone()),
            masks: path_of(&["masks", "mask"]),
            depths: path_of(&["depths"]),
            numbered_masks: project.by_id_below(&["mask"], picture::EXTENSIONS, number)?,
        })
    }

    fn of(&mut self, id: u32, name: &str, camera: &Path) -> ViewFiles {
        let stem = names::without_extension(name);
        let mut find = |folder: Option<&Path>, name: String| self.finder.file(folder?, &name);
        let masks = self.masks.as_deref();
        let numbered = self.numbered_masks.get(&id).filter(|_| number(stem) == Some(id)).cloned();
        ViewFiles {
            camera: camera.into(),
            image: find(Some(&self.images), name.into()),
            depth: find(self.depths.as_deref(), format!("{stem}.pfm")),
            mask: find(masks, format!("{name}.png")).or_else(|| find(masks, format!("{stem}.png"))).or(numbered),
        }
    }
}
