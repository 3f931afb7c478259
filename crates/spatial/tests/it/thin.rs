use glam::DVec3;
use mvskit_geometry::{Positions, Silent};
use mvskit_spatial::{VisitOrder, thin};

use crate::awkward_clouds;

fn one_at_a_time(points: &Positions, radius: f64, order: VisitOrder) -> Vec<u32> {
    let mut indices: Vec<u32> = (0..points.len() as u32).collect();
    indices.sort_by_key(|&index| order.rank(index));
    let mut kept: Vec<(u32, DVec3)> = Vec::new();
    for index in indices {
        let point = points.get(index as usize);
        if kept.iter().all(|(_, other)| other.distance_squared(point) > radius * radius) {
            kept.push((index, point));
        }
    }
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(index, _)| index).collect()
}

fn kept(points: &Positions, radius: f64, seed: u64) -> Vec<u32> {
    thin(points.as_slice(), radius, VisitOrder::new(seed), &Silent).unwrap().kept
}

#[test]
fn equals_visiting_one_point_at_a_time() {
    for (seed, count, radius) in [(0, 12_000, 0.2), (1, 3000, 0.03), (2, 3000, 1.0), (3, 200, 0.2)] {
        for (name, points) in awkward_clouds(seed, count) {
            assert!(kept(&points, radius, seed) == one_at_a_time(&points, radius, VisitOrder::new(seed)), "{name}");
        }
    }
}

#[test]
fn a_dense_rod_across_tile_edges_is_thinned_exactly() {
    let points: Positions = (0..400_000).map(|k| DVec3::splat(f64::from(k) * 5e-5)).collect();
    assert_eq!(kept(&points, 0.2, 5), one_at_a_time(&points, 0.2, VisitOrder::new(5)));
}

#[test]
fn of_many_copies_the_first_visited_stays() {
    let points = Positions::F32(vec![[1.0, 2.0, 3.0]; 1_200_000]);
    let first = (0..1_200_000).min_by_key(|&index| VisitOrder::new(7).rank(index)).unwrap();
    assert_eq!(kept(&points, 0.2, 7), [first]);
}

#[test]
fn the_radius_is_inclusive_to_the_last_bit() {
    let pairs = |gap: f64| (0..500).flat_map(|k| [0.0, gap].map(|x| DVec3::new(x, f64::from(k), 0.0))).collect();
    assert_eq!(kept(&pairs(0.25), 0.25, 0).len(), 500);
    assert_eq!(kept(&pairs(0.25f64.next_up()), 0.25, 0).len(), 1000);
}

#[test]
fn a_line_jams_at_renyis_parking_constant() {
    // Only a uniformly random order covers 74.76% of a line; sweeping along it would cover all.
    let points: Positions = (0..2_000_000).map(|k| DVec3::X * f64::from(k) * 0.001).collect();
    let covered = kept(&points, 0.2005, 11).len() as f64 * 0.2005 / 2000.0;
    assert!((covered - 0.7476).abs() < 0.006, "{covered}");
}

#[test]
fn non_finite_points_are_dropped_and_counted() {
    let points = Positions::from_iter([DVec3::NAN, DVec3::ZERO, DVec3::INFINITY, DVec3::ONE]);
    let thinned = thin(points.as_slice(), 0.2, VisitOrder::new(0), &Silent).unwrap();
    assert_eq!((thinned.kept, thinned.non_finite), (vec![1, 3], 2));
}
