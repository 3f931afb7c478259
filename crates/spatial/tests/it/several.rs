use mvskit_spatial::PointIndex;

use crate::awkward_clouds;

#[test]
fn the_several_nearest_equal_brute_force_in_f64() {
    let mut found = Vec::new();
    for size in [0, 7, 3000] {
        for ((name, cloud), (_, others)) in awkward_clouds(5, size).iter().zip(awkward_clouds(6, 15)) {
            let index = PointIndex::new(cloud.as_slice()).unwrap();
            for (query, count) in cloud.iter().take(15).chain(others.iter()).zip([0, 1, 5, 20, 70].into_iter().cycle())
            {
                let mut expected: Vec<f64> = cloud.iter().map(|point| point.distance(query)).collect();
                expected.sort_by(f64::total_cmp);
                expected.truncate(count);
                index.nearest_several(query, count, &mut found);
                let distances: Vec<f64> = found.iter().map(|one| cloud.get(one.index).distance(query)).collect();
                assert_eq!(distances, expected, "{name}: {query}");
                let distinct: std::collections::HashSet<usize> = found.iter().map(|one| one.index).collect();
                assert_eq!(distinct.len(), found.len(), "{name}: {query}");
            }
        }
    }
}
