//! The triangles in those cells of one brick that no finer brick covers.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};
use mvskit_geometry::{Rgb, simd};

use super::polygons::{self, Crossing, face_bit};
use crate::field::{Padded, STRIDES, flat, halfway, padded_index};
use crate::grid::{ABSENT, Brick, SIDE, corner, octant_of, resolution};
use crate::solve::Solution;

/// Vertices keep this share of an edge away from its ends, so that no triangle collapses.
const CLEARANCE: f32 = 1.0 / 256.0;
const UNMADE: u16 = u16::MAX;

#[derive(Default)]
pub struct Patch {
    pub positions: Vec<Vec3>,
    pub colours: Vec<Rgb>,
    pub triangles: Vec<[u16; 3]>,
    /// The vertices that other patches may have too, each with a key that is the same in all of them.
    pub seam: Vec<(u64, u16)>,
}

impl Patch {
    #[inline(never)]
    pub fn of(solution: &Solution, brick: &Brick) -> Self {
        // Only the middle half of the domain is meshed. Above the root, its faces run between octants.
        let octants_across = 2 * (brick.last_coordinate() + 1);
        let is_meshed = |&octant: &usize| {
            let quarter = 4 * (2 * brick.coordinates + corner(octant)) / octants_across;
            brick.children[octant] == ABSENT && quarter.min_element() >= 1 && quarter.max_element() <= 2
        };
        let octants = (0..8).filter(is_meshed).fold(0, |bits, octant| bits | 1 << octant);
        if octants == 0 {
            return Self::default();
        }
        dispatch!(simd::level(), simd => contour(simd, solution, brick, octants))
    }
}

#[simd]
fn contour<S: Simd>(_simd: S, solution: &Solution, brick: &Brick, octants: u8) -> Patch {
    let values = solution.around(brick);
    // Bit x of each row tells whether that node is inside.
    let mut inside = [[0_u16; 9]; 9];
    for (rows, plane) in inside.iter_mut().zip(&values[1..]) {
        for (bits, row) in rows.iter_mut().zip(&plane[1..]) {
            *bits = (0..9).fold(0, |bits, x| bits | u16::from(row[x + 1] < solution.iso_value) << x);
        }
    }
    let mut builder = None;
    for (z, y) in (0..64).map(|row| (row / 8, row % 8)) {
        let rows = [inside[z][y], inside[z][y + 1], inside[z + 1][y], inside[z + 1][y + 1]];
        let (any, all) = (rows[0] | rows[1] | rows[2] | rows[3], rows[0] & rows[1] & rows[2] & rows[3]);
        let cut_cells = (any | any >> 1) & !(all & all >> 1) & 0xFF;
        for x in simd::set_bits(cut_cells.into()) {
            let cell = IVec3::new(x as i32, y as i32, z as i32);
            if octants >> octant_of(cell / 4) & 1 == 1 {
                let corners_inside = (0..4).fold(0, |bits, k| bits | ((rows[k] >> x & 3) as u8) << (2 * k));
                builder.get_or_insert_with(|| Builder::new(solution, brick, &values)).add_cell(cell, corners_inside);
            }
        }
    }
    builder.map_or_else(Patch::default, Builder::finish)
}

struct Builder<'a> {
    solution: &'a Solution,
    brick: &'a Brick,
    values: &'a Padded,
    /// For each octant, a [`face_bit`] for each side on which finer cells lie.
    split_faces: [u8; 8],
    /// Seams run between bricks, and between the octants of one that has children.
    seam_spacing: i32,
    /// The vertex on each edge, by the edge's first node and axis.
    edge_vertices: [[u16; 3]; 1000],
    /// The vertices of the polygon in hand.
    ring: Vec<u16>,
    patch: Patch,
}

