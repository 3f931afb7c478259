use glam::DVec3;
use mvskit_geometry::{Positions, Silent};
use mvskit_score::cloud::{CloudScore, CloudSettings};

use crate::scenes::*;

fn score(surface: &Positions, triangles: &[[u32; 3]], reference: &Positions, settings: CloudSettings) -> CloudScore {
    let settings = settings.resolved(reference.as_slice()).unwrap();
    let surface = settings.points_of(surface.as_slice(), triangles, &Silent).unwrap();
    settings.score(surface, settings.points_of(reference.as_slice(), &[], &Silent).unwrap(), &Silent).unwrap().0
}

#[test]
fn a_mesh_above_a_plane_scores_its_height_in_any_unit_despite_a_stray_point() {
    for unit in [1e-6, 1.0, 1e6] {
        let reference = grid(DVec3::ZERO, 201, 0.5).chain([DVec3::Z * 1e5]).map(|point| point * unit).collect();
        let mesh = grid(DVec3::Z * 10.0, 2, 100.0).map(|point| point * unit).collect();
        let score = score(&mesh, &[[0, 1, 2], [3, 2, 1]], &reference, CloudSettings::default());
        assert_near(score.accuracy.mean / unit, 10.0, 0.005);
        assert_near(score.fscores[2].threshold / unit, 1.3, 1e-12);
    }
}

#[test]
fn clouds_are_taken_as_they_are_but_for_non_finite_points() {
    let reference = Positions::from_iter([DVec3::ZERO, DVec3::X * 10.0]);
    let surface = Positions::from_iter([DVec3::Y, DVec3::Y, DVec3::NAN, DVec3::Y * 400.0]);
    let score = score(&surface, &[], &reference, CloudSettings { thresholds: vec![2.0], ..Default::default() });
    assert_eq!((score.points.non_finite, score.accuracy.count, score.accuracy.mean), (1, 3, 134.0));
    assert_eq!((score.fscores[0].precision, score.fscores[0].recall), (2.0 / 3.0, 0.5));
    assert_near(score.fscores[0].fscore, 4.0 / 7.0, 1e-15);
}
