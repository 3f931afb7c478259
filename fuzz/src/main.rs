//! Hands libFuzzer's inputs to the parsers. An input's first byte chooses a sample, and the rest replaces its file.

#![no_main]

use std::alloc::{GlobalAlloc, Layout, System};
use std::error::Error;
use std::path::Path;
use std::sync::LazyLock;

use mvskit::Silent;
use mvskit::io::format::{Attributes, mat, picture, read_map, read_surface};
use mvskit::io::layout::{self, OpenOptions};
use mvskit::results::table::{Format, render};
use mvskit::results::{CompareSettings, Comparison, Method, SavedResult, ScanTags, read_published, read_scan_tags};

type Outcome = Result<(), Box<dyn Error>>;

/// No input of a few kilobytes has a reason to ask for this much at once.
const MAX_ALLOCATION: usize = 256 << 20;
/// A larger picture may be sound, and decoding it would take the time of thousands of inputs.
const MAX_PIXELS: usize = 1 << 16;

/// The reader, the path to open and the file to replace, which `run.py` gives with a tab between and a line each.
static SAMPLES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let list = std::env::var("MVSKIT_SAMPLES").expect("start this through run.py");
    list.lines().map(|line| line.split('\t').map(String::from).collect()).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let [reader, opened, file] = &SAMPLES[usize::from(choice) % SAMPLES.len()][..] else { panic!("a bad list") };
    let sound = std::fs::read(file).unwrap();
    std::fs::write(file, bytes).unwrap();
    if let Err(error) = read(reader, Path::new(opened), bytes) {
        assert!(!error.to_string().is_empty());
    }
    std::fs::write(file, sound).unwrap();
});

fn read(reader: &str, path: &Path, bytes: &[u8]) -> Outcome {
    match reader {
        "surface" => {
            let surface = read_surface(path, Attributes::All, &Silent)?;
            let count = surface.vertices.positions.len();
            assert!(surface.triangles.as_flattened().iter().all(|&corner| (corner as usize) < count));
            assert_eq!(read_surface(path, Attributes::PositionsOnly, &Silent).unwrap().triangles, surface.triangles);
        }
        "map" => drop(read_map(path)?),
        "picture" if picture::read_size(path)?.area() > MAX_PIXELS => {}
        "picture" => drop((picture::read_mask(path)?, picture::read_rgb(path)?, picture::read_grey(path)?)),
        "mat" => {
            for array in mat::read(path, ["BB", "Res", "ObsMask"])? {
                assert_eq!(array.values().len(), array.shape().iter().fold(1, |all, &side| side.saturating_mul(all)));
            }
        }
        "scene" => scene(path)?,
        "rig" => drop(mvskit::capture::read_rig(path)?),
        "transform" => drop(layout::read_transform(path)?),
        "table" => compare(read_published("a.csv", bytes)?)?,
        "tags" => drop(read_scan_tags("a.csv", bytes)?),
        "result" => {
            let result = SavedResult::parse("a.json", bytes)?;
            let method = Method::of(&result)?;
            compare(vec![Method { name: Some("another".into()), ..method.clone() }, method])?;
            mvskit::results::merge(&[result.clone(), result])?;
        }
        _ => panic!("there is no reader `{reader}`"),
    }
    Ok(())
}

fn scene(path: &Path) -> Outcome {
    let opened = layout::open(path, &OpenOptions::default(), &Silent)?;
    let points = opened.points.map(|points| points.read()).transpose()?;
    assert!(points.iter().flatten().all(|point| point.position.is_finite()));
    for view in opened.scene.views() {
        let size = view.camera.intrinsics.size;
        assert!(size.area() > 0 && view.camera.projection().is_finite(), "{view:?}");
        if size.area() <= MAX_PIXELS {
            assert!(opened.scene.depth(view)?.is_none_or(|depth| depth.size() == size));
        }
    }
    Ok(())
}

fn compare(methods: Vec<Method>) -> Outcome {
    let comparison = Comparison::new(methods, ScanTags::new(), &CompareSettings::default())?;
    drop((render(&comparison.tables(), Format::Latex), comparison.page()));
    Ok(())
}

/// libFuzzer sees single allocations only through a sanitiser, and untouched ones never count as resident.
struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: every request goes to the system's allocator as it is, or fails.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_ALLOCATION { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
