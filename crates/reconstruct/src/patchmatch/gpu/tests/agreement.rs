//! The two kernels compute one model.

use glam::Mat3;
use mvskit_geometry::{Silent, Size};

use super::super::Gpu;
use super::super::shader::{self, Programs};
use super::super::trial::{self, MAX_COST_DIFFERENCE, Wall};
use super::{differences, near_truth, open, percentile, solved};
use crate::patchmatch::cpu;
use crate::patchmatch::field::{COST, DISPARITY, EVIDENCE, SLOPE_X, SLOPE_Y, VARIANCE};
use crate::patchmatch::problem::Step;

#[test]
fn the_same_planes_get_the_same_cost_measurement_and_fit() {
    open().iter().for_each(assert_agreement);
}

/// A software sampler is exact. A card's may have 8-bit weights, and give a half float.
#[test]
fn that_holds_with_the_coarsest_sampler_too() {
    let Some(mut gpu) = open() else { return };
    let coarse = "
        fn coarse_sample(image: texture_2d_array<f32>, mixer: sampler, at: vec2f, layer: i32, level: f32) -> vec4f {
            let steps = vec2f(textureDimensions(image)) * 256.0;
            return round(textureSampleLevel(image, mixer, floor(at * steps) / steps, layer, level) * 16.0) / 16.0;
        }";
    let source = shader::source().replace("textureSampleLevel", "coarse_sample") + coarse;
    gpu.programs = Programs::new(&gpu.link.device, &source);
    assert_agreement(&gpu);
    trial::verify(&gpu, &Silent).unwrap();
}

fn assert_agreement(gpu: &Gpu) {
    for size in [Size::new(67, 45), Size::new(33, 3), Size::new(1, 1)] {
        let wall = Wall::new(size);
        let mut problem = wall.problem();
        // Windows hang over this source's edge, and leave it.
        problem.sources[1].at_infinity = Mat3::from_angle(0.2) * problem.sources[1].at_infinity;
        for (error_px, sources) in [(0.3, 3), (2.0, 3), (1.0, 2), (1.0, 1)] {
            problem.sources.drain(..problem.sources.len() - sources);
            let start = near_truth(size, error_px);
            let compare = |step| {
                let on_cpu = cpu::solve(&problem, start.clone(), &[step], &Silent).unwrap();
                let on_gpu = solved(gpu, &problem, &start, &[step]);
                move |channel, percent| percentile(&differences(&on_cpu, &on_gpu, channel), percent)
            };
            let measured = compare(Step::Measure);
            let found = [
                measured(COST, 50),
                measured(COST, 95),
                measured(COST, 100),
                measured(DISPARITY, 95),
                measured(VARIANCE, 95),
                measured(EVIDENCE, 95),
            ];
            let allowed = [0.003, MAX_COST_DIFFERENCE, 0.05, 0.05, 0.03, 0.05];
            assert!(found.iter().zip(allowed).all(|(found, allowed)| *found < allowed), "{size} {error_px}: {found:?}");
            let fitted = compare(Step::Smooth { stride: 2 });
            assert!([DISPARITY, SLOPE_X, SLOPE_Y, VARIANCE].into_iter().all(|channel| fitted(channel, 100) < 1e-4));
        }
    }
}

/// Few rivals beat the true planes, so a search mostly leaves their costs, with the disagreement added.
#[test]
fn disagreeing_with_earlier_depths_costs_the_same() {
    let Some(gpu) = open() else { return };
    let size = Size::new(48, 31);
    let (wall, start) = (Wall::new(size), near_truth(size, 0.0));
    let mut problem = wall.problem();
    problem.sources.iter_mut().for_each(|source| source.earlier_factor = 1.2);
    let search = [Step::Search { downwards: true, exhaustive: true }];
    let on_cpu = cpu::solve(&problem, start.clone(), &search, &Silent).unwrap();
    let on_gpu = solved(&gpu, &problem, &start, &search);
    assert!(on_gpu.channel(15, COST)[20] > 0.04);
    assert!(percentile(&differences(&on_cpu, &on_gpu, COST), 80) < 0.002);
}

#[test]
fn the_trial_passes_the_shaders_and_catches_a_miscompiled_one() {
    let Some(mut gpu) = open() else { return };
    trial::verify(&gpu, &Silent).unwrap();
    gpu.programs =
        Programs::new(&gpu.link.device, &shader::source().replace("+ 0.5) * task.per_texel", ") * task.per_texel"));
    let error = trial::verify(&gpu, &Silent).unwrap_err().to_string();
    assert!(error.contains("pixels wrong in a known problem"), "{error}");
}

#[test]
fn a_result_is_refused_unless_the_card_has_counted_every_submission() {
    let Some(mut gpu) = open() else { return };
    gpu.programs = Programs::new(&gpu.link.device, &shader::source().replace("submissions += 1u", "submissions += 0u"));
    let error = trial::verify(&gpu, &Silent).unwrap_err().to_string();
    assert!(error.contains("work as done that was not"), "{error}");
}
