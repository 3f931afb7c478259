use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use glam::{DVec2, DVec3, Vec3};
use mvskit_geometry::simd;
use mvskit_render::lanes::{LANES, Vec3x16};
use mvskit_render::{RayCaster, Rays};

use crate::{camera_at, mesh, sphere};

/// Each ray's first `t`, and whether it is blocked.
fn cast(level: Level, caster: &RayCaster, origin: Vec3, directions: &[Vec3], reach: f32) -> Vec<(f32, bool)> {
    fn packet<S: Simd>(simd: S, caster: &RayCaster, origin: Vec3, rays: &[Vec3], reach: f32) -> [(f32, bool); LANES] {
        let direction = Vec3x16::load(simd, &[0, 1, 2].map(|axis| std::array::from_fn(|lane| rays[lane][axis])));
        let rays = Rays { origin: Vec3x16::splat(simd, origin), direction, reach: f32x16::splat(simd, reach) };
        let (hits, blocked) = (caster.first_hits(simd, &rays), caster.blocked(simd, &rays));
        std::array::from_fn(|lane| (hits.t[lane], blocked.test(lane)))
    }
    let packets = directions.chunks_exact(LANES);
    packets.flat_map(|rays| dispatch!(level, simd => packet(simd, caster, origin, rays, reach))).collect()
}

#[test]
fn rays_aimed_at_corners_never_leave_a_closed_mesh() {
    let surface = sphere(90, DVec3::new(30.0, -20.0, 600.0), 40.0);
    let (caster, origin) = (RayCaster::new(&mesh(&surface)), Vec3::new(33.0, -11.0, 590.0));
    let directions: Vec<_> = surface.vertices.positions.iter().map(|corner| corner.as_vec3() - origin).collect();
    let found = cast(simd::level(), &caster, origin, &directions, 2.0);
    assert!(found.iter().all(|&(t, blocked)| blocked && (t - 1.0).abs() < 1e-4));
    assert!(cast(simd::level(), &caster, origin, &directions, 0.99).iter().all(|&hit| hit == (0.99, false)));
    for (name, level) in simd::levels() {
        assert!(cast(level, &caster, origin, &directions, 2.0) == found, "{name}");
    }
}

#[test]
fn packets_and_cameras_agree() {
    let (surface, camera) = (sphere(30, DVec3::new(3.0, 2.0, 300.0), 40.0), camera_at(DVec3::ZERO, 400.0));
    let depth = mesh(&surface).first_hits(&camera).unwrap().depth;
    let ray = |at: u32| camera.intrinsics.ray(DVec2::new((at % 160).into(), (at / 160).into())).as_vec3();
    let directions: Vec<_> = (0..160 * 120).map(ray).collect();
    let found = cast(simd::level(), &RayCaster::new(&mesh(&surface)), Vec3::ZERO, &directions, 1e9);
    for (&depth, (t, blocked)) in depth.pixels().iter().zip(found) {
        assert!(blocked == (depth > 0.0) && (!blocked || (t - depth).abs() < 0.001));
    }
}
