use glam::{DMat3, DVec2, DVec3};
use mvskit_capture::{Board, Calibration, Error, LensTerms, Moment, Optics, Result, Side, calibrate, find_board};
use mvskit_geometry::{Lens, Rigid, Silent};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::boards::*;

fn right_from_left() -> Rigid {
    Rigid { rotation: DMat3::from_rotation_y(0.15), translation: DVec3::new(-80.0, 2.0, 5.0) }
}

fn fit(board: &Board, moments: &[Moment], lens: LensTerms) -> Result<Calibration> {
    let size = optics().intrinsics.size;
    calibrate(board, moments, (size, moments.iter().any(|[_, right]| right.is_some()).then_some(size)), lens, &Silent)
}

fn pairs(board: &Board, right: &Optics, poses: &[Rigid]) -> Vec<Moment> {
    let both = |&pose| [sighting(board, &optics(), pose), sighting(board, right, right_from_left() * pose)].map(Some);
    poses.iter().map(both).collect()
}

/// One camera's corners, with errors whose standard deviation is 0.1 px each way.
fn noisy(board: &Board, poses: &[Rigid], seed: u64) -> Vec<Moment> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut moments: Vec<Moment> = poses.iter().map(|&pose| [Some(sighting(board, &optics(), pose)), None]).collect();
    for corner in moments.iter_mut().flatten().flatten().flat_map(|sighting| sighting.corners_px.iter_mut().flatten()) {
        *corner += DVec2::from([(); 2].map(|()| random.random_range(-0.1732..0.1732)));
    }
    moments
}

#[test]
fn photographs_give_the_camera_back() {
    let (board, truth) = (board(9, 6), optics());
    for seed in 0..4 {
        let poses = poses(&board, 12, seed);
        let moment = |&pose| [find_board(&photograph(&board, &truth, pose, 2.0), &board).ok(), None];
        let found = fit(&board, &poses.iter().map(moment).collect::<Vec<_>>(), LensTerms::default()).unwrap();
        let intrinsics = found.cameras[0].optics.intrinsics;
        assert!((intrinsics.focal_px / truth.intrinsics.focal_px).abs_diff_eq(DVec2::ONE, 1e-3), "{intrinsics:?}");
        assert!(intrinsics.centre_px.distance(truth.intrinsics.centre_px) < 0.7 && found.reprojection_px < 0.05);
        for (moment, pose) in found.moments.iter().zip(poses) {
            let centre = moment.as_ref().unwrap().position.left_from_world.inverse().translation;
            assert!(centre.distance(pose.inverse().translation) < 0.5);
        }
    }
}

#[test]
fn exact_corners_give_an_exact_pair_even_where_one_camera_missed_the_board() {
    let (board, lens) = (board(9, 6), [-0.1, 0.05, 0.002, -0.001, 0.02]);
    let right = Optics { lens: Lens::radial_tangential(&[lens[0], lens[1], lens[4]], [lens[2], lens[3]]), ..optics() };
    let poses = poses(&board, 9, 1);
    let mut moments = pairs(&board, &right, &poses);
    (moments[0][0], moments[3][1], moments[5]) = (None, None, [None, None]);
    let found = fit(&board, &moments, LensTerms::default()).unwrap();
    assert!(found.reprojection_px < 1e-7 && found.moments[5].is_none());
    assert!(found.cameras[1].terms[4..].iter().zip(lens).all(|(found, truth)| (found - truth).abs() < 1e-6));
    for index in [0, 3, 8] {
        let position = found.moments[index].as_ref().unwrap().position;
        assert!(position.left_from_world.affine().abs_diff_eq(poses[index].affine(), 1e-5));
        assert!(
            position.right_from_world.unwrap().affine().abs_diff_eq((right_from_left() * poses[index]).affine(), 1e-5)
        );
    }
}

#[test]
fn a_symmetric_board_may_be_read_from_opposite_ends_by_the_two_cameras() {
    let board = board(8, 6);
    let mut moments = pairs(&board, &optics(), &poses(&board, 7, 2));
    moments.iter_mut().step_by(2).for_each(|[_, right]| right.as_mut().unwrap().corners_px.reverse());
    let pair = fit(&board, &moments, LensTerms::default()).unwrap().pair.unwrap();
    assert!(pair.right_from_left.affine().abs_diff_eq(right_from_left().affine(), 1e-5));
}

#[test]
fn photographs_of_different_moments_are_named() {
    let board = board(9, 6);
    let mut moments = pairs(&board, &optics(), &poses(&board, 8, 3));
    (moments[2][1], moments[6][1]) = (moments[6][1].clone(), moments[2][1].clone());
    let error = fit(&board, &moments, LensTerms::default()).unwrap_err();
    assert!(matches!(error, Error::NotRigid { moments, of: 8 } if moments == [2, 6]));
}

#[test]
fn standard_deviations_match_the_scatter_of_repeated_calibrations() {
    let (board, truth) = (board(9, 6), [700.0, 701.5, 326.5, 234.5, -0.25, 0.12]);
    let poses = poses(&board, 8, 4);
    let fits: Vec<_> =
        (0..100).map(|seed| fit(&board, &noisy(&board, &poses, seed), LensTerms::default()).unwrap()).collect();
    for (term, truth) in truth.into_iter().enumerate() {
        let scores = fits.iter().map(|fit| (fit.cameras[0].terms[term] - truth) / fit.cameras[0].deviations[term]);
        let spread = (scores.map(|score| score * score).sum::<f64>() / 100.0).sqrt();
        assert!((0.8..1.25).contains(&spread), "term {term}: {spread}");
    }
}

#[test]
fn a_stray_corner_is_dropped() {
    let board = board(9, 6);
    let mut moments = noisy(&board, &poses(&board, 8, 5), 0);
    *moments[1][0].as_mut().unwrap().corners_px[20].as_mut().unwrap() += 6.0;
    let found = fit(&board, &moments, LensTerms::default()).unwrap();
    assert!(found.dropped_corners == 1 && found.reprojection_px < 0.145);
    assert_eq!(found.cameras[0].terms[6..], [0.0; 3], "the lens has no such terms");
}

#[test]
fn too_few_boards_and_parallel_ones_are_refused() {
    let board = board(9, 6);
    let error = |poses: &[Rigid], seed| fit(&board, &noisy(&board, poses, seed), LensTerms::default()).unwrap_err();
    assert!(matches!(error(&poses(&board, 2, 0), 0), Error::TooFewBoards { side: Side::Left, found: 2 }));
    for (seed, tilt) in (0..12).zip([[0.0, 0.0], [30.0, 0.0], [20.0, 25.0]].into_iter().cycle()) {
        let slid =
            |step: f64| pose(&board, 40.0 * step, tilt, [15.0 * step - 60.0, 30.0 - 9.0 * step, 430.0 + 20.0 * step]);
        let error = error(&(0..8).map(|step| slid(step.into())).collect::<Vec<_>>(), seed);
        assert!(matches!(error, Error::ParallelBoards { .. }), "{tilt:?}: {error}");
    }
}
