//! Telling from depth maps how they lie on their larger images.

use glam::{DVec2, DVec3};
use mvskit_geometry::{Camera, Image};
use mvskit_scene::neighbours::rank_sources;
use mvskit_scene::{Scene, View};

use crate::Result;
use crate::fusion::{Grid, MapSource};

const REFERENCES: usize = 4;
const SOURCES: usize = 2;
const SAMPLES: usize = 3000;
/// Another grid replaces the usual one only if its round trips are this much shorter.
const MARGIN: f64 = 0.9;

/// The grid under which the maps agree best with each other.
///
/// Their size cannot tell: for 1600x1200, one network crops to 1184 rows and another resizes to them.
pub fn likely_grid(scene: &Scene, maps: &dyn MapSource) -> Result<Grid> {
    let views = scene.views();
    // Half a pixel's shift may not stand out. The networks save no normals, and our matcher does.
    let has_normals = views.first().map(|view| maps.normal_in_cam(view)).transpose()?.flatten().is_some();
    let mut grids = [Grid::Mvsnet, Grid::MvsnetResized, Grid::Frame];
    grids.rotate_right(usize::from(has_normals));
    let mut misses = [0.0; 3];
    for (index, view) in views.iter().enumerate().step_by(views.len().div_ceil(REFERENCES).max(1)) {
        let depth = maps.depth(view)?;
        if depth.size() == view.camera.intrinsics.size {
            break;
        }
        let camera = |grid: Grid, view: &View, map: &Image<f32>| grid.camera(&view.camera, map.size());
        let sample = (0..depth.size().area()).step_by((depth.size().area() / SAMPLES) | 1);
        let sample = sample.map(|at| {
            (DVec2::new((at % depth.width()) as f64, (at / depth.width()) as f64), f64::from(depth.pixels()[at]))
        });
        let sample: Vec<(DVec2, f64)> = sample.filter(|&(_, depth)| depth > 0.0 && depth.is_finite()).collect();
        let points: Vec<DVec3> =
            sample.iter().map(|&(pixel, z)| camera(Grid::Frame, view, &depth).unproject(pixel, z)).collect();
        for source in rank_sources(views, index, &points).iter().take(SOURCES).map(|source| &views[source.index]) {
            let source_depth = maps.depth(source)?;
            let cameras = grids.map(|grid| (camera(grid, view, &depth), camera(grid, source, &source_depth)));
            for &(pixel, z) in &sample {
                let trips_px = cameras.map(|(own, other)| round_trip_px(&own, pixel, z, &other, &source_depth));
                // A pixel that no grid brings back is hidden or wrong, and says nothing.
                if trips_px.iter().any(|&trip| trip < 0.5) {
                    misses.iter_mut().zip(trips_px).for_each(|(miss, trip)| *miss += trip.min(1.0));
                }
            }
        }
    }
    Ok(grids[(1..grids.len()).fold(0, |best, other| if misses[other] < MARGIN * misses[best] { other } else { best })])
}

/// How far from `pixel` it lands after going to `other` and back. NaN if it leaves the map.
fn round_trip_px(own: &Camera, pixel: DVec2, depth: f64, other: &Camera, other_depth: &Image<f32>) -> f64 {
    let there = other.project(own.unproject(pixel, depth)).0;
    let (x, y, share) = (there.x as usize, there.y as usize, there.fract());
    if !there.cmpge(DVec2::ZERO).all()
        || x >= other_depth.width().saturating_sub(1)
        || y >= other_depth.height().saturating_sub(1)
    {
        return f64::NAN;
    }
    let along_row =
        |y: usize| f64::from(other_depth[(x, y)]) * (1.0 - share.x) + f64::from(other_depth[(x + 1, y)]) * share.x;
    own.project(other.unproject(there, along_row(y) * (1.0 - share.y) + along_row(y + 1) * share.y)).0.distance(pixel)
}
