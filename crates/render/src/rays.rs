//! Casting any rays, sixteen at a time, through a tree of boxes. Neighbouring rays share most of the work.

use fearless_simd::{Select, Simd, f32x16, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::Vec3;

use crate::lanes::Vec3x16;
use crate::tree::{self, MAX_DEPTH, Node, Triangle};
use crate::{Mesh, NO_FACE};

/// Boxes grow by this share of the largest coordinate, or rounding would lose rays that touch a corner.
const PADDING: f32 = 4e-6;

/// A mesh prepared for rays, in single precision: keep the mesh and the rays' origins around the world's origin.
pub struct RayCaster {
    nodes: Vec<Node>,
    triangles: Vec<Triangle>,
}

/// Sixteen rays `origin + t * direction`, for `0 < t < reach`.
#[derive(Clone, Copy)]
pub struct Rays<S: Simd> {
    /// Where each starts.
    pub origin: Vec3x16<S>,
    /// Of any length.
    pub direction: Vec3x16<S>,
    /// Negative for a lane that holds no ray.
    pub reach: f32x16<S>,
}

/// What each of sixteen rays hits first.
#[derive(Clone, Copy)]
pub struct PacketHits<S: Simd> {
    /// The ray's parameter; its reach if nothing is hit.
    pub t: f32x16<S>,
    /// The triangle's index, or [`NO_FACE`].
    pub face: u32x16<S>,
    /// The barycentric weights of the second and third corners.
    pub weights: [f32x16<S>; 2],
}

/// Rays, with what every box and triangle test needs of them.
struct Packet<S: Simd> {
    origin: Vec3x16<S>,
    inverse: Vec3x16<S>,
    /// Two axes across each ray, and one along it that measures `t`.
    axes: [Vec3x16<S>; 3],
    /// The direction of one of the rays, which decides the order of visits.
    heading: Vec3,
}

impl RayCaster {
    /// Builds the tree.
    pub fn new(mesh: &Mesh) -> Self {
        let triangle = |face| Triangle { corners: mesh.corners(face).map(|c| c.as_vec3()), face: face as u32 };
        let usable = |triangle: &Triangle| triangle.corners.iter().all(|corner| corner.length_squared().is_finite());
        let mut triangles: Vec<_> = (0..mesh.face_count()).map(triangle).filter(usable).collect();
        let corners = triangles.iter().flat_map(|triangle| triangle.corners);
        let padding = PADDING * corners.fold(0.0, |largest, corner| corner.abs().max_element().max(largest));
        Self { nodes: tree::build(&mut triangles, padding), triangles }
    }

    /// The nearest hit of each ray.
    #[inline(always)]
    pub fn first_hits<S: Simd>(&self, simd: S, rays: &Rays<S>) -> PacketHits<S> {
        cast::<S, false>(simd, self, rays)
    }

    /// The rays that hit anything.
    #[inline(always)]
    pub fn blocked<S: Simd>(&self, simd: S, rays: &Rays<S>) -> mask32x16<S> {
        cast::<S, true>(simd, self, rays).face.simd_ne(NO_FACE)
    }
}

#[simd]
fn cast<S: Simd, const ANY: bool>(simd: S, caster: &RayCaster, rays: &Rays<S>) -> PacketHits<S> {
    let zero = f32x16::splat(simd, 0.0);
    let mut hits = PacketHits { t: rays.reach, face: u32x16::splat(simd, NO_FACE), weights: [zero; 2] };
    let active = rays.reach.simd_gt(0.0).to_bitmask();
    let Some(mut node) = caster.nodes.first().filter(|_| active != 0) else { return hits };
    let packet = Packet::new(rays, active.trailing_zeros() as usize);
    let (mut stack, mut depth) = ([0; MAX_DEPTH], 0);
    loop {
        let first = node.first as usize;
        if node.count == 0 {
            let children = &caster.nodes[first..first + 2];
            match (packet.touches(&children[0], hits.t), packet.touches(&children[1], hits.t)) {
                (false, false) => {}
                (true, true) => {
                    let apart = children[0].min + children[0].max - children[1].min - children[1].max;
                    let near = usize::from(apart.dot(packet.heading) > 0.0);
                    stack[depth] = (first + 1 - near) as u32;
                    depth += 1;
                    node = &children[near];
                    continue;
                }
                (_, second) => {
                    node = &children[usize::from(second)];
                    continue;
                }
            }
        } else {
            for triangle in &caster.triangles[first..first + node.count as usize] {
                packet.intersect::<ANY>(simd, triangle, &mut hits);
            }
            if ANY && hits.t.simd_gt(0.0).all_false() {
                return hits;
            }
        }
        if depth == 0 {
            return hits;
        }
        depth -= 1;
        node = &caster.nodes[stack[depth] as usize];
    }
}

#[inline(always)]
fn finite_inverse<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    value.abs().max(1e-20).copysign(value).recip()
}

