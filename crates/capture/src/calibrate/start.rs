//! First estimates in closed form (Zhang, "A flexible new technique for camera calibration", 2000).

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Rigid, Size};
use nalgebra::{SMatrix, SVector};

use super::adjust::{Mark, TERMS};
use crate::Optics;

/// From the board's plane to `seen`, by the normalised direct linear transform.
fn homography(marks: &[Mark], seen: impl Fn(DVec2) -> DVec2) -> Option<DMat3> {
    let normaliser = |points: &[DVec2]| {
        let middle = points.iter().sum::<DVec2>() / points.len() as f64;
        let spread = points.iter().map(|point| point.distance(middle)).sum::<f64>() / points.len() as f64;
        DMat3::from_scale(DVec2::splat(spread.recip())) * DMat3::from_translation(-middle)
    };
    let (from, to): (Vec<_>, Vec<_>) = marks.iter().map(|mark| (mark.point_mm.truncate(), seen(mark.at_px))).unzip();
    let (unit_from_board, unit_from_seen) = (normaliser(&from), normaliser(&to));
    let (mut normal, mut sums) = (SMatrix::<f64, 8, 8>::zeros(), SVector::<f64, 8>::zeros());
    for (from, to) in from.into_iter().zip(to) {
        let (DVec2 { x, y }, DVec2 { x: u, y: v }) =
            (unit_from_board.transform_point2(from), unit_from_seen.transform_point2(to));
        for (row, value) in
            [([x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y], u), ([0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y], v)]
        {
            let row = SVector::from(row);
            normal += row * row.transpose();
            sums += row * value;
        }
    }
    let entries = normal.cholesky()?.solve(&sums);
    let unit = DMat3::from_cols_array(&std::array::from_fn(|index| entries.get(index).copied().unwrap_or(1.0)));
    Some(unit_from_seen.inverse() * unit.transpose() * unit_from_board).filter(DMat3::is_finite)
}

/// A centred camera with square pixels and no distortion, for which the boards' axes are most nearly orthonormal.
pub fn first_terms<'a>(boards: impl Iterator<Item = &'a [Mark]>, size: Size) -> [f64; TERMS] {
    let centre = (DVec2::new(size.width as f64, size.height as f64) - 1.0) / 2.0;
    let side = size.width.max(size.height) as f64;
    // Each constraint reads a + b f² = 0.
    let (mut ab, mut aa) = (0.0, 0.0);
    for homography in boards.filter_map(|marks| homography(marks, |pixel| (pixel - centre) / side)) {
        let (x, y) = (homography.x_axis, homography.y_axis);
        for (first, second) in [(x, y), (x + y, x - y)].map(|(a, b)| (a.normalize(), b.normalize())) {
            let a = first.truncate().dot(second.truncate());
            ab += a * first.z * second.z;
            aa += a * a;
        }
    }
    // Strong distortion can leave no solution, and adjusting then starts from an ordinary lens.
    let focal = Some((-aa / ab).sqrt()).filter(|focal| (0.1..100.0).contains(focal)).unwrap_or(1.0) * side;
    [focal, focal, centre.x, centre.y, 0.0, 0.0, 0.0, 0.0, 0.0]
}

/// `cam_from_board`. `None` if the marks lie on a line.
pub fn pose(marks: &[Mark], optics: &Optics) -> Option<Rigid> {
    let slope = |pixel| optics.ray(pixel).unwrap_or_else(|| optics.intrinsics.ray(pixel)).truncate();
    let homography = homography(marks, slope)?;
    let middle = marks.iter().map(|mark| mark.point_mm).sum::<DVec3>() / marks.len() as f64;
    let (x, y) = (homography.x_axis.normalize(), homography.y_axis.normalize());
    // The diagonals of two unit vectors are at right angles, so the axes are rebuilt from them.
    let (sum, difference) = ((x + y).normalize(), (x - y).normalize());
    let (x, y) = ((sum + difference).normalize(), (sum - difference).normalize());
    let rotation = DMat3::from_cols(x, y, x.cross(y));
    let scale = (homography.x_axis.length() * homography.y_axis.length()).sqrt();
    let translation = homography * middle.with_z(1.0) / scale - rotation * middle;
    (rotation.is_finite() && translation.is_finite()).then_some(Rigid { rotation, translation })
}
