//! Exact nearest neighbours, from a tree of tight boxes with sixteen children a node.
//!
//! Tight boxes keep queries far from the surface cheap, and outliers and holes are such queries.

mod build;
mod search;
mod several;

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec3;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Bounds, Cancelled, PositionSlice, Positions, Progress, Silent, simd, upper_median};
use rayon::prelude::*;

use crate::lanes::{self, LANES};
use crate::{Error, Result, check_count};

/// A cloud, sorted in space for searching. The same order makes it quick as a set of queries.
pub struct PointIndex {
    points: Positions,
    input_indices: Vec<u32>,
    bounds: Bounds,
    frame: Frame,
    /// x, y and z of `points` in `frame`, padded so that sixteen can be loaded from any position.
    narrowed: [Vec<f32>; 3],
    root: Node,
    /// The sizes of the runs of `points` that the lowest nodes hold.
    block_sizes: Vec<u32>,
}

/// The result of a search.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// Its position in the cloud that the index was built from. Of equally near points, it is any.
    pub index: usize,
    /// The point.
    pub point: DVec3,
    /// The distance to it, computed in f64.
    pub distance: f64,
}

/// Centres and scales a cloud, so that f32 resolves it in any unit and at any offset.
#[derive(Clone, Copy)]
struct Frame {
    origin: DVec3,
    scale: f64,
}

impl Frame {
    fn fitting(points: PositionSlice) -> Self {
        let sample = points.spread_sample(128);
        let median = |value: &dyn Fn(&DVec3) -> f64| {
            upper_median(&mut sample.iter().map(value).collect::<Vec<_>>()).unwrap_or_default()
        };
        let origin = DVec3::from_array([0, 1, 2].map(|axis| median(&|point| point[axis])));
        let spread = median(&|point| (*point - origin).abs().max_element());
        Self { origin, scale: if spread.is_normal() { spread.recip() } else { 1.0 } }
    }

    #[inline(always)]
    fn narrow(&self, point: DVec3) -> [f32; 3] {
        lanes::narrow((point - self.origin) * self.scale)
    }
}

#[repr(C, align(64))]
struct Node {
    /// The lowest and the highest corner of each child's box.
    corners: [[[f32; LANES]; 3]; 2],
    /// One bit for each child.
    occupied: u64,
    /// Empty in the lowest nodes, whose child `k` is the sixteen points from `points.start + 16 k`.
    children: Vec<Node>,
    points: Range<usize>,
}

impl PointIndex {
    /// Indexes a copy of `points`, which must be finite.
    pub fn new(points: PositionSlice) -> Result<Self> {
        Self::cancellable(points, &Silent)
    }

    /// [`new`](Self::new) for clouds of any size: `progress` can stop it.
    pub fn cancellable(points: PositionSlice, progress: &dyn Progress) -> Result<Self> {
        check_count(points)?;
        if points.is_finite() { Ok(build::index(points, progress)?) } else { Err(Error::NotFinite) }
    }

    /// The points, in the index's own order.
    pub fn points(&self) -> PositionSlice<'_> {
        self.points.as_slice()
    }

    /// For each of [`points`](Self::points), its position in the input.
    pub fn input_indices(&self) -> &[u32] {
        &self.input_indices
    }

    /// The box around the points.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// The point nearest to `query`, if one is at `limit` or closer.
    pub fn nearest(&self, query: DVec3, limit: f64) -> Option<Neighbour> {
        if !query.is_finite() || !self.bounds.grown(limit * 1.001).touches(Bounds { min: query, max: query }) {
            return None;
        }
        let (position, distance) = dispatch!(simd::level(), simd => search::one(simd, self, query, limit));
        (distance <= limit && distance.is_finite()).then(|| Neighbour {
            index: self.input_indices[position] as usize,
            point: self.points.get(position),
            distance,
        })
    }

    /// For each of `queries.points()`, the distance to the nearest point of this index.
    ///
    /// It is infinite where that is above `limit`, and NaN for the queries that `wanted` turns down.
    /// Advances `progress` by one for each query.
    pub fn distances_from(
        &self,
        queries: &PointIndex,
        wanted: &(dyn Fn(DVec3) -> bool + Sync),
        limit: f64,
        progress: &dyn Progress,
    ) -> Result<Vec<f64>, Cancelled> {
        let mut distances = zeroed_vec(queries.points.len());
        let batches = queries.batches(&mut distances);
        batches.into_par_iter().with_max_len(1).try_for_each(|(first, block_sizes, distances)| {
            progress.check()?;
            let batch = search::Batch { points: queries.points(), first, block_sizes, wanted, limit };
            dispatch!(simd::level(), simd => search::batch(simd, self, &batch, distances));
            progress.advance(distances.len() as u64);
            Ok(())
        })?;
        Ok(distances)
    }

    /// Runs of blocks, one for each task: the first point's position, the blocks' sizes, and their part of `results`.
    fn batches<'r, T>(&self, mut results: &'r mut [T]) -> Vec<(usize, &[u32], &'r mut [T])> {
        let (mut batches, mut first) = (Vec::new(), 0);
        for sizes in self.block_sizes.chunks(64) {
            let count = sizes.iter().sum::<u32>() as usize;
            batches.push((first, sizes, results.split_off_mut(..count).unwrap_or_default()));
            first += count;
        }
        batches
    }
}
