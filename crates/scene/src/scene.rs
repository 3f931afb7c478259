//! Cameras held in memory, over pixels that are loaded when asked for.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use mvskit_geometry::{Camera, Image, Rgb};

use crate::Result;

/// The depths between which a view's surfaces lie, in the unit of the poses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DepthRange {
    /// The smallest depth, above zero.
    pub near: f64,
    /// The largest depth.
    pub far: f64,
}

/// One photograph's camera, and what its data set says about it.
#[derive(Debug, Clone, PartialEq)]
pub struct View {
    /// The view's number in its data set, from 0. It survives choosing a subset, and names output files.
    pub id: u32,
    /// The image's file name, for messages.
    pub name: String,
    /// The camera of the image as loaded: undistorted, and at its size.
    pub camera: Camera,
    /// The data set's own depth range, if it has one.
    pub depth_range: Option<DepthRange>,
    /// The ids of the data set's own choice of source views, best first. Empty if it has none.
    pub neighbour_ids: Vec<u32>,
}

/// Loads a view's pixels, at the size of its camera. Nothing is cached.
pub trait ViewSource: Send + Sync {
    /// The photograph.
    fn image(&self, view: &View) -> Result<Image<Rgb>>;

    /// Reference depth (z, in the unit of the poses): 0 where unknown, +inf for the sky.
    fn depth(&self, _view: &View) -> Result<Option<Image<f32>>> {
        Ok(None)
    }

    /// The object mask, true on the object.
    fn mask(&self, _view: &View) -> Result<Option<Image<bool>>> {
        Ok(None)
    }

    /// Feeds `hasher` with something that changes whenever the photograph does.
    fn hash_image(&self, view: &View, hasher: &mut dyn Hasher) -> Result<()> {
        hasher.write(self.image(view)?.pixels().as_flattened());
        Ok(())
    }
}

/// Calibrated views of one scene. Cloning shares the source.
#[derive(Clone)]
pub struct Scene {
    views: Vec<View>,
    source: Arc<dyn ViewSource>,
}

impl Scene {
    /// A scene of `views`, whose pixels come from `source`.
    pub fn new(views: Vec<View>, source: Arc<dyn ViewSource>) -> Self {
        Self { views, source }
    }

    /// The views, in order of id.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// Loads the photograph of one of this scene's views.
    pub fn image(&self, view: &View) -> Result<Image<Rgb>> {
        self.source.image(view)
    }

    /// Loads a view's reference depth, if the data set has it. See [`ViewSource::depth`].
    pub fn depth(&self, view: &View) -> Result<Option<Image<f32>>> {
        self.source.depth(view)
    }

    /// Loads a view's object mask, if the data set has it.
    pub fn mask(&self, view: &View) -> Result<Option<Image<bool>>> {
        self.source.mask(view)
    }

    /// The view with this id.
    pub fn view(&self, id: u32) -> Option<&View> {
        self.views.binary_search_by_key(&id, |view| view.id).ok().map(|index| &self.views[index])
    }

    /// The same pixels under other views: a subset of this scene's, or ones with other ranges or neighbours.
    pub fn with_views(&self, views: Vec<View>) -> Self {
        Self { views, source: self.source.clone() }
    }

    /// A digest of a view's camera and of the content of its photograph, for deciding whether earlier work
    /// still holds. Files are read but not decoded. Another build of the program may give another digest.
    pub fn fingerprint(&self, view: &View) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.hash_view(view, &mut hasher)?;
        Ok(hasher.finish())
    }

    pub(crate) fn hash_view(&self, view: &View, hasher: &mut dyn Hasher) -> Result<()> {
        hasher.write(format!("{:?}", view.camera).as_bytes());
        self.source.hash_image(view, hasher)
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Scene").field("views", &self.views).finish_non_exhaustive()
    }
}
