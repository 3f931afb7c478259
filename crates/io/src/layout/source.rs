//! Loading a view's pixels from its files.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Lens, Rgb, Size, Undistortion, Window};
use mvskit_scene::{View, ViewSource};
use rayon::prelude::*;
use serde::Serialize;

use super::dtu_copies;
use super::middlebury::{self, DisparityFile};
use crate::format::{self, picture};
use crate::input::{MAX_IMAGE_BYTES, read_whole};
use crate::{Error, Result, check_finished};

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
    /// Times this factor.
    Scaled(f32),
    /// Depth is `focal_times_baseline / (disparity + offset_px)`.
    Disparity { divisor: f32, focal_times_baseline: f64, offset_px: f64 },
}

/// How to get from a view's files to its pixels.
#[derive(Debug, Clone, Default)]
pub(super) struct Recipe {
    pub files: ViewFiles,
    pub depth_coding: DepthCoding,
    /// A mask of the depths that are valid.
    pub depth_validity: Option<PathBuf>,
    /// The images show this part of DTU's frame, while masks and depths may show all of it.
    pub dtu_window: Option<Window>,
    /// Pixel j of a depth map that is n times smaller is pixel n j of the image, as dividing K by n makes it.
    pub depth_is_strided: bool,
    pub lens: Option<Lens>,
}

impl Recipe {
    fn image_file(&self, view: &View) -> Result<&Path> {
        self.files.image.as_deref().ok_or_else(|| {
            let cause = format!("the camera of {} has no image", view.name);
            Error::invalid(
                &self.files.camera,
                cause,
                "Put or link the photographs in the scene's folder, as images/ (for COLMAP, beside sparse/)",
            )
        })
    }

    fn crop<P: Copy>(&self, map: Image<P>) -> Image<P> {
        self.dtu_window.filter(|_| map.size() == dtu_copies::FULL_SIZE).map(|window| map.cropped(window)).unwrap_or(map)
    }

    fn fit_depth(&self, depth: Image<f32>, size: Size) -> Image<f32> {
        let own = depth.size();
        let is_multiple = |large: Size, small: Size| {
            let factor = large.width / small.width.max(1);
            factor > 1 && large == Size::new(small.width * factor, small.height * factor)
        };
        if !(self.depth_is_strided && (is_multiple(size, own) || is_multiple(own, size))) {
            return depth.resized_depth(size);
        }
        let step = own.width as f32 / size.width as f32;
        Image::from_fn(size, |x, y| depth.depth_at(x as f32 * step, y as f32 * step))
    }

    fn undistort<P>(&self, view: &View, map: Image<P>, redraw: fn(&Undistortion, &Image<P>) -> Image<P>) -> Image<P> {
        let k = view.camera.intrinsics;
        self.lens.map(|lens| redraw(&Undistortion { taken: k, lens, pinhole: k }, &map)).unwrap_or(map)
    }

    fn read_depth(&self, path: &Path, image_size: Size, mut scale: f32) -> Result<Image<f32>> {
        let mut depth = match self.depth_coding {
            DepthCoding::AsStored => restore_bottom_rows(read_map(path)?, image_size),
            DepthCoding::Scaled(factor) => {
                scale *= factor;
                read_map(path)?
            }
            DepthCoding::Disparity { divisor, focal_times_baseline, offset_px } => {
                let disparity = DisparityFile { path: path.into(), divisor }.read()?;
                let disparity = middlebury::of_size(path, disparity, image_size)?;
                disparity.map(|&disparity| (focal_times_baseline / (f64::from(disparity) + offset_px)) as f32)
            }
        };
        // Comparing also turns NaN into 0.
        depth.pixels_mut().iter_mut().for_each(|depth| *depth = if *depth > 0.0 { *depth * scale } else { 0.0 });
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

/// A layout's depth may also be the stored values of a PNG.
fn read_map(path: &Path) -> Result<Image<f32>> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Ok(picture::read_grey(path)?.values.map(|&value| value.into()));
    }
    format::read_map(path)
}

