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
/// A stated range widens the corners' by at most this factor, as some state no more than "nearly 0" and "very far".
const MAX_WIDENING: f64 = 4.0;
/// The most matched points that rank a view's sources.
const RANKED_POINTS: usize = 150;
/// Assumed points stand in a square grid of this side.
const GRID_SIDE: usize = 5;

/// What one view should be matched against, and where to look first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Neighbourhood {
    /// At most [`MAX_SOURCES`] other views, best first. Empty if none sees the same surface from elsewhere.
    pub sources: Vec<Source>,
    /// Where most of its surfaces are: the depths of its corners, together with its data set's range.
    /// `None` if there are neither.
    pub depth_range: Option<DepthRange>,
}

/// A small copy of each of a scene's views, in order.
pub struct Thumbnails(pub(crate) Vec<Thumbnail>);

impl Thumbnails {
    /// Loads each image once.
    pub fn load(scene: &Scene, progress: &dyn Progress) -> Result<Self> {
        progress.stage("Reading the images", scene.views().len() as u64);
        let load = |view: &View| {
            progress.check().map(|()| progress.advance(1))?;
            Ok(Thumbnail::new(&scene.image(view)?, &view.camera))
        };
        let thumbnails: Vec<Result<Thumbnail>> = scene.views().par_iter().map(load).collect();
        Ok(Self(thumbnails.into_iter().collect::<Result<_>>()?))
    }

    /// Makes the view at `index` count as blank, so that it has no sources and is no other view's.
    pub fn leave_out(&mut self, index: usize) {
        self.0[index].is_blank = true;
    }

    /// The neighbourhood of each of `views`, which are those of the thumbnails at any scale.
    pub fn neighbourhoods(&self, views: &[View], progress: &dyn Progress) -> Result<Vec<Neighbourhood>> {
        progress.stage("Choosing source views", views.len() as u64);
        let shows_something = |index: &usize| !self.0[*index].is_blank;
        let triangulate = |reference: usize| {
            progress.check().map(|()| progress.advance(1))?;
            let partners: Vec<_> = partners(views, reference).filter(shows_something).map(|i| &self.0[i]).collect();
            Ok(triangulate::points_in_world(
                &self.0[reference],
                if shows_something(&reference) { &partners } else { &[] },
            ))
        };
        let points: Vec<Vec<DVec3>> = (0..views.len()).into_par_iter().map(triangulate).collect::<Result<_>>()?;
        let of_view = |reference: usize| {
            let mut found = if points[reference].len() >= MIN_POINTS {
                neighbourhood(views, reference, &points[reference])
            } else {
                // A view of little texture probably shows what its neighbours do.
                let is_ahead = |point: &&DVec3| views[reference].camera.project(**point).1 > 0.0;
                let borrowed = partners(views, reference).flat_map(|other| &points[other]).filter(is_ahead);
                let borrowed = borrowed.filter(|_| shows_something(&reference)).chain(&points[reference]);
                neighbourhood(views, reference, &borrowed.copied().collect::<Vec<_>>())
            };
            found.sources.retain(|source| shows_something(&source.index) && shows_something(&reference));
            found
        };
        Ok((0..views.len()).into_par_iter().map(of_view).collect())
    }
}

/// The neighbourhood of each of the scene's views, in order. Loads each image once.
pub fn find_neighbourhoods(scene: &Scene, progress: &dyn Progress) -> Result<Vec<Neighbourhood>> {
    Thumbnails::load(scene, progress)?.neighbourhoods(scene.views(), progress)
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
        let stride = points_in_world.len().div_ceil(RANKED_POINTS);
        let mut points: Vec<_> = points_in_world.iter().copied().step_by(stride).collect();
        // Corners miss what is blank, and what is much nearer than the rest, such as the ground.
        let assumed = [depths[depths.len() / 2], range.near, range.near / 2.0].into_iter();
        let assumed = assumed.take(points.len().div_ceil(2 * GRID_SIDE * GRID_SIDE));
        points.extend(assumed.flat_map(|depth| across_the_frame(&view.camera, depth)));
        // A stated range that does not even touch the corners' is in another unit.
        let stated =
            view.depth_range.filter(|stated| stated.near < range.far && stated.far > range.near).unwrap_or(range);
        let range = DepthRange {
            near: stated.near.max(range.near / MAX_WIDENING).min(range.near),
            far: stated.far.min(range.far * MAX_WIDENING).max(range.far),
        };
        return Neighbourhood { sources: rank_sources(views, reference, &points), depth_range: Some(range) };
    }
    let Some(range) = view.depth_range else { return Neighbourhood::default() };
    let assumed: Vec<_> = across_the_frame(&view.camera, (range.near * range.far).sqrt()).collect();
    Neighbourhood { sources: rank_sources(views, reference, &assumed), depth_range: Some(range) }
}

/// A grid of points that fills the camera's frame at `depth`.
fn across_the_frame(camera: &Camera, depth: f64) -> impl Iterator<Item = DVec3> {
    let frame = DVec2::new(camera.intrinsics.size.width as f64, camera.intrinsics.size.height as f64);
    let cells = (0..GRID_SIDE * GRID_SIDE).map(|cell| DVec2::new((cell % GRID_SIDE) as f64, (cell / GRID_SIDE) as f64));
    cells.map(move |cell| camera.unproject((cell + 0.5) / GRID_SIDE as f64 * frame, depth))
}

#[cfg(test)]
mod tests;
