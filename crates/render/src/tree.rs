//! A binary tree of boxes, split where a ray is expected to cost least (Wald's binned surface area heuristic).

use glam::{Vec3, Vec3A};

/// No leaf is deeper.
pub const MAX_DEPTH: usize = 64;

const BINS: usize = 16;
const LEAF_TRIANGLES: usize = 3;
/// Subtrees of this many triangles are worth a thread.
const PARALLEL_TRIANGLES: usize = 4096;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Node {
    pub min: Vec3,
    pub max: Vec3,
    /// A leaf's first triangle, or the first of two children.
    pub first: u32,
    /// A leaf's triangles; 0 for an inner node.
    pub count: u32,
}

#[derive(Clone, Copy)]
pub struct Triangle {
    pub corners: [Vec3; 3],
    pub face: u32,
}

#[derive(Clone, Copy)]
struct Extent {
    min: Vec3A,
    max: Vec3A,
}

impl Extent {
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    fn of(triangle: &Triangle) -> Self {
        let [a, b, c] = triangle.corners.map(Vec3A::from);
        Self { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn centre(self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    fn half_area(self) -> f32 {
        let side = self.max - self.min;
        side.x * side.y + side.y * side.z + side.z * side.x
    }
}

/// Sorts `triangles` into leaves, and gives the nodes, root first, with their boxes grown by `padding`.
pub fn build(triangles: &mut [Triangle], padding: f32) -> Vec<Node> {
    let mut nodes = vec![Node::default(); (2 * triangles.len()).saturating_sub(1)];
    if let Some((root, below)) = nodes.split_first_mut() {
        *root = Subtree { triangles, first_triangle: 0, below, first_below: 1 }.build(0, padding);
    }
    nodes
}

/// Triangles, with room for the most nodes that can lie below theirs.
struct Subtree<'a> {
    triangles: &'a mut [Triangle],
    first_triangle: usize,
    below: &'a mut [Node],
    first_below: usize,
}

impl Subtree<'_> {
    fn build(self, depth: usize, padding: f32) -> Node {
        let Self { triangles, first_triangle, below, first_below } = self;
        let count = triangles.len();
        if count <= LEAF_TRIANGLES {
            let extent = triangles.iter().map(Extent::of).fold(Extent::EMPTY, Extent::union);
            let (min, max) = ((extent.min - padding).into(), (extent.max + padding).into());
            return Node { min, max, first: first_triangle as u32, count: count as u32 };
        }
        // Halving from here on ends within the depth, however the triangles lie.
        let middle = if depth < MAX_DEPTH / 2 { partition(triangles) } else { None }.unwrap_or(count / 2);
        let (left, right) = triangles.split_at_mut(middle);
        let (children, below) = below.split_at_mut(2);
        let (below_left, below_right) = below.split_at_mut(2 * middle - 2);
        let left = Subtree { triangles: left, first_triangle, below: below_left, first_below: first_below + 2 };
        let (first_triangle, first_right) = (first_triangle + middle, first_below + 2 * middle);
        let right = Subtree { triangles: right, first_triangle, below: below_right, first_below: first_right };
        let (left, right) = (|| left.build(depth + 1, padding), || right.build(depth + 1, padding));
        let (left, right) = if count >= PARALLEL_TRIANGLES { rayon::join(left, right) } else { (left(), right()) };
        children.copy_from_slice(&[left, right]);
        Node { min: left.min.min(right.min), max: left.max.max(right.max), first: first_below as u32, count: 0 }
    }
}

/// Moves the triangles on one side of the cheapest split to the front, and gives their number.
fn partition(triangles: &mut [Triangle]) -> Option<usize> {
    let centres = triangles.iter().map(|triangle| Extent::of(triangle).centre());
    let spread = centres.fold(Extent::EMPTY, |spread, centre| spread.union(Extent { min: centre, max: centre }));
    let per_length = BINS as f32 / (spread.max - spread.min).max(Vec3A::splat(1e-30));
    let bin =
        |extent: Extent| ((extent.centre() - spread.min) * per_length).as_uvec3().map(|at| at.min(BINS as u32 - 1));
    let mut bins = [[(Extent::EMPTY, 0); BINS]; 3];
    for extent in triangles.iter().map(Extent::of) {
        for (bins, at) in bins.iter_mut().zip(bin(extent).to_array()) {
            bins[at as usize] = (bins[at as usize].0.union(extent), bins[at as usize].1 + 1);
        }
    }
    let mut best = (f32::INFINITY, None);
    for (axis, bins) in bins.iter().enumerate() {
        let mut cost_from = [f32::INFINITY; BINS + 1];
        let (mut extent, mut count) = (Extent::EMPTY, 0);
        for at in (0..BINS).rev() {
            (extent, count) = (extent.union(bins[at].0), count + bins[at].1);
            cost_from[at] = if count > 0 { extent.half_area() * count as f32 } else { f32::INFINITY };
        }
        (extent, count) = (Extent::EMPTY, 0);
        for at in (0..BINS).filter(|&at| bins[at].1 > 0) {
            (extent, count) = (extent.union(bins[at].0), count + bins[at].1);
            let cost = extent.half_area() * count as f32 + cost_from[at + 1];
            if cost < best.0 {
                best = (cost, Some((axis, at as u32)));
            }
        }
    }
    let (axis, last_bin) = best.1?;
    let mut front = 0;
    for at in 0..triangles.len() {
        if bin(Extent::of(&triangles[at]))[axis] <= last_bin {
            triangles.swap(front, at);
            front += 1;
        }
    }
    Some(front)
}
