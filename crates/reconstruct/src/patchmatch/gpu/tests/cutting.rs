//! Small limits change how the work is cut, and not what it gives.

use mvskit_geometry::{Silent, Size};

use super::super::trial::Wall;
use super::super::{Limits, plan};
use super::{bits, differences, near_truth, one_round, open, percentile, solved};
use crate::patchmatch::Settings;
use crate::patchmatch::field::{COST, Field};
use crate::patchmatch::problem::Step;

#[test]
fn bands_and_short_submissions_do_not_change_a_bit() {
    let Some(mut gpu) = open() else { return };
    let size = Size::new(9, 301);
    let (wall, steps) = (Wall::new(size), [one_round(), Settings::default().steps(1, 0, false)].concat());
    let (problem, start, roomy) = (wall.problem(), Field::zeroed(size), gpu.limits);
    let whole = bits(&solved(&gpu, &problem, &start, &steps));
    let row_bytes = size_of_val(start.values_of(0..1));
    for (rows, submission_windows) in [(301, 2000), (250, usize::MAX), (130, 30_000)] {
        gpu.limits = Limits { band_bytes: rows * row_bytes, submission_windows, resident_bytes: 0, ..roomy };
        let bands: Vec<_> =
            plan::rounds(&problem, &start, &steps, &gpu.limits).unwrap().into_iter().flatten().collect();
        assert!(
            bands.iter().all(|band| band.held.len() <= rows) && (bands.len() > 1 || bands[0].submissions.len() > 50)
        );
        assert!(bits(&solved(&gpu, &problem, &start, &steps)) == whole, "{rows} rows");
    }
    gpu.limits.band_bytes = 90 * row_bytes;
    assert!(gpu.solve(&problem, &mut start.clone(), &steps, &Silent).unwrap_err().to_string().contains("too large"));
}

#[test]
fn sources_larger_than_a_texture_are_paged() {
    let Some(mut gpu) = open() else { return };
    let size = Size::new(201, 173);
    let (wall, start) = (Wall::new(size), near_truth(size, 0.5));
    let (steps, roomy) = ([Step::Search { downwards: true, exhaustive: false }, Step::Measure], gpu.limits);
    for step in steps {
        gpu.limits = roomy;
        let whole = solved(&gpu, &wall.problem(), &start, &[step]);
        // Brightness then takes 4x3 pages of each source, and disparity 2x2.
        gpu.limits.texture_side = 186;
        let differences = differences(&whole, &solved(&gpu, &wall.problem(), &start, &[step]), COST);
        let (usual, worst) = (percentile(&differences, 99), percentile(&differences, 100));
        assert!(usual < 1e-3 && worst < 0.2, "{step:?}: {usual} {worst}");
    }
    gpu.limits.texture_layers = 35;
    let error = gpu.solve(&wall.problem(), &mut start.clone(), &steps, &Silent).unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
}

#[test]
fn images_stay_on_the_card_within_their_budget() {
    let Some(mut gpu) = open() else { return };
    let size = Size::new(20, 10);
    let (wall, start, steps) = (Wall::new(size), near_truth(size, 0.5), [Step::Smooth { stride: 1 }]);
    solved(&gpu, &wall.problem(), &start, &steps);
    let first = gpu.images.buffers();
    solved(&gpu, &wall.problem(), &start, &steps);
    assert!(first.len() == 6 && gpu.images.buffers() == first);
    gpu.limits.resident_bytes = 2 * first[5].size() as usize;
    solved(&gpu, &wall.problem(), &start, &steps);
    assert_eq!(gpu.images.buffers().len(), 2);
}

#[test]
fn no_submission_of_a_large_view_is_longer_than_the_limit() {
    let size = Size::new(1600, 1200);
    let (wall, field) = (Wall::new(size), Field::zeroed(size));
    let (problem, limits) = (wall.problem(), Limits::of(&wgpu::Limits::default(), wgpu::DeviceType::IntegratedGpu));
    let rounds = plan::rounds(&problem, &field, &one_round(), &limits).unwrap();
    let submissions = &rounds[0][0].submissions;
    let windows = |dispatch: &plan::Dispatch| dispatch.row_count * size.width * plan::windows(&problem, dispatch.step);
    assert!(submissions.iter().all(|all| all.iter().map(windows).sum::<usize>() <= limits.submission_windows));
    assert_eq!(submissions.iter().flatten().map(|dispatch| dispatch.row_count).sum::<usize>(), 4 * size.height);
}
