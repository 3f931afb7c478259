//! From two cameras' decoded stripes to a cloud. The projector needs no calibration: it only labels the surface.

mod field;
mod matching;
mod triangulate;

use std::time::Instant;

use glam::{DVec3, Vec2, Vec3};
use mvskit_geometry::{Image, PointCloud, Rgb, Rigid, Size, upper_median};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::field::Field;
use self::triangulate::Pair;
use crate::gray::Decoded;
use crate::{Error, Optics, Result};

/// A surface that a camera sees at more than about 80 degrees from its normal is measured poorly.
const MIN_COSINE: f32 = 0.17;
/// With fewer matches, the cameras did not see one thing.
const FEWEST_MATCHES: usize = 20;

/// Which matches to keep.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatchOptions {
    /// How far the two rays of a point may miss each other, in pixels at that distance.
    pub max_gap_px: f32,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { max_gap_px: 1.0 }
    }
}

impl MatchOptions {
    /// Whether the options are in range.
    pub fn check(&self) -> Result<()> {
        if self.max_gap_px > 0.0 && self.max_gap_px.is_finite() { Ok(()) } else { Err(Error::MaxGap(self.max_gap_px)) }
    }
}

/// A camera at one position, and what it saw.
#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    /// The camera.
    pub optics: &'a Optics,
    /// Its pose.
    pub cam_from_world: Rigid,
    /// Of photographs as they were taken, with their distortion.
    pub decoded: &'a Decoded,
}

/// What one position measured.
#[derive(Debug, Clone)]
pub struct Scan {
    /// At most one point for each pixel of the right camera, in the world's frame.
    pub cloud: PointCloud,
    /// The right camera's centre.
    pub scanner_mm: DVec3,
    /// What became of its pixels.
    pub summary: Summary,
    /// The time spent on finding each pixel in the other image.
    pub matching_seconds: f64,
}

/// What became of the right camera's decoded pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Summary {
    /// Those that became points.
    pub points: usize,
    /// Those at an outline or a shadow in either image, or hidden from the left camera.
    pub unmatched: usize,
    /// Those whose rays miss each other.
    pub missed: usize,
    /// Those on a surface that a camera sees edge on, or with no neighbours.
    pub grazing: usize,
    /// The median distance by which rays miss each other, before any is rejected.
    pub median_gap_px: f32,
}

/// Matches and triangulates. `colours` is a photograph by the right camera.
pub fn scan(
    left: View,
    right: View,
    projector: Size,
    colours: Option<&Image<Rgb>>,
    options: &MatchOptions,
) -> Result<Scan> {
    options.check()?;
    let sizes = [left, right].into_iter().flat_map(|view| view.decoded.maps.each_ref().map(|map| (map.size(), view)));
    for (taken, view) in sizes.chain(colours.map(|colours| (colours.size(), right))) {
        if taken != view.optics.intrinsics.size {
            return Err(Error::Uncalibrated { taken, calibrated: view.optics.intrinsics.size });
        }
    }
    let start = Instant::now();
    let matches = {
        let (left, right) = rayon::join(|| Field::new(left.decoded), || Field::new(right.decoded));
        if left.is_mirrored != right.is_mirrored {
            return Err(Error::Mirrored);
        }
        matching::matches(&right, &left, projector)
    };
    let matching_seconds = start.elapsed().as_secs_f64();

    let world_from_right = right.cam_from_world.inverse();
    let pair = Pair::new([left.optics, right.optics], right.cam_from_world * left.cam_from_world.inverse());
    let matched = matches.pixels().par_iter().filter(|found| found.is_finite()).count();
    let median_gap_px = check_gaps(&pair, &matches, matched, options)?;

    let mut points = Image::filled(matches.size(), Vec3::NAN);
    let triangulate = |(y, row): (usize, &mut [Vec3])| {
        let found = row.iter_mut().zip(matches.row(y)).enumerate().filter(|(_, (_, found))| found.is_finite());
        let met = found.map(|(x, (point, &found))| (point, pair.meet(found, Vec2::new(x as f32, y as f32))));
        met.filter(|(_, (_, gap_px))| *gap_px <= options.max_gap_px).map(|(point, (met, _))| *point = met).count()
    };
    let met: usize = points.pixels_mut().par_chunks_mut(matches.width()).enumerate().map(triangulate).sum();
    drop(matches);

    let cloud = oriented(&points, pair.left_centre, world_from_right, colours);
    let (points, unmatched) = (cloud.positions.len(), right.decoded.summary.decoded.saturating_sub(matched));
    let summary = Summary { points, unmatched, missed: matched - met, grazing: met - points, median_gap_px };
    Ok(Scan { cloud, scanner_mm: world_from_right.translation, summary, matching_seconds })
}

