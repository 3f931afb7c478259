//! Greedy thinning in a random order, on all threads, with the result of doing it one point at a time.
//!
//! Tiles of space are thinned independently. What depends on another tile stays undecided, and those
//! points form a smaller problem of the same kind, which the next round solves on shifted tiles.

mod grid;
mod order;
mod tile;

use fearless_simd::dispatch;
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Coordinate, PositionSlice, Progress, simd, with_slice};
use rayon::prelude::*;

use self::grid::Grid;
pub use self::order::VisitOrder;
use self::tile::{Tile, Verdict};
use crate::{PointIndex, Result, check_count, check_spacing};

/// Up to this many points, comparing all pairs beats setting up a grid.
const FEW: usize = 256;

/// What thinning leaves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Thinned {
    /// The kept points' indices, ascending.
    pub kept: Vec<u32>,
    /// How many points were left out for being NaN or infinite.
    pub non_finite: usize,
}

/// Visits the points in `order`, and keeps each that has no kept point at a distance of `radius` or less.
///
/// Squared distances are compared in f64.
pub fn thin(positions: PositionSlice, radius: f64, order: VisitOrder, progress: &dyn Progress) -> Result<Thinned> {
    check_spacing(radius)?;
    check_count(positions)?;
    progress.stage("Thinning", positions.len() as u64);
    let mut all: Vec<u32> = zeroed_vec(positions.len());
    all.par_iter_mut().enumerate().with_min_len(1 << 16).for_each(|(index, member)| *member = index as u32);
    if !positions.is_finite() {
        all.retain(|&index| positions.get(index as usize).is_finite());
    }
    let non_finite = positions.len() - all.len();
    let kept = with_slice!(positions, points => Rule { points, positions, radius, order, progress }.solve(all))?;

    let mut is_kept = vec![0u64; positions.len().div_ceil(64)];
    for &index in &kept {
        is_kept[index as usize / 64] |= 1 << (index % 64);
    }
    let mut ascending = kept;
    ascending.clear();
    for (word, &bits) in is_kept.iter().enumerate() {
        ascending.extend(simd::set_bits(bits).map(|bit| (word * 64 + bit) as u32));
    }
    Ok(Thinned { kept: ascending, non_finite })
}

struct Rule<'a, T> {
    points: &'a [[T; 3]],
    positions: PositionSlice<'a>,
    radius: f64,
    order: VisitOrder,
    progress: &'a dyn Progress,
}

impl<T: Coordinate> Rule<'_, T> {
    /// The kept ones of `members`, in no particular order.
    fn solve(&self, mut members: Vec<u32>) -> Result<Vec<u32>> {
        let mut kept = Vec::new();
        let mut round = 0;
        while members.len() > FEW {
            let before = members.len();
            members = self.settle_tiles(members, round, &mut kept)?;
            if members.len() > FEW.max(before / 2) {
                members = self.settle_earliest(members, &mut kept)?;
            }
            round += 1;
        }
        members.sort_unstable_by_key(|&member| self.order.rank(member));
        let earlier = kept.len();
        for member in members {
            if !kept[earlier..].iter().any(|&other| self.are_close(member, other)) {
                kept.push(member);
            }
        }
        Ok(kept)
    }

    fn are_close(&self, a: u32, b: u32) -> bool {
        T::widen(self.points[a as usize]).distance_squared(T::widen(self.points[b as usize]))
            <= self.radius * self.radius
    }

    /// One round over the tiles. Gives the undecided points.
    fn settle_tiles(&self, members: Vec<u32>, round: u32, kept: &mut Vec<u32>) -> Result<Vec<u32>> {
        let grid = Grid::new(self.radius, round);
        let (grouped, sizes) = grid.group(self.points, &members);
        drop(members);
        let mut rest = grouped.as_slice();
        let groups: Vec<&[u32]> = sizes.into_iter().filter_map(|size| rest.split_off(..size)).collect();
        // Bridging makes one `Tile` a thread, where splitting would make and grow one for every piece of work.
        let verdicts = (groups.into_iter().par_bridge())
            .map_init(Tile::new, |tile, group| {
                self.progress.check()?;
                let verdict = dispatch!(simd::level(), simd => tile::decide(simd, tile, self, &grid, group));
                self.progress.advance((group.len() - verdict.undecided.len()) as u64);
                Ok(verdict)
            })
            .collect::<Result<Vec<Verdict>>>()?;
        let mut undecided = grouped;
        undecided.clear();
        for verdict in verdicts {
            kept.extend(verdict.kept);
            undecided.extend(verdict.undecided);
        }
        Ok(undecided)
    }

    /// For clumps too dense for tiles: solves the earliest points alone, and gives the later ones that
    /// survive them. Few do, and they are sparse (Blelloch, Fineman and Shun, 2012).
    fn settle_earliest(&self, members: Vec<u32>, kept: &mut Vec<u32>) -> Result<Vec<u32>> {
        let rank = |member: &u32| self.order.rank(*member);
        let mut ranks: Vec<u32> = members.iter().step_by(members.len() / FEW).map(rank).collect();
        let last_rank = *ranks.select_nth_unstable(FEW / 32).1;
        let earliest = self.solve(members.par_iter().copied().filter(|member| rank(member) <= last_rank).collect())?;

        let index = PointIndex::new(self.positions.select(&earliest).as_slice())?;
        let survivors = members.par_chunks(1 << 16).map(|chunk| {
            self.progress.check()?;
            // In a clump, the point that dropped the last one often drops this one too.
            let mut last_culprit = earliest[0];
            let mut survives = |member: u32| {
                if self.are_close(member, last_culprit) {
                    return false;
                }
                let point = T::widen(self.points[member as usize]);
                let Some(nearest) = index.nearest(point, self.radius * 1.001) else { return true };
                last_culprit = earliest[nearest.index];
                !self.are_close(member, last_culprit)
            };
            let survivors: Vec<u32> =
                chunk.iter().copied().filter(|member| rank(member) > last_rank && survives(*member)).collect();
            self.progress.advance((chunk.len() - survivors.len()) as u64);
            Ok(survivors)
        });
        let survivors = survivors.collect::<Result<Vec<_>>>()?.concat();
        kept.extend(earliest);
        Ok(survivors)
    }
}
