//! Source views, depth ranges and a bounding sphere, for the layouts that need what the source lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Bounds, Image, Progress, Rgb, Size};
use mvskit_io::layout::colmap::SparsePoint;
use mvskit_scene::neighbours::{Neighbourhood, find_neighbourhoods, rank_sources};
use mvskit_scene::{DepthRange, Scene, View, ViewSource};
use rayon::prelude::*;

use crate::Result;

/// Matching at this size takes about as long as decoding the image did.
const THUMBNAIL_SIDE_PX: usize = 320;
/// A depth map is sampled on a grid of this side for its range, and every so many of those points rank the views.
const GRID_SIDE: usize = 64;
const RANKING_POINTS: usize = 100;
const MIN_POINTS: usize = 8;
/// This share of the points at each end is left out of a range, which is then widened by the margin.
const OUTLIER_SHARE: f64 = 0.01;
const MARGIN: f64 = 1.05;

/// What is kept of a view once its files are written.
#[derive(Default)]
pub(super) enum Glimpse {
    #[default]
    Nothing,
    /// Some points that it sees, and the range of its depths.
    Points(Vec<DVec3>, DepthRange),
    Thumbnail(Image<Rgb>),
}

impl Glimpse {
    pub fn of_depth(view: &View, depth: &Image<f32>) -> Self {
        let steps = |side: usize| (0..side).step_by(side.div_ceil(GRID_SIDE));
        let pixels = steps(depth.height()).flat_map(|y| steps(depth.width()).map(move |x| (x, y)));
        let known = pixels.filter(|&pixel| depth[pixel].is_normal());
        Self::of_points(
            view,
            known.map(|(x, y)| view.camera.unproject(DVec2::new(x as f64, y as f64), depth[(x, y)].into())).collect(),
        )
    }

    fn of_points(view: &View, points: Vec<DVec3>) -> Self {
        if points.len() < MIN_POINTS {
            return Self::Nothing;
        }
        let mut depths: Vec<f64> = points.iter().map(|&point| view.camera.project(point).1).collect();
        depths.sort_unstable_by(f64::total_cmp);
        let outliers = (depths.len() as f64 * OUTLIER_SHARE) as usize;
        let range = DepthRange { near: depths[outliers] / MARGIN, far: depths[depths.len() - 1 - outliers] * MARGIN };
        // An odd step does not fall in line with the grid's rows.
        Self::Points(points.iter().copied().step_by((points.len() / RANKING_POINTS) | 1).collect(), range)
    }

    pub fn of_image(image: Image<Rgb>) -> Self {
        let factor = image.width().max(image.height()).div_ceil(THUMBNAIL_SIDE_PX);
        let size = image.size().scaled(1.0 / factor as f64);
        Self::Thumbnail(image.resized(size))
    }

    /// The sparse points of each view. Points without a track count for every view that frames them.
    pub fn of_sparse_points(views: &[View], points: &[SparsePoint]) -> Vec<Self> {
        let mut tracked: BTreeMap<u32, Vec<DVec3>> = BTreeMap::new();
        for point in points {
            point.view_ids.iter().for_each(|id| tracked.entry(*id).or_default().push(point.position));
        }
        let untracked: Vec<DVec3> =
            points.iter().filter(|point| point.view_ids.is_empty()).map(|point| point.position).collect();
        let glimpse = |view: &View| {
            let own = tracked.get(&view.id).into_iter().flatten();
            let candidates = own.chain(untracked.iter().step_by(1 + untracked.len() / (GRID_SIDE * GRID_SIDE)));
            Self::of_points(view, candidates.copied().filter(|&point| view.camera.sees(point).is_some()).collect())
        };
        views.par_iter().map(glimpse).collect()
    }
}

struct Thumbnails(BTreeMap<u32, Image<Rgb>>);

