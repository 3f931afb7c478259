//! Which kernel runs, and what happens when the graphics card fails.

use std::sync::atomic::{AtomicBool, Ordering};

use mvskit_geometry::Progress;
use serde::{Deserialize, Serialize};

use super::cpu;
use super::field::Field;
use super::gpu::Gpu;
use super::problem::{Problem, Step};
use crate::{Error, Result};

/// Where matching runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// A hardware graphics card if there is one and while it works, and otherwise the processor.
    #[default]
    Auto,
    /// All cores of the processor.
    Cpu,
    /// A graphics card, or failing that a software driver. If it fails, so does the work.
    Gpu,
}

/// A [`Device`], with the choice among several cards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    /// As [`Device::Auto`].
    Auto,
    /// As [`Device::Cpu`].
    Cpu,
    /// The adapter with this [`Adapter::index`], or the best one.
    Gpu(Option<usize>),
}

/// A graphics card, as one driver offers it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Adapter {
    /// Its place among the machine's adapters: discrete cards first, and like ones in the order of the PCI bus.
    pub index: usize,
    /// The driver's name for it.
    pub name: String,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: &'static str,
    /// The driver's name and version, where it gives them.
    pub driver: String,
    /// Whether it is only a program on the processor.
    pub software: bool,
}

impl std::fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "GPU {} ({}, {})", self.index, self.name, self.backend)
    }
}

pub(super) struct Kernels {
    gpu: Option<Gpu>,
    may_fall_back: bool,
    has_fallen_back: AtomicBool,
}

impl Kernels {
    pub fn new(gpu: Option<Gpu>, may_fall_back: bool) -> Self {
        Self { gpu, may_fall_back, has_fallen_back: AtomicBool::new(false) }
    }

    pub fn open(processor: Processor, progress: &dyn Progress) -> Result<Self> {
        let may_fall_back = processor == Processor::Auto;
        match Gpu::open(processor, progress) {
            Err(Error::GpuFailed { adapter, cause }) if may_fall_back => {
                warn_of_fall_back(&adapter, &cause, progress);
                Ok(Self::new(None, true))
            }
            gpu => Ok(Self::new(gpu?, may_fall_back)),
        }
    }

    pub fn adapter(&self) -> Option<&Adapter> {
        self.gpu.as_ref().map(Gpu::adapter)
    }

    fn working_gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref().filter(|_| !self.has_fallen_back.load(Ordering::Relaxed))
    }

    pub fn uses_gpu(&self) -> bool {
        self.working_gpu().is_some()
    }

    /// Runs `steps` on `field`, and tells where.
    pub fn solve(
        &self,
        problem: &Problem,
        mut field: Field,
        steps: &[Step],
        progress: &dyn Progress,
    ) -> Result<(Field, Device)> {
        if let Some(gpu) = self.working_gpu() {
            match gpu.solve(problem, &mut field, steps, progress) {
                Err(Error::GpuFailed { adapter, cause }) if self.may_fall_back => {
                    if !self.has_fallen_back.swap(true, Ordering::Relaxed) {
                        warn_of_fall_back(&adapter, &cause, progress);
                    }
                }
                outcome => return outcome.map(|()| (field, Device::Gpu)),
            }
        }
        Ok((cpu::solve(problem, field, steps, progress)?, Device::Cpu))
    }
}

fn warn_of_fall_back(adapter: &str, cause: &str, progress: &dyn Progress) {
    progress.warn(&format!("{adapter} failed: {cause}. Matching goes on on the CPU"));
}
