//! Source views and depth ranges from cameras and images alone, in any unit.
//!
//! Corners of thumbnails are matched along their epipolar lines. The depths on which several views agree
//! give each view a few hundred points, which stand in for a sparse model.

mod rank;
mod thumbnail;
mod triangulate;

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Camera, Progress};
use rayon::prelude::*;

pub use self::rank::{MAX_SOURCES, Source, rank_sources};
pub(crate) use self::thumbnail::Thumbnail;
use crate::{DepthRange, Result, Scene, View};

/// Fewer points than this say too little about a view.
const MIN_POINTS: usize = 8;
/// This share of the points at each end of a view's depths is taken for mismatches.
const OUTLIER_SHARE: f64 = 0.02;
/// Corners do not reach the nearest and farthest surfaces, so the range is widened by this factor.
const MARGIN: f64 = 1.15;

/// What one view should be matched against, and between which depths.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Neighbourhood {
    /// At most [`MAX_SOURCES`] other views, best first. Empty if none sees the same surface from elsewhere.
    pub sources: Vec<Source>,
    /// `None` if nothing in the view could be matched and its data set gives no range either.
    pub depth_range: Option<DepthRange>,
}

/// The neighbourhood of each of the scene's views, in order. Loads each image once.
pub fn find_neighbourhoods(scene: &Scene, progress: &dyn Progress) -> Result<Vec<Neighbourhood>> {
    let views = scene.views();
    progress.stage("Choosing source views", 2 * views.len() as u64);
    let step = || progress.check().map(|()| progress.advance(1));
    let thumbnails: Vec<Result<Thumbnail>> = views
        .par_iter()
        .map(|view| {
            step()?;
            Ok(Thumbnail::new(&scene.image(view)?, &view.camera))
        })
        .collect();
    let thumbnails = thumbnails.into_iter().collect::<Result<Vec<_>>>()?;
    (0..views.len())
        .into_par_iter()
        .map(|reference| {
            step()?;
            let partners: Vec<_> = partners(views, reference).map(|index| &thumbnails[index]).collect();
            let points_in_world = triangulate::points_in_world(&thumbnails[reference], &partners);
            Ok(neighbourhood(views, reference, &points_in_world))
        })
        .collect()
}

/// The matrix M and the vector e with which the reference's pixel p = (x, y, 1) at depth z lands on the source's
/// homogeneous pixel `M * p * z + e`, whose last entry is its depth there.
pub fn pixel_transfer(reference: &Camera, source: &Camera) -> (DMat3, DVec3) {
    let source_from_reference = source.cam_from_world * reference.cam_from_world.inverse();
    let projection = source.intrinsics.matrix();
    let at_infinity = projection * source_from_reference.rotation * reference.intrinsics.matrix().inverse();
    (at_infinity, projection * source_from_reference.translation)
}

/// The views to look for matches in: the nearest few, then ever farther ones, as a video's nearest frames
/// have too little parallax.
fn partners(views: &[View], reference: usize) -> impl Iterator<Item = usize> {
    let nearest = rank::nearest_cameras(views, reference);
    let count = nearest.len();
    let ranks = std::iter::successors(Some(0), |rank| Some(rank + if *rank < 8 { 1 } else { rank / 2 }));
    ranks.take_while(move |&rank| rank < count).map(move |rank| nearest[rank])
}

fn neighbourhood(views: &[View], reference: usize, points_in_world: &[DVec3]) -> Neighbourhood {
    let view = &views[reference];
    if points_in_world.len() >= MIN_POINTS {
        let mut depths: Vec<f64> = points_in_world.iter().map(|&point| view.camera.project(point).1).collect();
        depths.sort_by(f64::total_cmp);
        let outliers = (depths.len() as f64 * OUTLIER_SHARE).ceil() as usize;
        let range = DepthRange { near: depths[outliers] / MARGIN, far: depths[depths.len() - 1 - outliers] * MARGIN };
        return Neighbourhood { sources: rank_sources(views, reference, points_in_world), depth_range: Some(range) };
    }
    let Some(range) = view.depth_range else { return Neighbourhood::default() };
    let size = view.camera.intrinsics.size;
    let frame = DVec2::new(size.width as f64, size.height as f64);
    let grid = (0..25).map(|cell| (DVec2::new(f64::from(cell % 5), f64::from(cell / 5)) + 0.5) / 5.0 * frame);
    let assumed: Vec<_> = grid.map(|pixel| view.camera.unproject(pixel, (range.near * range.far).sqrt())).collect();
    Neighbourhood { sources: rank_sources(views, reference, &assumed), depth_range: Some(range) }
}

#[cfg(test)]
mod tests;
