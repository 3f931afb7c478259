//! The shaders' text, with the model's constants written into it, and the programs made from it.

use std::fmt::Write;

use super::pages::{APRON_PX, GREY_ZERO};
use super::plan::PHASES;
use super::task::{REGION_OFFSETS, Task};
use super::workspace::SEARCHED_BIT;
use crate::patchmatch::field::{COST, DISPARITY, EVIDENCE, FIELD_CHANNELS, MARGIN, SLOPE_X, SLOPE_Y, VARIANCE, VIEWS};
use crate::patchmatch::model::*;
use crate::patchmatch::problem::{MAX_SOURCES, Step};
use crate::patchmatch::pyramid::GREY_PARTS;

/// The pixels of a workgroup.
pub(super) const GROUP_WIDTH: usize = 32;
pub(super) const GROUP_HEIGHT: usize = 2;
const WINDOW_QUADS: usize = SAMPLES / 4;
const TAP_QUADS: usize = SMOOTHNESS_TAPS.len() / 4;

// The shaders hold samples and taps in whole vectors, and rank views in one.
const _: () = assert!(SAMPLES.is_multiple_of(4) && SMOOTHNESS_TAPS.len().is_multiple_of(4));
const _: () = assert!(BEST_VIEWS <= 4);

const FILES: [&str; 6] = [
    include_str!("field.wgsl"),
    include_str!("cost.wgsl"),
    include_str!("search.wgsl"),
    include_str!("measure.wgsl"),
    include_str!("smooth.wgsl"),
    include_str!("count.wgsl"),
];

/// The names with their values, which Rust's `Debug` writes as WGSL reads them.
macro_rules! named {
    ($($name:ident),* $(,)?) => { [$((stringify!($name), format!("{:?}", $name))),*] };
}

fn constants() -> Vec<(&'static str, String)> {
    let vector = |values: &[f32]| format!("vec{}f({})", values.len(), format!("{values:?}").trim_matches(['[', ']']));
    let quads = |values: &[f32]| format!("array({})", values.chunks(4).map(vector).collect::<Vec<_>>().join(", "));
    let window = |axis: usize| quads(&window_offsets().map(|offset| offset[axis].into()));
    let layout =
        named![DISPARITY, SLOPE_X, SLOPE_Y, COST, VARIANCE, VIEWS, EVIDENCE, FIELD_CHANNELS, MARGIN, MAX_SOURCES];
    let kernel = named![
        GROUP_WIDTH,
        GROUP_HEIGHT,
        PHASES,
        APRON_PX,
        GREY_ZERO,
        GREY_PARTS,
        SEARCHED_BIT,
        WINDOW_QUADS,
        TAP_QUADS
    ];
    let weights = named![SAMPLES, COLOUR_REACH, REACH_PER_CONTRAST, MAX_CONTRAST, REACH_PER_SQUARED_PX, MIN_LIKENESS];
    let warp = named![WINDOW_RADIUS_PX, RADIUS_SLACK_PX, BORDER_PX, MAX_ROOM_PX, MAX_SLANT];
    let cost = named![NOISE_VARIANCE, UNSEEN_COST, MAX_COST, INCONSISTENCY_COST, INCONSISTENCY_REACH_PX, UNWANTED_COST];
    let roughness = named![ROUGHNESS_COST, ROUGHNESS_REACH_PX, ROUGHNESS_COLOUR_REACH, MIN_ROUGHNESS_WEIGHT];
    let search = named![
        REGION_OFFSETS,
        TANGENT_POLE,
        TILT_LEVER_PX,
        MIN_CHANGE_PX,
        POOR_COST,
        MIN_TEXTURE_VARIANCE,
        GIVE_UP_MARGIN
    ];
    let probes = named![SURFACE_REACH_PX, MIN_SURFACE_SHARE, PROBED_COST_RATIO, PROBED_COST_MARGIN, MIN_PROBED_COST];
    let parabola = named![
        MIN_CURVATURE_SHARE,
        MAX_MOVE_PX,
        VARIANCE_SCALE,
        MAX_VARIANCE,
        MIN_VARIANCE,
        ROUNDING_VARIANCE,
        HALF_EVIDENCE_RATIO
    ];
    let fit = named![FIT_RADIUS, FIT_RIDGE, BENDING_PX, SLOPE_ERROR, OUTLIER_SIGMAS];
    let derived = [
        ("WINDOW_X", window(0)),
        ("WINDOW_Y", window(1)),
        ("TAP_X", quads(&SMOOTHNESS_TAPS.map(|(right, _)| right as f32))),
        ("TAP_Y", quads(&SMOOTHNESS_TAPS.map(|(_, down)| down as f32))),
        ("MAX_AREA_CHANGE", format!("{:?}", AREA_CHANGE[1])),
        ("REGIONS", REGIONS.len().to_string()),
        ("PERTURBATIONS", PERTURBATIONS.len().to_string()),
        ("PERTURBATION_SHIFTS", vector(&PERTURBATIONS.map(|(shift_px, _)| shift_px))),
        ("PERTURBATION_SLANTS", vector(&PERTURBATIONS.map(|(_, slant)| slant))),
    ];
    [&layout[..], &kernel, &weights, &warp, &cost, &roughness, &search, &probes, &parabola, &fit, &derived].concat()
}

