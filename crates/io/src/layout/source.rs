//! Loading a view's pixels from its files.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Rgb, Size, Window};
use mvskit_scene::{View, ViewSource};
use serde::Serialize;

use super::middlebury::DisparityFile;
use crate::format::{exr, pfm, picture};
use crate::{Error, Result};

/// The files that one view is read from.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewFiles {
    /// The file that holds its camera, perhaps among others.
    pub camera: PathBuf,
    /// The photograph.
    pub image: Option<PathBuf>,
    /// The depth or disparity map.
    pub depth: Option<PathBuf>,
    /// The object mask.
    pub mask: Option<PathBuf>,
}

/// How a depth file's values become depth in the unit of the poses.
#[derive(Debug, Clone, Default)]
pub(super) enum DepthCoding {
    #[default]
    AsStored,
    /// Depth is `focal_times_baseline / (disparity + offset_px)`.
    Disparity { divisor: f32, focal_times_baseline: f64, offset_px: f64 },
}

/// The images are `window` of a frame of `size`, and masks or depths of that size were left uncropped.
#[derive(Debug, Clone, Copy)]
pub(super) struct Uncropped {
    pub size: Size,
    pub window: Window,
}

/// How to get from a view's files to its pixels.
#[derive(Debug, Clone, Default)]
pub(super) struct Recipe {
    pub files: ViewFiles,
    pub depth_coding: DepthCoding,
    /// A mask of the depths that are valid.
    pub depth_validity: Option<PathBuf>,
    pub uncropped: Option<Uncropped>,
}

impl Recipe {
    fn image_file(&self, view: &View) -> Result<&Path> {
        self.files.image.as_deref().ok_or_else(|| {
            let cause = format!("the camera of {} has no image", view.name);
            Error::invalid(&self.files.camera, cause, "Put the images beside the cameras, as the layout has them")
        })
    }

    fn crop<P: Copy>(&self, map: Image<P>) -> Image<P> {
        match self.uncropped {
            Some(Uncropped { size, window }) if map.size() == size => map.cropped(window),
            _ => map,
        }
    }

    fn read_depth(&self, path: &Path) -> Result<Image<f32>> {
        let mut depth = match self.depth_coding {
            DepthCoding::AsStored => read_map(path)?,
            DepthCoding::Disparity { divisor, focal_times_baseline, offset_px } => {
                let disparity = DisparityFile { path: path.into(), divisor }.read()?;
                disparity.map(|&disparity| (focal_times_baseline / (f64::from(disparity) + offset_px)) as f32)
            }
        };
        // Comparing also turns NaN into 0.
        depth.pixels_mut().iter_mut().for_each(|depth| *depth = if *depth > 0.0 { *depth } else { 0.0 });
        if let Some(validity) = &self.depth_validity {
            let valid = picture::read_grey(validity)?.values.map(|&value| value > 10).resized(depth.size());
            depth
                .pixels_mut()
                .iter_mut()
                .zip(valid.pixels())
                .filter(|(_, valid)| !**valid)
                .for_each(|(depth, _)| *depth = 0.0);
        }
        Ok(depth)
    }
}

/// Reads a one-channel map by its extension.
fn read_map(path: &Path) -> Result<Image<f32>> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "exr" => exr::read(path),
        _ => pfm::read(path),
    }
}

pub(super) struct FileSource {
    pub recipes: BTreeMap<u32, Recipe>,
}

impl FileSource {
    fn recipe(&self, view: &View) -> &Recipe {
        self.recipes.get(&view.id).expect("a scene is only asked for its own views")
    }
}

impl ViewSource for FileSource {
    fn image(&self, view: &View) -> mvskit_scene::Result<Image<Rgb>> {
        let path = self.recipe(view).image_file(view)?;
        let image = picture::read_rgb(path)?;
        let size = view.camera.intrinsics.size;
        if image.size() != size {
            let cause = format!("it was {size} when the scene was opened, and is now {}", image.size());
            return Err(Error::invalid(path, cause, "Run again when nothing else is writing to it").into());
        }
        Ok(image)
    }

    fn depth(&self, view: &View) -> mvskit_scene::Result<Option<Image<f32>>> {
        let recipe = self.recipe(view);
        let Some(path) = &recipe.files.depth else { return Ok(None) };
        Ok(Some(recipe.crop(recipe.read_depth(path)?).resized_depth(view.camera.intrinsics.size)))
    }

    fn mask(&self, view: &View) -> mvskit_scene::Result<Option<Image<bool>>> {
        let recipe = self.recipe(view);
        let Some(path) = &recipe.files.mask else { return Ok(None) };
        Ok(Some(recipe.crop(picture::read_mask(path)?).resized(view.camera.intrinsics.size)))
    }

    fn hash_image(&self, view: &View, hasher: &mut dyn Hasher) -> mvskit_scene::Result<()> {
        let path = self.recipe(view).image_file(view)?;
        hasher.write(&std::fs::read(path).map_err(Error::reading(path))?);
        Ok(())
    }
}
