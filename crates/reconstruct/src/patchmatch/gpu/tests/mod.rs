//! The real shaders, on the machine's best adapter. That is Mesa's lavapipe where there is no card.

mod agreement;
mod cutting;
mod failure;

use std::io::Write;

use mvskit_geometry::Silent;

use super::link::Link;
use super::{Gpu, adapter};
use crate::patchmatch::Processor;
use crate::patchmatch::field::Field;
use crate::patchmatch::problem::{Problem, Step};

/// `None` if there is no adapter, which is a failure where all tests must run.
fn open() -> Option<Gpu> {
    match adapter::choose(Processor::Gpu(None)) {
        Ok(chosen) => chosen.map(|(adapter, name)| Gpu::on(Link::open(&adapter, name).unwrap()).unwrap()),
        Err(error) => {
            assert!(std::env::var_os("MVSKIT_TEST_DATA").is_none(), "{error}");
            // The test runner would hide what `eprintln!` prints.
            writeln!(std::io::stderr(), "{} was NOT run: {error}", std::thread::current().name()?).ok()?;
            None
        }
    }
}

fn solved(gpu: &Gpu, problem: &Problem, start: &Field, steps: &[Step]) -> Field {
    let mut field = start.clone();
    gpu.solve(problem, &mut field, steps, &Silent).unwrap();
    field
}

/// One pass of each kind.
fn one_round() -> Vec<Step> {
    let search = Step::Search { downwards: true, exhaustive: false };
    vec![search, Step::Measure, Step::Smooth { stride: 1 }, Step::Smooth { stride: 2 }]
}

fn bits(field: &Field) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(field.values_of(0..field.size().height))
}

/// One channel's differences, in rising order.
fn differences(one: &Field, other: &Field, channel: usize) -> Vec<f32> {
    let pairs = (0..one.size().height).flat_map(|y| one.channel(y, channel).iter().zip(other.channel(y, channel)));
    let mut differences: Vec<f32> = pairs.map(|(a, b)| (a - b).abs()).collect();
    differences.sort_by(f32::total_cmp);
    differences
}

fn percentile(sorted: &[f32], percent: usize) -> f32 {
    sorted[(sorted.len() - 1) * percent / 100]
}

/// The wall's planes, up to `error_px` off and tilted in proportion.
fn near_truth(size: mvskit_geometry::Size, error_px: f32) -> Field {
    let pixel = |x: usize, y: usize| {
        let noise = |salt: f32| error_px * (x as f32 * 12.9898 + y as f32 * 78.233 + salt).sin();
        let disparity = super::trial::true_disparity(glam::Vec2::new(x as f32, y as f32)) + noise(0.0);
        let slope = super::trial::SLOPE + 0.1 * glam::Vec2::new(noise(1.0), noise(2.0));
        [
            disparity,
            slope.x,
            slope.y,
            0.1 + 0.05 * noise(3.0).abs(),
            0.2 + 0.05 * noise(4.0),
            f32::from_bits(0x210),
            0.0,
        ]
    };
    Field::from_rows(size, |y, mut channels| {
        for x in 0..size.width {
            channels.iter_mut().zip(pixel(x, y)).for_each(|(channel, value)| channel[x] = value);
        }
    })
}