impl<'a> Builder<'a> {
    fn new(solution: &'a Solution, brick: &'a Brick, values: &'a Padded) -> Self {
        let siblings = solution.grid.at(brick.level);
        let mut split_faces = [0; 8];
        for (octant, faces) in split_faces.iter_mut().enumerate() {
            for (axis, step) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
                if brick.child_at(siblings, corner(octant) + step * IVec3::AXES[axis]) != ABSENT {
                    *faces |= face_bit(axis, step == 1);
                }
            }
        }
        let patch = Patch {
            positions: Vec::with_capacity(256),
            colours: Vec::new(),
            triangles: Vec::with_capacity(512),
            seam: Vec::with_capacity(128),
        };
        let seam_spacing = if brick.children == [ABSENT; 8] { SIDE } else { SIDE / 2 };
        let edge_vertices = [[UNMADE; 3]; 1000];
        Self { solution, brick, values, split_faces, seam_spacing, edge_vertices, ring: Vec::with_capacity(16), patch }
    }

    /// The patch, in no more memory than it needs.
    fn finish(self) -> Patch {
        let Patch { positions, colours, triangles, seam } = &self.patch;
        Patch {
            positions: positions.clone(),
            colours: colours.clone(),
            triangles: triangles.clone(),
            seam: seam.clone(),
        }
    }

    fn add_cell(&mut self, cell: IVec3, corners_inside: u8) {
        let on_side = |axis: usize| match cell[axis] % 4 {
            0 => face_bit(axis, false),
            3 => face_bit(axis, true),
            _ => 0,
        };
        let split_faces = self.split_faces[octant_of(cell / 4)] & (on_side(0) | on_side(1) | on_side(2));
        if split_faces == 0 {
            polygons::plain(corners_inside).iter().for_each(|polygon| self.add_polygon(cell, polygon));
        } else {
            let is_inside = |node| self.finer_value(2 * cell + node) < self.solution.iso_value;
            polygons::trace(is_inside, split_faces).iter().for_each(|polygon| self.add_polygon(cell, polygon));
        }
    }

    /// The value that the level below inherits at a node, counted in its cells.
    fn finer_value(&self, node: IVec3) -> f32 {
        let (first, odd) = (padded_index(node >> 1), node & 1);
        let step = |axis: usize| odd[axis] as usize * STRIDES[axis];
        let along_x = |at: usize| halfway(flat(self.values)[at], flat(self.values)[at + step(0)]);
        let along_y = |at: usize| halfway(along_x(at), along_x(at + step(1)));
        halfway(along_y(first), along_y(first + step(2)))
    }

    fn vertex(&mut self, cell: IVec3, crossing: &Crossing) -> u16 {
        let (axis, first_node, level) = (crossing.axis, self.brick.coordinates * SIDE, self.brick.level);
        if !crossing.is_whole {
            let node = 2 * cell + crossing.start;
            let ends = [self.finer_value(node), self.finer_value(node + IVec3::AXES[axis])];
            return self.add_vertex(level + 1, 2 * first_node + node, axis, ends, true);
        }
        let node = cell + (crossing.start >> 1);
        let index = padded_index(node);
        if self.edge_vertices[index][axis] == UNMADE {
            let ends = [flat(self.values)[index], flat(self.values)[index + STRIDES[axis]]];
            let on_planes = (node & (self.seam_spacing - 1)).cmpeq(IVec3::ZERO).bitmask();
            let on_seam = on_planes & !(1 << axis) != 0;
            self.edge_vertices[index][axis] = self.add_vertex(level, first_node + node, axis, ends, on_seam);
        }
        self.edge_vertices[index][axis]
    }

    fn add_vertex(&mut self, level: u32, node: IVec3, axis: usize, ends: [f32; 2], on_seam: bool) -> u16 {
        let vertex = self.patch.positions.len() as u16;
        let share = ((self.solution.iso_value - ends[0]) / (ends[1] - ends[0])).clamp(CLEARANCE, 1.0 - CLEARANCE);
        self.patch.positions.push((node.as_vec3() + share * Vec3::AXES[axis]) / resolution(level));
        if on_seam {
            self.patch.seam.push((self.seam_key(level, node, axis, ends), vertex));
        }
        vertex
    }

    /// Names the edge of the finest level that holds the crossing. Halving an edge gives exactly the values that the
    /// level below inherits, so patches of different levels arrive at the same one.
    fn seam_key(&self, level: u32, mut node: IVec3, axis: usize, [mut low, mut high]: [f32; 2]) -> u64 {
        for _ in level..self.solution.grid.finest_level() {
            let middle = halfway(low, high);
            node *= 2;
            if (middle < self.solution.iso_value) == (low < self.solution.iso_value) {
                node += IVec3::AXES[axis];
                low = middle;
            } else {
                high = middle;
            }
        }
        node.to_array().into_iter().fold(axis as u64, |key, coordinate| key << 16 | coordinate as u64)
    }

    /// Adds the fan with the shortest diagonals. None may lie in a face, where the next cell could draw it as well.
    fn add_polygon(&mut self, cell: IVec3, polygon: &[Crossing]) {
        self.ring.clear();
        for crossing in polygon {
            let vertex = self.vertex(cell, crossing);
            self.ring.push(vertex);
        }
        let (ring, Patch { positions, triangles, .. }) = (&self.ring, &mut self.patch);
        let count = ring.len();
        let wrap = |k: usize| if k < count { k } else { k - count };
        let position = |k: usize| positions[usize::from(ring[k])];
        let mut best = (f32::INFINITY, 0);
        // A quadrilateral has only two different fans.
        for apex in 0..if count <= 4 { count - 2 } else { count } {
            let diagonal = |end: usize| match polygon[apex].faces & polygon[end].faces {
                0 => position(apex).distance_squared(position(end)),
                _ => f32::INFINITY,
            };
            let length = (2..count - 1).map(|k| diagonal(wrap(apex + k))).sum();
            if length < best.0 {
                best = (length, apex);
            }
        }
        if let (0.0..f32::INFINITY, apex) = best {
            triangles.extend((1..count - 1).map(|k| [ring[apex], ring[wrap(apex + k)], ring[wrap(apex + k + 1)]]));
        } else {
            let centre = (0..count).map(position).sum::<Vec3>() / count as f32;
            triangles.extend((0..count).map(|k| [positions.len() as u16, ring[k], ring[wrap(k + 1)]]));
            positions.push(centre);
        }
    }
}
