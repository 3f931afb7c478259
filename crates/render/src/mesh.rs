//! A triangle mesh as a pinhole camera sees it.

use fearless_simd::dispatch;
use glam::DVec3;
use mvskit_geometry::{Camera, Image, PositionSlice, simd, with_slice};
use mvskit_spatial::{MAX_POINTS, check_triangles};

use crate::{Maps, Result, check_size, raster};

/// The face of a ray that hits nothing.
pub const NO_FACE: u32 = u32::MAX;

/// Triangles whose indices have been checked. Those with a corner that is not finite are never hit.
#[derive(Clone, Copy)]
pub struct Mesh<'a> {
    vertices: PositionSlice<'a>,
    triangles: &'a [[u32; 3]],
}

/// What the ray through each pixel's centre hits first.
#[derive(Debug, Clone, PartialEq)]
pub struct Hits {
    /// z in the camera's frame, or 0 where nothing is hit.
    pub depth: Image<f32>,
    /// The triangle's index, or [`NO_FACE`]. Of several at one depth, it is the first.
    pub face: Image<u32>,
}

impl<'a> Mesh<'a> {
    /// Borrows a mesh.
    pub fn new(vertices: PositionSlice<'a>, triangles: &'a [[u32; 3]]) -> Result<Self> {
        if triangles.len() > MAX_POINTS {
            return Err(mvskit_spatial::Error::TooManyPoints(triangles.len()).into());
        }
        check_triangles(triangles, vertices.len())?;
        Ok(Self { vertices, triangles })
    }

    /// The number of triangles.
    pub fn face_count(&self) -> usize {
        self.triangles.len()
    }

    /// The corners of a triangle.
    #[inline]
    pub fn corners(&self, face: usize) -> [DVec3; 3] {
        self.triangles[face].map(|index| self.vertices.get(index as usize))
    }

    /// Casts the ray of every pixel, in double precision and on one thread: give each camera its own.
    pub fn first_hits(&self, camera: &Camera) -> Result<Hits> {
        let size = camera.intrinsics.size;
        check_size(size)?;
        let mut hits = Hits { depth: Image::filled(size, f32::INFINITY), face: Image::filled(size, NO_FACE) };
        with_slice!(self.vertices, vertices => {
            dispatch!(simd::level(), simd => raster::draw(simd, vertices, self.triangles, camera, &mut hits))
        });
        hits.depth.pixels_mut().iter_mut().for_each(|depth| *depth = if depth.is_finite() { *depth } else { 0.0 });
        Ok(hits)
    }

    /// Depth, and normals if wanted, on one thread.
    pub fn render(&self, camera: &Camera, with_normals: bool) -> Result<Maps> {
        let hits = self.first_hits(camera)?;
        Ok(Maps { normals: with_normals.then(|| self.normals(camera, &hits)), depth: hits.depth })
    }

    /// The unit normals of the faces in `hits`, in the camera's frame and towards it. Zero where nothing is hit.
    pub fn normals(&self, camera: &Camera, hits: &Hits) -> Image<[f32; 3]> {
        let centre_in_world = camera.centre_in_world();
        let mut last = (NO_FACE, [0.0; 3]);
        hits.face.map(|&face| {
            if face as usize >= self.triangles.len() {
                return [0.0; 3];
            }
            if face != last.0 {
                let [a, b, c] = self.corners(face as usize);
                let normal = (b - a).cross(c - a).normalize_or_zero();
                let facing = normal * normal.dot(centre_in_world - a).signum();
                last = (face, (camera.cam_from_world.rotation * facing).as_vec3().to_array());
            }
            last.1
        })
    }
}
