//! Averaging over regions of one colour, up to their edges.
//!
//! This is the recursive filter of Gastal and Oliveira's domain transform (2011), so its time does not depend on
//! its reach.

use glam::Vec4;
use mvskit_geometry::{Image, Size};

use super::grain::{Grain, MIN_GRAIN, greater, lesser, with_neighbour};

/// What a pixel hands on where nothing changes. The average then reaches about 15 pixels each way.
const MAX_LINK: f32 = 0.88;
/// A step of this many times the grain is an edge, and hands nothing on.
const EDGE_PER_GRAIN: f32 = 4.0;
/// That limit rises by this share of the boldest step nearby, around which JPEG rings.
const RINGING_SHARE: f32 = 0.04;
/// The second round goes round corners.
const ROUNDS: usize = 2;

/// How much of its value each pixel hands on to the next on its right, and to the next below.
pub(super) struct Links(pub [Image<f32>; 2]);

impl Links {
    pub fn new(grain: &Grain) -> Self {
        Self([0, 1].map(|axis| {
            let mut links = with_neighbour(&grain.own, 1 - axis as isize, axis as isize, lesser);
            let around = grain.steps[axis].pixels().iter().zip(grain.boldest.pixels());
            for (link, (step, boldest)) in links.pixels_mut().iter_mut().zip(around) {
                let ratio = step / (EDGE_PER_GRAIN * (*link + MIN_GRAIN) + RINGING_SHARE * boldest);
                *link = MAX_LINK * greater(1.0 - (ratio * ratio).powi(2), 0.0);
            }
            links
        }))
    }

    /// Replaces each value with a weighted mean of those around it.
    pub fn spread(&self, values: &mut Image<Vec4>) {
        let (Size { width, height }, [rightwards, downwards]) = (values.size(), &self.0);
        let values = values.pixels_mut();
        for _ in 0..ROUNDS {
            for (row, links) in values.chunks_exact_mut(width).zip(rightwards.pixels().chunks_exact(width)) {
                let mut carried = row[0];
                for (value, &link) in row[1..].iter_mut().zip(links) {
                    carried = value.lerp(carried, link);
                    *value = carried;
                }
                for (value, &link) in row[..width - 1].iter_mut().zip(links).rev() {
                    carried = value.lerp(carried, link);
                    *value = carried;
                }
            }
            for (y, is_down) in (0..height - 1).map(|y| (y, true)).chain((0..height - 1).rev().map(|y| (y, false))) {
                let (upper, lower) = values[y * width..][..2 * width].split_at_mut(width);
                let (from, to) = if is_down { (upper, lower) } else { (lower, upper) };
                from.iter().zip(to).zip(downwards.row(y)).for_each(|((&from, to), &link)| *to = to.lerp(from, link));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patchmatch::pyramid;

    #[test]
    fn values_mix_within_a_region_and_do_not_cross_its_edge() {
        let size = Size::new(40, 20);
        let image = Image::from_fn(size, |x, _| [if x < 20 { 200 } else { 180 }; 3]);
        let mut values = Image::from_fn(size, |x, y| Vec4::splat(if x < 20 { ((x + y) % 2) as f32 } else { 7.0 }));
        Links::new(&Grain::of(&pyramid::build(&image, None)[0])).spread(&mut values);
        assert!(values.row(10)[..20].iter().all(|value| (value.x - 0.5).abs() < 0.05));
        assert!(values.row(10)[20..].iter().all(|value| (value.x - 7.0).abs() < 1e-4));
    }
}
