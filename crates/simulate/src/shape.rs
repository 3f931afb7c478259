//! Triangle meshes of simple solids.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Vec3};

/// Triangles. They are shaded as one smooth surface where they share vertices, unless they meet at a crease.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shape {
    /// The corners.
    pub vertices: Vec<Vec3>,
    /// Indices into `vertices`.
    pub triangles: Vec<[u32; 3]>,
    /// A colour for each vertex, which multiplies the material's. Empty for none.
    pub tints: Vec<Vec3>,
}

impl Shape {
    /// A flat convex polygon.
    pub fn polygon(corners: &[Vec3]) -> Self {
        let triangles = (2..corners.len() as u32).map(|last| [0, last - 1, last]).collect();
        Self { vertices: corners.to_vec(), triangles, tints: Vec::new() }
    }

    /// The solid that a flat convex polygon sweeps along `offset`.
    pub fn prism(corners: &[Vec3], offset: Vec3) -> Self {
        let edges = corners.iter().zip(corners.iter().cycle().skip(1));
        let sides = edges.map(|(&from, &to)| Self::polygon(&[from, to, to + offset, from + offset]));
        let moved: Vec<_> = corners.iter().map(|&corner| corner + offset).collect();
        sides.chain([Self::polygon(corners), Self::polygon(&moved)]).collect()
    }

    /// The box between two opposite corners.
    pub fn cuboid(from: impl Into<Vec3>, to: impl Into<Vec3>) -> Self {
        let (from, to) = (from.into(), to.into());
        Self::prism(&[from, from.with_x(to.x), to.with_z(from.z), from.with_y(to.y)], Vec3::Z * (to.z - from.z))
    }

    /// `columns` by `rows` quads, with corners at `point(u, v)` for `u` and `v` from 0 to 1.
    pub fn sheet(columns: u32, rows: u32, point: impl Fn(f32, f32) -> Vec3) -> Self {
        let side = columns + 1;
        let corner = |at: u32| point((at % side) as f32 / columns as f32, (at / side) as f32 / rows as f32);
        let quads = (0..columns * rows).map(|quad| quad + quad / columns);
        let triangles = quads.flat_map(|at| [[at, at + 1, at + side + 1], [at, at + side + 1, at + side]]).collect();
        Self { vertices: (0..side * (rows + 1)).map(corner).collect(), triangles, tints: Vec::new() }
    }

    /// `rings` closed loops of `segments` points, each joined to the next. `point` takes the ring and an angle.
    pub fn loops(rings: u32, segments: u32, point: impl Fn(u32, f32) -> Vec3) -> Self {
        let angle = |at: u32| TAU * (at % segments) as f32 / segments as f32;
        let vertices = (0..rings * segments).map(|at| point(at / segments, angle(at))).collect();
        let triangles = (0..rings.saturating_sub(1) * segments).flat_map(|at| {
            let next = at - at % segments + (at + 1) % segments;
            [[at, next, next + segments], [at, next + segments, at + segments]]
        });
        Self { vertices, triangles: triangles.collect(), tints: Vec::new() }
    }

    /// A profile of `[radius, z]` turned about the z axis. A point that is given twice makes a crease.
    pub fn lathe(profile: &[[f32; 2]], segments: u32) -> Self {
        Self::loops(profile.len() as u32, segments, |ring, angle| {
            let [radius, z] = profile[ring as usize];
            Vec3::new(radius * angle.cos(), radius * angle.sin(), z)
        })
    }

    /// A sphere about the origin. Its facets lie within `10 * radius / segments²` inside the true sphere.
    pub fn sphere(radius: f32, segments: u32) -> Self {
        let rings = segments.div_ceil(2).max(2);
        let point = |ring: u32| {
            let angle = PI * ring as f32 / rings as f32;
            [if ring == rings { 0.0 } else { radius * angle.sin() }, -radius * angle.cos()]
        };
        Self::lathe(&(0..=rings).map(point).collect::<Vec<_>>(), segments)
    }

    /// An ellipsoid along the axes.
    pub fn ellipsoid(centre: impl Into<Vec3>, radii: impl Into<Vec3>, segments: u32) -> Self {
        let (centre, radii) = (centre.into(), radii.into());
        Self::sphere(1.0, segments).mapped(|direction| centre + radii * direction)
    }

    /// A closed tube along a path that lies roughly in one plane.
    pub fn tube(path: &[Vec3], radius: f32, segments: u32) -> Self {
        let [first, second, ..] = *path else { return Self::default() };
        let (start, last) = ((second - first).normalize_or(Vec3::Z), path.len() - 1);
        let side = start.cross(path[path.len() / 2] - first).normalize_or(start.any_orthonormal_vector());
        let side = if path.len() == 2 { start.any_orthonormal_vector() } else { side };
        Self::loops(path.len() as u32 + 2, segments, |ring, angle| {
            let at = (ring as usize).saturating_sub(1).min(last);
            let heading = path[(at + 1).min(last)] - path[at.saturating_sub(1)];
            let is_cap = ring == 0 || ring as usize > path.len();
            let outwards = side * angle.cos() + heading.cross(side).normalize_or_zero() * angle.sin();
            path[at] + outwards * if is_cap { 0.0 } else { radius }
        })
    }

    /// A straight tube.
    pub fn rod(from: impl Into<Vec3>, to: impl Into<Vec3>, radius: f32) -> Self {
        let (from, to) = (from.into(), to.into());
        Self::tube(&[from, to], radius, 12)
    }

    /// Each vertex moved.
    pub fn mapped(mut self, mut change: impl FnMut(Vec3) -> Vec3) -> Self {
        self.vertices.iter_mut().for_each(|vertex| *vertex = change(*vertex));
        self
    }

    /// Each vertex transformed.
    pub fn transformed(self, transform: Affine3A) -> Self {
        self.mapped(|vertex| transform.transform_point3(vertex))
    }

    /// Takes in another shape's triangles.
    pub fn add(&mut self, other: Self) {
        let first = self.vertices.len();
        self.triangles.extend(other.triangles.iter().map(|corners| corners.map(|index| index + first as u32)));
        self.vertices.extend(other.vertices);
        if !(self.tints.is_empty() && other.tints.is_empty()) {
            self.tints.resize(first, Vec3::ONE);
            self.tints.extend(other.tints);
            self.tints.resize(self.vertices.len(), Vec3::ONE);
        }
    }
}

impl FromIterator<Shape> for Shape {
    fn from_iter<I: IntoIterator<Item = Self>>(shapes: I) -> Self {
        let mut whole = Self::default();
        shapes.into_iter().for_each(|shape| whole.add(shape));
        whole
    }
}
