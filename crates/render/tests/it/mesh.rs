use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{PointCloud, Size, Surface};
use mvskit_render::{Mesh, NO_FACE};

use crate::{camera_at, grid, mesh, sphere};

#[test]
fn a_sphere_has_its_depths_and_normals_even_at_map_coordinates() {
    for offset in [DVec3::ZERO, DVec3::new(5e8, 6e9, 1e5)] {
        let centre_in_cam = DVec3::new(5.0, -3.0, 500.0);
        let (surface, camera) = (sphere(400, offset + centre_in_cam, 40.0), camera_at(offset, 600.0));
        let hits = mesh(&surface).first_hits(&camera).unwrap();
        let normals = mesh(&surface).normals(&camera, &hits);
        for (x, y) in (0..160 * 120).map(|at| (at % 160, at / 160)) {
            let ray = camera.intrinsics.ray(DVec2::new(x as f64, y as f64));
            let passes_mm = centre_in_cam.reject_from(ray).length();
            if passes_mm < 39.9 {
                let radial = ray * f64::from(hits.depth[(x, y)]) - centre_in_cam;
                assert!((radial.length() - 40.0).abs() < 0.002 && radial.dot(ray) < 0.0);
                assert!(radial.normalize().as_vec3().distance(normals[(x, y)].into()) < 0.01);
            } else if passes_mm > 40.0 {
                assert_eq!((hits.depth[(x, y)], hits.face[(x, y)], normals[(x, y)]), (0.0, NO_FACE, [0.0; 3]));
            }
        }
    }
}

#[test]
fn no_ray_passes_through_corners_or_edges() {
    // Every corner lies on a pixel's ray, give or take rounding, in narrow triangles and in wide ones.
    let mut camera = camera_at(DVec3::ZERO, 173.3);
    camera.cam_from_world.rotation = DMat3::from_axis_angle(DVec3::new(1.0, 2.0, 3.0).normalize(), 0.7);
    for cells in [160, 80, 8] {
        let surface = grid(cells, |u, v| camera.unproject(DVec2::new(u, v) * 320.0 - 80.0, 400.0 + 30.0 * u * v));
        assert!(!mesh(&surface).first_hits(&camera).unwrap().face.pixels().contains(&NO_FACE));
    }
}

#[test]
fn a_floor_that_reaches_behind_the_camera_is_seen_only_in_front() {
    let floor = grid(1, |u, v| DVec3::new(2e6 * u - 1e6, 100.0, 2e6 * v - 1e6));
    let hits = mesh(&floor).first_hits(&camera_at(DVec3::ZERO, 200.0)).unwrap();
    for y in 0..120 {
        let expected = if y > 60 { 100.0 * 200.0 / (y - 60) as f32 } else { 0.0 };
        assert!(hits.depth.row(y).iter().all(|depth| (depth - expected).abs() <= 1e-6 * expected), "row {y}");
    }
}

#[test]
fn broken_triangles_are_skipped_and_bad_indices_and_sizes_refused() {
    let points = vec![[-9f32, -9.0, 5.0], [9.0, -9.0, 5.0], [0.0, 9.0, 5.0], [f32::NAN; 3], [0.0, f32::INFINITY, 1.0]];
    let triangles = vec![[0, 1, 3], [0, 1, 4], [0, 0, 2], [0, 1, 2], [2, 1, 0]];
    let surface = Surface { vertices: PointCloud::new(points), triangles };
    let mut camera = camera_at(DVec3::ZERO, 200.0);
    assert!(mesh(&surface).first_hits(&camera).unwrap().face.pixels().iter().all(|&face| face == 3));

    let error = Mesh::new(surface.vertices.positions.as_slice(), &[[0, 1, 5]]).err().unwrap();
    assert!(error.to_string().contains("vertex 5"));
    camera.intrinsics.size = Size::new(100_000, 100_000);
    assert!(mesh(&surface).first_hits(&camera).unwrap_err().to_string().contains("100000x100000"));
}
