//! Objects and lamps, ready for rays.

use fearless_simd::{Select, Simd, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::{Affine3A, Mat3, Vec3};
use mvskit_geometry::{PointCloud, PositionSlice, Rigid, Surface};
use mvskit_render::lanes::{LANES, Vec3x16};
use mvskit_render::{Mesh, RayCaster, Rays};

use crate::random::Random;
use crate::{Backdrop, Error, Lamp, MAX_LAMPS, Material, Pattern, Result, Shape};

/// The object of a ray that hits nothing.
pub(crate) const NO_OBJECT: u32 = u32::MAX;

/// The cosine between a face and the mean of its neighbours, below which they meet at a crease.
const CREASE: f32 = 0.85;

/// A shape with a material, somewhere in the world.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    /// In the object's frame.
    pub shape: Shape,
    /// Fixed to the object's frame.
    pub material: Material,
    /// A rotation, a uniform scale and a translation.
    pub world_from_object: Affine3A,
}

impl Object {
    /// An object whose frame is the world's.
    pub fn new(shape: Shape, material: Material) -> Self {
        Self { shape, material, world_from_object: Affine3A::IDENTITY }
    }

    /// A calibration board at z = 0, with a white margin of one square. The corners of its squares are at whole
    /// multiples of `square`, and the square that begins at the origin is black.
    pub fn checkerboard(columns: u32, rows: u32, square: f32) -> Self {
        let (right, top) = (columns as f32 + 1.0, rows as f32 + 1.0);
        let corners =
            [[-1.0, -1.0], [right, -1.0], [right, top], [-1.0, top]].map(|[x, y]| Vec3::new(x, y, 0.0) * square);
        let colors = [0.85, 0.03, 0.0].map(Vec3::splat);
        Self::new(
            Shape::polygon(&corners),
            Material::patterned(Pattern::Checkerboard { columns, rows }, colors, square),
        )
    }

    /// The object after a further transform.
    pub fn transformed(self, transform: Affine3A) -> Self {
        Self { world_from_object: transform * self.world_from_object, ..self }
    }

    /// The object after a further rigid motion.
    pub fn placed(self, motion: Rigid) -> Self {
        self.transformed(Affine3A::from_mat3_translation(motion.rotation.as_mat3(), motion.translation.as_vec3()))
    }
}

/// An object without its shape.
pub(crate) struct Look {
    pub material: Material,
    pub object_from_world: (Mat3, Vec3),
    /// The object's units in one of the world's.
    pub scale: f32,
    pub shift: Vec3,
}

struct Face {
    normals: [Vec3; 3],
    object: u32,
}

/// Everything that a camera can see.
pub struct Stage {
    vertices: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
    faces: Vec<Face>,
    /// For each vertex, or empty if no object has any.
    tints: Vec<Vec3>,
    pub(crate) caster: RayCaster,
    pub(crate) looks: Vec<Look>,
    pub(crate) lamps: Vec<Lamp>,
    pub(crate) backdrop: Backdrop,
}

/// The surface that each of sixteen rays meets.
#[derive(Clone, Copy)]
pub(crate) struct Spots<S: Simd> {
    /// The ray's parameter; 0 where nothing is hit.
    pub t: f32x16<S>,
    /// Of unit length, on the side that is seen.
    pub normal: Vec3x16<S>,
    pub tint: Vec3x16<S>,
    pub object: u32x16<S>,
}

