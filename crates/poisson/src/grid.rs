//! Which bricks exist at each level, and how they adjoin.
//!
//! Level `l` divides the domain into 2^l cells a side. A brick is 8 x 8 x 8 cells, and owns the node at the lowest
//! corner of each. The eight children of a brick each cover one octant of it.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::domain::level_of_depth;
use crate::{Error, Result};

/// Cells along a brick.
pub const SIDE: i32 = 8;
/// The level that is a single brick.
pub const ROOT: u32 = 3;
/// The index of a brick that does not exist. Slices give `None` for it.
pub const ABSENT: u32 = u32::MAX;
/// Levels up to this one cover the whole domain, so that holes are bridged smoothly.
const LAST_WHOLE: u32 = level_of_depth(5);
/// At 4 KiB of values each, this is 32 GiB.
const MAX_BRICKS: usize = 1 << 23;

/// Cells along the domain.
#[inline(always)]
pub fn resolution(level: u32) -> f32 {
    (1 << level) as f32
}

#[inline(always)]
pub fn cell_of(position: Vec3, level: u32) -> IVec3 {
    (position * resolution(level)).as_ivec3()
}

#[inline(always)]
fn brick_of(position: Vec3, level: u32) -> IVec3 {
    cell_of(position, level - ROOT)
}

