use glam::{DVec3, DVec4};
use mvskit_capture::Error;
use mvskit_capture::fit::{fit_sphere, ground_plane};
use mvskit_capture::merge::Merged;
use mvskit_geometry::{Bounds, Positions, Silent};
use mvskit_spatial::MaskOptions;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

struct Cloud(Vec<DVec3>, ChaCha8Rng);

impl Cloud {
    fn new(seed: u64) -> Self {
        Self(Vec::new(), ChaCha8Rng::seed_from_u64(seed))
    }

    /// Adds `place` of points that are uniform in the cube from -1 to 1.
    fn with(mut self, count: usize, place: impl Fn(DVec3) -> DVec3) -> Self {
        self.0.extend((0..count).map(|_| place([(); 3].map(|()| self.1.random_range(-1.0..1.0)).into())));
        self
    }

    /// The side of a ball that faces -y, with errors from `from` to `to`.
    fn with_ball(self, count: usize, centre: DVec3, radius: f64, [from, to]: [f64; 2]) -> Self {
        self.with(count, |unit| {
            let (y, angle) = (-0.6 + 0.4 * unit.x, unit.y * std::f64::consts::PI);
            let direction = DVec3::new(angle.cos(), 0.0, angle.sin()) * (1.0 - y * y).sqrt() + DVec3::Y * y;
            centre + direction * (radius + from + (to - from) * (unit.z + 1.0) / 2.0)
        })
    }

    fn with_table(self, count: usize) -> Self {
        self.with(count, |unit| unit * DVec3::new(200.0, 150.0, 0.2))
    }

    fn positions(&self) -> Positions {
        self.0.iter().copied().collect()
    }
}

#[test]
fn a_ball_is_found_on_a_table_among_strays() {
    for (seed, radius, count) in [(0, 108.0, 20_000), (1, 60.0, 5000), (2, 15.0, 1000)] {
        let centre = DVec3::new(30.0, -20.0, radius);
        let strays = Cloud::new(seed).with(500, |unit| unit * 300.0).with(1, |_| DVec3::NAN);
        let cloud = strays.with_table(40_000).with_ball(count, centre, radius, [-0.3, 0.3]).positions();
        let fit = fit_sphere(cloud.as_slice(), 1.0).unwrap();
        assert!(fit.centre_mm.distance(centre) < 0.08 && (fit.radius_mm - radius).abs() < 0.05, "{fit:?}");
        assert!((fit.deviation_mm - 0.3 / 3f64.sqrt()).abs() < 0.01, "{fit:?}");
        assert!(fit.inliers.abs_diff(count) < count / 100 && fit.table.abs_diff(40_000) < 100, "{fit:?}");
    }
}

#[test]
fn what_the_deviation_leaves_out_is_counted() {
    let ball = Cloud::new(0).with_ball(9000, DVec3::ZERO, 50.0, [0.0; 2]).with_ball(1000, DVec3::ZERO, 50.0, [3.0; 2]);
    let fit = fit_sphere(ball.positions().as_slice(), 1.0).unwrap();
    assert_eq!((fit.inliers, fit.outliers, fit.table, fit.elsewhere), (9000, 1000, 0, 0));
    assert!(fit.deviation_mm < 1e-6 && (fit.deviation_with_outliers_mm - 0.9f64.sqrt()).abs() < 1e-6);
}

#[test]
fn no_ball_is_made_of_a_table_a_corner_or_a_fog() {
    let corner =
        Cloud::new(0).with_table(9000).with(9000, |unit| unit * DVec3::new(200.0, 0.2, 100.0) + DVec3::Z * 100.0);
    let (fog, point) = (Cloud::new(0).with(9000, |unit| unit * 100.0), Cloud::new(0).with(100, |_| DVec3::ONE));
    for cloud in [Cloud::new(0).with_table(9000), corner, fog, point, Cloud::new(0)] {
        let fit = fit_sphere(cloud.positions().as_slice(), 1.0);
        assert!(matches!(fit, Err(Error::NoBall)), "{fit:?}");
    }
}

#[test]
fn the_ground_is_the_table_and_not_a_larger_wall_a_lid_or_the_floor() {
    let wall = |unit: DVec3| unit * DVec3::new(200.0, 0.2, 100.0) + DVec3::new(0.0, 150.0, 100.0);
    let level = |z: f64| move |unit: DVec3| unit * DVec3::new(100.0, 100.0, 0.2) + DVec3::Z * z;
    let cloud = Cloud::new(0).with(20_000, wall).with(9000, level(80.0)).with(1500, level(-700.0)).with_table(8000);
    let plane = ground_plane(cloud.positions().as_slice()).unwrap();
    assert!(plane.abs_diff_eq(DVec4::Z, 0.02), "{plane}");
    assert!(matches!(ground_plane(Cloud::new(0).with(9000, wall).positions().as_slice()), Err(Error::NoTable)));
}

#[test]
fn the_mask_has_the_rays_of_points_that_thinning_removes() {
    let (point, mut merged) = (Positions::from(vec![[0.0f32; 3], [f32::NAN; 3], [900.0; 3]]), Merged::default());
    for scanner in [DVec3::X, DVec3::Z] {
        assert_eq!(merged.add(point.as_slice(), scanner * 500.0, Some(Bounds::around([DVec3::ZERO]).grown(50.0))), 1);
    }
    let reference = merged.reference(0.2, &MaskOptions::default(), None, &Silent).unwrap();
    let mask = reference.mask.unwrap();
    assert_eq!((reference.points_mm.len(), mask.shape), (1, [41; 3]));
    // Two lines that cross.
    assert_eq!(mask.observed.iter().filter(|&&voxel| voxel != 0).count(), 61);
}

#[test]
fn a_displaced_scan_disagrees_with_its_neighbour() {
    let mut merged = Merged::default();
    for (x, z) in [(0.0, 0.0), (10.0, 0.0), (100.0, 4.0)] {
        let patch = Cloud::new(x as u64).with(5000, |unit| (unit * 10.0).with_z(z));
        merged.add(patch.positions().as_slice(), DVec3::new(x, 0.0, 500.0), None);
    }
    let apart = merged.disagreements_mm(None, &Silent).unwrap();
    assert!(matches!(apart[..], [Some(..0.2), Some(..0.2), Some(4.0..4.05)]), "{apart:?}");
}
