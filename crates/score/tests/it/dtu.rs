use glam::{DMat3, DVec3};
use mvskit_geometry::{Positions, Reference, Silent};
use mvskit_score::dtu::{Diagnosis, DtuProtocol, DtuScore, DtuScorer, DtuSettings};
use mvskit_score::{Error, Result};

use crate::scenes::*;

fn score(scorer: &DtuScorer, points: &[DVec3], triangles: &[[u32; 3]], settings: &DtuSettings) -> Result<DtuScore> {
    Ok(scorer.score(Positions::from_iter(points.iter().copied()).as_slice(), triangles, settings, &Silent)?.score)
}

fn plate() -> DtuScorer {
    scorer(grid(DVec3::splat(10.0), 160, 0.25), full_mask(DVec3::ZERO, 55))
}

#[test]
fn parallel_planes_score_their_gap() {
    let points: Vec<DVec3> = grid(DVec3::new(10.0, 10.0, 11.5), 160, 0.25).collect();
    let score = score(&plate(), &points, &[], &DtuSettings::default()).unwrap();
    for side in [score.accuracy, score.completeness] {
        assert_eq!((side.count, side.discarded, side.mean, side.median, side.variance), (25_600, 0, 1.5, 1.5, 0.0));
    }
    assert_eq!(score.fscores.iter().map(|at| at.fscore).collect::<Vec<_>>(), [0.0, 1.0]);
}

#[test]
fn the_two_protocols_part_on_the_boundaries() {
    let mut mask = full_mask(DVec3::ZERO, 50);
    mask.observed.iter_mut().skip(3).step_by(51).for_each(|voxel| *voxel = 0);
    let along_x = |x: f64| DVec3::new(x, 10.0, 10.0);
    let along_z = |z: f64| DVec3::new(10.0, 10.0, z);
    let scorer = scorer([along_z(10.0), along_z(5.0), along_x(-2.0), along_x(55.0), along_x(61.0)], mask);
    let points = [along_z(11.0), along_x(2.5), along_x(-0.25), along_z(30.0), along_x(50.25), along_z(3.0)];

    let official = score(&scorer, &points, &[], &DtuSettings::default()).unwrap();
    let DtuScore { accuracy, completeness, .. } = official;
    assert_eq!((accuracy.count, accuracy.discarded, accuracy.mean, accuracy.median), (3, 2, 7.75 / 3.0, 2.0));
    assert_eq!(
        (completeness.count, completeness.discarded, completeness.median, completeness.variance),
        (2, 2, 2.875, 7.03125)
    );
    // Exactly 2 mm is not below 2 mm, and discarded points stay in the denominator.
    assert_eq!((official.fscores[1].precision, official.fscores[1].recall), (0.2, 0.25));

    let port =
        score(&scorer, &points, &[], &DtuSettings { protocol: DtuProtocol::DtuevalPython, ..Default::default() })
            .unwrap();
    assert_eq!((port.accuracy.mean, port.completeness.mean), (2.8, 4.5625));
}

#[test]
fn a_cutoff_past_the_block_lets_in_the_fill_value_and_the_blocks_neighbours() {
    let reference = [DVec3::new(1.0, 1.0, 10.0), DVec3::new(-2.0, 1.0, 10.0)];
    let scorer = scorer(reference, full_mask(DVec3::ZERO, 200));
    // The second is in the next block, and the third two blocks on, where the search finds nothing.
    let points = [2.0, 101.0, 131.0].map(|x| DVec3::new(x, 1.0, 10.0));
    let settings = DtuSettings { cutoff_mm: 500.0, ..Default::default() };
    let official = score(&scorer, &points, &[], &settings).unwrap();
    assert_eq!((official.accuracy.mean, official.completeness.mean), ((1.0 + 100.0 + 60.0) / 3.0, (1.0 + 60.0) / 2.0));
    let port = score(&scorer, &points, &[], &DtuSettings { protocol: DtuProtocol::DtuevalPython, ..settings }).unwrap();
    assert_eq!((port.accuracy.mean, port.completeness.mean), ((1.0 + 100.0 + 130.0) / 3.0, 2.5));
}

#[test]
fn the_port_sees_no_target_outside_its_box() {
    let scorer = scorer([DVec3::splat(10.0), DVec3::new(-59.0, 10.0, 10.0)], full_mask(DVec3::ZERO, 50));
    let points = [DVec3::splat(10.0), DVec3::new(-60.5, 10.0, 10.0), DVec3::new(-55.0, 10.0, 10.0)];
    let settings = DtuSettings { protocol: DtuProtocol::DtuevalPython, ..Default::default() };
    assert_eq!(score(&scorer, &points, &[], &settings).unwrap().completeness.mean, 2.0);
}

#[test]
fn a_ten_metre_background_triangle_changes_nothing() {
    let corners = [(9.0, 9.0), (51.0, 9.0), (51.0, 51.0), (9.0, 51.0)].map(|(x, y)| DVec3::new(x, y, 10.5));
    let square = [[0, 1, 2], [0, 2, 3]];
    let alone = score(&plate(), &corners, &square, &DtuSettings::default()).unwrap();
    assert_near(alone.completeness.mean, 0.52, 0.02);

    let background = [(-3e3, -3e3), (7e3, -3e3), (-3e3, 7e3)].map(|(x, y)| DVec3::new(x, y, -90.0 + 0.01 * x));
    let with = score(
        &plate(),
        &[&corners[..], &background].concat(),
        &[square[0], square[1], [4, 5, 6]],
        &DtuSettings::default(),
    )
    .unwrap();
    assert_eq!((with.accuracy, with.completeness), (alone.accuracy, alone.completeness));
    assert_eq!(with.points.input, alone.points.input + 3);
    assert_near(with.points.skipped as f64, 1.25e9, 1e6);
}

