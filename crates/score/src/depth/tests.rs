use glam::{DVec2, DVec3};
use mvskit_geometry::{Camera, Intrinsics, Rigid, Size};

use super::*;

const SKY: f32 = f32::INFINITY;

fn row(values: &[f32]) -> Image<f32> {
    Image::from_fn(Size::new(values.len(), 1), |x, _| values[x])
}

fn score(settings: &DepthSettings, values: &Image<f32>, truth: &Image<f32>) -> Result<DepthScore> {
    settings.score(&settings.estimate(values, truth)?, truth)
}

fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-6, "{found} is not {expected}");
}

#[test]
fn holes_and_the_sky_enter_only_the_measures_that_allow_them() {
    let truth = row(&[100.0, 100.0, 100.0, 100.0, 100.0, SKY, SKY, 0.0]);
    let estimate = row(&[102.0, 125.0, 0.0, f32::NAN, SKY, SKY, 50.0, 7.0]);
    let found = score(&DepthSettings::default(), &estimate, &truth).unwrap();
    let errors = found.finite.unwrap();
    assert_eq!((errors.pixels, errors.density, errors.abs_error), (2, 0.4, 13.5));
    assert_near(errors.abs_rel, 0.135);
    assert_near(errors.scale_invariant, (125.0f64 / 102.0).ln() / 2.0);
    let finite_sum = 0.02 - 1.0 / 102.0 - 1.0 / 125.0;
    assert_near(errors.l1_inv, finite_sum / 2.0);
    assert_near(found.l1_inv_with_sky, (finite_sum + 0.01 + 0.02) / 5.0);
    // An error of exactly 2 is not above 2, and a ratio of exactly 1.25 is not within 1.25.
    assert_eq!(errors.above.iter().map(|above| above.share).collect::<Vec<_>>(), [0.8; 3]);
    assert_eq!(errors.inliers.iter().map(|inliers| inliers.share).collect::<Vec<_>>(), [0.5, 0.5, 1.0, 1.0]);
}

#[test]
fn the_disparity_error_skips_the_border_and_pools_pixels() {
    let settings = DepthSettings { inverse: true, ..DepthSettings::default() };
    let scores = [(13, 0.5), (15, 0.25)].map(|(side, inner)| {
        let size = Size::new(side, side);
        let is_inner = |at| (6..side - 6).contains(&at);
        let estimate = Image::from_fn(size, |x, y| if is_inner(x) && is_inner(y) { inner } else { 0.0 });
        score(&settings, &estimate, &Image::filled(size, SKY)).unwrap()
    });
    let mean = DepthScore::mean(&[&scores[0], &scores[1]]);
    assert_eq!((mean.finite, mean.disparity_error), (None, Some(Pooled { pixels: 10, mean: 0.275 })));
}

#[test]
fn each_alignment_undoes_what_it_fits_and_reports_it() {
    let truth = row(&[400.0, 500.0, 640.0, 800.0]);
    let (in_metres, shifted) = (truth.map(|depth| depth / 1000.0), truth.map(|depth| 1.0 / (300.0 / depth + 0.5)));
    for (align, values, scale) in [
        (Alignment::Median, &in_metres, 1000.0),
        (Alignment::LeastSquares, &in_metres, 1000.0),
        (Alignment::InverseAffine, &shifted, 300.0),
    ] {
        let settings = DepthSettings { align, ..DepthSettings::default() };
        assert_near(settings.estimate(values, &truth).unwrap().fit.unwrap().scale / scale, 1.0);
        assert_near(score(&settings, values, &truth).unwrap().finite.unwrap().abs_rel, 0.0);
        assert!(score(&settings, &row(&[3.0; 4]), &truth).unwrap().finite.unwrap().abs_rel < 0.3);
    }
    let unaligned = score(&DepthSettings::default(), &in_metres, &truth).unwrap().finite.unwrap();
    assert_near(unaligned.log_bias, -(1000f64.ln()));
}

#[test]
fn maps_that_cannot_be_scored_are_refused() {
    let message = |values: &[f32], truth: &[f32]| {
        score(&DepthSettings::default(), &row(values), &row(truth)).unwrap_err().to_string()
    };
    assert!(message(&[0.0, -1.0], &[5.0, 5.0]).contains("no valid depth"));
    assert!(message(&[SKY], &[5.0]).contains("no valid depth"));
    assert!(message(&[5.0], &[0.0]).contains("no known depth"));
    assert!(message(&[5.0], &[5.0, 5.0]).contains("it is 1x1, and the reference is 2x1"));
}

#[test]
fn rephotography_measures_the_shift_that_a_wrong_depth_makes() {
    // A wall at 100 mm, two levels brighter with each pixel. One millimetre of baseline shifts it by one pixel.
    let size = Size::new(60, 20);
    let intrinsics =
        Intrinsics { size, focal_px: DVec2::splat(100.0), centre_px: DVec2::new(30.0, 10.0), skew_px: 0.0 };
    let shots = [0, 1, 2, 5].map(|baseline_mm: u8| {
        let cam_from_world = Rigid { translation: DVec3::NEG_X * f64::from(baseline_mm), ..Rigid::IDENTITY };
        (Camera { intrinsics, cam_from_world }, Image::from_fn(size, |x, _| [2 * (x as u8 + baseline_mm); 3]))
    });
    let photographs = shots.each_ref().map(|(camera, image)| Photograph { camera, image });
    let error_at = |depth_mm: f32| {
        let values = Image::filled(size, depth_mm);
        rephotography_error(
            &DepthSettings::default().estimate(&values, &values).unwrap(),
            photographs[0],
            &photographs[1..],
        )
    };
    assert_near(error_at(100.0).unwrap().mean, 0.0);
    // The median neighbour is the one 2 mm away, which is off by half a pixel, or by two for the sky.
    assert_near(error_at(400.0 / 3.0).unwrap().mean, 3.0 / 255.0);
    assert_eq!(error_at(SKY), Some(Pooled { pixels: 48 * 8, mean: 12.0 / 255.0 }));
    assert_eq!(error_at(0.0), None);
}
