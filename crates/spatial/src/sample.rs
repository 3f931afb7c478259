//! DTU's sampling of a mesh: its vertices, and a lattice on each triangle.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::DVec3;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Bounds, PositionSlice, Positions, Progress};
use rayon::prelude::*;

use crate::{Error, Result, check_spacing, check_triangles};

/// About fifty times what a DTU mesh gives, and 7 GB.
const MAX_SAMPLES: u64 = 300_000_000;
/// Keeps the lattice's integer arithmetic within 64 bits. At 0.2 mm, it is an edge of 200 km.
const MAX_STEPS: f64 = (1u64 << 30) as f64;
/// Larger lattices are halved until the pieces are this small, and each piece is tested by itself.
const PIECE_CELLS: u64 = 4096;
/// One triangle with more pieces than this near the region has over three times [`MAX_SAMPLES`] cells there.
const MAX_PIECES: u64 = 1 << 19;
/// Making fewer samples than this is cheaper than asking [`Region::touches`].
const MIN_TESTED_CELLS: u64 = 256;
const TRIANGLES_PER_TASK: usize = 4096;

/// Where samples are wanted.
pub trait Region: Sync {
    /// A box around the region.
    fn bounds(&self) -> Bounds;

    /// False only if the region has no point in `piece`.
    fn touches(&self, piece: Bounds) -> bool;
}

/// A mesh as points.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// The finite vertices, used or not, and then each triangle's samples.
    pub points: Positions,
    /// How many of `points` are vertices.
    pub vertices: usize,
    /// The samples that were not made, being outside the region.
    pub skipped: u64,
}

/// Samples a mesh as DTU's `MeshSupSamp` does, bit for bit. Triangles with a non-finite corner give nothing.
///
/// With a `region`, samples outside it may be left out, and a huge triangle costs only its part inside.
pub fn sample_mesh(
    corners: PositionSlice,
    triangles: &[[u32; 3]],
    spacing: f64,
    region: Option<&dyn Region>,
    progress: &dyn Progress,
) -> Result<Samples> {
    check_spacing(spacing)?;
    check_triangles(triangles, corners.len())?;
    progress.stage("Sampling the mesh", triangles.len() as u64);
    let too_many = || Error::TooManySamples { spacing, limit: MAX_SAMPLES };
    let region = region.map(|region| (region, region.bounds()));
    let lattice = |triangle: &[u32; 3]| Lattice::new(triangle.map(|index| corners.get(index as usize)), spacing);

    let total = AtomicU64::new(0);
    let counts = triangles.par_chunks(TRIANGLES_PER_TASK).map(|triangles| {
        progress.check()?;
        let (mut made, mut skipped) = (0, 0u64);
        for lattice in triangles.iter().filter_map(lattice) {
            let lattice = lattice.ok_or_else(too_many)?;
            let (before, mut pieces) = (made, 0);
            lattice.for_each_piece(lattice.whole(), region, &mut pieces, &mut |piece| made += lattice.count_in(&piece));
            skipped = skipped.saturating_add(lattice.count_in(&lattice.whole()) - (made - before));
            if pieces >= MAX_PIECES || made + total.load(Ordering::Relaxed) > MAX_SAMPLES {
                return Err(too_many());
            }
        }
        if total.fetch_add(made, Ordering::Relaxed) + made > MAX_SAMPLES {
            return Err(too_many());
        }
        Ok((made as usize, skipped))
    });
    let counts = counts.collect::<Result<Vec<_>>>()?;

    let finite_vertices = || corners.iter().filter(|vertex| vertex.is_finite());
    let vertices = finite_vertices().count();
    let mut points: Vec<[f64; 3]> = zeroed_vec(vertices + total.into_inner() as usize);
    let (head, mut rest) = points.split_at_mut(vertices);
    head.iter_mut().zip(finite_vertices()).for_each(|(point, vertex)| *point = vertex.to_array());
    let shares: Vec<_> = counts.iter().filter_map(|&(made, _)| rest.split_off_mut(..made)).collect();
    triangles.par_chunks(TRIANGLES_PER_TASK).zip(shares).try_for_each(|(triangles, share)| {
        let mut share = share.iter_mut();
        for lattice in triangles.iter().filter_map(lattice).flatten() {
            lattice.for_each_piece(lattice.whole(), region, &mut 0, &mut |[rows, columns]| {
                for i in rows {
                    for (j, point) in (columns.start..columns.end.min(lattice.row_length(i))).zip(&mut share) {
                        *point = lattice.point(i, j).to_array();
                    }
                }
            });
        }
        progress.advance(triangles.len() as u64);
        progress.check()
    })?;
    let skipped = counts.iter().fold(0u64, |sum, &(_, skipped)| sum.saturating_add(skipped));
    Ok(Samples { points: points.into(), vertices, skipped })
}

