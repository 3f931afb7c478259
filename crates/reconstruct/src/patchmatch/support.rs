//! Which parts of a view show a surface at all.
//!
//! One window of faint texture cannot be told from one of noise, but a few hundred can: their evidence averages to
//! more than 0. A window that holds a bold edge only matches that edge, so it has no say about the surface beside it.

use glam::{Vec2, Vec3, Vec4};
use mvskit_geometry::Image;

use super::field::{DISPARITY, EVIDENCE, Field, SLOPE_X, SLOPE_Y};
use super::grain::{Grain, MIN_GRAIN, greater, lesser};
use super::pyramid::Picture;
use super::spread::Links;

/// A window counts half if its boldest step is this many times its own surface's grain.
const FOREIGN_PER_GRAIN: f32 = 3.5;
/// No one window's evidence counts beyond these.
const LEAST_EVIDENCE: f32 = -0.1;
const MOST_EVIDENCE: f32 = 0.8;
/// Anything fixed to the lens, such as vignetting or dust, matches at a disparity under this.
const INFINITY_PX: f32 = 1.0;
/// A search finds some evidence even in noise, but not on one surface. So a plane is compared with those this far off,
const LEVER_PX: usize = 5;
/// and if it misses them all by this much,
const BREAK_PX: f32 = 1.5;
/// it loses this much evidence.
const BREAK_PRICE: f32 = 0.6;
/// The weight of an assumed window without evidence, which decides where there is hardly any other.
const PRIOR_WEIGHT: f32 = 0.02;
/// A pixel is blank if the mean evidence around it is under this, at a coarse stage and at the last one,
const MIN_COARSE_EVIDENCE: f32 = 0.03;
const MIN_EVIDENCE: f32 = 0.05;
/// if the windows around it have at least this weight on average,
const MIN_BLANK_WEIGHT: f32 = 0.1;
/// and if its grain is under this. Bold texture that fails to match is for fusion to judge.
const MAX_BLANK_GRAIN: f32 = 8.0;
/// Evidence from windows of less weight than this is mostly that of the edges around them, and is handed on in part.
const MIN_HANDED_WEIGHT: f32 = 0.15;
/// A finer scale searches a blank pixel again if it finds a step of this many times the grain, plus these levels.
const WAKING_PER_GRAIN: f32 = 10.0;
const WAKING_LEVELS: f32 = 3.0;

/// An object's edge lends its depth to the smooth surface behind it, as a halo. That is a pixel of less weight and
/// grain than these,
const MAX_HALO_WEIGHT: f32 = 0.3;
const MAX_HALO_GRAIN: f32 = 3.0;
/// which lies this far in front of its region's plane, if that has this much evidence.
const MIN_HALO_GAP_PX: f32 = 2.0;
const MIN_HALO_PLANE_EVIDENCE: f32 = 0.02;
/// The variance of the region's plane, which it gets instead.
const HALO_VARIANCE: f32 = 0.5;

/// What is known of a view's pixels before a stage.
pub(super) struct Prior {
    pub grain: Grain,
    /// False outside the mask, and on what the stage before found blank.
    pub searched: Image<bool>,
    /// From the stages before. A coarser scale has less noise, and sees what a finer one cannot.
    evidence: Image<f32>,
}

impl Prior {
    /// Reads it from `field`, and removes the planes that are not to be searched.
    pub fn take(field: &mut Field, picture: &Picture) -> Self {
        let (grain, mut evidence, mut searched) =
            (Grain::of(picture), field.image(EVIDENCE), picture.foreground.clone());
        let pixels = searched.pixels_mut().iter_mut().zip(evidence.pixels_mut()).zip(grain.boldest.pixels());
        for ((is_searched, evidence), &boldest) in pixels {
            *is_searched &= (*evidence >= 0.0) | (boldest > WAKING_LEVELS - *evidence * WAKING_PER_GRAIN);
            *evidence = greater(*evidence, 0.0);
        }
        field.remove_planes(|x, y, _| !searched.row(y)[x]);
        Self { grain, searched, evidence }
    }
}

/// What is known of them after it.
pub(super) struct Support {
    pub links: Links,
    pub is_blank: Image<bool>,
    /// The mean over the pixel's region, as far as the next stage is to trust it.
    evidence: Image<f32>,
}

