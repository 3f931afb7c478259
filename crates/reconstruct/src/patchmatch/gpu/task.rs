//! The structures that the shaders read, laid out as WGSL lays out their namesakes.

use bytemuck::{Pod, Zeroable};

use super::pages::Pages;
use super::plan::{Band, Dispatch, phases};
use super::workspace::Job;
use crate::patchmatch::model::{REGIONS, converged_cost, random_planes};
use crate::patchmatch::problem::{MAX_SOURCES, Step};

pub(super) const REGION_OFFSETS: usize = {
    let (mut count, mut region) = (0, 0);
    while region < REGIONS.len() {
        count += REGIONS[region].len();
        region += 1;
    }
    count
};

/// One dispatch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Task {
    first_row: u32,
    row_count: u32,
    row_step: u32,
    number: u32,
    phase: u32,
    direction: i32,
    exhaustive: u32,
    random_planes: u32,
    fit_stride: u32,
    width: u32,
    stride: u32,
    source_count: u32,
    held_rows: [u32; 2],
    likely_disparities: [f32; 2],
    wanted_disparities: [f32; 2],
    plausible_disparities: [f32; 2],
    per_texel: [f32; 2],
    best_views: u32,
    has_earlier: u32,
    seed: u32,
    focal_px: f32,
    nearest_disparity: f32,
    probe_px: f32,
    converged_cost: f32,
    padding: f32,
}

impl Task {
    pub fn new(job: &Job, band: &Band, stride: usize, dispatch: &Dispatch) -> Self {
        let (problem, texture) = (job.problem, job.greys.extent());
        let (downwards, exhaustive, fit_stride) = match dispatch.step {
            Step::Search { downwards, exhaustive } => (downwards, exhaustive, 0),
            Step::Measure => (true, false, 0),
            Step::Smooth { stride } => (true, false, stride),
        };
        Self {
            first_row: dispatch.first_row as u32,
            row_count: dispatch.row_count as u32,
            row_step: phases(dispatch.step) as u32,
            number: dispatch.number as u32,
            phase: dispatch.phase as u32,
            direction: if downwards { 1 } else { -1 },
            exhaustive: exhaustive.into(),
            random_planes: random_planes(exhaustive) as u32,
            fit_stride: fit_stride as u32,
            width: problem.reference.size().width as u32,
            stride: stride as u32,
            source_count: problem.sources.len() as u32,
            held_rows: [band.held.start as u32, band.held.end as u32],
            likely_disparities: problem.likely_disparities,
            wanted_disparities: problem.wanted_disparities,
            plausible_disparities: problem.plausible_disparities(),
            per_texel: [texture.width, texture.height].map(|side| 1.0 / side as f32),
            best_views: problem.best_views() as u32,
            has_earlier: problem.has_earlier().into(),
            seed: problem.seed,
            focal_px: problem.focal_px,
            nearest_disparity: problem.nearest_disparity,
            probe_px: problem.probe_px,
            converged_cost: converged_cost(exhaustive),
            padding: 0.0,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Source {
    along_x: [f32; 3],
    min_area: f32,
    along_y: [f32; 3],
    padding: f32,
    origin: [f32; 3],
    earlier_scale: f32,
    epipole: [f32; 3],
    earlier_factor: f32,
    grey: Pages,
    earlier: Pages,
}

/// What the shaders look up by a number that differs from pixel to pixel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tables {
    region_offsets: [[i32; 4]; REGION_OFFSETS],
    sources: [Source; MAX_SOURCES],
}

impl Tables {
    pub fn new(job: &Job) -> Self {
        let mut tables = Self::zeroed();
        let offsets = REGIONS.into_iter().flat_map(|region| (1..).zip(region).map(|(n, at)| (at, n == region.len())));
        for (entry, (&(right, ahead), is_last)) in tables.region_offsets.iter_mut().zip(offsets) {
            *entry = [right as i32, ahead as i32, is_last.into(), 0];
        }
        for (view, source) in job.problem.sources.iter().enumerate() {
            let [along_x, along_y, origin] = source.at_infinity.to_cols_array_2d();
            tables.sources[view] = Source {
                along_x,
                min_area: source.min_area(),
                along_y,
                padding: 0.0,
                origin,
                earlier_scale: source.earlier_scale,
                epipole: source.epipole.to_array(),
                earlier_factor: source.earlier_factor,
                grey: job.greys.pages[view],
                earlier: job.earlier.pages[view],
            };
        }
        tables
    }
}
