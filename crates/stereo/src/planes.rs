//! One plane for each region of one colour.
//!
//! No pixel of a blank wall can be matched alone, but the costs of all of them, summed along a plane, can
//! single that plane out.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::Image;
use mvskit_geometry::glam::{Vec2, Vec3};
use mvskit_geometry::simd::level;
use rayon::prelude::*;

use crate::DisparityRange;
use crate::cost::{CAP, Costs, fill_costs};
use crate::lanes::LANES;
use crate::segments::segment;
use crate::sweep::Hint;

/// About this many pixels of an image are looked at.
const SAMPLES: usize = 40_000;
/// A region with fewer samples gets no plane.
const LEAST_SAMPLES: usize = 30;
/// The cost of a sample that a plane puts out of the other view's sight: that of a blank pixel's mismatch.
const UNSEEN: u8 = 14;
/// The first match follows noise, so even a true plane costs more than it does, by up to 2 a pixel.
/// A plane that costs this much more is wrong: the region is curved, or is two surfaces.
const REJECTED_EXCESS: f32 = 3.0;
/// The [`Hint::weight`] of a plane that is surely right.
const FULL_WEIGHT: u8 = 3;

/// The cost, for each sample, of a unit slope along x. Without it, a narrow region tilts to follow noise.
/// Slopes along y are free, as floors are common.
const TILT_COST: f32 = 1.5;

/// The slopes along x and y of the place in the search range, and that place at the origin.
type Plane = Vec3;

/// For each pixel, the plane of its region, as far as that plane explains the costs as well as `checked` does.
pub fn plane_prior(costs: &Costs, checked: &[Image<f32>; 2]) -> Image<Hint> {
    let (checked, other_checked) = costs.side.first(checked);
    let size = checked.size();
    let step = ((size.area() as f32 / SAMPLES as f32).sqrt().round() as usize).max(1);
    let mut labels = segment(costs.own);
    let mut areas = vec![0u32; size.area()];
    labels.pixels().iter().for_each(|&label| areas[label as usize] += 1);
    let mut regions = Vec::new();
    let slots: Vec<u32> = (areas.into_iter().map(|area| area as usize / (step * step)))
        .map(|samples| {
            if samples < LEAST_SAMPLES {
                return u32::MAX;
            }
            regions.push(Region::with_capacity(samples + samples / 8, costs.range.levels() + 2));
            regions.len() as u32 - 1
        })
        .collect();
    labels.pixels_mut().iter_mut().for_each(|label| *label = slots[*label as usize]);

    let mut lines = vec![[0; LANES]; costs.range.levels()];
    for y in (0..size.height).step_by(step) {
        let occluders = Occluders::new(costs, other_checked.row(y), labels.row(y));
        for left in (0..size.width).step_by(LANES) {
            dispatch!(level(), simd => fill_costs(simd, costs, left, y, UNSEEN, &mut lines));
            for x in (left.next_multiple_of(step)..size.width.min(left + LANES)).step_by(step) {
                if let Some(region) = regions.get_mut(labels[(x, y)] as usize) {
                    region.xs.push(x as f32);
                    region.ys.push(y as f32);
                    region.matched.push(checked[(x, y)] - costs.range.min as f32);
                    region.costs.push(CAP);
                    let start = region.costs.len();
                    region.costs.extend(lines.iter().map(|line| line[(x - left) % LANES]));
                    occluders.hide(x, labels[(x, y)], &mut region.costs[start..]);
                    region.costs.push(CAP);
                }
            }
        }
    }
    let planes: Vec<_> = regions.par_iter().map(|region| region.fit().unwrap_or_default()).collect();
    Image::from_fn(size, |x, y| {
        planes.get(labels[(x, y)] as usize).map_or_else(Hint::default, |&(plane, weight)| Hint {
            level: (plane.x * x as f32 + plane.y * y as f32 + plane.z + 0.5) as u16,
            weight,
        })
    })
}

/// Puts back into `filled` what was `matched` on a sure plane: that says more about a hole than its neighbours do.
pub fn keep_on_planes(filled: &mut Image<f32>, matched: &Image<f32>, hints: &Image<Hint>, range: DisparityRange) {
    for ((filled, &matched), hint) in filled.pixels_mut().iter_mut().zip(matched.pixels()).zip(hints.pixels()) {
        if hint.weight == FULL_WEIGHT && (matched - (range.min + i32::from(hint.level)) as f32).abs() <= 1.0 {
            *filled = matched;
        }
    }
}

