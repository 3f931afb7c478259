//! Seeking one patch in a band around its epipolar line.

use std::ops::Range;

use glam::{DMat2, DMat3, DVec2, DVec3, Vec2};
use mvskit_geometry::Camera;

use crate::neighbours::{Thumbnail, pixel_transfer};

const RADIUS: usize = 4;
const SIDE: usize = 2 * RADIUS + 1;
/// The band reaches this far to each side of the line.
const REACH_PX: usize = 7;
const ROWS: usize = 2 * REACH_PX + 1;
/// Correlations that differ by less than this are equally good.
const TIE: f32 = 0.02;
/// Positions along the line are scored this many at a time.
const LANES: usize = 16;

/// Grey values with mean 0 and length 1.
pub(super) struct Patch {
    values: [[f32; SIDE]; SIDE],
    pub contrast: f32,
}

impl Patch {
    /// With rows along `right`. `None` if it is flat or leaves the image.
    pub fn around(image: &Thumbnail, centre: Vec2, right: Vec2) -> Option<Self> {
        let first = centre - (right + right.perp()) * RADIUS as f32;
        let at = |x: usize, y: usize| image.sample(first + right * x as f32 + right.perp() * y as f32);
        let values: [[f32; SIDE]; SIDE] =
            std::array::from_fn(|y| std::array::from_fn(|x| at(x, y).unwrap_or(f32::NAN)));
        let mean = values.as_flattened().iter().sum::<f32>() / (SIDE * SIDE) as f32;
        let contrast = values.as_flattened().iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt();
        (contrast > SIDE as f32)
            .then(|| Self { values: values.map(|row| row.map(|value| (value - mean) / contrast)), contrast })
    }
}

/// The best place for a patch.
pub(super) struct Match {
    pub correlation: f32,
    /// In the source.
    pub pixel: Vec2,
    pub off_line_px: usize,
    /// Whether it fits about as well both on the line and clearly off it, as a repeated pattern does.
    pub is_ambiguous: bool,
    /// In the reference. `None` if the point would be behind a camera.
    pub depth: Option<f64>,
    /// The distance from where a point at infinity would be.
    pub parallax_px: f64,
    /// If a depth was given: its own parallax, and the best correlation within a pixel of where it puts the patch.
    pub warped: Option<(f64, f32)>,
}

/// Two views. A reference pixel p at depth z lands on `at_infinity * p + epipole / z`.
pub(super) struct Epipolar<'a> {
    images: [&'a Thumbnail; 2],
    at_infinity: DMat3,
    epipole: DVec3,
    zoom: f32,
}

