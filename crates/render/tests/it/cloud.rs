use glam::{DVec2, DVec3};
use mvskit_geometry::{Camera, Positions, Silent};
use mvskit_render::{Discs, Maps};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::camera_at;

/// A pixel covers 0.5 mm at a depth of 500 mm.
fn camera() -> Camera {
    camera_at(DVec3::ZERO, 1000.0)
}

fn render(points: &[DVec3]) -> Maps {
    let positions: Positions = points.iter().copied().collect();
    Discs::new(positions.as_slice(), &Silent).unwrap().render(&camera(), true).unwrap()
}

/// `point` of `count` random points in the cube from -1 to 1.
fn scatter(seed: u64, count: usize, point: impl Fn(DVec3) -> DVec3) -> Vec<DVec3> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| point(DVec3::from_array(rng.random()) * 2.0 - 1.0)).collect()
}

fn wall() -> Vec<DVec3> {
    scatter(1, 100_000, |u| DVec3::new(50.0 * u.x, 40.0 * u.y, 560.0))
}

fn pixels() -> impl Iterator<Item = ((usize, usize), DVec3)> {
    (0..160 * 120)
        .map(|at| (at % 160, at / 160))
        .map(|(x, y)| ((x, y), camera().intrinsics.ray(DVec2::new(x as f64, y as f64))))
}

#[test]
fn a_sparse_surface_hides_a_dense_one() {
    let lattice =
        (0..11 * 11).map(|at| DVec3::new(f64::from(at % 11) * 4.0 - 20.0, f64::from(at / 11) * 4.0 - 20.0, 500.0));
    let random = |seed| scatter(seed, 400, |u| DVec3::new(20.0 * u.x, 20.0 * u.y, 500.0));
    for front in [lattice.collect(), random(2), random(3), random(4)] {
        let depth = render(&[front, wall()].concat()).depth;
        for (pixel, ray) in pixels() {
            let out_mm = 500.0 * ray.truncate().abs().max_element();
            assert!(out_mm > 18.0 || (depth[pixel] - 500.0).abs() < 0.001, "{pixel:?}: {}", depth[pixel]);
            assert!(out_mm < 28.0 || (depth[pixel] - 560.0).abs() < 0.001, "{pixel:?}: {}", depth[pixel]);
        }
    }
}

/// A square of 80 mm, as a grid or as that many random points.
fn sheet(spacing_mm: f64, depth_mm: f64, seed: Option<u64>) -> Vec<DVec3> {
    let side = (80.0 / spacing_mm) as usize + 1;
    let along = |step: usize| step as f64 * spacing_mm - 40.0;
    match seed {
        Some(seed) => scatter(seed, side * side, |u| DVec3::new(40.0 * u.x, 40.0 * u.y, depth_mm)),
        None => (0..side * side).map(|at| DVec3::new(along(at % side), along(at / side), depth_mm)).collect(),
    }
}

#[test]
fn a_sparse_surface_hides_a_dense_one_close_behind() {
    let mut faults = Vec::new();
    for (spacing_mm, gap_mm) in [(2.0, 3.0), (2.0, 4.0), (2.0, 5.0), (4.0, 4.0), (4.0, 8.0), (4.0, 10.0), (4.0, 20.0)] {
        for seed in [None, Some(9), Some(10), Some(11)] {
            let depth = render(&[sheet(spacing_mm, 500.0, seed), sheet(0.5, 500.0 + gap_mm, None)].concat()).depth;
            let inside = pixels().filter(|(_, ray)| 500.0 * ray.x.abs() < 30.0);
            let wrong = inside.filter(|&(pixel, _)| (depth[pixel] - 500.0).abs() > 0.01).count();
            if wrong > 0 {
                faults.push((spacing_mm, gap_mm, seed, wrong));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:?}");
}

#[test]
fn strays_close_to_a_surface_are_no_layer() {
    // On both sides, on one side, and a few at one height. As a layer, they would hide all 19,200 pixels.
    for (count, middle_mm, spread_mm, pixels_each) in
        [(200, 560.0, 8.0, 5), (200, 554.0, 5.0, 30), (20, 556.0, 0.0, 10)]
    {
        let strays = scatter(12, count, |u| DVec3::new(45.0 * u.x, 35.0 * u.y, middle_mm + spread_mm * u.z));
        let depth = render(&[wall(), strays].concat()).depth;
        let hidden = depth.pixels().iter().filter(|depth| (*depth - 560.0).abs() > 0.5).count();
        assert!(hidden < count * pixels_each, "{count} at {middle_mm}: {hidden}");
    }
}

#[test]
fn a_sphere_has_its_depths_and_normals() {
    let centre = DVec3::new(1.0, -2.0, 500.0);
    let Maps { depth, normals } = render(&scatter(5, 60_000, |u| centre + 25.0 * u.normalize()));
    for (pixel, ray) in pixels() {
        let (passes_mm, radial) = (centre.reject_from(ray).length(), ray * f64::from(depth[pixel]) - centre);
        if passes_mm < 24.0 {
            assert!((radial.length() - 25.0).abs() < 0.05 && radial.dot(ray) < 0.0, "{pixel:?}: {radial}");
            assert!(radial.normalize().as_vec3().distance(normals.as_ref().unwrap()[pixel].into()) < 0.05);
        }
        assert!(passes_mm < 25.2 || depth[pixel] == 0.0);
    }
}

#[test]
fn noise_leaves_no_holes_and_no_bias() {
    let depth = render(&scatter(6, 150_000, |u| DVec3::new(45.0 * u.x, 35.0 * u.y, 500.0 + 0.25 * u.z))).depth;
    assert!(depth.pixels().iter().all(|depth| (depth - 500.0).abs() < 0.5));
    let bias_mm = depth.pixels().iter().map(|depth| depth - 500.0).sum::<f32>() / (160.0 * 120.0);
    assert!(bias_mm.abs() < 0.02, "{bias_mm}");
}

#[test]
fn stray_and_repeated_points_hide_little() {
    let floating = scatter(7, 60, |u| DVec3::new(40.0 * u.x, 30.0 * u.y, 480.0 + 40.0 * u.z));
    let odd = vec![DVec3::new(0.0, 0.0, 1e6), DVec3::new(1e6, 0.0, 100.0), DVec3::NAN, DVec3::INFINITY];
    let depth = render(&[wall(), floating, odd, wall(), wall()].concat()).depth;
    let hidden = depth.pixels().iter().filter(|depth| (*depth - 560.0).abs() > 0.001).count();
    assert!(hidden < 60 * 20, "{hidden}");
}

#[test]
fn the_smallest_clouds_are_rendered() {
    let line = scatter(8, 100, |u| DVec3::new(20.0 * u.x, 0.0, 500.0));
    let three = [DVec3::new(-9.0, 0.0, 500.0), DVec3::new(9.0, 0.0, 500.0), DVec3::new(0.0, 9.0, 500.0)];
    for points in [&[][..], &[DVec3::NAN], &three[..1], &three[..2], &three, &line] {
        let depth = render(points).depth;
        assert!(depth.pixels().iter().all(|&depth| depth == 0.0 || (depth - 500.0).abs() < 1.0));
        assert_eq!(depth.pixels().iter().any(|&depth| depth > 0.0), points.len() > 1);
    }
}