/// Rows and columns of a lattice.
type Piece = [Range<u64>; 2];

/// The centres of `steps` cells of the parallelogram on two edges. Those inside the triangle are samples.
struct Lattice {
    corner: DVec3,
    edges: [DVec3; 2],
    steps: [u64; 2],
}

impl Lattice {
    /// `None` if the triangle has no lattice, and `Some(None)` if it is past the limit.
    #[inline(always)]
    fn new([a, b, c]: [DVec3; 3], spacing: f64) -> Option<Option<Self>> {
        let edges = [b - a, c - a];
        // The step is never below the spacing. Most triangles of a fine mesh end here, before any root.
        if edges[0].length_squared().min(edges[1].length_squared()) < 0.99 * spacing * spacing {
            return None;
        }
        let lengths = [edges[0].length(), edges[1].length()];
        let step = spacing * (lengths[0] * lengths[1] / edges[0].cross(edges[1]).length()).sqrt();
        let steps = [lengths[0] / step, lengths[1] / step];
        // Zero area and non-finite corners give 0 or NaN here.
        (steps[0] >= 1.0 && steps[1] >= 1.0).then(|| {
            (steps[0].max(steps[1]) < MAX_STEPS).then(|| Self {
                corner: a,
                edges,
                steps: steps.map(|steps| steps as u64),
            })
        })
    }

    fn whole(&self) -> Piece {
        self.steps.map(|steps| 0..steps)
    }

    fn point(&self, i: u64, j: u64) -> DVec3 {
        let (s, t) = ((i as f64 + 0.5) / self.steps[0] as f64, (j as f64 + 0.5) / self.steps[1] as f64);
        (s * self.edges[0] + t * self.edges[1]) + self.corner
    }

    /// How many `j` have `s + t < 1`. Integers decide as f64 does: a sum of exactly 1 rounds to 1.
    fn row_length(&self, i: u64) -> u64 {
        let [rows, columns] = self.steps;
        ((2 * (rows - i) - 1) * columns).div_ceil(rows) / 2
    }

    fn count_in(&self, piece: &Piece) -> u64 {
        let [rows, columns] = piece;
        if rows.end > 64 && *piece == self.whole() {
            // Cells pair off across the diagonal, but for those on it.
            let common = greatest_common_divisor(rows.end, columns.end);
            let on_diagonal = if (rows.end / common) % 2 == 1 && (columns.end / common) % 2 == 1 { common } else { 0 };
            return (rows.end * columns.end - on_diagonal) / 2;
        }
        rows.clone().map(|i| self.row_length(i).clamp(columns.start, columns.end) - columns.start).sum()
    }

    /// Counts the `pieces` that it tests, and gives up at [`MAX_PIECES`].
    fn for_each_piece(
        &self,
        piece: Piece,
        region: Option<(&dyn Region, Bounds)>,
        pieces: &mut u64,
        visit: &mut impl FnMut(Piece),
    ) {
        let Some((wanted, wanted_bounds)) = region else { return visit(piece) };
        let [rows, columns] = &piece;
        let sizes = piece.each_ref().map(|range| range.end - range.start);
        if sizes[0] * sizes[1] < MIN_TESTED_CELLS && piece == self.whole() {
            let triangle = Bounds::around([self.corner, self.corner + self.edges[0], self.corner + self.edges[1]]);
            return if triangle.touches(wanted_bounds) {
                visit(piece)
            };
        }
        if *pieces >= MAX_PIECES || self.row_length(rows.start) <= columns.start {
            return;
        }
        let corners = [rows.start, rows.end - 1].map(|i| [columns.start, columns.end - 1].map(|j| self.point(i, j)));
        let bounds = Bounds::around(corners.into_iter().flatten());
        if !bounds.touches(wanted_bounds) {
            return;
        }
        if sizes[0] * sizes[1] <= PIECE_CELLS {
            *pieces += 1;
            return if wanted.touches(bounds) {
                visit(piece)
            };
        }
        let longer = usize::from(sizes[1] > sizes[0]);
        let (mut first, mut second) = (piece.clone(), piece);
        first[longer].end -= sizes[longer] / 2;
        second[longer].start = first[longer].end;
        self.for_each_piece(first, region, pieces, visit);
        self.for_each_piece(second, region, pieces, visit);
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
