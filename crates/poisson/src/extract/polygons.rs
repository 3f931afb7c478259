//! The polygons in which the surface cuts one cell, from the signs on its faces alone.
//!
//! Two cells see the same signs on the face between them, so they draw the same segments there, and the mesh has no
//! cracks. A face towards finer cells is split in four, as those cells see it. Nodes are counted in half cells, 0 to 2.

use std::sync::LazyLock;

use glam::IVec3;

use crate::grid::octant_of;

/// An edge on which the sign changes.
#[derive(Clone, Copy, PartialEq)]
pub struct Crossing {
    pub start: IVec3,
    pub axis: usize,
    /// Whether it is a whole edge of the cell, rather than half a line across a split face.
    pub is_whole: bool,
    /// A [`face_bit`] for each face that it lies in.
    pub faces: u8,
}

/// Crossings in order, anticlockwise seen from outside the surface.
pub type Polygon = Vec<Crossing>;

pub fn face_bit(axis: usize, is_high: bool) -> u8 {
    1 << (2 * axis + usize::from(is_high))
}

impl Crossing {
    fn between(a: IVec3, b: IVec3) -> Self {
        let axis = (a - b).abs().max_position();
        let mut start = a.min(b);
        let in_face =
            |other: usize| if other == axis || start[other] == 1 { 0 } else { face_bit(other, start[other] == 2) };
        let faces = in_face(0) | in_face(1) | in_face(2);
        // The function is linear along a cell's edge, so both halves together have one crossing.
        let is_whole = faces.count_ones() == 2;
        if is_whole {
            start[axis] = 0;
        }
        Self { start, axis, is_whole, faces }
    }
}

/// The polygons of a cell with no split face, by the bits of the corners that are inside.
pub fn plain(corners_inside: u8) -> &'static [Polygon] {
    static CASES: LazyLock<Vec<Vec<Polygon>>> =
        LazyLock::new(|| (0..256).map(|case| trace(|node| case >> octant_of(node / 2) & 1 == 1, 0)).collect());
    &CASES[usize::from(corners_inside)]
}

/// The polygons of any cell. `split_faces` has a [`face_bit`] for each face towards finer cells.
pub fn trace(is_inside: impl Fn(IVec3) -> bool, split_faces: u8) -> Vec<Polygon> {
    let mut segments: Vec<[Crossing; 2]> = Vec::with_capacity(16);
    for (axis, is_high) in (0..6).map(|face| (face / 2, face % 2 == 1)) {
        let (u, v) = (IVec3::AXES[(axis + 1) % 3], IVec3::AXES[(axis + 2) % 3]);
        let (origin, u, v) = if is_high { (2 * IVec3::AXES[axis], u, v) } else { (IVec3::ZERO, v, u) };
        let (side, squares) = if split_faces & face_bit(axis, is_high) != 0 { (1, 4) } else { (2, 1) };
        for first in [origin, origin + u, origin + v, origin + u + v].into_iter().take(squares) {
            let corners = [first, first + side * u, first + side * (u + v), first + side * v];
            let inside = corners.map(&is_inside);
            let crossing_after = |k: usize| Crossing::between(corners[k % 4], corners[(k + 1) % 4]);
            // Each run of inside corners is cut off by itself, which settles the ambiguous square.
            for entry in (0..4).filter(|&k| !inside[k] && inside[(k + 1) % 4]) {
                let exit = (entry + 1..entry + 4).find(|k| !inside[(k + 1) % 4]).unwrap_or(entry + 3);
                segments.push([crossing_after(entry), crossing_after(exit)]);
            }
        }
    }
    let mut polygons = Vec::new();
    while let Some([first, mut last]) = segments.pop() {
        let mut polygon = vec![first];
        while let Some(next) = segments.iter().position(|segment| segment[0] == last) {
            polygon.push(last);
            last = segments.swap_remove(next)[1];
        }
        polygons.push(polygon);
    }
    polygons
}