impl<S: Simd> Packet<S> {
    #[inline(always)]
    fn new(rays: &Rays<S>, lead: usize) -> Self {
        let Vec3x16 { x, y, z } = rays.direction;
        // Each axis is the direction's cross product with one of the two coordinate axes that are least like it.
        let along_x = x.abs().simd_gt(y.abs().max(z.abs()));
        let along_y = !along_x & y.abs().simd_gt(z.abs());
        let zero = x * 0.0;
        let [about_x, about_y] = [Vec3x16 { x: zero, y: z, z: -y }, Vec3x16 { x: -z, y: zero, z: x }];
        let about_z = Vec3x16 { x: y, y: -x, z: zero };
        let measure = rays.direction * rays.direction.dot(rays.direction).recip();
        Self {
            origin: rays.origin,
            inverse: Vec3x16 { x: finite_inverse(x), y: finite_inverse(y), z: finite_inverse(z) },
            axes: [about_z.only(along_x, about_x), about_z.only(along_y, about_y), measure],
            heading: Vec3::new(x[lead], y[lead], z[lead]),
        }
    }

    /// A point as seen from each origin.
    #[inline(always)]
    fn towards(&self, point: Vec3) -> Vec3x16<S> {
        Vec3x16 { x: point.x - self.origin.x, y: point.y - self.origin.y, z: point.z - self.origin.z }
    }

    #[inline(always)]
    fn touches(&self, node: &Node, reach: f32x16<S>) -> bool {
        let (low, high) = (self.towards(node.min) * self.inverse, self.towards(node.max) * self.inverse);
        let enter = low.x.min(high.x).max(low.y.min(high.y)).max(low.z.min(high.z).max(0.0));
        let leave = low.x.max(high.x).min(low.y.max(high.y)).min(low.z.max(high.z).min(reach));
        enter.simd_le(leave).any_true()
    }

    /// The test of `raster::weigh`, on each ray's own axes. Under `ANY`, a ray that hits is retired.
    #[inline(always)]
    fn intersect<const ANY: bool>(&self, simd: S, triangle: &Triangle, hits: &mut PacketHits<S>) {
        let [a, b, c] = triangle.corners;
        let [a, b, c] = [self.towards(a), self.towards(b), self.towards(c)];
        let [across, up, along] = self.axes;
        let (ax, bx, cx) = (a.dot(across), b.dot(across), c.dot(across));
        let (ay, by, cy) = (a.dot(up), b.dot(up), c.dot(up));
        let (u, v, w) = (bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx);
        let inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        if inside.all_false() {
            return;
        }
        let scale = (u + v + w).recip();
        let t = (u * a.dot(along) + v * b.dot(along) + w * c.dot(along)) * scale;
        let nearer = inside & t.simd_gt(0.0) & t.simd_lt(hits.t);
        hits.face = nearer.select(u32x16::splat(simd, triangle.face), hits.face);
        hits.t = nearer.select(if ANY { f32x16::splat(simd, -1.0) } else { t }, hits.t);
        if !ANY {
            hits.weights = [nearer.select(v * scale, hits.weights[0]), nearer.select(w * scale, hits.weights[1])];
        }
    }
}
