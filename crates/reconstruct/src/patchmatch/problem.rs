//! All that a kernel is told: one view at one scale, in plain f32 arrays with no unit and no cameras.

use glam::{Mat3, Vec3};
use mvskit_geometry::Image;

use super::pyramid::Picture;

/// A source's number takes four bits.
pub(super) const MAX_SOURCES: usize = 16;

/// A reference view and its sources. A kernel improves a [`Field`](super::field::Field) for it.
pub(super) struct Problem<'a> {
    pub reference: &'a Picture,
    pub sources: Vec<SourceView<'a>>,
    /// Where random guesses are drawn from. Planes may grow past it.
    pub min_disparity: f32,
    pub max_disparity: f32,
    /// The reference's focal length, which relates a plane's slope to its slant.
    pub focal_px: f32,
    pub seed: u32,
}

/// Reference pixel p = (x, y, 1) with disparity d lands on the homogeneous pixel h = `at_infinity * p + epipole * d`.
pub(super) struct SourceView<'a> {
    pub grey: &'a Image<u8>,
    pub at_infinity: Mat3,
    pub epipole: Vec3,
    /// About how far the match moves for a disparity step of 1.
    pub px_per_disparity: f32,
    /// The source's own result from the stage before, which is d / h.z where it agrees. It may be one zero.
    pub earlier_disparity: Image<f32>,
    /// Pixels of `earlier_disparity` for each pixel of `grey`.
    pub earlier_scale: f32,
}

/// One pass over all pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step {
    /// Tries neighbours' planes and random ones. If `exhaustive`, each is scored in all views, and otherwise
    /// only in those that were best for the pixel it came from.
    Search { downwards: bool, exhaustive: bool },
    /// Moves each plane to the bottom of a parabola through three probes, and estimates its variance.
    Measure,
    /// Fits each plane to the disparities of 5x5 pixels `stride` apart, as far as their variances allow.
    Smooth { stride: usize },
}