impl Support {
    /// Weighs the evidence in `field`, and replaces its halos.
    pub fn weigh(field: &mut Field, picture: &Picture, prior: &Prior, is_last_stage: bool) -> Self {
        let (size, grain, links) = (field.size(), &prior.grain, Links::new(&prior.grain));
        let mut weights = picture.foreground.map(|&is_set| f32::from(is_set));
        for ((weight, boldest), own) in
            weights.pixels_mut().iter_mut().zip(grain.boldest.pixels()).zip(grain.own.pixels())
        {
            *weight /= 1.0 + (boldest / (FOREIGN_PER_GRAIN * (own + MIN_GRAIN))).powi(6);
        }
        // Weighted sums: of the evidence, the earlier evidence and 1; and of the plane and 1.
        let (mut sums, mut planes) = (Vec::with_capacity(size.area()), Vec::with_capacity(size.area()));
        for y in 0..size.height {
            let [disparity, slope_x, slope_y, evidence] =
                [DISPARITY, SLOPE_X, SLOPE_Y, EVIDENCE].map(|channel| field.channel(y, channel));
            let (weights, earlier) = (weights.row(y), prior.evidence.row(y));
            for (x, broken) in brokenness(field, y).into_iter().enumerate() {
                let evidence =
                    greater(lesser(evidence[x] - BREAK_PRICE * broken * broken, MOST_EVIDENCE), LEAST_EVIDENCE);
                let evidence = if disparity[x] > INFINITY_PX { evidence } else { 0.0 };
                sums.push(Vec3::new(evidence, earlier[x], 1.0).extend(0.0) * weights[x]);
                let slope = Vec2::new(slope_x[x], slope_y[x]);
                let plane = slope.extend(disparity[x] - slope.dot(Vec2::new(x as f32, y as f32)));
                let trust = weights[x] * (1.0 - broken).powi(4) * greater(evidence, earlier[x]);
                planes.push(plane.extend(1.0) * if disparity[x] > 0.0 { trust } else { 0.0 });
            }
        }
        let [sums, planes] = [sums, planes].map(|values| {
            let mut image = Image::from_pixels(size, values).expect("each pixel has one");
            links.spread(&mut image);
            image
        });
        let mut evidence = sums.map(|sum| greater(sum.x, sum.y) / (sum.z + PRIOR_WEIGHT));
        let least = if is_last_stage { MIN_EVIDENCE } else { MIN_COARSE_EVIDENCE };
        let mut is_blank = picture.foreground.clone();
        let pixels = is_blank.pixels_mut().iter_mut().zip(evidence.pixels()).zip(sums.pixels()).zip(grain.own.pixels());
        for (((is_blank, &evidence), sum), &own) in pixels {
            *is_blank &= (evidence < least) & (sum.z > MIN_BLANK_WEIGHT) & (own < MAX_BLANK_GRAIN);
        }
        for y in 0..size.height {
            let (weights, own, is_blank) = (weights.row(y), grain.own.row(y), is_blank.row(y));
            for (x, &sum) in planes.row(y).iter().enumerate() {
                if (weights[x] < MAX_HALO_WEIGHT) & (own[x] < MAX_HALO_GRAIN) & !is_blank[x] {
                    replace_if_halo(field, (x, y), sum);
                }
            }
        }
        for (evidence, sum) in evidence.pixels_mut().iter_mut().zip(sums.pixels()) {
            *evidence *= lesser(sum.z * (1.0 / MIN_HANDED_WEIGHT), 1.0).powi(2);
        }
        Self { links, is_blank, evidence }
    }

    /// Leaves in `field` what the next stage's [`Prior`] is read from.
    pub fn hand_on(&self, field: &mut Field, grain: &Grain) {
        for y in 0..field.size().height {
            let known = self.is_blank.row(y).iter().zip(self.evidence.row(y)).zip(grain.own.row(y));
            for (stored, ((&is_blank, &evidence), own)) in field.channel_mut(y, EVIDENCE).iter_mut().zip(known) {
                *stored = if is_blank { -own - 0.01 } else { greater(evidence, 0.0) };
            }
        }
    }
}

/// For each pixel of row `y`, how far its plane misses the surface on its four sides, from 0 to 1.
fn brokenness(field: &Field, y: usize) -> Vec<f32> {
    let [disparity, slope_x, slope_y] = [DISPARITY, SLOPE_X, SLOPE_Y].map(|channel| field.channel(y, channel));
    let mut broken = vec![0.0; disparity.len()];
    for (right, down) in [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|(x, y)| (x * LEVER_PX as isize, y * LEVER_PX as isize))
    {
        let (others, slopes) =
            (field.row(y as isize + down).shifted(DISPARITY, right), if down == 0 { slope_x } else { slope_y });
        for (((broken, own), slope), &other) in broken.iter_mut().zip(disparity).zip(slopes).zip(others) {
            let gap = (other - own - slope * (right + down) as f32).abs();
            *broken += if other > 0.0 { 0.25 * lesser(gap * (1.0 / BREAK_PX), 1.0) } else { 0.0 };
        }
    }
    broken
}

/// `sum` is the weighted sum of its region's planes, and then of the weights.
fn replace_if_halo(field: &mut Field, (x, y): (usize, usize), sum: Vec4) {
    let plane = sum.truncate() / sum.w;
    let behind = plane.dot(Vec3::new(x as f32, y as f32, 1.0));
    if sum.w > MIN_HALO_PLANE_EVIDENCE && behind > 0.0 && field.channel(y, DISPARITY)[x] > behind + MIN_HALO_GAP_PX {
        field.assume_plane((x, y), plane, HALO_VARIANCE);
    }
}
