//! Drawing discs. Sixteen are projected at once, and each then meets the rays of whole tiles of 4x4 pixels.

use fearless_simd::{Select, Simd, f32x16, i32x16, mask32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::{DVec2, Mat3, Vec2, Vec3};
use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::simd::set_bits;
use mvskit_geometry::{Camera, Image, Rigid};

use super::Packet;
use crate::Maps;
use crate::lanes::{LANES, Vec3x16};

/// A disc is averaged with the nearest if it is within this many radii of the smaller of the two.
const THICKNESS: f32 = 3.0;
const TILE_SIDE: usize = 4;

type Tile = [f32; LANES];

#[simd]
pub(super) fn draw<S: Simd>(simd: S, packets: &[Packet], camera: &Camera, with_normals: bool) -> Maps {
    let canvas = Canvas::new(simd, camera);
    let in_view: Vec<&Packet> = packets.iter().filter(|packet| canvas.may_show(packet)).collect();
    let load = |tile: &Tile| f32x16::from_slice(simd, tile);

    // For each pixel, the nearest disc's depth and radius.
    let mut front = vec![[[f32::INFINITY; LANES]; 2]; canvas.tiles];
    canvas.fragments(
        &in_view,
        #[inline(always)]
        |Fragments { tile, depth, nearness, radius, .. }| {
            let [nearest, front_radius] = &mut front[tile];
            let is_nearer = nearness.simd_gt(0.0) & depth.simd_lt(load(nearest));
            is_nearer.select(depth, load(nearest)).store_slice(nearest);
            is_nearer.select(radius, load(front_radius)).store_slice(front_radius);
        },
    );

    // The nearest disc alone would move a noisy surface towards the camera.
    let mut sums = zeroed_vec::<[Tile; 2]>(canvas.tiles);
    let mut normal_sums = zeroed_vec::<[Tile; 3]>(if with_normals { canvas.tiles } else { 0 });
    canvas.fragments(
        &in_view,
        #[inline(always)]
        |Fragments { tile, depth, nearness, radius, normal_in_cam }| {
            let (behind, weight) = (depth - load(&front[tile][0]), nearness * nearness);
            let counts = nearness.simd_gt(0.0) & behind.simd_le(radius.min(load(&front[tile][1])) * THICKNESS);
            add(&mut sums[tile], counts, [behind * weight, weight]);
            if let Some(sums) = normal_sums.get_mut(tile) {
                add(sums, counts, [weight * normal_in_cam.x, weight * normal_in_cam.y, weight * normal_in_cam.z]);
            }
        },
    );

    let place = |x: usize, y: usize| {
        (y / TILE_SIDE * canvas.tiles_across + x / TILE_SIDE, y % TILE_SIDE * TILE_SIDE + x % TILE_SIDE)
    };
    let depth = |x, y| {
        let (tile, lane) = place(x, y);
        let [behind, weight] = &sums[tile];
        if weight[lane] > 0.0 { front[tile][0][lane] + behind[lane] / weight[lane] } else { 0.0 }
    };
    let normal = |x, y| {
        let (tile, lane) = place(x, y);
        let [x, y, z] = &normal_sums[tile];
        Vec3::new(x[lane], y[lane], z[lane]).normalize_or_zero().to_array()
    };
    let size = camera.intrinsics.size;
    Maps { depth: Image::from_fn(size, depth), normals: with_normals.then(|| Image::from_fn(size, normal)) }
}

#[inline(always)]
fn add<S: Simd, const N: usize>(sums: &mut [Tile; N], lanes: mask32x16<S>, terms: [f32x16<S>; N]) {
    for (tile, term) in sums.iter_mut().zip(terms) {
        let sum = f32x16::from_slice(term.simd, tile);
        lanes.select(sum + term, sum).store_slice(tile);
    }
}

/// A disc on one tile's rays.
struct Fragments<S: Simd> {
    tile: usize,
    depth: f32x16<S>,
    /// From 1 at the disc's centre to 0 at its rim. Rays that miss it have less, or NaN.
    nearness: f32x16<S>,
    radius: f32x16<S>,
    normal_in_cam: Vec3,
}

/// A camera, with its image cut into tiles.
struct Canvas<S: Simd> {
    simd: S,
    cam_from_world: Rigid,
    rotation: Mat3,
    matrix: Mat3,
    inverse: Mat3,
    last_px: Vec2,
    /// The unit normals of the frustum's four sides, inwards, in the camera's frame.
    sides: [Vec3; 4],
    tiles_across: usize,
    tiles: usize,
    /// The rays of the first tile.
    first_rays: Vec3x16<S>,
}

/// A packet as the camera sees it.
struct Projected<S: Simd> {
    on_image: u64,
    centre: Vec3x16<S>,
    plane: Vec3x16<S>,
    normal: Vec3x16<S>,
    radius: f32x16<S>,
    /// The plane's and the centre's dot product.
    offset: f32x16<S>,
    per_area: f32x16<S>,
    /// The first and the last tile that each disc may touch.
    columns: [i32x16<S>; 2],
    rows: [i32x16<S>; 2],
}

impl<S: Simd> Canvas<S> {
    #[inline(always)]
    fn new(simd: S, Camera { intrinsics, cam_from_world }: &Camera) -> Self {
        let (size, inverse) = (intrinsics.size, intrinsics.matrix().inverse().as_mat3());
        let last_px = Vec2::new(size.width as f32, size.height as f32) - 1.0;
        let (right, bottom) = (size.width as f64, size.height as f64);
        let corners = [(-1.0, -1.0), (right, -1.0), (right, bottom), (-1.0, bottom)];
        let corners = corners.map(|corner| intrinsics.ray(DVec2::from(corner)));
        let side = |at: usize| {
            let normal = corners[at].cross(corners[(at + 1) % 4]);
            (normal.normalize() * normal.dot(corners[(at + 2) % 4]).signum()).as_vec3()
        };
        let first_pixels = [
            std::array::from_fn(|lane| (lane % TILE_SIDE) as f32),
            std::array::from_fn(|lane| (lane / TILE_SIDE) as f32),
            [1.0; LANES],
        ];
        let tiles_across = size.width.div_ceil(TILE_SIDE);
        Self {
            simd,
            cam_from_world: *cam_from_world,
            rotation: cam_from_world.rotation.as_mat3(),
            matrix: intrinsics.matrix().as_mat3(),
            inverse,
            last_px,
            sides: std::array::from_fn(side),
            tiles_across,
            tiles: tiles_across * size.height.div_ceil(TILE_SIDE),
            first_rays: Vec3x16::load(simd, &first_pixels).transformed(&inverse),
        }
    }

    #[inline(always)]
    fn origin_in_cam(&self, packet: &Packet) -> Vec3 {
        (self.cam_from_world * packet.origin_in_world).as_vec3()
    }

    #[inline(always)]
    fn may_show(&self, packet: &Packet) -> bool {
        let origin = self.origin_in_cam(packet);
        self.sides.iter().all(|side| side.dot(origin) >= -packet.reach)
    }

    #[inline(always)]
    fn project(&self, packet: &Packet) -> Projected<S> {
        let centre = Vec3x16::load(self.simd, &packet.offset).transformed(&self.rotation) + self.origin_in_cam(packet);
        let normal = Vec3x16::load(self.simd, &packet.normal).transformed(&self.rotation);
        let signed_radius = f32x16::from_slice(self.simd, &packet.signed_radius);
        let (radius, facing) = (signed_radius.abs(), centre.normalized() * -1.0);
        let plane = normal.only(signed_radius.simd_gt(0.0), facing);
        let side = normal.dot(centre);
        let normal = normal.only(side.simd_lt(0.0), (normal * -1.0).only(side.simd_gt(0.0), facing));

        let (per_depth, spread) = (centre.z.recip(), radius / (centre.z - radius));
        let mut on_image = radius.simd_gt(0.0) & centre.z.simd_gt(radius);
        let mut spans = [[i32x16::splat(self.simd, 0); 2]; 2];
        for (axis, span) in spans.iter_mut().enumerate() {
            let row = self.matrix.row(axis);
            let at = centre.along(row) * per_depth;
            let mut gradient = Vec3x16::splat(self.simd, row);
            gradient.z -= at;
            let within_plane = gradient - plane * gradient.dot(plane);
            let reach = within_plane.dot(within_plane).sqrt() * spread;
            let (first, last) = ((at - reach).ceil(), (at + reach).floor());
            on_image &= first.simd_le(last) & last.simd_ge(0.0) & first.simd_le(self.last_px[axis]);
            *span = [first.max(0.0), last.min(self.last_px[axis])].map(
                #[inline(always)]
                |pixel| (pixel * (1.0 / TILE_SIDE as f32)).to_int(),
            );
        }
        let (offset, per_area, [columns, rows]) = (plane.dot(centre), (radius * radius).recip(), spans);
        Projected { on_image: on_image.to_bitmask(), centre, plane, normal, radius, offset, per_area, columns, rows }
    }

    #[inline(always)]
    fn fragments(&self, packets: &[&Packet], mut visit: impl FnMut(Fragments<S>)) {
        let (across, down) = (self.inverse.x_axis * TILE_SIDE as f32, self.inverse.y_axis * TILE_SIDE as f32);
        for packet in packets {
            let discs = self.project(packet);
            for lane in set_bits(discs.on_image).map(|lane| lane % LANES) {
                let (centre, plane) = (discs.centre.lane(lane), discs.plane.lane(lane));
                let (radius, normal_in_cam) = (f32x16::splat(self.simd, discs.radius[lane]), discs.normal.lane(lane));
                for row in discs.rows[0][lane]..discs.rows[1][lane] + 1 {
                    for column in discs.columns[0][lane]..discs.columns[1][lane] + 1 {
                        // Rays have z = 1.
                        let x = self.first_rays.x + (across.x * column as f32 + down.x * row as f32);
                        let y = self.first_rays.y + down.y * row as f32;
                        let depth =
                            f32x16::splat(self.simd, discs.offset[lane]) / (x * plane.x + y * plane.y + plane.z);
                        let miss = Vec3x16 { x: x * depth, y: y * depth, z: depth } - centre;
                        let nearness = -(miss.dot(miss) * discs.per_area[lane]) + 1.0;
                        let tile = row as usize * self.tiles_across + column as usize;
                        visit(Fragments { tile, depth, nearness, radius, normal_in_cam });
                    }
                }
            }
        }
    }
}