#[test]
fn a_huge_triangle_through_the_scene_is_scored_where_it_counts() {
    let corners = [(-3e3, -3e3), (7e3, -3e3), (-3e3, 7e3)].map(|(x, y)| DVec3::new(x, y, 13.0));
    let score = score(&plate(), &corners, &[[0, 1, 2]], &DtuSettings::default()).unwrap();
    assert_near(score.completeness.mean, 3.0, 0.01);
    assert!(score.points.input < 1_500_000);
}

#[test]
fn a_hole_that_improves_the_score_is_flagged() {
    let scorer = scorer(
        grid(DVec3::splat(10.0), 40, 0.5).chain(grid(DVec3::new(10.0, 10.0, 50.0), 40, 0.5)),
        full_mask(DVec3::ZERO, 55),
    );
    let half: Vec<DVec3> = grid(DVec3::splat(10.0), 40, 0.5).collect();
    let score = score(&scorer, &half, &[], &DtuSettings::default()).unwrap();
    assert_eq!((score.overall, score.completeness.discarded_share(), score.may_hide_hole()), (0.0, 0.5, true));
}

#[test]
fn a_surface_of_the_table_alone_has_accuracy_and_no_completeness() {
    let (table, object) = (DVec3::splat(10.0), DVec3::new(10.0, 10.0, 50.0));
    let scorer = |height: f64| {
        let points_mm = grid(table, 40, 0.5).chain(grid(object, 40, 0.5)).collect();
        let plane = Some(DVec3::Z.extend(-height));
        DtuScorer::new(Reference { points_mm, mask: Some(full_mask(DVec3::ZERO, 55)), plane }).unwrap()
    };
    let points: Vec<DVec3> = grid(table + DVec3::Z, 40, 0.5).collect();
    let found = score(&scorer(15.0), &points, &[], &DtuSettings::default()).unwrap();
    assert_eq!((found.accuracy.mean, found.completeness.count, found.completeness.discarded), (1.0, 0, 1600));
    assert!(found.overall.is_nan() && found.completeness.mean.is_nan());
    assert_eq!((found.fscores[1].precision, found.fscores[1].fscore), (1.0, 0.0));
    assert!(matches!(score(&scorer(60.0), &points, &[], &DtuSettings::default()), Err(Error::Reference(_))));
}

#[test]
fn nothing_to_score_is_an_error() {
    let result = |point| score(&plate(), &[point], &[], &DtuSettings::default());
    assert!(matches!(result(DVec3::new(20.0, 20.0, 30.0)), Err(Error::NothingWithinCutoff { .. })));
    assert!(matches!(result(DVec3::NAN), Err(Error::NoPoints)));
    let negative = DtuSettings { spacing_mm: -1.0, ..Default::default() };
    assert!(matches!(score(&plate(), &[DVec3::ZERO], &[], &negative), Err(Error::Setting { flag: "spacing", .. })));
}

#[test]
fn misplaced_surfaces_are_diagnosed() {
    let scorer = hills_scorer();
    let diagnose = |change: &dyn Fn(DVec3) -> DVec3| {
        scorer.diagnose(hills(0.7).into_iter().map(change).collect::<Positions>().as_slice())
    };
    assert_eq!(diagnose(&|point| point + 0.8), None);
    assert_eq!(diagnose(&|point| (point - DVec3::new(30.0, -20.0, 600.0)) / 70.0), Some(Diagnosis::Normalised));
    assert!(matches!(
        diagnose(&|point| DMat3::from_rotation_x(0.6) * point * 0.013 + 4.0),
        Some(Diagnosis::Elsewhere { .. })
    ));

    let y_up = DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y);
    for (expected_unit, scale, axes) in [("m", 1e-3, DMat3::IDENTITY), ("mm", 1.0, y_up), ("cm", 0.1, y_up)] {
        let Some(Diagnosis::Converted { unit, dtu_from_surface, .. }) = diagnose(&|point| axes * point * scale) else {
            panic!("no diagnosis for {expected_unit}");
        };
        assert_eq!((unit, dtu_from_surface), (expected_unit, axes.transpose()));
    }
}

#[test]
fn the_sensitivity_study_moves_the_plane_and_the_mask_by_a_millimetre() {
    let at = |z: f64| DVec3::new(20.0, 20.0, z);
    let scorer = scorer([at(10.0), at(5.5)], full_mask(DVec3::ZERO, 55));
    let surface = Positions::from_iter([at(11.0)]);
    let study = scorer.sensitivity(surface.as_slice(), &[], &DtuSettings::default(), &Silent).unwrap();
    let means = |change: &str| study.iter().find(|variation| variation.change == change).unwrap().means_mm;
    assert_eq!(
        [means("seed 1"), means("plane +1 mm"), means("plane -1 mm")],
        [[1.0, 3.25], [1.0, 1.0], [1.0, 3.25]].map(Some)
    );

    let mut mask = full_mask(DVec3::ZERO, 55);
    mask.observed[56 * 56 * 12..].fill(0);
    let surface = Positions::from_iter([at(10.0), at(11.0), at(12.0), at(16.0)]);
    let study = crate::scenes::scorer([at(10.0)], mask)
        .sensitivity(surface.as_slice(), &[], &DtuSettings::default(), &Silent)
        .unwrap();
    let accuracy =
        |change: &str| study.iter().find(|variation| variation.change == change).unwrap().means_mm.unwrap()[0];
    assert_eq!(
        ["mask a voxel smaller", "seed 1", "mask a voxel larger", "no mask"].map(accuracy),
        [0.0, 0.5, 1.0, 2.25]
    );
}