impl ViewSource for Thumbnails {
    fn image(&self, view: &View) -> mvskit_scene::Result<Image<Rgb>> {
        Ok(self.0.get(&view.id).cloned().unwrap_or_else(|| Image::filled(view.camera.intrinsics.size, [0; 3])))
    }
}

/// From a view's points where it has some, and otherwise by matching the thumbnails.
pub(super) fn neighbourhoods(
    views: &[View],
    glimpses: Vec<Glimpse>,
    progress: &dyn Progress,
) -> Result<Vec<Neighbourhood>> {
    let from_points = |(index, glimpse): (usize, &Glimpse)| match glimpse {
        Glimpse::Points(points, range) => {
            Some(Neighbourhood { sources: rank_sources(views, index, points), depth_range: Some(*range) })
        }
        _ => None,
    };
    let known: Vec<Option<Neighbourhood>> = glimpses.par_iter().enumerate().map(from_points).collect();
    if known.iter().all(Option::is_some) {
        return Ok(known.into_iter().flatten().collect());
    }
    let mut thumbnails = BTreeMap::new();
    let mut small_views = views.to_vec();
    for ((view, glimpse), known) in small_views.iter_mut().zip(glimpses).zip(&known) {
        // Without a thumbnail there is nothing to match, and a blank one of any size leaves the view to its range.
        let mut size = Size::new(16, 16);
        if let Glimpse::Thumbnail(thumbnail) = glimpse {
            size = thumbnail.size();
            thumbnails.insert(view.id, thumbnail);
        }
        view.camera.intrinsics = view.camera.intrinsics.resized(size);
        view.depth_range = view.depth_range.or(known.as_ref().and_then(|known| known.depth_range));
    }
    let matched = find_neighbourhoods(&Scene::new(small_views, Arc::new(Thumbnails(thumbnails))), progress)?;
    Ok(known.into_iter().zip(matched).map(|(known, matched)| known.unwrap_or(matched)).collect())
}

/// The centre and radius of what cameras that surround an object look at. `None` if their axes do not meet.
pub(super) fn sphere_of_attention(views: &[View]) -> Option<(DVec3, f64)> {
    let (mut normal, mut moment) = (DMat3::ZERO, DVec3::ZERO);
    for view in views {
        let axis = view.camera.cam_from_world.rotation.row(2);
        let across = DMat3::IDENTITY - DMat3::from_cols(axis * axis.x, axis * axis.y, axis * axis.z);
        normal += across;
        moment += across * view.camera.centre_in_world();
    }
    // The determinant is about the mean squared angle between the axes and their mean.
    if (normal / views.len() as f64).determinant() < 0.005 {
        return None;
    }
    let centre = normal.inverse() * moment;
    let half_diagonal = |view: &View| {
        let k = view.camera.intrinsics;
        view.camera.sees(centre)?;
        Some(
            (DVec2::new(k.size.width as f64, k.size.height as f64) / k.focal_px).length() / 2.0
                * view.camera.project(centre).1,
        )
    };
    let radius = views.iter().map(half_diagonal).sum::<Option<f64>>()? / views.len() as f64;
    // Methods that take a unit sphere want the cameras outside it.
    let nearest = views.iter().map(|view| view.camera.centre_in_world().distance(centre)).fold(f64::INFINITY, f64::min);
    Some((centre, radius.min(0.9 * nearest)))
}

/// The sphere around what each view frames within its depth range.
pub(super) fn sphere_of_ranges(views: &[View], ranges: &[DepthRange]) -> (DVec3, f64) {
    let corners = views.iter().zip(ranges).flat_map(|(view, range)| {
        let Size { width, height } = view.camera.intrinsics.size;
        let pixels = [(0, 0), (width, 0), (0, height), (width, height)].map(|(x, y)| DVec2::new(x as f64, y as f64));
        pixels.into_iter().flat_map(|pixel| [range.near, range.far].map(|depth| view.camera.unproject(pixel, depth)))
    });
    let bounds = Bounds::around(corners);
    (bounds.centre(), bounds.diagonal() / 2.0)
}
