use glam::{DAffine3, DQuat, DVec3};
use mvskit_geometry::{Positions, Silent};
use mvskit_score::align::{ScaleRule, fit_pairs};
use mvskit_score::dtu::DtuSettings;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::scenes::*;

fn similarity(scale: f64, turn: DVec3, shift: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(DVec3::splat(scale), DQuat::from_scaled_axis(turn), shift)
}

#[test]
fn three_or_more_pairs_give_back_the_similarity() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut random = || DVec3::from_array(rng.random()) - 0.5;
    for count in 3..40 {
        let truth = similarity(130.0, 6.0 * random(), 500.0 * random());
        let pairs: Vec<_> = (0..count).map(|_| random()).map(|point| (point, truth.transform_point3(point))).collect();
        for rule in [ScaleRule::LeastSquares, ScaleRule::MeanDistance] {
            let fit = fit_pairs(&pairs, rule).unwrap();
            assert!(fit.target_from_source.abs_diff_eq(truth, 1e-8) && fit.residual < 1e-8, "{count} pairs");
        }
    }
}

#[test]
fn a_mirror_is_never_fitted_and_a_line_is_refused() {
    let mirrored = [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z].map(|point| (point, -point));
    let fit = fit_pairs(&mirrored, ScaleRule::LeastSquares).unwrap();
    assert!(fit.target_from_source.matrix3.determinant() > 0.0 && fit.residual > 0.3);
    for count in 0..5 {
        let line: Vec<_> = (0..count).map(|k| (DVec3::X * f64::from(k), DVec3::Y * f64::from(k))).collect();
        assert!(fit_pairs(&line, ScaleRule::LeastSquares).is_err());
    }
}

#[test]
fn icp_undoes_a_few_millimetres_despite_noise_and_outliers() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (scorer, centre) = (hills_scorer(), DVec3::new(30.0, -20.0, 600.0));
    for (scale, with_scale) in [(1.03, true), (1.0, false)] {
        let error = similarity(scale, DVec3::new(0.03, -0.02, 0.05), centre + DVec3::new(3.0, -4.0, 2.0))
            * DAffine3::from_translation(-centre);
        let truth = hills(0.9);
        let spoil = |(k, point): (usize, &DVec3)| {
            error
                .transform_point3(point + (DVec3::from_array(rng.random()) - 0.5) * if k % 7 == 0 { 20.0 } else { 0.5 })
        };
        let surface: Positions = truth.iter().enumerate().map(spoil).collect();
        let fit = scorer.align(surface.as_slice(), with_scale, &DtuSettings::default(), &Silent).unwrap();
        let left = fit.target_from_source * error;
        let worst_mm = truth.iter().map(|&point| left.transform_point3(point).distance(point)).fold(0.0, f64::max);
        assert!(worst_mm < 0.06, "{worst_mm} mm");
    }
}
