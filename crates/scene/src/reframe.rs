//! Resizing and cropping, which move images, masks, depths and cameras together.

use std::hash::Hasher;
use std::sync::Arc;

use mvskit_geometry::{Image, Lens, Rgb, Size, Undistortion, Window};

use crate::{DepthRange, Error, Result, Scene, View, ViewSource};

/// The most pixels that a resized view may have: 2^28, or 16384 squared.
const MAX_PIXELS: usize = 1 << 28;

/// What is done to each view's pixels. Its new camera says the rest.
#[derive(Clone, Copy)]
enum Step {
    Crop(Window),
    Resize,
    Unskew,
    ScaleDepth(f32),
    DropDepth,
    DropMask,
}

struct Reframed {
    original: Scene,
    step: Step,
}

impl Reframed {
    fn original(&self, view: &View) -> &View {
        self.original.view(view.id).expect("a scene is only asked for its own views")
    }

    fn apply<P: Copy>(
        &self,
        view: &View,
        image: Image<P>,
        resize: fn(Image<P>, Size) -> Image<P>,
        redraw: fn(&Undistortion, &Image<P>) -> Image<P>,
    ) -> Image<P> {
        let (taken, pinhole) = (self.original(view).camera.intrinsics, view.camera.intrinsics);
        match self.step {
            Step::Crop(window) => image.cropped(window),
            Step::Resize => resize(image, pinhole.size),
            Step::Unskew => redraw(&Undistortion { taken, lens: Lens::Pinhole, pinhole }, &image),
            Step::ScaleDepth(_) | Step::DropDepth | Step::DropMask => image,
        }
    }
}

impl ViewSource for Reframed {
    fn image(&self, view: &View) -> Result<Image<Rgb>> {
        Ok(self.apply(view, self.original.image(self.original(view))?, Image::<Rgb>::resized, Undistortion::image))
    }

    fn depth(&self, view: &View) -> Result<Option<Image<f32>>> {
        if matches!(self.step, Step::DropDepth) {
            return Ok(None);
        }
        Ok(self.original.depth(self.original(view))?.map(|depth| match self.step {
            Step::ScaleDepth(factor) => depth.map(|depth| depth * factor),
            _ => self.apply(view, depth, Image::resized_depth, Undistortion::depth),
        }))
    }

    fn mask(&self, view: &View) -> Result<Option<Image<bool>>> {
        if matches!(self.step, Step::DropMask) {
            return Ok(None);
        }
        let mask = self.original.mask(self.original(view))?;
        Ok(mask.map(|mask| self.apply(view, mask, Image::<bool>::resized, Undistortion::mask)))
    }

    fn hash_image(&self, view: &View, hasher: &mut dyn Hasher) -> Result<()> {
        self.original.hash_view(self.original(view), hasher)
    }
}

impl Scene {
    /// Every view at `factor` times its size, rounded to whole pixels.
    pub fn scaled(&self, factor: f64) -> Result<Self> {
        if !(factor.is_finite() && factor > 0.0) {
            return Err(Error::Reframe(format!("cannot scale by {factor}. Give a factor above 0, such as 0.5")));
        }
        self.resized(|size| size.scaled(factor))
    }

    /// Every view at the size that `new_size` gives for its present one.
    pub fn resized(&self, new_size: impl Fn(Size) -> Size) -> Result<Self> {
        let mut views = self.views().to_vec();
        for view in &mut views {
            let intrinsics = &mut view.camera.intrinsics;
            let size = new_size(intrinsics.size);
            if !(1..=MAX_PIXELS).contains(&size.width.saturating_mul(size.height)) {
                let name = &view.name;
                return Err(Error::Reframe(format!("cannot resize {name} to {size}. Keep it from 1 to 2^28 pixels")));
            }
            if size != intrinsics.size {
                *intrinsics = intrinsics.resized(size);
            }
        }
        Ok(self.reframed(views, Step::Resize))
    }

    /// The same window of every view.
    pub fn cropped(&self, window: Window) -> Result<Self> {
        let mut views = self.views().to_vec();
        for view in &mut views {
            let (name, size) = (&view.name, view.camera.intrinsics.size);
            if !window.fits(size) {
                return Err(Error::Reframe(format!(
                    "the crop {window} leaves {name}, which is {size}. Keep it inside"
                )));
            }
            view.camera.intrinsics = view.camera.intrinsics.cropped(window);
        }
        Ok(self.reframed(views, Step::Crop(window)))
    }

    /// The same scene with every length in the world multiplied by a positive `factor`.
    pub fn in_unit(&self, factor: f64) -> Self {
        let mut views = self.views().to_vec();
        for view in &mut views {
            view.camera.cam_from_world.translation *= factor;
            view.depth_range =
                view.depth_range.map(|range| DepthRange { near: range.near * factor, far: range.far * factor });
        }
        if factor == 1.0 { self.clone() } else { self.stepped(views, Step::ScaleDepth(factor as f32)) }
    }

    /// The furthest that skew moves any view's pixel.
    pub fn largest_skew_px(&self) -> f64 {
        let shift = |view: &View| {
            let k = view.camera.intrinsics;
            k.skew_px.abs() * k.centre_px.y.abs().max((k.size.height as f64 - k.centre_px.y).abs()) / k.focal_px.y
        };
        self.views().iter().map(shift).fold(0.0, f64::max)
    }

    /// The views redrawn for cameras without skew.
    pub fn without_skew(&self) -> Self {
        let mut views = self.views().to_vec();
        views.iter_mut().for_each(|view| view.camera.intrinsics.skew_px = 0.0);
        self.reframed(views, Step::Unskew)
    }

    /// The same scene, as if its data set had no reference depths.
    pub fn without_depths(&self) -> Self {
        self.stepped(self.views().to_vec(), Step::DropDepth)
    }

    /// The same scene, as if it had no masks.
    pub fn without_masks(&self) -> Self {
        self.stepped(self.views().to_vec(), Step::DropMask)
    }

    fn reframed(&self, views: Vec<View>, step: Step) -> Self {
        if views == self.views() { self.clone() } else { self.stepped(views, step) }
    }

    fn stepped(&self, views: Vec<View>, step: Step) -> Self {
        Self::new(views, Arc::new(Reframed { original: self.clone(), step }))
    }
}
