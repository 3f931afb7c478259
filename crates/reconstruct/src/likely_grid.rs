//! Telling from depth maps how they lie on their larger images.

use glam::{DVec2, DVec3};
use mvskit_geometry::{Camera, Image, Intrinsics, Size};
use mvskit_scene::neighbours::rank_sources;
use mvskit_scene::{Scene, View};

use crate::fusion::{Grid, MapSource};
use crate::{Error, Result};

const REFERENCES: usize = 4;
const SOURCES: usize = 2;
const SAMPLES: usize = 3000;
/// Another grid replaces the usual one only if its round trips are this much shorter.
const MARGIN: f64 = 0.9;
/// Maps are refused if a reading that is no grid makes them this much shorter.
const FAULT_MARGIN: f64 = 0.6;
/// Fewer telling pixels than this prove no fault.
const LEAST_MISS_PX: f64 = 50.0;

/// One way in which maps may lie on their images.
#[derive(Clone, Copy)]
enum Reading {
    Grid(Grid),
    /// Cut out of the image after shrinking it by a whole factor, or else by the most that still covers the map.
    /// `before` is the share of the loss that lies left and above.
    Cropped {
        is_whole: bool,
        before: f64,
    },
    UpsideDown,
}

const FAULTS: [Reading; 4] = [
    Reading::UpsideDown,
    Reading::Cropped { is_whole: true, before: 0.5 },
    Reading::Cropped { is_whole: true, before: 0.0 },
    Reading::Cropped { is_whole: false, before: 0.5 },
];

impl Reading {
    fn camera(self, camera: &Camera, size: Size) -> Camera {
        let (full, sides) = (camera.intrinsics, |size: Size| DVec2::new(size.width as f64, size.height as f64));
        let intrinsics = match self {
            Self::Grid(grid) => return grid.camera(camera, size),
            Self::Cropped { is_whole, before } => {
                let most = (sides(full.size) / sides(size)).min_element();
                let factor = if is_whole { most.floor().max(1.0) } else { most };
                let centre_px = (full.centre_px - (sides(full.size) - sides(size) * factor) * before) / factor;
                Intrinsics { size, focal_px: full.focal_px / factor, centre_px, skew_px: full.skew_px / factor }
            }
            Self::UpsideDown => {
                let upright = full.resized(size);
                let centre_px = upright.centre_px.with_y(size.height as f64 - 1.0 - upright.centre_px.y);
                Intrinsics { focal_px: upright.focal_px * DVec2::new(1.0, -1.0), centre_px, ..upright }
            }
        };
        Camera { intrinsics, ..*camera }
    }
}

/// The grid under which the maps agree best with each other. It is an error if they are cropped or upside down.
///
/// Their size cannot tell: for 1600x1200, one network crops to 1184 rows and another resizes to them.
pub fn likely_grid(scene: &Scene, maps: &dyn MapSource) -> Result<Grid> {
    let views = scene.views();
    // Half a pixel's shift may not stand out. The networks save no normals, and our matcher does.
    let has_normals = views.first().map(|view| maps.normal_in_cam(view)).transpose()?.flatten().is_some();
    let mut grids = [Grid::Mvsnet, Grid::MvsnetResized, Grid::Frame];
    grids.rotate_right(usize::from(has_normals));
    let readings = [&grids.map(Reading::Grid)[..], &FAULTS].concat();
    let (mut misses, mut sizes) = (vec![0.0; readings.len()], [Size::new(0, 0); 2]);
    for (index, view) in views.iter().enumerate().step_by(views.len().div_ceil(REFERENCES).max(1)) {
        let depth = maps.depth(view)?;
        sizes = [depth.size(), view.camera.intrinsics.size];
        let camera = |reading: Reading, view: &View, map: &Image<f32>| reading.camera(&view.camera, map.size());
        let sample = (0..depth.size().area()).step_by((depth.size().area() / SAMPLES) | 1);
        let sample = sample.map(|at| {
            (DVec2::new((at % depth.width()) as f64, (at / depth.width()) as f64), f64::from(depth.pixels()[at]))
        });
        let sample: Vec<(DVec2, f64)> = sample.filter(|&(_, depth)| depth > 0.0 && depth.is_finite()).collect();
        let points: Vec<DVec3> =
            sample.iter().map(|&(pixel, z)| camera(readings[0], view, &depth).unproject(pixel, z)).collect();
        for source in rank_sources(views, index, &points).iter().take(SOURCES).map(|source| &views[source.index]) {
            let source_depth = maps.depth(source)?;
            let both = |&reading: &Reading| (camera(reading, view, &depth), camera(reading, source, &source_depth));
            let cameras: Vec<_> = readings.iter().map(both).collect();
            for &(pixel, z) in &sample {
                let trips_px: Vec<f64> =
                    cameras.iter().map(|(own, other)| round_trip_px(own, pixel, z, other, &source_depth)).collect();
                // A pixel that no reading brings back is hidden or wrong, and says nothing.
                if trips_px.iter().any(|&trip| trip < 0.5) {
                    misses.iter_mut().zip(trips_px).for_each(|(miss, trip)| *miss += trip.min(1.0));
                }
            }
        }
    }
    let best = (1..grids.len()).fold(0, |best, other| if misses[other] < MARGIN * misses[best] { other } else { best });
    let fault = (grids.len()..readings.len()).min_by(|&a, &b| misses[a].total_cmp(&misses[b]));
    match fault.filter(|&fault| misses[best] > LEAST_MISS_PX && misses[fault] < FAULT_MARGIN * misses[best]) {
        Some(fault) if matches!(readings[fault], Reading::UpsideDown) => Err(Error::UpsideDown),
        Some(_) => Err(Error::Cropped { map: sizes[0], image: sizes[1] }),
        None => Ok(grids[best]),
    }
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
