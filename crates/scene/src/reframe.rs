//! Resizing and cropping, which move images, masks, depths and cameras together.

use std::hash::Hasher;
use std::sync::Arc;

use mvskit_geometry::{Image, Rgb, Size, Window};

use crate::{Error, Result, Scene, View, ViewSource};

/// The most pixels that a resized view may have: 2^28, or 16384 squared.
const MAX_PIXELS: usize = 1 << 28;

/// The views of `original`, each cropped to `window` if there is one, and then resized to its new camera.
struct Reframed {
    original: Scene,
    window: Option<Window>,
}

impl Reframed {
    fn original(&self, view: &View) -> &View {
        self.original.view(view.id).expect("a scene is only asked for its own views")
    }

    fn crop<P: Copy>(&self, image: Image<P>) -> Image<P> {
        self.window.map(|window| image.cropped(window)).unwrap_or(image)
    }
}

impl ViewSource for Reframed {
    fn image(&self, view: &View) -> Result<Image<Rgb>> {
        Ok(self.crop(self.original.image(self.original(view))?).resized(view.camera.intrinsics.size))
    }

    fn depth(&self, view: &View) -> Result<Option<Image<f32>>> {
        let depth = self.original.depth(self.original(view))?;
        Ok(depth.map(|depth| self.crop(depth).resized_depth(view.camera.intrinsics.size)))
    }

    fn mask(&self, view: &View) -> Result<Option<Image<bool>>> {
        let mask = self.original.mask(self.original(view))?;
        Ok(mask.map(|mask| self.crop(mask).resized(view.camera.intrinsics.size)))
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
        Ok(self.reframed(views, None))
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
        Ok(self.reframed(views, Some(window)))
    }

    fn reframed(&self, views: Vec<View>, window: Option<Window>) -> Self {
        if views == self.views() {
            return self.clone();
        }
        Self::new(views, Arc::new(Reframed { original: self.clone(), window }))
    }
}
