//! The voxels that a scanner saw through, as in DTU's observability masks.
//!
//! Most of the free space is crossed by many rays. Voxels are kept in blocks, and a ray steps over a block that is
//! already full. The result is the union of all rays, whatever their order.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use glam::DVec3;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Bounds, PositionSlice, Progress, VoxelMask};
use rayon::prelude::*;

use crate::{Error, Result, check_spacing};

/// The most voxels in a mask: what a MAT file of version 5 holds, and fifty times a DTU mask.
pub const MAX_VOXELS: u64 = 2_000_000_000;

/// DTU's cut-off. A smaller box would leave points unjudged that are near enough to count.
const MARGIN_MM: f64 = 20.0;

/// A block has this many voxels on each side: one bit each, in one word for each z.
const SIDE: usize = 8;

/// How a mask is built.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MaskOptions {
    /// The side of a voxel.
    pub voxel_mm: f64,
    /// How far each ray goes on behind its point.
    pub extension_mm: f64,
    /// The centres of the first and last voxels. By default, the points' box grown by the extension or by 20 mm,
    /// whichever is more, and rounded outwards to whole voxels.
    pub bounds_mm: Option<Bounds>,
}

impl Default for MaskOptions {
    /// DTU's.
    fn default() -> Self {
        Self { voxel_mm: 1.0, extension_mm: 10.0, bounds_mm: None }
    }
}

/// Marks every voxel that a ray passes through, from each point's scanner to a little behind the point.
///
/// `recorded_by` gives, for each point, its index in `scanners_mm`.
pub fn observability_mask(
    points_mm: PositionSlice,
    recorded_by: &[u32],
    scanners_mm: &[DVec3],
    options: &MaskOptions,
    progress: &dyn Progress,
) -> Result<VoxelMask> {
    let MaskOptions { voxel_mm, extension_mm, bounds_mm } = *options;
    check_spacing(voxel_mm)?;
    check_rays(points_mm, recorded_by, scanners_mm, extension_mm)?;
    let bounds_mm = bounds_mm.unwrap_or_else(|| {
        let Bounds { min, max } = Bounds::of(points_mm).grown(extension_mm.max(MARGIN_MM));
        Bounds { min: (min / voxel_mm).floor() * voxel_mm, max: (max / voxel_mm).ceil() * voxel_mm }
    });
    let sides = ((bounds_mm.max - bounds_mm.min) / voxel_mm).round() + 1.0;
    let stored = ((sides / SIDE as f64).ceil() * SIDE as f64).element_product();
    if !(sides.cmpge(DVec3::ONE).all() && stored <= MAX_VOXELS as f64) {
        return Err(Error::MaskSize(sides.to_array()));
    }
    let shape = sides.to_array().map(|side| side as usize);
    let grid = Grid::new(shape);

    progress.stage("Building the observability mask", points_mm.len() as u64);
    // In these units voxel `i` spans from `i` to `i + 1`.
    let in_voxels = |point: DVec3| (point - bounds_mm.min) / voxel_mm + 0.5;
    const BATCH: usize = 1 << 14;
    recorded_by.par_chunks(BATCH).enumerate().try_for_each(|(batch, scanners)| {
        for (index, &scanner) in (batch * BATCH..).zip(scanners) {
            let (point, scanner) = (points_mm.get(index), scanners_mm[scanner as usize]);
            let behind = point + (point - scanner).normalize_or_zero() * extension_mm;
            grid.mark(in_voxels(behind), in_voxels(scanner));
        }
        progress.advance(scanners.len() as u64);
        progress.check()
    })?;
    Ok(VoxelMask { bounds_mm, voxel_mm, shape, observed: grid.bytes(shape) })
}

fn check_rays(points: PositionSlice, recorded_by: &[u32], scanners: &[DVec3], extension_mm: f64) -> Result<()> {
    let problem = if !(0.0..1e30).contains(&extension_mm) {
        format!("the ray extension is {extension_mm}. Give a length of 0 or more")
    } else if points.is_empty() {
        "there are no points. Give the scanned cloud".into()
    } else if recorded_by.len() != points.len() {
        format!("{} points have {} scanner numbers. Give one for each", points.len(), recorded_by.len())
    } else if let Some(index) = recorded_by.iter().find(|&&index| index as usize >= scanners.len()) {
        format!("a point names scanner {index}, but there are only {}. Count them from 0", scanners.len())
    } else if !(points.is_finite() && scanners.iter().all(|scanner| scanner.is_finite())) {
        return Err(Error::NotFinite);
    } else {
        return Ok(());
    };
    Err(Error::MaskRays(problem))
}

#[derive(Default)]
#[repr(align(64))]
struct Block([AtomicU64; SIDE]);

struct Grid {
    /// Blocks along each axis.
    shape: [usize; 3],
    blocks: Vec<Block>,
    full: Vec<AtomicBool>,
}

/// A ray's way through a lattice of cubes (Amanatides and Woo, 1987).
struct Walk {
    cell: [i64; 3],
    /// The ray's parameter at the next face on each axis.
    next: [f64; 3],
    /// How much of the parameter a cube takes on each axis.
    span: [f64; 3],
    step: [i64; 3],
}