/// Interleaves coordinates of up to 16 bits.
#[inline]
pub fn morton(coordinates: IVec3) -> u64 {
    let spread = |value: i32| {
        [(16, 0xFF00_00FF), (8, 0xF0_0F00_F00F), (4, 0xC30_C30C_30C3), (2, 0x2492_4924_9249)]
            .into_iter()
            .fold(value as u64, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    spread(coordinates.x) | spread(coordinates.y) << 1 | spread(coordinates.z) << 2
}

/// The corner of a unit cube that an octant's three bits name.
#[inline(always)]
pub fn corner(octant: usize) -> IVec3 {
    IVec3::new(octant as i32 & 1, octant as i32 >> 1 & 1, octant as i32 >> 2 & 1)
}

/// The inverse of [`corner`], from the parity of each coordinate.
#[inline(always)]
pub fn octant_of(coordinates: IVec3) -> usize {
    (coordinates.x & 1 | (coordinates.y & 1) << 1 | (coordinates.z & 1) << 2) as usize
}

/// Where the neighbour at an offset of -1, 0 or 1 along each axis is listed.
#[inline(always)]
pub fn slot(offset: IVec3) -> usize {
    (13 + offset.x + 3 * offset.y + 9 * offset.z) as usize
}

/// The inverse of [`slot`].
#[inline(always)]
fn offset(slot: usize) -> IVec3 {
    IVec3::new(slot as i32 % 3, slot as i32 / 3 % 3, slot as i32 / 9) - 1
}

#[derive(Clone)]
pub struct Brick {
    pub level: u32,
    /// In bricks of its level.
    pub coordinates: IVec3,
    pub parent: u32,
    pub children: [u32; 8],
    /// By [`slot`], itself in the middle.
    pub neighbours: [u32; 27],
}

impl Brick {
    /// A position in cells from the brick's first node.
    #[inline(always)]
    pub fn local(&self, position: Vec3) -> Vec3 {
        position * resolution(self.level) - (self.coordinates * SIDE).as_vec3()
    }

    /// The highest coordinate of a brick of this level.
    #[inline(always)]
    pub fn last_coordinate(&self) -> i32 {
        (1 << (self.level - ROOT)) - 1
    }

    /// The brick of the next level at `offset` from this one's first child, or [`ABSENT`].
    #[inline]
    pub fn child_at(&self, siblings: &[Brick], offset: IVec3) -> u32 {
        let parent = siblings.get(self.neighbours[slot(offset >> 1)] as usize);
        parent.map_or(ABSENT, |parent| parent.children[octant_of(offset)])
    }

    /// The place of one of its children, whether or not that exists.
    pub fn child(&self, siblings: &[Brick], octant: usize) -> Brick {
        Brick {
            level: self.level + 1,
            coordinates: 2 * self.coordinates + corner(octant),
            parent: self.neighbours[slot(IVec3::ZERO)],
            children: [ABSENT; 8],
            neighbours: std::array::from_fn(|slot| self.child_at(siblings, corner(octant) + offset(slot))),
        }
    }

    /// Visits the binned items that are less than `reach` cells from the box of nodes 0 to 7, with their local position.
    #[inline(always)]
    pub fn for_each_near<T>(
        &self,
        bins: &[&[T]],
        position: impl Fn(&T) -> Vec3,
        reach: f32,
        mut visit: impl FnMut(&T, Vec3),
    ) {
        let middle = (SIDE - 1) as f32 / 2.0;
        for (slot, &neighbour) in self.neighbours.iter().enumerate() {
            if reach <= 1.0 && offset(slot).max_element() > 0 {
                continue;
            }
            for item in bins.get(neighbour as usize).copied().unwrap_or_default() {
                let local = self.local(position(item));
                let away = (local - middle).abs();
                if (away.x < middle + reach) & (away.y < middle + reach) & (away.z < middle + reach) {
                    visit(item, local);
                }
            }
        }
    }
}

/// The bricks of each level, ordered by octant and then along the Morton curve. No two of one octant touch.
pub struct Grid {
    levels: Vec<Vec<Brick>>,
}

impl Grid {
    pub fn root() -> Self {
        let mut neighbours = [ABSENT; 27];
        neighbours[slot(IVec3::ZERO)] = 0;
        let root = Brick { level: ROOT, coordinates: IVec3::ZERO, parent: ABSENT, children: [ABSENT; 8], neighbours };
        Self { levels: vec![vec![root]] }
    }

    /// A grid with the `wanted` bricks of each level from the root down, in which every place next to a brick has a
    /// parent. So cells that touch differ by one level at most.
    pub fn graded(mut wanted: Vec<Vec<IVec3>>) -> Result<Self> {
        let mut total = 0;
        let mut parents = Vec::new();
        for (rank, bricks) in wanted.iter_mut().enumerate().rev() {
            let side = 1 << rank;
            if ROOT + rank as u32 <= LAST_WHOLE {
                *bricks =
                    (0..side * side * side).map(|k| IVec3::new(k % side, k / side % side, k / side / side)).collect();
            }
            bricks.append(&mut parents);
            bricks.retain(|brick| brick.min_element() >= 0 && brick.max_element() < side);
            bricks.par_sort_unstable_by_key(IVec3::to_array);
            bricks.dedup();
            total += bricks.len();
            if total > MAX_BRICKS {
                return Err(Error::TooLarge);
            }
            parents = bricks.iter().flat_map(|&brick| (0..8).map(move |k| (brick + 2 * corner(k) - 1) >> 1)).collect();
        }
        let mut grid = Self::root();
        wanted.into_iter().skip(1).take_while(|bricks| !bricks.is_empty()).for_each(|bricks| grid.push_level(bricks));
        Ok(grid)
    }

    /// Adds a level of distinct bricks, whose parents must exist.
    pub fn push_level(&mut self, mut bricks: Vec<IVec3>) {
        bricks.par_sort_by_cached_key(|&brick| (octant_of(brick), morton(brick)));
        let level = self.finest_level() + 1;
        let parents: Vec<usize> = bricks.par_iter().map(|&brick| self.deepest(brick, level).1).collect();
        let above = &mut self.levels[(level - 1 - ROOT) as usize];
        for (index, (&brick, &parent)) in bricks.iter().zip(&parents).enumerate() {
            above[parent].children[octant_of(brick)] = index as u32;
        }
        let linked =
            (bricks, parents).into_par_iter().map(|(brick, parent)| above[parent].child(above, octant_of(brick)));
        let linked = linked.collect();
        self.levels.push(linked);
    }

    pub fn finest_level(&self) -> u32 {
        ROOT + self.levels.len() as u32 - 1
    }

    #[inline(always)]
    pub fn at(&self, level: u32) -> &[Brick] {
        &self.levels[(level - ROOT) as usize]
    }

    /// The level and index of the brick at `coordinates` of `level`, or else of its nearest ancestor.
    #[inline]
    fn deepest(&self, coordinates: IVec3, level: u32) -> (u32, usize) {
        let mut index = 0;
        for above in ROOT..level {
            match self.at(above)[index].children[octant_of(coordinates >> (level - above - 1))] {
                ABSENT => return (above, index),
                child => index = child as usize,
            }
        }
        (level, index)
    }

    /// The finest brick that holds a position.
    #[inline]
    pub fn leaf_at(&self, position: Vec3) -> &Brick {
        let (level, index) = self.deepest(brick_of(position, self.finest_level()), self.finest_level());
        &self.at(level)[index]
    }

    /// For each brick of a level, the items inside it. The items must be in Morton order.
    pub fn bin<'a, T: Sync>(&self, level: u32, items: &'a [T], position: impl Fn(&T) -> Vec3 + Sync) -> Vec<&'a [T]> {
        let runs: Vec<_> =
            runs_by_brick(level, items, &position).map(|(brick, run)| (self.deepest(brick, level), run)).collect();
        let mut bins = vec![&items[..0]; self.at(level).len()];
        for ((found_level, index), run) in runs {
            if found_level == level {
                bins[index] = run;
            }
        }
        bins
    }
}

fn runs_by_brick<'a, T: Sync>(
    level: u32,
    items: &'a [T],
    position: &(impl Fn(&T) -> Vec3 + Sync),
) -> impl ParallelIterator<Item = (IVec3, &'a [T])> {
    let brick = move |item: &T| brick_of(position(item), level);
    items.par_chunk_by(move |a, b| brick(a) == brick(b)).map(move |run| (brick(&run[0]), run))
}

/// The bricks with a cell that is within `reach` cells of an item's, some of them repeatedly.
pub fn bricks_near<T: Sync>(level: u32, items: &[T], position: impl Fn(&T) -> Vec3 + Sync, reach: i32) -> Vec<IVec3> {
    runs_by_brick(level, items, &position)
        .flat_map_iter(|(brick, run)| {
            let mut slots = 0_u32;
            for item in run {
                let cell = cell_of(position(item), level) - brick * SIDE;
                let beyond = ((cell - reach) >> ROOT) + ((cell + reach) >> ROOT);
                (0..8).for_each(|octant| slots |= 1 << slot(beyond * corner(octant)));
            }
            (0..27).filter(move |slot| slots >> slot & 1 == 1).map(move |slot| brick + offset(slot))
        })
        .collect()
}