/// The whole module. A line that begins with `@each(COUNT)` is written that many times, with `#` counting from 0.
pub(super) fn source() -> String {
    let constants = constants();
    let mut text: String = constants.iter().map(|(name, value)| format!("const {name} = {value};\n")).collect();
    for line in FILES.iter().flat_map(|file| file.lines()) {
        let repeated = line.trim_start().strip_prefix("@each(").and_then(|rest| rest.split_once(')'));
        let (count, line) = repeated.map_or((1, line), |(name, rest)| {
            let value = constants.iter().find(|(other, _)| *other == name).and_then(|(_, value)| value.parse().ok());
            (value.expect("the shaders count with whole constants"), rest)
        });
        for index in 0..count {
            let _ = writeln!(text, "{}", line.replace('#', &index.to_string()));
        }
    }
    text
}

/// The compiled passes, and what they share.
pub(super) struct Programs {
    pub layout: wgpu::BindGroupLayout,
    pub bilinear: wgpu::Sampler,
    pub count_submission: wgpu::ComputePipeline,
    pipelines: [wgpu::ComputePipeline; 3],
}

impl Programs {
    pub fn new(device: &wgpu::Device, source: &str) -> Self {
        use wgpu::{BindingType, BufferBindingType};
        let storage = |read_only| BindingType::Buffer {
            ty: BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let texture = |filterable| BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable },
            view_dimension: wgpu::TextureViewDimension::D2Array,
            multisampled: false,
        };
        let min_binding_size = wgpu::BufferSize::new(size_of::<Task>() as u64);
        let types = [
            BindingType::Buffer { ty: BufferBindingType::Uniform, has_dynamic_offset: true, min_binding_size },
            storage(true),
            storage(true),
            storage(true),
            storage(false),
            texture(true),
            BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
            texture(false),
        ];
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = |name, layout| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout,
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            })
        };
        let pipelines = ["search", "measure", "fit"].map(|name| pipeline(name, Some(&pipeline_layout)));
        let bilinear = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        // It has a layout of its own, as Vulkan promises only four storage buffers.
        let count_submission = pipeline("count_submission", None);
        Self { layout, bilinear, count_submission, pipelines }
    }

    pub fn pipeline(&self, step: Step) -> &wgpu::ComputePipeline {
        match step {
            Step::Search { .. } => &self.pipelines[0],
            Step::Measure => &self.pipelines[1],
            Step::Smooth { .. } => &self.pipelines[2],
        }
    }
}