/// The median gap between rays, unless it shows that the calibration is not that of these photographs.
fn check_gaps(pair: &Pair, matches: &Image<Vec2>, matched: usize, options: &MatchOptions) -> Result<f32> {
    let pixel = |index: usize| Vec2::new((index % matches.width()) as f32, (index / matches.width()) as f32);
    let found = matches.pixels().iter().enumerate().filter(|(_, found)| found.is_finite());
    let sample: Vec<_> = found.step_by(1 + matched / 4000).map(|(index, &found)| [found, pixel(index)]).collect();
    let gap = |left: usize| {
        upper_median(&mut Vec::from_iter(sample.iter().map(|pixels| pair.meet(pixels[left], pixels[1 - left]).1)))
    };
    let (Some(gap_px), Some(swapped_px), FEWEST_MATCHES..) = (gap(0), gap(1), matched) else {
        return Err(Error::NoOverlap);
    };
    if swapped_px < gap_px / 3.0 {
        Err(Error::Swapped { gap_px, swapped_px })
    } else if gap_px > options.max_gap_px {
        Err(Error::Stale { gap_px, max_gap_px: options.max_gap_px })
    } else {
        Ok(gap_px)
    }
}

/// The points that face both cameras, with normals from their neighbours in the image.
fn oriented(
    points: &Image<Vec3>,
    left_centre: Vec3,
    world_from_cam: Rigid,
    colours: Option<&Image<Rgb>>,
) -> PointCloud {
    let rotation = world_from_cam.rotation.as_mat3();
    let at = |x: usize, y: usize| if x < points.width() && y < points.height() { points[(x, y)] } else { Vec3::NAN };
    let row = |y: usize| {
        let one = |x: usize| {
            let point = Some(points[(x, y)]).filter(|point| point.is_finite())?;
            let or_own = |other: Vec3| if other.is_finite() { other } else { point };
            let across = or_own(at(x + 1, y)) - or_own(at(x.wrapping_sub(1), y));
            let normal = (or_own(at(x, y + 1)) - or_own(at(x, y.wrapping_sub(1)))).cross(across).try_normalize()?;
            let faces = |towards: Vec3| normal.dot(towards) > MIN_COSINE * towards.length();
            (faces(-point) && faces(left_centre - point)).then(|| {
                let colour = colours.map_or([0; 3], |colours| colours[(x, y)]);
                ((world_from_cam * point.as_dvec3()).as_vec3().to_array(), (rotation * normal).to_array(), colour)
            })
        };
        (0..points.width()).filter_map(one).collect::<(Vec<_>, Vec<_>, Vec<_>)>()
    };
    let rows: Vec<_> = (0..points.height()).into_par_iter().map(row).collect();
    let count = rows.iter().map(|row| row.0.len()).sum();
    let (mut positions, mut normals, mut all_colours) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for row in rows {
        positions.extend(row.0);
        normals.extend(row.1);
        all_colours.extend(row.2);
    }
    PointCloud { positions: positions.into(), normals: Some(normals), colors: colours.map(|_| all_colours) }
}
