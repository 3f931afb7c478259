//! A card that fails in the middle of a scene loses nothing and spoils nothing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use mvskit_geometry::{Cancelled, Progress, Silent, Size};
use mvskit_scene::neighbours::Thumbnails;
use mvskit_scene::{DepthRange, Scene, View};

use super::super::Gpu;
use super::open;
use crate::patchmatch::kernels::Kernels;
use crate::patchmatch::stage::{CROSS_MM, PLAIN, percentile, sorted};
use crate::patchmatch::{Device, Matching, MemoryStore, Settings, Store, estimate_with, lock};
use crate::{Error, Result};

/// Just wide enough for two stages.
fn scene() -> Scene {
    let scene = PLAIN.scene(&CROSS_MM[..3], |_| Size::new(243, 49));
    let with_range = |view: &View| View { depth_range: Some(DepthRange { near: 400.0, far: 650.0 }), ..view.clone() };
    scene.with_views(scene.views().iter().map(with_range).collect())
}

fn run(
    gpu: Gpu,
    may_fall_back: bool,
    threads: usize,
    store: &MemoryStore,
    progress: &dyn Progress,
) -> Result<Matching> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let kernels = || Ok(Kernels::new(Some(gpu), may_fall_back));
    let thumbnails = Thumbnails::load(&scene(), &Silent).unwrap();
    pool.install(|| estimate_with(&scene(), &thumbnails, &Settings::default(), kernels, store, progress))
}

/// Strikes once the first view is finished and the second has begun.
struct Saboteur<'a> {
    store: &'a MemoryStore,
    device: wgpu::Device,
    strike: fn(&wgpu::Device) -> Result<(), Cancelled>,
    first_view: View,
    checks: AtomicUsize,
    warnings: Mutex<Vec<String>>,
}

impl<'a> Saboteur<'a> {
    fn new(gpu: &Gpu, store: &'a MemoryStore, strike: fn(&wgpu::Device) -> Result<(), Cancelled>) -> Self {
        let (device, first_view) = (gpu.link.device.clone(), scene().views()[0].clone());
        Self { store, device, strike, first_view, checks: 0.into(), warnings: Mutex::default() }
    }
}

impl Progress for Saboteur<'_> {
    fn warn(&self, message: &str) {
        lock(&self.warnings).push(message.into());
    }

    fn check(&self) -> Result<(), Cancelled> {
        // The first two come before the upload, so this one finds dispatches under way.
        if self.store.is_finished(&self.first_view) && self.checks.fetch_add(1, Ordering::Relaxed) == 2 {
            return (self.strike)(&self.device);
        }
        Ok(())
    }
}

fn lose(device: &wgpu::Device) -> Result<(), Cancelled> {
    device.destroy();
    Ok(())
}

/// Asks for 256 GiB.
fn exhaust(device: &wgpu::Device) -> Result<(), Cancelled> {
    let _ = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 8192, height: 8192, depth_or_array_layers: 256 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba32Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    Ok(())
}

#[test]
fn gpu_stops_and_the_next_run_resumes_to_the_same_bits_on_any_thread_count() {
    let Some(gpu) = open() else { return };
    let (whole, views) = (MemoryStore::default(), scene().views().to_vec());
    run(gpu, false, 5, &whole, &Silent).unwrap();
    let (gpu, store) = (open().unwrap(), MemoryStore::default());
    let saboteur = Saboteur::new(&gpu, &store, lose);
    let error = run(gpu, false, 1, &store, &saboteur).unwrap_err().to_string();
    assert!(error.contains("the device was lost") && error.contains("run the command again"), "{error}");
    assert_eq!(views.iter().map(|view| store.is_finished(view)).collect::<Vec<_>>(), [true, false, false]);

    let resumed = run(open().unwrap(), false, 2, &store, &Silent).unwrap();
    assert_eq!(resumed.devices, [None, Some(Device::Gpu), Some(Device::Gpu)]);
    assert!(views.iter().all(|view| store.maps(view) == whole.maps(view)));
}

#[test]
fn auto_goes_on_on_the_cpu_with_one_warning() {
    for (strike, cause) in [(lose as fn(&_) -> _, "the device was lost"), (exhaust, "it ran out of memory")] {
        let (Some(gpu), store) = (open(), MemoryStore::default()) else { return };
        let saboteur = Saboteur::new(&gpu, &store, strike);
        let matching = run(gpu, true, 1, &store, &saboteur).unwrap();
        assert_eq!(matching.devices, [Device::Gpu, Device::Cpu, Device::Cpu].map(Some));
        let warnings = lock(&saboteur.warnings);
        assert!(warnings.len() == 1 && warnings[0].contains(cause), "{warnings:?}");
        for view in scene().views() {
            let (found, truth) = (store.maps(view).unwrap().depth, PLAIN.true_depth(view));
            let pairs = found.pixels().iter().zip(truth.pixels()).filter(|(_, truth)| **truth > 0.0);
            let errors_mm = sorted(pairs.map(|(found, truth)| f64::from((found - truth).abs())));
            assert!(percentile(&errors_mm, 80) < 1.5, "{}", percentile(&errors_mm, 80));
        }
    }
}

#[test]
fn cancelling_in_the_middle_of_a_view_saves_nothing_of_it() {
    let (Some(gpu), store) = (open(), MemoryStore::default()) else { return };
    let saboteur = Saboteur::new(&gpu, &store, |_| Err(Cancelled));
    assert!(matches!(run(gpu, true, 1, &store, &saboteur), Err(Error::Cancelled(_))));
    assert!(!store.is_finished(&scene().views()[1]) && lock(&saboteur.warnings).is_empty());
}