impl Stage {
    /// Prepares `objects` for rays. Keep them around the world's origin: coordinates have single precision.
    pub fn new(objects: &[Object], lamps: Vec<Lamp>, backdrop: Backdrop) -> Result<Self> {
        if lamps.len() > MAX_LAMPS {
            return Err(Error::TooManyLamps(lamps.len()));
        }
        let (mut whole, mut faces, mut looks) = (Shape::default(), Vec::new(), Vec::new());
        let mut random = Random::new(0, 0);
        for object in objects {
            let mut shape = object.shape.clone().transformed(object.world_from_object);
            Mesh::new(PositionSlice::F32(&arrays(&shape.vertices)), &shape.triangles)?;
            shape.triangles.retain(|&corners| facet_normal(&shape.vertices, corners).is_some());
            faces.extend(corner_normals(&shape).map(|normals| Face { normals, object: looks.len() as u32 }));
            whole.add(shape);
            let inverse = object.world_from_object.inverse();
            looks.push(Look {
                material: object.material,
                object_from_world: (inverse.matrix3.into(), inverse.translation.into()),
                scale: inverse.matrix3.x_axis.length(),
                shift: random.offset() * 50.0,
            });
        }
        let (vertices, Shape { triangles, tints, .. }) = (arrays(&whole.vertices), whole);
        let caster = RayCaster::new(&Mesh::new(PositionSlice::F32(&vertices), &triangles)?);
        Ok(Self { vertices, triangles, faces, tints, caster, looks, lamps, backdrop })
    }

    /// The exact geometry, as one mesh in the world's frame.
    pub fn surface(&self) -> Surface {
        Surface { vertices: PointCloud::new(self.vertices.clone()), triangles: self.triangles.clone() }
    }
}

#[simd]
pub(crate) fn trace<S: Simd>(simd: S, stage: &Stage, rays: &Rays<S>) -> Spots<S> {
    let hits = stage.caster.first_hits(simd, rays);
    let (mut normals, mut tints, mut objects) = ([[0.0; LANES]; 3], [[1.0; LANES]; 3], [NO_OBJECT; LANES]);
    let (faces, second, third) = (hits.face.to_array(), hits.weights[0].to_array(), hits.weights[1].to_array());
    for lane in 0..LANES {
        let Some(face) = stage.faces.get(faces[lane] as usize) else { continue };
        let blend = |[a, b, c]: [Vec3; 3]| (a + (b - a) * second[lane] + (c - a) * third[lane]).to_array();
        [normals[0][lane], normals[1][lane], normals[2][lane]] = blend(face.normals);
        objects[lane] = face.object;
        if !stage.tints.is_empty() {
            let corners = stage.triangles[faces[lane] as usize].map(|index| stage.tints[index as usize]);
            [tints[0][lane], tints[1][lane], tints[2][lane]] = blend(corners);
        }
    }
    let (normal, object) = (Vec3x16::load(simd, &normals).normalized(), u32x16::from_slice(simd, &objects));
    Spots {
        t: object.simd_eq(NO_OBJECT).select(f32x16::splat(simd, 0.0), hits.t),
        normal: normal * f32x16::splat(simd, 1.0).copysign(-normal.dot(rays.direction)),
        tint: Vec3x16::load(simd, &tints),
        object,
    }
}

fn arrays(vertices: &[Vec3]) -> Vec<[f32; 3]> {
    vertices.iter().map(|vertex| vertex.to_array()).collect()
}

fn facet_normal(vertices: &[Vec3], corners: [u32; 3]) -> Option<Vec3> {
    let [a, b, c] = corners.map(|index| vertices[index as usize].as_dvec3());
    (b - a).cross(c - a).try_normalize().map(|normal| normal.as_vec3())
}

/// For each triangle, the normal to shade each of its corners with.
fn corner_normals(shape: &Shape) -> impl Iterator<Item = [Vec3; 3]> {
    let mut sums = vec![Vec3::ZERO; shape.vertices.len()];
    let facet = |corners| facet_normal(&shape.vertices, corners).unwrap_or(Vec3::Z);
    for &corners in &shape.triangles {
        let (normal, points) = (facet(corners), corners.map(|index| shape.vertices[index as usize].as_dvec3()));
        for at in 0..3 {
            let angle = (points[(at + 1) % 3] - points[at]).angle_between(points[(at + 2) % 3] - points[at]);
            sums[corners[at] as usize] += normal * angle as f32;
        }
    }
    shape.triangles.iter().map(move |&corners| {
        let flat = facet(corners);
        let smooth = corners.map(|index| sums[index as usize].normalize_or_zero());
        smooth.map(|smooth| if smooth.dot(flat) > CREASE { smooth } else { flat })
    })
}