/// What one row of the other view is known to show, in the order in which rising disparity meets it.
struct Occluders {
    /// The places in the range below this one are hidden.
    hidden_below: Vec<i32>,
    /// The region of this view that hides them.
    labels: Vec<u32>,
    /// The other view's pixel for the first place in the range of pixel x is at `origin + sign * x`.
    origin: isize,
    sign: isize,
}

impl Occluders {
    fn new(costs: &Costs, other_checked: &[f32], own_labels: &[u32]) -> Self {
        let (sign, min, width) = (costs.side.sign(), costs.range.min as isize, own_labels.len());
        let origin = if sign < 0 { width as isize - 1 } else { 0 };
        let (hidden_below, labels) = (0..(width + costs.range.levels()) as isize)
            .map(|at| {
                let column = origin + sign * (at + min);
                let shown = other_checked.get(column as usize).filter(|disparity| !disparity.is_nan());
                let disparity = (shown? + 0.5).floor() as isize;
                Some(((disparity - min - 2) as i32, *own_labels.get((column - sign * disparity) as usize)?))
            })
            .map(Option::unwrap_or_default)
            .unzip();
        Self { hidden_below, labels, origin, sign }
    }

    /// Sets the `costs` of pixel `x` to [`UNSEEN`] wherever a region other than its own would hide it.
    fn hide(&self, x: usize, label: u32, costs: &mut [u8]) {
        let start = (self.origin + self.sign * x as isize) as usize;
        let met = self.hidden_below[start..].iter().zip(&self.labels[start..]);
        for (place, (cost, (&hidden_below, &hider))) in (0..).zip(costs.iter_mut().zip(met)) {
            *cost = if (place < hidden_below) & (hider != label) { UNSEEN } else { *cost };
        }
    }
}

/// What is known at a sample of one region's pixels.
struct Region {
    xs: Vec<f32>,
    ys: Vec<f32>,
    /// The place in the range that the first match found, or NaN.
    matched: Vec<f32>,
    /// For each sample, the cost of each place in the range, between two that keep planes inside it.
    costs: Vec<u8>,
    levels: usize,
}

impl Region {
    fn with_capacity(samples: usize, levels: usize) -> Self {
        let [xs, ys, matched] = [(); 3].map(|()| Vec::with_capacity(samples));
        Self { xs, ys, matched, costs: Vec::with_capacity(samples * levels), levels }
    }

    fn costs_of(&self, sample: usize) -> &[u8] {
        &self.costs[sample * self.levels..][..self.levels]
    }

    /// About `count` of the samples, evenly spread.
    fn thinned(&self, count: usize) -> Self {
        let mut thinned = Self::with_capacity(count, self.levels);
        for sample in (0..self.xs.len()).step_by(self.xs.len().div_ceil(count) | 1) {
            thinned.xs.push(self.xs[sample]);
            thinned.ys.push(self.ys[sample]);
            thinned.costs.extend_from_slice(self.costs_of(sample));
        }
        thinned
    }

    fn cost(&self, plane: Plane) -> u32 {
        let tilt = plane.x.abs().min(0.5) * TILT_COST;
        dispatch!(level(), simd => cost_along(simd, self, plane)) + (tilt * (16 * self.xs.len()) as f32) as u32
    }

