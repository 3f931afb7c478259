use std::f64::consts::PI;

use mvskit_geometry::Positions;

use crate::topology::{SPHERE, TORUS, facets, topology, volume};
use crate::*;

#[test]
fn a_sphere_is_closed_and_faces_outwards() {
    let made = mesh(&sample(1, 50_000, sphere), Settings::default());
    assert_eq!(topology(&made.surface), SPHERE);
    assert_within(&made, off_sphere, 0.015, 0.15);
    assert!((volume(&made.surface) / (4.0 / 3.0 * PI * RADIUS.powi(3)) - 1.0).abs() < 0.002);
}

#[test]
fn a_torus_has_genus_one() {
    let made = mesh(&sample(2, 50_000, torus), Settings::default());
    assert_eq!(topology(&made.surface), TORUS);
    assert_within(&made, off_torus, 0.015, 0.15);
}

#[test]
fn density_that_varies_a_thousandfold_leaves_no_cracks() {
    type Density = fn(DVec3) -> f64;
    let densities: [Density; 3] = [
        |towards| (3.5 * (towards.x - 1.0)).exp(),
        |towards| if towards.element_sum() > 1.6 { 1.0 } else { 0.001 },
        |towards| if (9.0 * towards.x).sin() * (7.0 * towards.z).sin() > 0.9 { 1.0 } else { 0.005 },
    ];
    for (seed, density) in (0..).zip(densities) {
        let cloud = sample(seed, 40_000, |random| sphere(random).filter(|(_, normal)| random.z < density(*normal)));
        let made = mesh(&cloud, Settings { depth: 12, ..Settings::default() });
        let (least, most) = made.densities.iter().fold((99.0, 0.0), |(least, most), d| (d.min(least), d.max(most)));
        assert!(most - least > 3.0, "only depths {least} to {most}");
        assert_eq!(topology(&made.surface), SPHERE, "seed {seed}");
        assert_within(&made, off_sphere, 0.1, 3.0);
    }
}

/// Random normals make every kind of cell, on both sides of every kind of seam.
#[test]
fn foam_is_manifold_too() {
    for seed in 0..3 {
        let scatter =
            |random: DVec3| Some((RADIUS * direction(random) * random.z.powi(3), direction((random * 1e4).fract())));
        let made = mesh(&sample(seed, 4000, scatter), Settings { depth: 12, ..Settings::default() });
        assert!(topology(&made.surface).euler.abs() > 10);
        // Only the faces of the cube, beyond the points, may cut the surface open.
        let edges: std::collections::HashSet<_> =
            made.surface.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
        for &[from, _] in edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from])) {
            assert!((made.surface.vertices.positions.get(from as usize) - CENTRE).abs().max_element() > 0.9 * RADIUS);
        }
    }
}

#[test]
fn depth_sets_the_size_of_the_cells() {
    let cloud = sample(3, 30_000, sphere);
    for depth in [3, 5, 6] {
        let made = mesh(&cloud, Settings { depth, ..Settings::default() });
        let cell = 2.2 * RADIUS / f64::from(1 << depth);
        assert!((made.summary.cell_size / cell - 1.0).abs() < 0.001);
        // A surface crosses 1.5 edges for each square cell of its area, on average over directions.
        let expected = 1.5 * 4.0 * PI * (RADIUS / cell).powi(2);
        assert!((vertices(&made).count() as f64 / expected - 1.0).abs() < 0.1, "depth {depth}");
        assert_eq!(topology(&made.surface), SPHERE);
    }
}

#[test]
fn a_higher_point_weight_pulls_the_surface_closer() {
    let cloud = sample(4, 3000, torus);
    let misfits = [0.0, 2.0, 20.0].map(|point_weight| {
        let made = mesh(&cloud, Settings { point_weight, ..Settings::default() });
        assert_eq!(topology(&made.surface), TORUS);
        vertices(&made).map(|vertex| off_torus(vertex).abs()).sum::<f64>() / vertices(&made).count() as f64
    });
    assert!(misfits[0] < 0.15 && misfits[1] < 0.9 * misfits[0] && misfits[2] < 0.9 * misfits[1], "{misfits:?}");
}

#[test]
fn noise_is_averaged_away() {
    let noisy = |random: DVec3| sphere(random).map(|(point, normal)| (point + (random.z - 0.5) * normal, normal));
    let made = mesh(&sample(5, 60_000, noisy), Settings { samples_per_node: 15.0, ..Settings::default() });
    assert_eq!(topology(&made.surface), SPHERE);
    // The points themselves are 0.25 mm off on average.
    assert_within(&made, off_sphere, 0.06, 0.3);
}

#[test]
fn colours_carry_over() {
    let paint =
        |point: DVec3| [128.0 + 2.0 * point.x, if point.z > 0.0 { 255.0 } else { 0.0 }, 77.0].map(|value| value as u8);
    let mut cloud = sample(6, 30_000, sphere);
    cloud.colors = Some(cloud.positions.iter().map(|point| paint(point - CENTRE)).collect());
    let made = mesh(&cloud, Settings::default());
    for (vertex, found) in vertices(&made).zip(made.surface.vertices.colors.as_ref().unwrap()) {
        let worst = (0..3).map(|channel| found[channel].abs_diff(paint(vertex)[channel])).max().unwrap();
        assert!(worst <= 4 || vertex.z.abs() < 4.0, "{found:?} at {vertex}");
    }
}

#[test]
fn unit_and_offset_do_not_matter() {
    let cloud = sample(7, 5000, torus);
    let area = |made: &Reconstruction| facets(&made.surface).map(|(_, area)| area.length()).sum::<f64>();
    let plain = mesh(&cloud, Settings::default());
    let positions: Positions = cloud.positions.iter().map(|point| point * 1e-3 + 5e6).collect();
    let moved = mesh(&PointCloud { positions, ..cloud }, Settings::default());
    assert!((area(&moved) * 1e6 / area(&plain) - 1.0).abs() < 1e-4);
}

#[test]
fn the_thread_count_changes_nothing() {
    let cloud = PointCloud { normals: None, ..sample(8, 20_000, torus) };
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| mesh(&cloud, Settings { trim: Some(6.2), ..Settings::default() }))
    });
    assert!(one == five);
}
