//! Walking the tree, with sixteen neighbouring queries at once for as long as they go the same way.
//!
//! f32 only rules points out, with slack for its rounding. What is left is measured in f64.

use fearless_simd::{Select, Simd, f32x16, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::DVec3;
use mvskit_geometry::simd::set_bits;
use mvskit_geometry::{Bounds, PositionSlice};

use super::{Node, PointIndex};
use crate::lanes::{self, LANES, Points, RELATIVE_SLACK, gap_squared};

/// With this many queries or fewer left in a subtree, each goes alone.
const MAX_ALONE: u32 = 2;

/// Consecutive blocks of an index that serves as queries.
pub struct Batch<'a> {
    pub points: PositionSlice<'a>,
    pub first: usize,
    pub block_sizes: &'a [u32],
    pub wanted: &'a (dyn Fn(DVec3) -> bool + Sync),
    pub limit: f64,
}

/// One query.
#[derive(Clone, Copy)]
struct Probe {
    exact: DVec3,
    narrowed: [f32; 3],
    slack: f32,
    /// A point with a larger squared f32 distance cannot be the nearest.
    bound: f32,
    best_squared: f64,
    best_position: usize,
}

/// Sixteen queries. Their bounds live here, and are handed to a [`Probe`] when it goes alone.
struct Packet<S: Simd> {
    narrowed: Points<S>,
    corners: [[f32; 3]; 2],
    slack: f32x16<S>,
    bound: f32x16<S>,
    probes: [Probe; LANES],
    /// Leaves that may hold a nearest point, each with its least squared distance to every query.
    shortlist: Vec<(usize, f32x16<S>)>,
}

impl Node {
    #[inline(always)]
    pub(super) fn boxes<S: Simd>(&self, simd: S) -> [Points<S>; 2] {
        [lanes::load(simd, &self.corners[0]), lanes::load(simd, &self.corners[1])]
    }

    #[inline(always)]
    pub(super) fn child_box<S: Simd>(&self, simd: S, child: usize) -> [Points<S>; 2] {
        let [low, high] = self.corners.each_ref().map(|corner| corner.each_ref().map(|axis| axis[child]));
        [lanes::splat(simd, low), lanes::splat(simd, high)]
    }
}

/// The lane among `pending` with the least `squared`, to within a few bits.
#[inline(always)]
pub fn nearest_lane<S: Simd>(simd: S, squared: f32x16<S>, pending: u64) -> usize {
    let keys = squared.bitcast::<u32x16<S>>() & !(LANES as u32 - 1) | u32x16::from_fn(simd, |lane| lane as u32);
    mask32x16::from_bitmask(simd, pending).select(keys, u32x16::splat(simd, u32::MAX)).reduce_min() as usize % LANES
}

impl Probe {
    #[inline(always)]
    fn new(index: &PointIndex, exact: DVec3, limit: f64) -> Self {
        let narrowed = index.frame.narrow(exact);
        let mut probe = Self {
            exact,
            narrowed,
            slack: lanes::slack(narrowed),
            bound: 0.0,
            best_squared: f64::INFINITY,
            best_position: 0,
        };
        probe.bound = probe.bound_for((limit * index.frame.scale) as f32);
        probe
    }

    #[inline(always)]
    fn bound_for(&self, distance: f32) -> f32 {
        (distance * (1.0 + RELATIVE_SLACK) + self.slack).powi(2)
    }

    #[inline(always)]
    fn squared_to_leaf<S: Simd>(&self, simd: S, index: &PointIndex, first: usize) -> f32x16<S> {
        let [x, y, z] = index.leaf(first);
        let leaf = [f32x16::from_slice(simd, x), f32x16::from_slice(simd, y), f32x16::from_slice(simd, z)];
        lanes::distance_squared(leaf, lanes::splat(simd, self.narrowed))
    }

    /// Measures exactly the points of a leaf that the bound does not rule out.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, index: &PointIndex, first: usize, squared: f32x16<S>) {
        for position in set_bits(squared.simd_le(self.bound).to_bitmask()).map(|lane| first + lane) {
            if position < index.points.len() {
                let squared = index.points.get(position).distance_squared(self.exact);
                if squared < self.best_squared {
                    (self.best_squared, self.best_position) = (squared, position);
                }
            }
        }
    }
}

impl PointIndex {
    /// Sixteen points from `first`. Past a short leaf's end come the next leaf's, which does no harm.
    #[inline(always)]
    fn leaf(&self, first: usize) -> [&[f32]; 3] {
        self.narrowed.each_ref().map(|axis| &axis[first..first + LANES])
    }
}

#[simd]
fn walk_alone<S: Simd>(simd: S, index: &PointIndex, node: &Node, probe: &mut Probe) {
    let gaps = gap_squared(node.boxes(simd), [lanes::splat(simd, probe.narrowed); 2]);
    let mut pending = node.occupied & gaps.simd_le(probe.bound).to_bitmask();
    while pending != 0 {
        let child = nearest_lane(simd, gaps, pending);
        if let Some(child) = node.children.get(child) {
            walk_alone(simd, index, child, probe);
        } else {
            let first = node.points.start + child * LANES;
            let squared = probe.squared_to_leaf(simd, index, first);
            if squared.simd_le(probe.bound).any_true() {
                probe.bound = probe.bound.min(probe.bound_for(squared.reduce_min().sqrt()));
                probe.measure(index, first, squared);
            }
        }
        pending &= !(1 << child) & gaps.simd_le(probe.bound).to_bitmask();
    }
}

