use glam::DVec3;
use mvskit_geometry::{Positions, Silent};
use mvskit_spatial::{Error, PointIndex};

use crate::awkward_clouds;

fn assert_exact(name: &str, targets: &Positions, queries: &Positions, limit: f64) {
    let index = PointIndex::new(targets.as_slice()).unwrap();
    let query_index = PointIndex::new(queries.as_slice()).unwrap();
    let distances = index.distances_from(&query_index, &|_| true, limit, &Silent).unwrap();
    assert_eq!(distances.len(), queries.len());
    for (&distance, &input) in distances.iter().zip(query_index.input_indices()) {
        let query = queries.get(input as usize);
        let least = targets.iter().map(|target| target.distance_squared(query)).fold(f64::INFINITY, f64::min).sqrt();
        let expected = if least <= limit { least } else { f64::INFINITY };
        assert_eq!(distance, expected, "{name}: {query}");
        let alone = index.nearest(query, limit).map(|found| targets.get(found.index).distance(query));
        assert_eq!(alone.unwrap_or(f64::INFINITY), expected, "{name}: {query} alone");
    }
}

#[test]
fn distances_equal_brute_force_in_f64() {
    let queries = awkward_clouds(1, 400);
    for (k, (name, targets)) in awkward_clouds(2, 5000).iter().enumerate() {
        for (offset, limit) in [(0, 0.25), (1, f64::INFINITY), (5, 700.0)] {
            assert_exact(name, targets, &queries[(k + offset) % queries.len()].1, limit);
        }
    }
}

#[test]
fn every_small_size_works_in_any_unit() {
    for count in (0..40).chain([255, 256, 257, 600]) {
        for unit in [1e-25, 1.0, 1e25] {
            let scaled = |seed| awkward_clouds(seed, count).swap_remove(1).1.iter().map(|point| point * unit).collect();
            assert_exact(&format!("{count} points times {unit}"), &scaled(3), &scaled(4), f64::INFINITY);
        }
    }
}

#[test]
fn unwanted_queries_are_nan_and_the_limit_is_inclusive() {
    let index = PointIndex::new(Positions::from_iter([DVec3::ZERO]).as_slice()).unwrap();
    let queries = Positions::from_iter([DVec3::new(3.0, 4.0, 0.0), DVec3::new(0.0, 6.0, 0.0), DVec3::NEG_X]);
    let queries = PointIndex::new(queries.as_slice()).unwrap();
    let distances = index.distances_from(&queries, &|point| point.x >= 0.0, 5.0, &Silent).unwrap();
    let mut by_input: Vec<_> = queries.input_indices().iter().zip(distances).collect();
    by_input.sort_by_key(|(input, _)| **input);
    assert_eq!([by_input[0].1, by_input[1].1], [5.0, f64::INFINITY]);
    assert!(by_input[2].1.is_nan());
}

#[test]
fn non_finite_points_are_refused() {
    assert!(matches!(PointIndex::new(Positions::from_iter([DVec3::NAN]).as_slice()), Err(Error::NotFinite)));
}
