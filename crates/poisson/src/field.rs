//! Values on the nodes of a level's bricks, and how they pass between levels.

use std::ops::{Add, Mul};

use glam::{IVec3, Vec3, Vec4};
use mvskit_geometry::memory::zeroed_vec;

use crate::grid::{Brick, Grid, SIDE, corner, octant_of, slot};

/// Values by z, y and x.
pub type Cube<T, const N: usize> = [[[T; N]; N]; N];
/// A brick's own nodes, 0 to 7 along each axis.
pub type Block = Cube<f32, 8>;
/// A brick's nodes with a rim of its neighbours', -1 to 8.
pub type Padded<T = f32> = Cube<T, 10>;
/// The nodes of the level above that a [`Padded`] is interpolated from.
pub type Window<T = f32> = Cube<T, 6>;

/// Steps between neighbouring nodes in a flattened [`Padded`].
pub const STRIDES: [usize; 3] = [1, 10, 100];
/// Steps from a cell's first node to each of its corners.
pub const CORNER_STEPS: [usize; 8] = [0, 1, 10, 11, 100, 101, 110, 111];

/// What can be interpolated.
pub trait Value: Copy + Default + Add<Output = Self> + Mul<f32, Output = Self> {}
impl<T: Copy + Default + Add<Output = T> + Mul<f32, Output = T>> Value for T {}

/// A block of zeros for each brick.
pub fn zeros(bricks: &[Brick]) -> Vec<Block> {
    zeroed_vec(bricks.len())
}

#[inline(always)]
pub fn flat<T, const N: usize>(cube: &Cube<T, N>) -> &[T] {
    cube.as_flattened().as_flattened()
}

#[inline(always)]
pub fn flat_mut<T, const N: usize>(cube: &mut Cube<T, N>) -> &mut [T] {
    cube.as_flattened_mut().as_flattened_mut()
}

/// A node's place in a flattened [`Padded`].
#[inline(always)]
pub fn padded_index(node: IVec3) -> usize {
    (111 + node.x + 10 * node.y + 100 * node.z) as usize
}

/// Visits each row of a brick's own nodes in both layouts.
#[inline(always)]
pub fn for_each_row(mut visit: impl FnMut(usize, usize, std::ops::Range<usize>)) {
    for z in 0..8 {
        for y in 0..8 {
            let first = padded_index(IVec3::new(0, y as i32, z as i32));
            visit(z, y, first..first + 8);
        }
    }
}

/// The cell of a local position above -1, and the trilinear weights of that cell's corners.
#[inline(always)]
pub fn trilinear(local: Vec3, last_cell: i32) -> (IVec3, [f32; 8]) {
    let cell = ((local + 1.0).as_ivec3() - 1).min(IVec3::splat(last_cell));
    let high = local - cell.as_vec3();
    let sides = [1.0 - high, high];
    (cell, std::array::from_fn(|k| sides[k & 1].x * sides[k >> 1 & 1].y * sides[k >> 2].z))
}

/// The field at a position inside `brick`. Nodes of absent bricks count as `absent`.
#[inline]
pub fn value_at(field: &[Block], brick: &Brick, position: Vec3, absent: impl Fn(IVec3) -> f32) -> f32 {
    let (cell, weights) = trilinear(brick.local(position), SIDE - 1);
    let mut sum = 0.0;
    for (octant, weight) in weights.into_iter().enumerate() {
        let node = cell + corner(octant);
        let [x, y, z] = (node & 7).to_array().map(|index| index as usize);
        let block = field.get(brick.neighbours[slot(node >> 3)] as usize);
        sum += weight * block.map_or_else(|| absent(node), |block| block[z][y][x]);
    }
    sum
}

/// For nodes -1 to 8 along one axis, the brick (0, 1 or 2) and the node in it. Past the domain the last node repeats,
/// which makes the boundary a Neumann one.
#[inline(always)]
fn sources(brick: &Brick, axis: usize) -> [(usize, usize); 10] {
    let mut sources = std::array::from_fn(|k: usize| (k.div_ceil(8), (k + 7) % 8));
    if brick.coordinates[axis] == 0 {
        sources[0] = sources[1];
    }
    if brick.coordinates[axis] == brick.last_coordinate() {
        sources[9] = sources[8];
    }
    sources
}