#[simd]
fn walk_together<S: Simd>(simd: S, index: &PointIndex, node: &Node, packet: &mut Packet<S>, active: u64) {
    let [low, high] = packet.corners;
    let gaps = gap_squared(node.boxes(simd), [lanes::splat(simd, low), lanes::splat(simd, high)]);
    let centre = [0, 1, 2].map(|axis| 0.5 * (low[axis] + high[axis]));
    let from_centre = gap_squared(node.boxes(simd), [lanes::splat(simd, centre); 2]);
    let is_active = mask32x16::from_bitmask(simd, active);
    let zero = f32x16::splat(simd, 0.0);
    let mut pending = node.occupied & gaps.simd_le(is_active.select(packet.bound, zero).reduce_max()).to_bitmask();
    while pending != 0 {
        let child = nearest_lane(simd, from_centre, pending);
        pending &= !(1 << child);
        let gaps_to_child = gap_squared(node.child_box(simd, child), [packet.narrowed; 2]);
        let interested = active & gaps_to_child.simd_le(packet.bound).to_bitmask();
        if interested == 0 {
            continue;
        }
        match node.children.get(child) {
            Some(child) if interested.count_ones() > MAX_ALONE => walk_together(simd, index, child, packet, interested),
            Some(child) => {
                for lane in set_bits(interested) {
                    let probe = &mut packet.probes[lane % LANES];
                    probe.bound = packet.bound[lane % LANES];
                    walk_alone(simd, index, child, probe);
                    let only = mask32x16::from_bitmask(simd, 1 << lane);
                    packet.bound = only.select(f32x16::splat(simd, probe.bound), packet.bound);
                }
            }
            None => packet.scan_leaf(simd, index, node.points.start + child * LANES),
        }
        pending &= gaps.simd_le(is_active.select(packet.bound, zero).reduce_max()).to_bitmask();
    }
}

impl<S: Simd> Packet<S> {
    #[inline(always)]
    fn scan_leaf(&mut self, simd: S, index: &PointIndex, first: usize) {
        let [x, y, z] = index.leaf(first);
        let mut least = [f32x16::splat(simd, f32::INFINITY); 2];
        for k in 0..LANES {
            let squared = lanes::distance_squared(self.narrowed, lanes::splat(simd, [x[k], y[k], z[k]]));
            least[k % 2] = least[k % 2].min(squared);
        }
        let least = least[0].min(least[1]);
        self.shortlist.push((first, least));
        let reach = least.sqrt() * (1.0 + RELATIVE_SLACK) + self.slack;
        self.bound = self.bound.min(reach * reach);
    }

    /// Finds the nearest points of the `active` probes.
    #[inline(always)]
    fn search(&mut self, simd: S, index: &PointIndex, active: u64) {
        let is_active = mask32x16::from_bitmask(simd, active);
        for axis in 0..3 {
            let values = f32x16::from_fn(simd, |lane| self.probes[lane].narrowed[axis]);
            self.narrowed[axis] = values;
            self.corners[0][axis] = is_active.select(values, f32x16::splat(simd, f32::INFINITY)).reduce_min();
            self.corners[1][axis] = is_active.select(values, f32x16::splat(simd, f32::NEG_INFINITY)).reduce_max();
        }
        self.slack = f32x16::from_fn(simd, |lane| self.probes[lane].slack);
        self.bound = f32x16::from_fn(simd, |lane| self.probes[lane].bound);
        self.shortlist.clear();
        walk_together(simd, index, &index.root, self, active);
        for &(first, least) in &self.shortlist {
            for lane in set_bits(active & least.simd_le(self.bound).to_bitmask()) {
                let probe = &mut self.probes[lane % LANES];
                probe.bound = self.bound[lane % LANES];
                probe.measure(index, first, probe.squared_to_leaf(simd, index, first));
            }
        }
    }
}

/// The position of the nearest point and its distance, which is not to be trusted above `limit`.
#[simd]
pub fn one<S: Simd>(simd: S, index: &PointIndex, query: DVec3, limit: f64) -> (usize, f64) {
    let mut probe = Probe::new(index, query, limit);
    walk_alone(simd, index, &index.root, &mut probe);
    (probe.best_position, probe.best_squared.sqrt())
}

#[simd]
pub fn batch<S: Simd>(simd: S, index: &PointIndex, batch: &Batch, mut distances: &mut [f64]) {
    // Far enough out, slack would outgrow the limit and rule nothing out.
    let within_reach = index.bounds.grown(batch.limit * 1.001);
    let zero = f32x16::splat(simd, 0.0);
    let mut packet = Packet {
        narrowed: [zero; 3],
        corners: [[0.0; 3]; 2],
        slack: zero,
        bound: zero,
        probes: [Probe::new(index, DVec3::ZERO, 0.0); LANES],
        shortlist: Vec::new(),
    };
    let mut position = batch.first;
    for &size in batch.block_sizes {
        for leaf in distances.split_off_mut(..size as usize).unwrap_or_default().chunks_mut(LANES) {
            let mut active = 0;
            for (lane, (distance, probe)) in leaf.iter_mut().zip(&mut packet.probes).enumerate() {
                let query = batch.points.get(position + lane);
                let wanted = (batch.wanted)(query);
                *distance = if wanted { f64::INFINITY } else { f64::NAN };
                *probe = Probe::new(index, query, batch.limit);
                active |= u64::from(wanted & within_reach.touches(Bounds { min: query, max: query })) << lane;
            }
            position += leaf.len();
            if active != 0 {
                packet.search(simd, index, active);
                for lane in set_bits(active) {
                    let distance = packet.probes[lane].best_squared.sqrt();
                    leaf[lane] = if distance <= batch.limit { distance } else { f64::INFINITY };
                }
            }
        }
    }
}
