//! Depth maps by multi-scale PatchMatch with slanted planes.
//!
//! The work goes in stages from coarse to fine. In each, every view starts from its own result of the stage
//! before and is checked against its sources' results, so the order of the views does not matter. `matcher` is the
//! host: it states each view's task as a `Problem` with a list of `Step`s, which the kernel in `cpu` or `gpu` runs.
//!
//! A kernel gives every pixel some plane. The host then decides which to believe: `support` finds the pixels with
//! evidence for a surface, `blanks` settles the rest, `rivals` drops the patterns that match at two depths, and
//! `specks` the patches that join no surface.

mod blanks;
mod cpu;
mod doubling;
mod drafts;
mod field;
mod frame;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod grain;
mod kernels;
mod matcher;
mod model;
mod outline;
mod problem;
mod pyramid;
mod rivals;
mod settings;
mod specks;
mod spread;
#[cfg(test)]
#[expect(dead_code, reason = "the integration tests use the rest")]
#[path = "../../tests/it/stage.rs"]
mod stage;
mod store;
mod support;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use mvskit_geometry::{Progress, Size};
use mvskit_scene::neighbours::{Neighbourhood, Thumbnails};
use mvskit_scene::{Scene, View};

use self::kernels::Kernels;
pub use self::kernels::{Adapter, Device, Processor};
use self::matcher::Matcher;
pub use self::settings::Settings;
pub use self::store::{Draft, DraftPart, MemoryStore, Store};
use crate::{Error, Result};

/// The largest image. Past it, a view and its sources no longer fit the kernel's 32-bit addresses.
pub const MAX_PIXELS: usize = 50_000_000;
/// Corners miss small things, so depth limits may lie this many times nearer or farther than all of them.
const LIMITS_SLACK: f64 = 8.0;

/// How a scene was matched.
#[derive(Debug, Clone)]
pub struct Matching {
    /// Each view's sources and depth range.
    pub neighbourhoods: Vec<Neighbourhood>,
    /// Where each view's last stage ran. `None` if the store had its maps, or it has no sources.
    pub devices: Vec<Option<Device>>,
    /// The graphics card that was taken, even if it failed later.
    pub adapter: Option<Adapter>,
    /// The wall time of choosing sources, and meanwhile starting the card.
    pub start_s: f64,
    /// The wall time of each stage, coarsest first.
    pub stages_s: Vec<f64>,
}

/// Gives `store` the depth, confidence and normal maps of each view that it does not have yet.
///
/// `thumbnails` are of the same views, at any scale. Pixels outside a view's mask get no depth. A view without
/// sources gets empty maps.
pub fn estimate_depth_maps(
    scene: &Scene,
    thumbnails: &Thumbnails,
    settings: &Settings,
    processor: Processor,
    store: &dyn Store,
    progress: &dyn Progress,
) -> Result<Matching> {
    let is_done = scene.views().iter().all(|view| store.is_finished(view));
    let processor = if is_done { Processor::Cpu } else { processor };
    estimate_with(scene, thumbnails, settings, || Kernels::open(processor, progress), store, progress)
}

fn estimate_with(
    scene: &Scene,
    thumbnails: &Thumbnails,
    settings: &Settings,
    open_kernels: impl FnOnce() -> Result<Kernels> + Send,
    store: &dyn Store,
    progress: &dyn Progress,
) -> Result<Matching> {
    let (start, views) = (Instant::now(), scene.views());
    check_views(views)?;
    let (kernels, neighbourhoods) = rayon::join(open_kernels, || thumbnails.neighbourhoods(views, progress));
    let (kernels, neighbourhoods) = (kernels?, neighbourhoods?);
    if neighbourhoods.iter().all(|found| found.sources.is_empty()) {
        return Err(Error::NoOverlap);
    }
    settings.depth_limits.map_or(Ok(()), |limits| check_limits(limits, &neighbourhoods))?;
    let start_s = start.elapsed().as_secs_f64();
    let (devices, stages_s) = Matcher::new(scene, settings, &neighbourhoods, &kernels, store, progress).run()?;
    Ok(Matching { neighbourhoods, devices, adapter: kernels.adapter().cloned(), start_s, stages_s })
}

/// Refuses views that are too few or too large to be matched, without loading any.
pub fn check_views(views: &[View]) -> Result<()> {
    if views.len() < 2 {
        return Err(Error::TooFewViews(views.len()));
    }
    views.iter().try_for_each(|view| check_size(view, view.camera.intrinsics.size))
}

/// Refuses limits in another unit before they cost an earlier result.
fn check_limits(limits: [f64; 2], neighbourhoods: &[Neighbourhood]) -> Result<()> {
    let mut ranges = neighbourhoods.iter().filter_map(|found| found.depth_range);
    let is_near =
        ranges.clone().any(|range| range.near / LIMITS_SLACK < limits[1] && range.far * LIMITS_SLACK > limits[0]);
    let missed = ranges.next().filter(|_| !is_near);
    missed.map_or(Ok(()), |range| Err(Error::DepthLimits { limits, surfaces: [range.near, range.far] }))
}

pub(crate) fn check_size(view: &View, size: Size) -> Result<()> {
    if size.area() > MAX_PIXELS { Err(Error::TooLarge { name: view.name.clone(), size }) } else { Ok(()) }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