impl<'a> Epipolar<'a> {
    pub fn new(images: [&'a Thumbnail; 2], [reference, source]: [&Camera; 2]) -> Self {
        let (at_infinity, epipole) = pixel_transfer(reference, source);
        let zoom = (reference.intrinsics.focal_px.x / source.intrinsics.focal_px.x) as f32;
        Self { images, at_infinity, epipole, zoom }
    }

    /// `None` if the line misses the source, or the patch is flat.
    pub fn seek(&self, corner: Vec2, depth: Option<f64>) -> Option<Match> {
        let far = self.at_infinity * corner.as_dvec2().extend(1.0);
        let (start, along, length) = self.clip(far.cross(self.epipole))?;
        // The direction in the reference that leads along the line.
        let middle = start + along * length as f64 / 2.0;
        let step = |column: DVec3| column.truncate() - middle * column.z;
        let jacobian = DMat2::from_cols(step(self.at_infinity.x_axis), step(self.at_infinity.y_axis));
        let right = (jacobian.inverse() * along).try_normalize()?.as_vec2() * self.zoom;
        let patch = Patch::around(self.images[0], corner, right)?;
        let scores = correlate(&patch, self.images[1], start.as_vec2(), along.as_vec2(), length);
        let stride = scores.len() / ROWS;
        let best = (0..scores.len()).reduce(|best, index| if scores[index] > scores[best] { index } else { best })?;

        let pixel = start + along * (best % stride) as f64;
        let towards = self.epipole.truncate() - pixel * self.epipole.z;
        let inverse_depth = (pixel * far.z - far.truncate()).dot(towards) / towards.length_squared();
        let is_in_front = inverse_depth > 0.0 && far.z + self.epipole.z * inverse_depth > 0.0;
        let parallax_px =
            |pixel: DVec2| if far.z > 0.0 { pixel.distance(far.truncate() / far.z) } else { f64::INFINITY };
        let warped = depth.map(|depth| {
            let landed = far + self.epipole / depth;
            let pixel = landed.truncate() / landed.z;
            let position = (pixel - start).dot(along);
            let columns = (0..length).filter(|&column| landed.z > 0.0 && (column as f64 - position).abs() < 1.5);
            let near = columns
                .flat_map(|column| [REACH_PX - 1, REACH_PX, REACH_PX + 1].map(|row| scores[row * stride + column]));
            (parallax_px(pixel), near.fold(0.0, f32::max))
        });
        let best_in =
            |rows: Range<usize>| scores[rows.start * stride..rows.end * stride].iter().copied().fold(0.0, f32::max);
        let (on_line, off_line) =
            (best_in(REACH_PX - 1..REACH_PX + 2), best_in(0..REACH_PX - 3).max(best_in(REACH_PX + 4..ROWS)));
        Some(Match {
            is_ambiguous: on_line.min(off_line) > scores[best] - TIE,
            correlation: scores[best],
            pixel: (pixel + along.perp() * ((best / stride) as f64 - REACH_PX as f64)).as_vec2(),
            off_line_px: (best / stride).abs_diff(REACH_PX),
            depth: is_in_front.then(|| inverse_depth.recip()),
            parallax_px: parallax_px(pixel),
            warped,
        })
    }

    /// Whether the source frames the point at this depth.
    pub fn frames(&self, corner: Vec2, depth: f64) -> bool {
        let landed = self.at_infinity * corner.as_dvec2().extend(1.0) + self.epipole / depth;
        landed.z > 0.0 && self.images[1].sample((landed.truncate() / landed.z).as_vec2()).is_some()
    }

    /// The start, direction and length of the part of a line that is in the source.
    fn clip(&self, line: DVec3) -> Option<(DVec2, DVec2, usize)> {
        let line = line / line.truncate().length();
        let (origin, along) = (-line.truncate() * line.z, line.truncate().perp());
        let size = self.images[1].grey.size();
        let corners = [DVec2::ZERO, DVec2::new(size.width as f64, size.height as f64)];
        let [low, high] = corners.map(|corner| (corner - origin) / along);
        let (enter, leave) = (low.min(high).max_element(), low.max(high).min_element());
        let length = leave - enter;
        (line.is_finite() && length > SIDE as f64 && length <= corners[1].length() + 1.0)
            .then(|| (origin + along * enter, along, length as usize))
    }
}

/// The normalised correlation at each position of the band, row by row. It is 0 outside the image.
fn correlate(patch: &Patch, image: &Thumbnail, start: Vec2, along: Vec2, length: usize) -> Vec<f32> {
    let stride = length.next_multiple_of(LANES);
    let first = start - along * RADIUS as f32 - along.perp() * (RADIUS + REACH_PX) as f32;
    let strip: Vec<Vec<f32>> = (0..ROWS + SIDE - 1)
        .map(|y| {
            let origin = first + along.perp() * y as f32;
            (0..stride + SIDE - 1)
                .map(|x| image.sample(origin + along * x as f32).map_or(f32::NAN, |grey| grey - 128.0))
                .collect()
        })
        .collect();
    let mut scores = Vec::with_capacity(ROWS * stride);
    for rows in strip.windows(SIDE) {
        let (mut sums, mut squares) = (vec![0.0f32; rows[0].len()], vec![0.0f32; rows[0].len()]);
        for row in rows {
            for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(row) {
                (*sum, *square) = (*sum + value, *square + value * value);
            }
        }
        for x in (0..stride).step_by(LANES) {
            let weighted = |total: [f32; LANES], values: &[f32], weights: &[f32; SIDE]| {
                let values = &values[x..x + LANES + SIDE - 1];
                (0..SIDE).fold(total, |total, tap| {
                    std::array::from_fn(|lane| total[lane] + weights[tap] * values[tap + lane])
                })
            };
            let dot = rows
                .iter()
                .zip(&patch.values)
                .fold([0.0; LANES], |total, (row, weights)| weighted(total, row, weights));
            let [sum, square] = [&sums, &squares].map(|columns| weighted([0.0; LANES], columns, &[1.0; SIDE]));
            scores.extend((0..LANES).map(|lane| {
                let spread = square[lane] - sum[lane] * sum[lane] / (SIDE * SIDE) as f32;
                if spread > (SIDE * SIDE) as f32 { dot[lane] / spread.sqrt() } else { 0.0 }
            }));
        }
    }
    scores
}
