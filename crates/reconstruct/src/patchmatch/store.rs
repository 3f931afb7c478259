//! Where results are kept between stages, and between runs.

use std::collections::HashMap;
use std::sync::Mutex;

use mvskit_geometry::Image;
use mvskit_scene::{Result, View};

use super::lock;
use crate::DepthMaps;
use crate::fusion::MapSource;

/// The name of one view's result from a stage before the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Draft {
    /// From 0, the coarsest.
    pub stage: usize,
    /// The view's [`View::id`].
    pub view_id: u32,
    /// Which of its arrays.
    pub part: DraftPart,
}

/// The arrays that a stage leaves of each view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DraftPart {
    /// All that the view itself goes on from.
    Planes,
    /// The little that its neighbours need.
    Disparity,
}

/// Holds the matcher's results. Whatever it has already is not computed again, so it must belong to the same
/// scene and settings.
pub trait Store: Sync {
    /// Whether the view's maps are there.
    fn is_finished(&self, view: &View) -> bool;

    /// Takes a view's maps.
    fn finish(&self, view: &View, maps: DepthMaps) -> Result<()>;

    /// Whether [`Store::load_draft`] would give what was saved.
    fn has_draft(&self, draft: Draft) -> bool;

    /// Keeps `values`, bit for bit.
    fn save_draft(&self, draft: Draft, values: &[f32]) -> Result<()>;

    /// Gives them back.
    fn load_draft(&self, draft: Draft) -> Result<Vec<f32>>;

    /// The drafts of `stage` are no longer needed.
    fn discard_drafts(&self, stage: usize);
}

/// Keeps everything in memory, which suits small scenes.
#[derive(Debug, Default)]
pub struct MemoryStore {
    drafts: Mutex<HashMap<Draft, Vec<f32>>>,
    finished: Mutex<HashMap<u32, DepthMaps>>,
}

impl MemoryStore {
    /// A copy of a finished view's maps.
    pub fn maps(&self, view: &View) -> Option<DepthMaps> {
        lock(&self.finished).get(&view.id).cloned()
    }
}

impl Store for MemoryStore {
    fn is_finished(&self, view: &View) -> bool {
        lock(&self.finished).contains_key(&view.id)
    }

    fn finish(&self, view: &View, maps: DepthMaps) -> Result<()> {
        lock(&self.finished).insert(view.id, maps);
        Ok(())
    }

    fn has_draft(&self, draft: Draft) -> bool {
        lock(&self.drafts).contains_key(&draft)
    }

    fn save_draft(&self, draft: Draft, values: &[f32]) -> Result<()> {
        lock(&self.drafts).insert(draft, values.to_vec());
        Ok(())
    }

    fn load_draft(&self, draft: Draft) -> Result<Vec<f32>> {
        Ok(lock(&self.drafts).get(&draft).cloned().unwrap_or_default())
    }

    fn discard_drafts(&self, stage: usize) {
        lock(&self.drafts).retain(|draft, _| draft.stage != stage);
    }
}

/// A view that is not finished has no depths.
impl MapSource for MemoryStore {
    fn depth(&self, view: &View) -> Result<Image<f32>> {
        Ok(self.maps(view).map_or_else(|| Image::filled(view.camera.intrinsics.size, 0.0), |maps| maps.depth))
    }

    fn confidence(&self, view: &View) -> Result<Option<Image<f32>>> {
        Ok(self.maps(view).map(|maps| maps.confidence))
    }

    fn normal_in_cam(&self, view: &View) -> Result<Option<Image<[f32; 3]>>> {
        Ok(self.maps(view).map(|maps| maps.normal_in_cam))
    }
}
