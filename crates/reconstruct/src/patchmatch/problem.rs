//! All that a kernel is told: one view at one scale, in plain f32 arrays with no unit and no cameras.

use glam::{Mat3, Vec2, Vec3};
use mvskit_geometry::Image;

use super::model;
use super::pyramid::{GREY_PARTS, Picture};

/// A source's number takes four bits.
pub(super) const MAX_SOURCES: usize = 16;

/// A reference view and its sources. A kernel improves a [`Field`](super::field::Field) for it.
pub(super) struct Problem<'a> {
    pub reference: &'a Picture,
    /// The pixels that are to get a plane.
    pub searched: &'a Image<bool>,
    pub sources: Vec<SourceView<'a>>,
    /// Half of the random guesses are drawn from between these,
    pub likely_disparities: [f32; 2],
    /// and the others from infinity to this, where a match has moved far across the frame.
    pub nearest_disparity: f32,
    /// Planes outside these pay [`model::UNWANTED_COST`].
    pub wanted_disparities: [f32; 2],
    /// The reference's focal length, which relates a plane's slope to its slant.
    pub focal_px: f32,
    pub seed: u32,
    /// How far a measurement probes, in a source's pixels.
    pub probe_px: f32,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub stage: usize,
}

impl Problem<'_> {
    /// [`model::BEST_VIEWS`], or fewer if there are few sources.
    pub fn best_views(&self) -> usize {
        model::BEST_VIEWS.min(self.sources.len().div_ceil(2))
    }

    pub fn has_earlier(&self) -> bool {
        self.sources.iter().any(|source| source.earlier_scale > 0.0)
    }

    pub fn is_wanted(&self, disparity: f32) -> bool {
        (self.wanted_disparities[0]..=self.wanted_disparities[1]).contains(&disparity)
    }

    /// How far planes may grow.
    #[inline(always)]
    pub fn plausible_disparities(&self) -> [f32; 2] {
        [1e-3, self.nearest_disparity * 4.0]
    }
}

/// Reference pixel p = (x, y, 1) with disparity d lands on the homogeneous pixel h = `at_infinity * p + epipole * d`.
pub(super) struct SourceView<'a> {
    /// The view's place in its scene. With an image's size, and the stage, it lets a kernel keep the images.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub index: usize,
    pub grey: &'a Image<u16>,
    pub at_infinity: Mat3,
    pub epipole: Vec3,
    /// About how far the match moves for a disparity step of 1.
    pub px_per_disparity: f32,
    /// The source's own result from the stage before. It may be one zero.
    pub earlier_disparity: &'a Image<f32>,
    /// Times this, that result is d / h.z where it agrees.
    pub earlier_factor: f32,
    /// Pixels of `earlier_disparity` for each pixel of `grey`.
    pub earlier_scale: f32,
}

impl SourceView<'_> {
    /// What it shows where a reference pixel lands, if that is in front of both cameras and on its image.
    #[inline]
    pub fn brightness(&self, pixel: Vec2, disparity: f32) -> Option<f32> {
        let (landed, grey) = (self.at_infinity * pixel.extend(1.0) + self.epipole * disparity, self.grey);
        let at = landed.truncate() / landed.z;
        let (x, y) = (at.x as usize, at.y as usize);
        if !(landed.z.min(disparity) > 0.0 && at.min_element() >= 0.0 && x < grey.width() - 1 && y < grey.height() - 1)
        {
            return None;
        }
        let row =
            |y| f32::from(grey[(x, y)]) + (f32::from(grey[(x + 1, y)]) - f32::from(grey[(x, y)])) * (at.x - x as f32);
        Some((row(y) + (row(y + 1) - row(y)) * (at.y - y as f32)) / GREY_PARTS)
    }

    /// The least area of a warped pixel, which allows for a source of lower resolution.
    pub fn min_area(&self) -> f32 {
        self.at_infinity.determinant().min(1.0) * model::AREA_CHANGE[0]
    }
}

/// One pass over all pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step {
    /// Tries neighbours' planes and random ones. If `exhaustive`, each is scored in all views, and otherwise
    /// only in those that were best for the pixel it came from.
    Search { downwards: bool, exhaustive: bool },
    /// Moves each plane to the bottom of a parabola through three probes, and estimates its variance and evidence.
    Measure,
    /// Fits each plane to the disparities of 5x5 pixels `stride` apart, as far as their variances allow.
    Smooth { stride: usize },
}
