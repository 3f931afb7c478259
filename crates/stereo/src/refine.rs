//! Disparity between whole pixels.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::Image;
use mvskit_geometry::simd::level;
use rayon::prelude::*;

use crate::features::{Features, plane};
use crate::filter::{Bordered, Guide, WIDE, store};

/// A disparity that one pixel argues for, and how firmly.
#[derive(Clone, Copy)]
struct Vote {
    disparity: f32,
    weight: f32,
}

/// Takes one Lucas-Kanade step at each pixel, and then the plane that best fits the steps of its neighbours.
pub fn refine(disparity: &mut Image<f32>, checked: &Image<f32>, features: &[Features; 2], guide: &Guide) {
    let size = disparity.size();
    let mut votes = disparity.map(|&disparity| Vote { disparity, weight: 0.03 });
    votes.pixels_mut().par_chunks_mut(size.width).enumerate().for_each(|(y, row)| {
        let [left, right] = features.each_ref().map(|view| &view.row(plane::GRADIENT, y)[..size.width]);
        for (x, (vote, checked)) in row.iter_mut().zip(checked.row(y)).enumerate() {
            if (checked - vote.disparity).abs() <= 1.5 {
                *vote = aligned(left, right, x, vote.disparity).unwrap_or(*vote);
            }
        }
    });
    let values = Bordered::of(disparity, guide.reach);
    let targets = Bordered::new(size, guide.reach, 0.0, |y| votes.row(y).iter().map(|vote| vote.disparity));
    let weights = Bordered::new(size, guide.reach, 0.0, |y| votes.row(y).iter().map(|vote| vote.weight));
    disparity.pixels_mut().par_chunks_mut(size.width).enumerate().for_each(|(y, row)| {
        dispatch!(level(), simd => fit_row(simd, [&values, &targets, &weights], guide, y, row));
    });
}

/// Where the signal `left` at `x` meets `right`, starting from `disparity`. `None` at the ends of the rows.
#[inline]
fn aligned(left: &[u8], right: &[u8], x: usize, disparity: f32) -> Option<Vote> {
    let match_x = x as f32 - disparity;
    let (column, part) = (match_x as usize, match_x - match_x as usize as f32);
    let left = left.get(x.checked_sub(1)?..)?.first_chunk::<3>()?.map(f32::from);
    let right = right.get(column.checked_sub(1)?..)?.first_chunk::<4>()?.map(f32::from);
    let residual = right[1] + part * (right[2] - right[1]) - left[1];
    let slope = 0.25 * (left[2] - left[0] + (1.0 - part) * (right[2] - right[0]) + part * (right[3] - right[1]));
    let (strength, noise) = (slope * slope, 2.0);
    let step = (residual * slope / (strength + noise)).clamp(-0.5, 0.5);
    Some(Vote { disparity: disparity + step, weight: 0.2 + strength / (strength + noise + residual * residual) })
}

#[simd]
fn fit_row<S: Simd>(simd: S, [values, targets, weights]: [&Bordered; 3], guide: &Guide, y: usize, row: &mut [f32]) {
    let zero = f32x16::splat(simd, 0.0);
    for (x, pixels) in (0..).step_by(WIDE).zip(row.chunks_mut(WIDE)) {
        let own = values.at(simd, x, y, (0, 0));
        // Weighted sums of 1, of the offsets x and y, of the disparity d, and of their products.
        let [mut sum, mut sum_x, mut sum_y, mut sum_d] = [zero; 4];
        let [mut sum_xx, mut sum_xy, mut sum_yy, mut sum_xd, mut sum_yd] = [zero; 5];
        for &offset in &guide.offsets {
            let (dx, dy) = (offset.0 as f32, offset.1 as f32);
            let same_surface = (values.at(simd, x, y, offset) - own).abs().simd_le(1.5 + 0.1 * (dx.abs() + dy.abs()));
            let weight = guide.likeness(simd, x, y, offset, 40.0) * weights.at(simd, x, y, offset);
            let weight = same_surface.select(weight, zero);
            let (along_x, along_y, rise) = (weight * dx, weight * dy, weight * (targets.at(simd, x, y, offset) - own));
            (sum, sum_x, sum_y, sum_d) = (sum + weight, sum_x + along_x, sum_y + along_y, sum_d + rise);
            (sum_xx, sum_xy, sum_yy) = (sum_xx + along_x * dx, sum_xy + along_x * dy, sum_yy + along_y * dy);
            (sum_xd, sum_yd) = (sum_xd + rise * dx, sum_yd + rise * dy);
        }
        let (mean_x, mean_y, mean_d) = (sum_x / sum, sum_y / sum, sum_d / sum);
        // The added 1 keeps the plane level across a surface one pixel thin.
        let (xx, yy) = (sum_xx / sum - mean_x * mean_x + 1.0, sum_yy / sum - mean_y * mean_y + 1.0);
        let (xy, xd, yd) =
            (sum_xy / sum - mean_x * mean_y, sum_xd / sum - mean_x * mean_d, sum_yd / sum - mean_y * mean_d);
        let tilt = (mean_x * (yy * xd - xy * yd) + mean_y * (xx * yd - xy * xd)) / (xx * yy - xy * xy);
        store(own + mean_d - tilt, pixels);
    }
}