/// MVSNet_pytorch cuts 1200 rows to 1184, so its 400x296 maps are not the whole frame resized.
fn restore_bottom_rows(depth: Image<f32>, image_size: Size) -> Image<f32> {
    let factor = image_size.width / depth.width().max(1);
    let cut = Size::new(image_size.width, image_size.height / 32 * 32);
    if cut == image_size || Size::new(depth.width() * factor, depth.height() * factor) != cut {
        return depth;
    }
    let whole = Size::new(depth.width(), image_size.height / factor);
    Image::from_fn(whole, |x, y| if y < depth.height() { depth[(x, y)] } else { 0.0 })
}

pub(super) struct FileSource {
    recipes: BTreeMap<u32, Recipe>,
    depth_scale: f32,
    /// If 16-bit photographs are to be stretched, the most bits that any of them uses.
    bits_in_use: Option<u32>,
    alpha_is_mask: bool,
}

impl FileSource {
    pub fn new(recipes: BTreeMap<u32, Recipe>, depth_scale: f32, for_matching: bool) -> Self {
        // A damaged file is reported when its own view is loaded.
        let deep = |(_, recipe): (_, &Recipe)| picture::read_rgb16(recipe.files.image.as_ref()?).ok()?;
        let most_bits = || recipes.par_iter().filter_map(deep).map(|image| picture::bits_in_use(&image)).max();
        // Cameras have an even number of bits, of which a dim scene may leave the last unused.
        let bits_in_use = for_matching.then(most_bits).flatten().map(|bits| bits.next_multiple_of(2));
        Self { recipes, depth_scale, bits_in_use, alpha_is_mask: for_matching }
    }

    fn recipe(&self, view: &View) -> &Recipe {
        self.recipes.get(&view.id).expect("a scene is only asked for its own views")
    }

    fn read_photograph(&self, path: &Path) -> Result<Image<Rgb>> {
        if let Some(bits) = self.bits_in_use
            && let Some(deep) = picture::read_rgb16(path)?
        {
            return Ok(picture::to_8_bits(&deep, bits));
        }
        picture::read_rgb(path)
    }
}

impl ViewSource for FileSource {
    fn image(&self, view: &View) -> mvskit_scene::Result<Image<Rgb>> {
        let path = self.recipe(view).image_file(view)?;
        let image = self.read_photograph(path)?;
        let size = view.camera.intrinsics.size;
        if image.size() != size {
            let cause = format!("it was {size} when the scene was opened, and is now {}", image.size());
            return Err(Error::invalid(path, cause, "Run again when nothing else is writing to it").into());
        }
        Ok(self.recipe(view).undistort(view, image, Undistortion::image))
    }

    fn depth(&self, view: &View) -> mvskit_scene::Result<Option<Image<f32>>> {
        let recipe = self.recipe(view);
        let Some(path) = &recipe.files.depth else { return Ok(None) };
        path.parent().map(check_finished).transpose()?;
        let size = view.camera.intrinsics.size;
        let depth = recipe.fit_depth(recipe.crop(recipe.read_depth(path, size, self.depth_scale)?), size);
        Ok(Some(recipe.undistort(view, depth, Undistortion::depth)))
    }

    fn mask(&self, view: &View) -> mvskit_scene::Result<Option<Image<bool>>> {
        let recipe = self.recipe(view);
        let read = |path| Ok::<_, Error>(recipe.crop(picture::read_mask(path)?).resized(view.camera.intrinsics.size));
        let from_file = recipe.files.mask.as_deref().map(read).transpose()?;
        let image = recipe.files.image.as_deref().filter(|_| self.alpha_is_mask);
        let mask = match (from_file, image.map(picture::read_opacity).transpose()?.flatten()) {
            (Some(mut mask), Some(is_opaque)) => {
                mask.pixels_mut()
                    .iter_mut()
                    .zip(is_opaque.pixels())
                    .for_each(|(is_set, is_opaque)| *is_set &= is_opaque);
                Some(mask)
            }
            (from_file, is_opaque) => from_file.or(is_opaque.map(|mask| mask.resized(view.camera.intrinsics.size))),
        };
        Ok(mask.map(|mask| recipe.undistort(view, mask, Undistortion::mask)))
    }

    fn hash_image(&self, view: &View, hasher: &mut dyn Hasher) -> mvskit_scene::Result<()> {
        let path = self.recipe(view).image_file(view)?;
        hasher.write(format!("{:?}", self.recipe(view).lens).as_bytes());
        hasher.write(&read_whole(path, MAX_IMAGE_BYTES)?);
        Ok(())
    }
}
