use crate::topology::{SPHERE, topology};
use crate::*;

#[test]
fn density_is_the_depth_at_which_a_cell_holds_the_wanted_points() {
    // 4 points to the square millimetre are 1.5 to a square of side 0.61 mm, and the cube is 110 mm.
    let expected = (110.0 / (1.5_f32 / 4.0).sqrt()).log2();
    let cloud = sample(1, 40_000, square);
    for depth in [7, 9] {
        let found = mesh(&cloud, Settings { depth, ..Settings::default() }).summary.median_density;
        assert!((found - expected).abs() < 0.2, "{found} rather than {expected}");
    }
}

#[test]
fn a_dome_is_trimmed_to_a_disc_that_ends_near_its_points() {
    let cloud = sample(2, 30_000, |random| sphere(random).filter(|(point, _)| point.z > 0.0));
    let made = mesh(&cloud, Settings { trim: Some(6.0), ..Settings::default() });
    assert_eq!(topology(&made.surface).euler, 1);
    let lowest = vertices(&made).map(|vertex| vertex.z).fold(0.0, f64::min);
    assert!((-3.0..-0.3).contains(&lowest), "{lowest}");
    assert_eq!(made.densities.iter().copied().fold(99.0, f32::min), 6.0);

    let made = mesh(&cloud, Settings { auto_trim: true, ..Settings::default() });
    assert_eq!(made.summary.trim, Some(made.summary.median_density - 2.0));
    assert!(vertices(&made).all(|vertex| vertex.z > -6.0));
    assert_eq!(mesh(&cloud, Settings { depth: 5, auto_trim: true, ..Settings::default() }).summary.trim, Some(3.0));
}

#[test]
fn small_holes_stay_closed_and_small_islands_go() {
    let trimmed = |cloud: &PointCloud, island_ratio| {
        mesh(cloud, Settings { trim: Some(5.5), island_ratio, ..Settings::default() })
    };
    let holed = sample(3, 40_000, |random| sphere(random).filter(|(point, _)| point.z < 49.0));
    assert_eq!(topology(&trimmed(&holed, 0.0).surface).euler, 1);
    assert_eq!(topology(&trimmed(&holed, 0.02).surface), SPHERE);

    let capped = sample(4, 30_000, |random| sphere(random).filter(|(point, _)| !(20.0..49.5).contains(&point.z)));
    assert_eq!(topology(&trimmed(&capped, 0.0).surface).euler, 2);
    assert!(vertices(&trimmed(&capped, 0.02)).all(|vertex| vertex.z < 25.0));
}
