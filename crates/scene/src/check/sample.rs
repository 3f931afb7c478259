//! The little that is kept of each view: a thumbnail, and a few of its corners with their depths.

use glam::Vec2;
use mvskit_geometry::{Image, Size, Window};

use super::band::Patch;
use crate::neighbours::Thumbnail;
use crate::{Result, Scene, View};

const MAX_CORNERS: usize = 96;
/// A mask that holds fewer corners may be wrong itself, and does not choose them.
const MIN_MASKED_CORNERS: usize = 20;

pub(super) struct Corner {
    /// In the thumbnail.
    pub pixel: Vec2,
    /// From the depth map, where that is known and finite.
    pub depth: Option<f64>,
}

pub(super) struct Sample {
    pub thumbnail: Thumbnail,
    pub corners: Vec<Corner>,
    /// At the thumbnail's size.
    pub mask: Option<Image<bool>>,
}

impl Sample {
    pub fn load(scene: &Scene, view: &View) -> Result<Self> {
        let thumbnail = Thumbnail::new(&scene.image(view)?, &view.camera);
        let (full, small) = (view.camera.intrinsics, thumbnail.camera.intrinsics);
        let factor = (full.focal_px.x / small.focal_px.x).round() as usize;
        let shown = Window { x: 0, y: 0, size: Size::new(small.size.width * factor, small.size.height * factor) };
        let mask = scene.mask(view)?.map(|mask| mask.cropped(shown).resized(small.size));
        let depth = scene.depth(view)?;
        let corner = |&pixel: &Vec2| {
            let contrast = Patch::around(&thumbnail, pixel, Vec2::X)?.contrast;
            let at = (pixel + 0.5) * factor as f32 - 0.5;
            let depth =
                depth.as_ref().map(|map| map.depth_at(at.x, at.y).into()).filter(|depth: &f64| depth.is_normal());
            Some((contrast, Corner { pixel, depth }))
        };
        let mut corners: Vec<(f32, Corner)> = thumbnail.corners.iter().filter_map(corner).collect();
        // Outside a mask the cameras need not hold: on a turntable, the background stands still.
        let is_inside = |(_, corner): &(f32, Corner)| mask.as_ref().is_some_and(|mask| at_nearest(mask, corner.pixel));
        if corners.iter().filter(|corner| is_inside(corner)).count() >= MIN_MASKED_CORNERS {
            corners.retain(is_inside);
        }
        // The faintest corners are noise, and the strongest gather on outlines: spread out over the better half.
        corners.sort_by(|a, b| b.0.total_cmp(&a.0));
        corners.truncate((corners.len() / 2).max(MAX_CORNERS));
        let count = corners.len();
        let is_kept = |rank: usize| rank * MAX_CORNERS % count < MAX_CORNERS;
        let corners = corners.into_iter().enumerate().filter(|(rank, _)| is_kept(*rank)).map(|(_, (_, corner))| corner);
        Ok(Self { corners: corners.collect(), thumbnail, mask })
    }

    pub fn is_masked(&self, pixel: Vec2) -> Option<bool> {
        Some(at_nearest(self.mask.as_ref()?, pixel))
    }
}

fn at_nearest(mask: &Image<bool>, pixel: Vec2) -> bool {
    let nearest = |at: f32, side: usize| ((at + 0.5) as usize).min(side - 1);
    mask[(nearest(pixel.x, mask.width()), nearest(pixel.y, mask.height()))]
}