struct Ray {
    origin: DVec3,
    direction: DVec3,
    /// Finite even along an axis, so that no product is NaN.
    inverse: DVec3,
}

impl Ray {
    /// From parameter `t`, in cubes of `side` that run from `first` to `last`.
    #[inline(always)]
    fn walk(&self, t: f64, side: f64, first: [i64; 3], last: [i64; 3]) -> Walk {
        let start = (self.origin + self.direction * t) * side.recip();
        let cell = [0, 1, 2].map(|axis| (start[axis] as i64).clamp(first[axis], last[axis]));
        let forwards = [0, 1, 2].map(|axis| i64::from(self.inverse[axis] > 0.0));
        let face = |axis: usize| (cell[axis] + forwards[axis]) as f64 * side;
        Walk {
            cell,
            next: [0, 1, 2].map(|axis| (face(axis) - self.origin[axis]) * self.inverse[axis]),
            span: (self.inverse.abs() * side).to_array(),
            step: forwards.map(|forwards| 2 * forwards - 1),
        }
    }
}

impl Walk {
    /// Moves to the next cube, and gives the parameter at which it is entered. Free of branches, which would be random.
    #[inline(always)]
    fn advance(&mut self) -> f64 {
        let [x, y, z] = self.next;
        let nearer = if x < y { x } else { y };
        let t = if nearer < z { nearer } else { z };
        for axis in 0..3 {
            let crosses = -i64::from(self.next[axis] == t);
            self.cell[axis] += self.step[axis] & crosses;
            self.next[axis] += f64::from_bits(self.span[axis].to_bits() & crosses as u64);
        }
        t
    }

    #[inline(always)]
    fn is_within(&self, first: [i64; 3], last: [i64; 3]) -> bool {
        (0..3).fold(0, |signs, axis| signs | (self.cell[axis] - first[axis]) | (last[axis] - self.cell[axis])) >= 0
    }
}

impl Grid {
    fn new(voxels: [usize; 3]) -> Self {
        let shape = voxels.map(|side| side.div_ceil(SIDE));
        let count = shape.iter().product();
        let blocks = std::iter::repeat_with(Block::default).take(count).collect();
        Self { shape, blocks, full: std::iter::repeat_with(AtomicBool::default).take(count).collect() }
    }

    #[inline(always)]
    fn index(&self, [x, y, z]: [usize; 3]) -> usize {
        x + self.shape[0] * (y + self.shape[1] * z)
    }

    fn mark(&self, from: DVec3, to: DVec3) {
        let direction = to - from;
        let inverse = direction.map(|along| if along.abs() < 1e-100 { 1e100 } else { along.recip() });
        let ray = Ray { origin: from, direction, inverse };
        let far_corner = DVec3::from_array(self.shape.map(|blocks| (blocks * SIDE) as f64));
        let (low, high) = (-from * inverse, (far_corner - from) * inverse);
        let (mut t, end) = (low.min(high).max_element().max(0.0), low.max(high).min_element().min(1.0));
        let last = self.shape.map(|blocks| blocks as i64 - 1);
        let mut walk = ray.walk(t, SIDE as f64, [0; 3], last);
        while t <= end && walk.is_within([0; 3], last) {
            let index = self.index(walk.cell.map(|cell| cell as usize));
            if !self.full[index].load(Relaxed) {
                self.mark_block(&ray, t, index, walk.cell);
            }
            t = walk.advance();
        }
    }

    #[inline(always)]
    fn mark_block(&self, ray: &Ray, t: f64, index: usize, block: [i64; 3]) {
        let first = block.map(|block| block * SIDE as i64);
        let last = first.map(|first| first + SIDE as i64 - 1);
        let (words, mut walk) = (&self.blocks[index].0, ray.walk(t, 1.0, first, last));
        loop {
            let [x, y, z] = walk.cell.map(|cell| cell as usize % SIDE);
            let bit = 1 << (x + SIDE * y);
            if words[z].load(Relaxed) & bit == 0 {
                words[z].fetch_or(bit, Relaxed);
                if words.iter().all(|word| word.load(Relaxed) == u64::MAX) {
                    self.full[index].store(true, Relaxed);
                }
            }
            if walk.advance() > 1.0 || !walk.is_within(first, last) {
                return;
            }
        }
    }

    fn bytes(&self, [width, height, depth]: [usize; 3]) -> Vec<u8> {
        let mut observed = zeroed_vec(width * height * depth);
        observed.par_chunks_mut(width).enumerate().for_each(|(row, voxels)| {
            let (y, z) = (row % height, row / height);
            for (x, voxels) in voxels.chunks_mut(SIDE).enumerate() {
                let word = self.blocks[self.index([x, y / SIDE, z / SIDE])].0[z % SIDE].load(Relaxed);
                let bits = (word >> (y % SIDE * SIDE)) as u8;
                voxels.iter_mut().enumerate().for_each(|(bit, voxel)| *voxel = bits >> bit & 1);
            }
        });
        observed
    }
}
