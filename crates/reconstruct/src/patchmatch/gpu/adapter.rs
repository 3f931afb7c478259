//! Finding the machine's adapters, and choosing one.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use wgpu::{AdapterInfo, Backend, DeviceType};

use crate::patchmatch::{Adapter, Processor};
use crate::{Error, Result};

const NVIDIA: u32 = 0x10de;
/// Linux reaches a card through one of these: the usual drivers, NVIDIA's, WSL's, Jetson's and Arm's.
const DEVICE_FILES: [&str; 5] = ["/dev/dri", "/dev/nvidiactl", "/dev/dxg", "/dev/nvmap", "/dev/mali0"];

/// The process that first took an adapter, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// The adapter for `processor`, or `None` for the CPU.
pub(super) fn choose(processor: Processor) -> Result<Option<(wgpu::Adapter, Adapter)>> {
    // Loading the drivers takes a while, and some of them print.
    let may_have_card = || !cfg!(target_os = "linux") || DEVICE_FILES.iter().any(|path| Path::new(path).exists());
    if processor == Processor::Cpu || (processor == Processor::Auto && !may_have_card()) {
        return Ok(None);
    }
    // A forked child has the driver's state but not its threads, and would hang or crash in it.
    if ![0, std::process::id()].contains(&OWNER.load(Ordering::Relaxed)) {
        let cause = "this process was forked from one that had used it (start workers with `spawn`)".into();
        return Err(Error::GpuFailed { adapter: "the GPU".into(), cause });
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_cached_key(|adapter| {
        let info = adapter.get_info();
        (rank(info.device_type), info.backend as u8, info.device_pci_bus_id)
    });
    let infos: Vec<_> = adapters.iter().map(wgpu::Adapter::get_info).collect();
    let index = pick(&infos, processor, std::env::var("CUDA_VISIBLE_DEVICES").ok().as_deref())?;
    Ok(index.map(|index| {
        OWNER.store(std::process::id(), Ordering::Relaxed);
        (adapters.swap_remove(index), describe(index, &infos[index]))
    }))
}

fn rank(kind: DeviceType) -> u8 {
    match kind {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    }
}

fn describe(index: usize, info: &AdapterInfo) -> Adapter {
    let driver = format!("{} {}", info.driver, info.driver_info).trim().into();
    let software = info.device_type == DeviceType::Cpu;
    Adapter { index, name: info.name.clone(), backend: info.backend.to_str(), driver, software }
}

/// The place of the adapter to take among `infos`, which are best first.
fn pick(infos: &[AdapterInfo], processor: Processor, cuda_visible: Option<&str>) -> Result<Option<usize>> {
    let is_hardware = |info: &AdapterInfo| rank(info.device_type) <= rank(DeviceType::IntegratedGpu);
    let best = (0..infos.len()).find(|&index| is_granted(infos, index, cuda_visible));
    let chosen = match processor {
        Processor::Gpu(Some(index)) => Some(index).filter(|&index| index < infos.len()),
        Processor::Gpu(None) => best,
        _ => return Ok(best.filter(|&index| is_hardware(&infos[index]))),
    };
    chosen.map(Some).ok_or_else(|| {
        let all: Vec<_> = infos.iter().enumerate().map(|(index, info)| describe(index, info).to_string()).collect();
        Error::NoGpu(match (processor, all.join(", ")) {
            _ if infos.is_empty() => {
                "no GPU was found. Install the card's Vulkan, Metal or DX12 driver, or use --device cpu".into()
            }
            (Processor::Gpu(Some(index)), all) => format!("there is no GPU {index}. Give --gpu one of {all}"),
            (_, all) => format!("CUDA_VISIBLE_DEVICES hides every GPU. Give --gpu one of {all}, or use --device cpu"),
        })
    })
}

/// Schedulers and users share out NVIDIA's cards with `CUDA_VISIBLE_DEVICES`, which graphics drivers do not heed.
fn is_granted(infos: &[AdapterInfo], index: usize, cuda_visible: Option<&str>) -> bool {
    let (Some(list), NVIDIA) = (cuda_visible, infos[index].vendor) else { return true };
    let backend: Backend = infos[index].backend;
    let count = |infos: &[AdapterInfo]| infos.iter().filter(|it| it.vendor == NVIDIA && it.backend == backend).count();
    // A card's UUID cannot be matched with an adapter. It is safe only where there is no other card to take.
    if list.starts_with("GPU-") {
        return count(infos) <= list.split(',').count();
    }
    list.split(',').map_while(|number| number.trim().parse().ok()).any(|number: usize| number == count(&infos[..index]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapter(device_type: DeviceType, vendor: u32) -> AdapterInfo {
        AdapterInfo { vendor, name: "Card".into(), ..AdapterInfo::new(device_type, Backend::Vulkan) }
    }

    #[test]
    fn auto_never_takes_a_software_adapter_and_gpu_does() {
        let software = [adapter(DeviceType::Cpu, 0)];
        assert_eq!(pick(&software, Processor::Auto, None).unwrap(), None);
        assert_eq!(pick(&software, Processor::Gpu(None), None).unwrap(), Some(0));
        assert_eq!(pick(&[], Processor::Auto, None).unwrap(), None);
        assert!(pick(&[], Processor::Gpu(None), None).unwrap_err().to_string().contains("no GPU was found"));
        let error = pick(&software, Processor::Gpu(Some(1)), None).unwrap_err().to_string();
        assert!(error.contains("no GPU 1") && error.contains("GPU 0 (Card, vulkan)"), "{error}");
    }

    #[test]
    fn only_the_granted_nvidia_cards_are_taken_unasked() {
        let cards = vec![adapter(DeviceType::DiscreteGpu, NVIDIA); 3];
        let auto = |cards, visible| pick(cards, Processor::Auto, visible).unwrap();
        let visible = [None, Some("2"), Some("2, 1"), Some(""), Some("-1"), Some("7"), Some("GPU-1f"), Some("MIG-1f")];
        assert_eq!(
            visible.map(|visible| auto(&cards, visible)),
            [Some(0), Some(2), Some(1), None, None, None, None, None]
        );
        assert_eq!(auto(&cards[..1], Some("GPU-1f")), Some(0));
        assert_eq!(pick(&cards, Processor::Gpu(Some(1)), Some("")).unwrap(), Some(1));
        let laptop = [cards[0].clone(), adapter(DeviceType::IntegratedGpu, 0x8086)];
        assert_eq!(auto(&laptop, Some("")), Some(1));
    }
}