/// Copies into `out` the nodes from `first - 1` on, wherever their bricks exist.
#[inline(always)]
pub fn gather<'a, const N: usize>(
    brick: &Brick,
    block: impl Fn(u32) -> Option<&'a Block>,
    first: IVec3,
    out: &mut Cube<f32, N>,
) {
    let blocks: [Option<&Block>; 27] = std::array::from_fn(|slot| block(brick.neighbours[slot]));
    let [along_x, along_y, along_z] = [sources(brick, 0), sources(brick, 1), sources(brick, 2)];
    for (plane, &(brick_z, z)) in out.iter_mut().zip(&along_z[first.z as usize..]) {
        for (row, &(brick_y, y)) in plane.iter_mut().zip(&along_y[first.y as usize..]) {
            let source = |brick_x: usize| blocks[brick_x + 3 * brick_y + 9 * brick_z].map(|block| &block[z % 8][y % 8]);
            let (starts_low, ends_high) = (first.x == 0, first.x as usize + N == 10);
            if let Some(own) = source(1) {
                match (starts_low, ends_high) {
                    (true, true) => row[1..N - 1].copy_from_slice(own),
                    (true, false) => row[1..].copy_from_slice(&own[..N - 1]),
                    (false, _) => row[..N - 1].copy_from_slice(&own[9 - N..]),
                }
            }
            if starts_low && let Some(low) = source(along_x[0].0) {
                row[0] = low[along_x[0].1 % 8];
            }
            if ends_high && let Some(high) = source(along_x[9].0) {
                row[N - 1] = high[along_x[9].1 % 8];
            }
        }
    }
}

/// The nodes of the level above that surround one octant of `parent`.
#[inline(always)]
pub fn window(field: &[Block], parent: &Brick, octant: usize) -> Window {
    let mut window = Window::default();
    gather(parent, |index| field.get(index as usize), 4 * corner(octant), &mut window);
    window
}

/// The one way in which a finer node gets its value. Where levels meet, both sides must agree to the last bit.
#[inline(always)]
pub fn halfway<T: Value>(a: T, b: T) -> T {
    (a + b) * 0.5
}

/// Interpolates along x, then y, then z.
#[inline(always)]
pub fn prolong<T: Value>(window: &Window<T>, out: &mut Padded<T>) {
    let between = |k: usize| (k.div_ceil(2), k / 2 + 1);
    let mut planes = [[[T::default(); 10]; 10]; 6];
    for (plane, coarse) in planes.iter_mut().zip(window) {
        let mut rows = [[T::default(); 10]; 6];
        for (row, coarse) in rows.iter_mut().zip(coarse) {
            for (x, value) in row.iter_mut().enumerate() {
                *value = halfway(coarse[between(x).0], coarse[between(x).1]);
            }
        }
        for (y, row) in plane.iter_mut().enumerate() {
            halfway_each(&rows[between(y).0], &rows[between(y).1], row);
        }
    }
    for (z, plane) in out.iter_mut().enumerate() {
        halfway_each(
            planes[between(z).0].as_flattened(),
            planes[between(z).1].as_flattened(),
            plane.as_flattened_mut(),
        );
    }
}

#[inline(always)]
fn halfway_each<T: Value>(a: &[T], b: &[T], out: &mut [T]) {
    for ((value, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *value = halfway(a, b);
    }
}

/// The field of the level above, on the nodes of `brick`. Zero for the root.
#[inline(always)]
pub fn inherited(grid: &Grid, above: &[Block], brick: &Brick) -> Padded {
    let mut values = Padded::default();
    if !above.is_empty() {
        let parent = &grid.at(brick.level - 1)[brick.parent as usize];
        prolong(&window(above, parent, octant_of(brick.coordinates)), &mut values);
    }
    values
}

/// Turns sums under this level's cubic B-splines into sums under those of the level above, exactly. Gives the nodes
/// of that level which `brick` covers.
#[inline(always)]
pub fn restrict(field: &[Block], brick: &Brick) -> Cube<f32, 4> {
    // A cubic B-spline is five of half its width, here those on nodes -2 to 8.
    #[inline(always)]
    fn halve<T: Value>(fine: &[T; 11]) -> [T; 4] {
        let mut coarse = [T::default(); 4];
        for (value, five) in coarse.iter_mut().zip(fine.windows(5).step_by(2)) {
            *value = (five[0] + five[4]) * 0.125 + (five[1] + five[3]) * 0.5 + five[2] * 0.75;
        }
        coarse
    }
    let blocks = brick.neighbours.map(|index| field.get(index as usize).unwrap_or(&[[[0.0; 8]; 8]; 8]));
    let mut by_y = [[Vec4::ZERO; 11]; 4];
    for z in 6..17 {
        let mut rows = [Vec4::ZERO; 11];
        for (y, halved) in (6..17).zip(&mut rows) {
            let [low, own, high] = [0, 1, 2].map(|x| &blocks[x + 3 * (y / 8) + 9 * (z / 8)][z % 8][y % 8]);
            let mut row = [low[6], low[7], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, high[0]];
            row[2..10].copy_from_slice(own);
            *halved = halve(&row).into();
        }
        by_y.iter_mut().zip(halve(&rows)).for_each(|(column, value)| column[z - 6] = value);
    }
    let by_y = by_y.map(|column| halve(&column));
    std::array::from_fn(|z| std::array::from_fn(|y| by_y[y][z].to_array()))
}