    /// The plane of least cost, and its weight.
    fn fit(&self) -> Option<(Plane, u8)> {
        let count = self.xs.len();
        let matched: Vec<usize> = (0..count).filter(|&sample| !self.matched[sample].is_nan()).collect();
        if matched.len() < LEAST_SAMPLES / 4 {
            return None;
        }
        let mut totals = vec![0u32; self.levels];
        for costs in self.costs.chunks(self.levels) {
            totals.iter_mut().zip(costs).for_each(|(total, &cost)| *total += u32::from(cost));
        }
        let facing = Plane::Z * ((0..self.levels).min_by_key(|&entry| totals[entry])? as f32 - 1.0);
        let through_matches = (1..=(count / 8).clamp(16, 256)).filter_map(|trial| {
            // Multiples of these three irrationals cover all triples evenly.
            let picks = [0.819_172_5, 0.671_043_6, 0.549_700_5].map(|stride: f64| (trial as f64 * stride).fract());
            self.through(picks.map(|pick| matched[(pick * matched.len() as f64) as usize]))
        });
        let rough = self.thinned(2000);
        let mut starts: Vec<_> = through_matches.chain([facing]).map(|plane| (rough.cost(plane), plane)).collect();
        starts.sort_by_key(|(cost, _)| *cost);
        let descended =
            starts.iter().take((1 + count / 300).min(4)).map(|(_, plane)| rough.descend(*plane, &[2.0, 1.0, 0.5]));
        let plane = self.descend(descended.min_by_key(|plane| self.cost(*plane))?, &[0.5, 0.25]);

        let excess = matched.iter().map(|&sample| {
            let cost_at = |place| interpolate(self.costs_of(sample), sixteenths(place, self.levels)) as i32;
            cost_at(plane.dot(Vec3::new(self.xs[sample], self.ys[sample], 1.0))) - cost_at(self.matched[sample])
        });
        let excess = excess.sum::<i32>() as f32 / (16 * matched.len()) as f32;
        Some((plane, FULL_WEIGHT.min(((REJECTED_EXCESS - excess) * 2.5) as u8)))
    }

    fn through(&self, samples: [usize; 3]) -> Option<Plane> {
        let [a, b, c] = samples.map(|sample| Vec3::new(self.xs[sample], self.ys[sample], self.matched[sample]));
        let normal = (b - a).cross(c - a);
        (normal.z.abs() > 0.5).then(|| Vec3::new(-normal.x, -normal.y, normal.dot(a)) / normal.z)
    }

    /// Shifts and tilts `plane` about the region's centre while that lowers its cost, by each of `steps_px` in turn.
    fn descend(&self, mut plane: Plane, steps_px: &[f32]) -> Plane {
        let points = || self.xs.iter().zip(&self.ys).map(|(&x, &y)| Vec2::new(x, y));
        let count = self.xs.len() as f32;
        let centre = points().sum::<Vec2>() / count;
        let variance = points().map(|point| (point - centre) * (point - centre)).sum::<Vec2>() / count + 1.0;
        let tilts =
            [Vec3::new(1.0, 0.0, -centre.x) / variance.x.sqrt(), Vec3::new(0.0, 1.0, -centre.y) / variance.y.sqrt()];
        let mut least = self.cost(plane);
        for &step in steps_px {
            for _ in 0..8 {
                let before = least;
                for change in [Plane::Z, tilts[0], tilts[1]].into_iter().flat_map(|unit| [unit * step, unit * -step]) {
                    let cost = self.cost(plane + change);
                    if cost < least {
                        (least, plane) = (cost, plane + change);
                    }
                }
                if least == before {
                    break;
                }
            }
        }
        plane
    }
}

/// Where a place in the range lies among a sample's `levels` costs, in sixteenths, and short of the last.
#[inline(always)]
fn sixteenths(place: f32, levels: usize) -> u32 {
    (place * 16.0 + 16.5).max(0.0).min((16 * levels - 17) as f32) as u32
}

/// Sixteen times the cost at a place given in sixteenths.
#[inline(always)]
fn interpolate(costs: &[u8], place: u32) -> u32 {
    let (pair, part) = (&costs[place as usize / 16..][..2], place % 16);
    u32::from(pair[0]) * (16 - part) + u32::from(pair[1]) * part
}

#[simd]
fn cost_along<S: Simd>(_: S, region: &Region, plane: Plane) -> u32 {
    let mut total = 0;
    let mut places = [0; LANES];
    let chunks = region.xs.chunks(LANES).zip(region.ys.chunks(LANES)).zip(region.costs.chunks(LANES * region.levels));
    for ((xs, ys), costs) in chunks {
        // Two loops, so that the first is vectorised.
        for (sample, (place, (x, y))) in (0..).zip(places.iter_mut().zip(xs.iter().zip(ys))) {
            *place =
                sample * 16 * region.levels as u32 + sixteenths(plane.x * x + plane.y * y + plane.z, region.levels);
        }
        total += places[..xs.len()].iter().map(|&place| interpolate(costs, place)).sum::<u32>();
    }
    total
}
