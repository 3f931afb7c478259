//! The kernel for graphics cards: WGSL shaders on Vulkan, Metal or DX12, with no optional feature.
//!
//! One invocation has one pixel. The host keeps every field, so the card holds nothing that its failure could lose.

mod adapter;
mod link;
mod pages;
mod plan;
mod shader;
mod task;
#[cfg(test)]
mod tests;
mod trial;
mod workspace;

use mvskit_geometry::Progress;
use wgpu::DeviceType;

use self::link::Link;
use self::pages::{ResidentImages, Stack};
use self::shader::Programs;
use self::workspace::{Job, Workspaces};
use super::field::Field;
use super::problem::{Problem, Step};
use super::{Adapter, Processor};
use crate::Result;

/// What the work is cut to fit. Only `texture_side` changes the result, and only by rounding.
#[derive(Debug, Clone, Copy)]
struct Limits {
    /// The most of a field that is on the card at a time.
    band_bytes: usize,
    texture_side: usize,
    texture_layers: usize,
    /// The most windows that one submission could have to sample.
    submission_windows: usize,
    /// For images that are kept from view to view.
    resident_bytes: usize,
    /// For the views in hand. One is taken regardless.
    workspace_bytes: usize,
}

impl Limits {
    fn of(limits: &wgpu::Limits, kind: DeviceType) -> Self {
        Self {
            band_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size / 2).min(128 << 20) as usize,
            // Further out, an f32 coordinate no longer has the sampler's 256 steps to a texel to spare.
            texture_side: limits.max_texture_dimension_2d.min(8192) as usize,
            texture_layers: limits.max_texture_array_layers as usize,
            // 250 million samples: half a second at a tenth of the rate that the weakest integrated cards are sold with.
            // A discrete card gets four times that, as the largest need a whole pass over a view to fill them.
            submission_windows: match kind {
                DeviceType::Cpu => 1 << 19,
                DeviceType::DiscreteGpu => 1 << 25,
                _ => 1 << 23,
            },
            resident_bytes: 384 << 20,
            workspace_bytes: 768 << 20,
        }
    }
}

pub(super) struct Gpu {
    limits: Limits,
    programs: Programs,
    images: ResidentImages,
    workspaces: Workspaces,
    link: Link,
}

impl Gpu {
    /// Starts the adapter that `processor` asks for, and tries it out. `None` if the CPU is to be used.
    pub fn open(processor: Processor, progress: &dyn Progress) -> Result<Option<Self>> {
        let Some((adapter, name)) = adapter::choose(processor)? else { return Ok(None) };
        if name.software && processor == Processor::Gpu(None) {
            progress.warn(&format!("no graphics card was found. {name} runs on the CPU, far slower than --device cpu"));
        }
        let mut gpu = Self::on(Link::open(&adapter, name)?)?;
        trial::verify(&gpu, progress)?;
        gpu.images = ResidentImages::default();
        Ok(Some(gpu))
    }

    fn on(link: Link) -> Result<Self> {
        let programs = Programs::new(&link.device, &shader::source());
        link.check()?;
        let limits = Limits::of(&link.device.limits(), link.device.adapter_info().device_type);
        Ok(Self { limits, programs, images: ResidentImages::default(), workspaces: Workspaces::default(), link })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.link.adapter
    }

    /// Runs `steps` on `field`, which is untouched if that fails.
    pub fn solve(&self, problem: &Problem, field: &mut Field, steps: &[Step], progress: &dyn Progress) -> Result<()> {
        self.link.check()?;
        let too_large = || self.link.failure("the images are too large for it (--scale shrinks them)");
        let rounds = plan::rounds(problem, field, steps, &self.limits).ok_or_else(too_large)?;
        let (greys, earlier) = (Stack::of_greys(problem, self), Stack::of_earlier_disparities(problem, self));
        let job = Job::new(self, problem, greys.ok_or_else(too_large)?, earlier.ok_or_else(too_large)?);
        let mut workspace = self.workspaces.take(&job, field);
        if let [bands] = &rounds[..]
            && let [whole] = &bands[..]
        {
            return workspace.run(&job, whole, field, progress)?.copy_to(field);
        }
        let mut latest = None;
        for bands in &rounds {
            let mut next = Field::zeroed(field.size());
            for band in bands {
                workspace.run(&job, band, latest.as_ref().unwrap_or(field), progress)?.copy_to(&mut next)?;
            }
            latest = Some(next);
        }
        latest.into_iter().for_each(|result| *field = result);
        Ok(())
    }
}
