//! Fitting each plane to the disparities around it.
//!
//! Neighbours count by how precisely they were measured, less what a curved surface could add over their distance.
//! So sharp texture keeps its detail, while weak texture takes its plane from further and further around.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Context, Plane};
use crate::lanes::{LANES, only, splat};
use crate::patchmatch::field::{Band, COST, DISPARITY, EVIDENCE, Field, VARIANCE, VIEWS};
use crate::patchmatch::model;

#[simd]
pub(super) fn run<S: Simd>(simd: S, context: &Context, before: &Field, stride: usize, band: &mut Band) {
    let offsets: [isize; 2 * model::FIT_RADIUS + 1] =
        std::array::from_fn(|tap| (tap as isize - model::FIT_RADIUS as isize) * stride as isize);
    for y in band.rows() {
        let own_row = before.row(y as isize);
        for x in (0..before.size().width as isize).step_by(LANES) {
            let plane = Plane::load(simd, own_row, x);
            if !plane.exists().any_true() {
                continue;
            }
            let own_variance = own_row.load(simd, VARIANCE, x).max(model::MIN_VARIANCE);
            // The normal equations of the change in disparity (1) and in the two slopes (x, y).
            let zero = splat(simd, 0.0);
            let [mut w1, mut wx, mut wy, mut wxx, mut wxy, mut wyy, mut r1, mut rx, mut ry] = [zero; 9];
            for down in offsets {
                let row = before.row(y as isize + down);
                for right in offsets {
                    let (dx, dy) = (right as f32, down as f32);
                    let squared_distance = dx * dx + dy * dy;
                    let disparity = row.load(simd, DISPARITY, x + right);
                    let variance = row.load(simd, VARIANCE, x + right).max(model::MIN_VARIANCE)
                        + (model::BENDING_PX * squared_distance).powi(2);
                    let residual = disparity - plane.at(dx, dy);
                    let tolerance = (variance + own_variance + model::SLOPE_ERROR.powi(2) * squared_distance)
                        * model::OUTLIER_SIGMAS.powi(2);
                    let excess = (tolerance - residual * residual).max(0.0);
                    let weight = only(disparity.simd_gt(0.0), excess * excess / (tolerance * tolerance * variance));
                    let weighted = weight * residual;
                    (w1, wx, wy) = (w1 + weight, wx + weight * dx, wy + weight * dy);
                    (wxx, wxy, wyy) = (wxx + weight * (dx * dx), wxy + weight * (dx * dy), wyy + weight * (dy * dy));
                    (r1, rx, ry) = (r1 + weighted, rx + weighted * dx, ry + weighted * dy);
                }
            }
            // Eliminating the disparity leaves two equations.
            let per_weight = 1.0 / w1;
            let (mean_x, mean_y, ridge) = (wx * per_weight, wy * per_weight, w1 * model::FIT_RIDGE);
            let (xx, xy, yy) = (wxx - wx * mean_x + ridge, wxy - wx * mean_y, wyy - wy * mean_y + ridge);
            let (rx, ry) = (rx - r1 * mean_x, ry - r1 * mean_y);
            let per_determinant = 1.0 / (xx * yy - xy * xy);
            let (tilt_x, tilt_y) = ((yy * rx - xy * ry) * per_determinant, (xx * ry - xy * rx) * per_determinant);
            let fitted = Plane {
                disparity: plane.disparity + r1 * per_weight - tilt_x * mean_x - tilt_y * mean_y,
                slope_x: plane.slope_x + tilt_x,
                slope_y: plane.slope_y + tilt_y,
            };

            let mut row = band.row_mut(y);
            fitted.or(context.is_plausible(&fitted), &plane).store(&mut row, x, plane.exists());
            // Neighbouring windows overlap, so their errors are far from independent.
            row.store(VARIANCE, x, only(plane.exists(), (own_variance * per_weight).sqrt()));
            row.store(EVIDENCE, x, own_row.load(simd, EVIDENCE, x));
            row.store(COST, x, own_row.load(simd, COST, x));
            row.store(VIEWS, x, own_row.load(simd, VIEWS, x));
        }
    }
}
