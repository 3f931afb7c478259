//! Casting a pinhole camera's rays triangle by triangle, which needs no tree.
//!
//! Corners are homogeneous pixels `(u z, v z, z)`, so a triangle that reaches behind the camera needs no clipping.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use glam::{DMat3, DVec3};
use mvskit_geometry::{Camera, Coordinate};

use crate::Hits;

/// Far more than rounding moves a projected corner.
const MARGIN_PX: f64 = 1e-4;

/// A triangle this wide is worth narrowing down row by row.
const WIDE_PX: usize = 12;

/// The first column and row, then the negated last ones, so that a union is one minimum.
type PixelBox = [i16; 4];

/// The box of a corner that is not in front of the camera: its triangles can be anywhere.
const EVERYWHERE: PixelBox = [-i16::MAX; 4];

#[derive(Clone, Copy)]
struct Projection {
    matrix: DMat3,
    centre_in_world: DVec3,
}

impl Projection {
    #[inline(always)]
    fn apply<T: Coordinate>(&self, point_in_world: [T; 3]) -> DVec3 {
        self.matrix * (T::widen(point_in_world) - self.centre_in_world)
    }
}

#[inline(always)]
fn pixel_box(corner: DVec3) -> PixelBox {
    let (x, y) = (corner.x / corner.z, corner.y / corner.z);
    let first = |value: f64| (value - MARGIN_PX).ceil().clamp(-32_000.0, 32_000.0) as i16;
    if corner.z > 0.0 { [first(x), first(y), first(-x), first(-y)] } else { EVERYWHERE }
}

/// Lowers `hits` to the triangles.
#[simd]
pub fn draw<S: Simd, T: Coordinate>(
    simd: S,
    vertices: &[[T; 3]],
    triangles: &[[u32; 3]],
    camera: &Camera,
    hits: &mut Hits,
) {
    let matrix = camera.intrinsics.matrix() * camera.cam_from_world.rotation;
    let projection = Projection { matrix, centre_in_world: camera.centre_in_world() };
    let mut boxes = vec![EVERYWHERE; vertices.len()];
    for (slot, &vertex) in boxes.iter_mut().zip(vertices) {
        *slot = pixel_box(projection.apply(vertex));
    }
    let (last_x, last_y) = (hits.depth.width() as i16 - 1, hits.depth.height() as i16 - 1);
    for (face, &[a, b, c]) in triangles.iter().enumerate() {
        let [a, b, c] = [a as usize, b as usize, c as usize];
        let union = |side: usize| boxes[a][side].min(boxes[b][side]).min(boxes[c][side]);
        let (left, top) = (union(0).max(0), union(1).max(0));
        let (right, bottom) = ((-union(2)).min(last_x), (-union(3)).min(last_y));
        if (left > right) | (top > bottom) {
            continue;
        }
        let corners = [projection.apply(vertices[a]), projection.apply(vertices[b]), projection.apply(vertices[c])];
        let (columns, rows) = ([left as usize, right as usize + 1], [top as usize, bottom as usize + 1]);
        if columns[1] - columns[0] >= WIDE_PX {
            draw_wide(simd, &corners, face as u32, columns, rows, hits);
            continue;
        }
        for y in rows[0]..rows[1] {
            for x in columns[0]..columns[1] {
                let (weights, inside) = weigh(&corners, x as f64, y as f64);
                if inside {
                    let depth = depth_at(&corners, weights);
                    if depth > 0.0 && depth < hits.depth[(x, y)] {
                        (hits.depth[(x, y)], hits.face[(x, y)]) = (depth, face as u32);
                    }
                }
            }
        }
    }
}

#[simd]
fn draw_wide<S: Simd>(_: S, corners: &[DVec3; 3], face: u32, columns: [usize; 2], rows: [usize; 2], hits: &mut Hits) {
    let [a, b, c] = *corners;
    let side = a.dot(b.cross(c)).signum();
    if a.z.max(b.z).max(c.z) <= 0.0 || !(a + b + c).is_finite() {
        return;
    }
    let width = hits.depth.width();
    // Each edge is a line with the triangle on its positive side, moved out by far more than its rounding.
    let edges = [(b, c), (c, a), (a, b)].map(|(from, to)| {
        let slack = 1e-12 * from.abs().max_element() * to.abs().max_element();
        from.cross(to) * side + DVec3::Z * slack * (1 + columns[1] + rows[1]) as f64
    });
    for y in rows[0]..rows[1] {
        let (mut first, mut end) = (columns[0] as f64, columns[1] as f64);
        for edge in edges {
            let crossing = -(edge.y * y as f64 + edge.z) / edge.x;
            if edge.x.is_sign_positive() {
                first = first.max(crossing);
            } else {
                end = end.min(crossing + 1.0);
            }
        }
        if first >= end {
            continue;
        }
        let span = y * width + first as usize..y * width + end as usize;
        let (depths, faces) = (&mut hits.depth.pixels_mut()[span.clone()], &mut hits.face.pixels_mut()[span]);
        let first = first as i32;
        // Free of branches, so that it is vectorised.
        for (offset, (nearest, nearest_face)) in depths.iter_mut().zip(faces).enumerate() {
            let (weights, inside) = weigh(&[a, b, c], f64::from(first + offset as i32), y as f64);
            let depth = depth_at(&[a, b, c], weights);
            let nearer = inside & (depth > 0.0) & (depth < *nearest);
            *nearest = if nearer { depth } else { *nearest };
            *nearest_face = if nearer { face } else { *nearest_face };
        }
    }
}

/// Unnormalised barycentric weights of a pixel's ray, and whether it meets the triangle.
///
/// After Woop, Benthin and Wald (2013). A corner moves to the same place whichever triangle it is in, and a
/// difference of two rounded products never has the wrong sign, so no ray is lost between triangles.
#[inline(always)]
fn weigh([a, b, c]: &[DVec3; 3], x: f64, y: f64) -> ([f64; 3], bool) {
    let (ax, bx, cx) = (a.x - x * a.z, b.x - x * b.z, c.x - x * c.z);
    let (ay, by, cy) = (a.y - y * a.z, b.y - y * b.z, c.y - y * c.z);
    let [u, v, w] = [bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx];
    ([u, v, w], ((u >= 0.0) & (v >= 0.0) & (w >= 0.0)) | ((u <= 0.0) & (v <= 0.0) & (w <= 0.0)))
}

#[inline(always)]
fn depth_at([a, b, c]: &[DVec3; 3], [u, v, w]: [f64; 3]) -> f32 {
    ((u * a.z + v * b.z + w * c.z) / (u + v + w)) as f32
}
