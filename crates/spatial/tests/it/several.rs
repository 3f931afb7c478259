use std::collections::HashSet;

use mvskit_geometry::Silent;
use mvskit_spatial::PointIndex;

use crate::awkward_clouds;

#[test]
fn neighbourhoods_equal_brute_force_to_a_millionth() {
    for (size, count) in [(0, 3), (7, 1), (7, 20), (3000, 5), (3000, 16), (3000, 70)] {
        for (name, cloud) in awkward_clouds(5, size) {
            let index = PointIndex::new(cloud.as_slice()).unwrap();
            let found = index.map_neighbourhoods(count, |own, nearest| (own, nearest.to_vec()), &Silent).unwrap();
            assert!(found.iter().map(|(own, _)| *own).eq(0..size), "{name}");
            for (own, nearest) in found.iter().step_by(size / 40 + 1) {
                let query = index.points().get(*own);
                let mut expected: Vec<f64> = cloud.iter().map(|point| point.distance(query)).collect();
                expected.sort_by(f64::total_cmp);
                assert_eq!(nearest.iter().collect::<HashSet<_>>().len(), count.min(size), "{name}: {query}");
                for (&position, expected) in nearest.iter().zip(expected) {
                    let distance = index.points().get(position as usize).distance(query);
                    assert!((distance - expected).abs() <= 1e-6 * expected, "{name}: {query}");
                }
            }
        }
    }
}
