use std::sync::Mutex;

use mvskit_geometry::{Cancelled, Positions, Progress};
use mvskit_poisson::{Error, NormalSource, PointCounts};

use crate::topology::{SPHERE, topology};
use crate::*;

#[derive(Default)]
struct Warnings(Mutex<String>);

impl Progress for Warnings {
    fn warn(&self, message: &str) {
        self.0.lock().unwrap().push_str(message);
    }
}

fn with_warnings(cloud: &PointCloud) -> (Reconstruction, String) {
    let warnings = Warnings::default();
    (reconstruct(cloud.into(), &[], &Settings::default(), &warnings).unwrap(), warnings.0.into_inner().unwrap())
}

fn refusal(cloud: &PointCloud, settings: Settings) -> Error {
    reconstruct(cloud.into(), &[], &settings, &Silent).map(|made| made.summary).unwrap_err()
}

#[test]
fn clouds_that_describe_no_surface_are_refused() {
    let refusal = |cloud| refusal(&cloud, Settings::default());
    assert!(matches!(refusal(PointCloud::default()), Error::TooFewPoints(0)));
    assert!(matches!(refusal(sample(1, 3, sphere)), Error::TooFewPoints(3)));
    assert!(matches!(
        refusal(sample(1, 5000, |u| Some((u.x * DVec3::new(10.0, 20.0, 30.0), DVec3::X)))),
        Error::Collinear
    ));
    assert!(matches!(refusal(sample(1, 5000, |_| Some((DVec3::ONE, DVec3::X)))), Error::Collinear));
    let clumps = sample(1, 5000, |u| Some((u + 1e6 * DVec3::AXES[(3e3 * u.x) as usize % 3], DVec3::X)));
    assert!(matches!(refusal(clumps), Error::Clumped { .. }));
    let huge: Positions = sample(1, 500, sphere).positions.iter().map(|point| point * 1e200).collect();
    assert!(matches!(refusal(PointCloud::new(huge)), Error::Extent(_)));
    assert!(matches!(
        refusal(PointCloud { colors: Some(vec![[0; 3]]), ..sample(1, 50, sphere) }),
        Error::Lengths { .. }
    ));
}

#[test]
fn settings_out_of_range_are_refused() {
    let (cloud, usual) = (sample(1, 500, sphere), Settings::default());
    for settings in [
        Settings { depth: 13, ..usual },
        Settings { point_weight: f32::NAN, ..usual },
        Settings { samples_per_node: 0.0, ..usual },
        Settings { trim: Some(3.0), auto_trim: true, ..usual },
    ] {
        assert!(matches!(refusal(&cloud, settings), Error::Settings(_)));
    }
    assert!(matches!(refusal(&cloud, Settings { trim: Some(8.0), ..usual }), Error::TrimmedAway { .. }));
}

#[test]
fn two_hundred_points_still_close() {
    let made = mesh(&sample(2, 200, sphere), Settings::default());
    assert_eq!(topology(&made.surface), SPHERE);
    assert_within(&made, off_sphere, 0.3, 1.5);
}

#[test]
fn a_flat_cloud_gives_its_plane() {
    let cloud = sample(3, 10_000, square);
    for normals in [cloud.normals.clone(), None] {
        let made = mesh(&PointCloud { normals, ..cloud.clone() }, Settings { auto_trim: true, ..Settings::default() });
        assert_eq!(topology(&made.surface).euler, 1);
        assert_within(&made, |vertex| vertex.z, 0.05, 1.0);
    }
}

#[test]
fn zero_normals_are_estimated() {
    let (made, warnings) =
        with_warnings(&PointCloud { normals: Some(vec![[0.0; 3]; 10_000]), ..sample(4, 10_000, sphere) });
    assert!(warnings.contains("10000 of 10000 normals are zero"), "{warnings}");
    assert_eq!((made.summary.normals, topology(&made.surface)), (NormalSource::Propagation, SPHERE));
    assert_within(&made, off_sphere, 0.03, 0.3);
}

#[test]
fn a_point_a_kilometre_away_and_broken_points_are_left_out() {
    let clean = sample(5, 5000, sphere);
    let (Positions::F32(mut points), Some(mut normals)) = (clean.positions.clone(), clean.normals.clone()) else {
        unreachable!()
    };
    points.extend([[1e6, 0.0, 0.0], [0.0, f32::MAX, 0.0], [f32::NAN, 0.0, 0.0], points[0]]);
    normals.extend([[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [f32::NAN; 3]]);
    let (made, warnings) =
        with_warnings(&PointCloud { positions: points.into(), normals: Some(normals), colors: None });
    assert_eq!(made.summary.points, PointCounts { input: 5004, used: 5000, not_finite: 1, far: 2, without_normal: 1 });
    assert!(warnings.contains("left out 2 of 5004 points: so far"), "{warnings}");
    let (expected, warnings) = with_warnings(&clean);
    assert!(made.surface == expected.surface && warnings.is_empty());
}

#[test]
fn unoriented_normals_are_refused_unless_trusted() {
    let cloud = sample(6, 2000, |random| sphere(random).map(|(point, normal)| (point, normal * (random.z - 0.5))));
    assert!(matches!(refusal(&cloud, Settings::default()), Error::Unoriented { percent: 30..70 }));
    let trusted = mesh(&cloud, Settings { trust_normals: true, ..Settings::default() });
    assert_eq!(trusted.summary.normals, NormalSource::Cloud);
    assert_eq!(topology(&mesh(&cloud, Settings { estimate_normals: true, ..Settings::default() }).surface), SPHERE);
}

#[test]
fn the_work_can_be_cancelled() {
    struct Stop;
    impl Progress for Stop {
        fn check(&self) -> Result<(), Cancelled> {
            Err(Cancelled)
        }
    }
    let stopped = reconstruct((&sample(7, 500, sphere)).into(), &[], &Settings::default(), &Stop);
    assert!(matches!(stopped, Err(Error::Cancelled(_))));
}
