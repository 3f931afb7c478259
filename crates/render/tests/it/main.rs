//! Rendering shapes whose depths are known in closed form.

mod cloud;
mod mesh;
mod rays;

use std::f64::consts::{PI, TAU};

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Camera, Intrinsics, PointCloud, Positions, Rigid, Size, Surface};
use mvskit_render::Mesh;

/// 160x120 pixels, looking along +z from `centre_in_world`.
fn camera_at(centre_in_world: DVec3, focal_px: f64) -> Camera {
    let (size, centre_px) = (Size::new(160, 120), DVec2::new(80.0, 60.0));
    Camera {
        intrinsics: Intrinsics { size, focal_px: DVec2::splat(focal_px), centre_px, skew_px: 0.0 },
        cam_from_world: Rigid { rotation: DMat3::IDENTITY, translation: -centre_in_world },
    }
}

/// `cells` by `cells` quads, with corners at `point(u, v)` for `u` and `v` from 0 to 1.
fn grid(cells: u32, point: impl Fn(f64, f64) -> DVec3) -> Surface {
    let share = |step: u32| f64::from(step) / f64::from(cells);
    let side = cells + 1;
    let positions: Positions = (0..side * side).map(|at| point(share(at % side), share(at / side))).collect();
    let quads = (0..cells * cells).map(|at| at % cells + at / cells * side);
    let triangles = quads.flat_map(|at| [[at, at + 1, at + side], [at + 1, at + side + 1, at + side]]).collect();
    Surface { vertices: PointCloud::new(positions), triangles }
}

/// Closed: the seam and the poles repeat their positions exactly.
fn sphere(cells: u32, centre: DVec3, radius: f64) -> Surface {
    grid(cells, |u, v| {
        let (around, ring) = (u.fract() * TAU, (v.fract() * PI).sin());
        centre + radius * DVec3::new(ring * around.cos(), (v * PI).cos(), ring * around.sin())
    })
}

fn mesh(surface: &Surface) -> Mesh<'_> {
    Mesh::new(surface.vertices.positions.as_slice(), &surface.triangles).unwrap()
}
