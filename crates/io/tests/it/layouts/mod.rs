//! Opening each layout as people have it on disk.

mod dtu;
mod middlebury;
mod mvs_synth;
mod mvsnet;
mod others;

use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3};
use mvskit_geometry::{Image, Silent, Size};
use mvskit_io::format::picture;
use mvskit_io::layout::{self, OpenOptions, Opened};

/// A made-up camera with DTU's intrinsics, 600 mm from the origin.
const DTU_PROJECTION: [[f64; 4]; 3] =
    [[2892.33, 0.0, 823.205, 823.205 * 600.0], [0.0, 2883.18, 619.071, 619.071 * 600.0], [0.0, 0.0, 1.0, 600.0]];

/// A folder with a space in its path.
struct Tree(tempfile::TempDir);

impl Tree {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("my data ").tempdir().unwrap())
    }

    /// Makes the folders on the way.
    fn path(&self, relative: &str) -> PathBuf {
        let path = self.0.path().join(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(relative), content).unwrap();
    }

    fn grey(&self, relative: &str, [width, height]: [usize; 2], pixel: impl FnMut(usize, usize) -> u8) {
        picture::write_png(&self.path(relative), &Image::from_fn(Size::new(width, height), pixel)).unwrap();
    }

    fn blank(&self, relative: &str, size: [usize; 2]) {
        self.grey(relative, size, |_, _| 0);
    }

    fn open(&self, options: OpenOptions) -> Opened {
        open(self.0.path(), options)
    }

    fn refusal(&self, options: OpenOptions) -> String {
        layout::open(self.0.path(), &options, &Silent).unwrap_err().to_string()
    }
}

fn open(path: &Path, options: OpenOptions) -> Opened {
    layout::open(path, &options, &Silent).unwrap()
}

fn all() -> OpenOptions {
    OpenOptions::default()
}

fn ids(opened: &Opened) -> Vec<u32> {
    opened.scene.views().iter().map(|view| view.id).collect()
}

fn first_depth(opened: &Opened) -> Image<f32> {
    opened.scene.depth(&opened.scene.views()[0]).unwrap().unwrap()
}

fn first_mask(opened: &Opened) -> Image<bool> {
    opened.scene.mask(&opened.scene.views()[0]).unwrap().unwrap()
}

#[track_caller]
fn assert_lands(opened: &Opened, point: [f64; 3], pixel: [f64; 2]) {
    let (found, depth) = opened.scene.views()[0].camera.project(DVec3::from(point));
    assert!(depth > 0.0 && found.distance(DVec2::from(pixel)) < 1e-3, "{found} is not {pixel:?}");
}

#[track_caller]
fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "{message}");
}

#[mvskit_testdata::real_data_test]
fn every_real_scene_opens() {
    let options = OpenOptions { allow_projective: true, ..all() };
    for (folder, scenes, views) in
        [("dtu", 4, 59), ("middlebury2006", 16, 37), ("middlebury2014", 1, 2), ("multiview", 5, 40)]
    {
        let found = layout::find_scenes(&mvskit_testdata::data_dir!().join(folder), &options).unwrap();
        let opened: usize = found.iter().map(|scene| scene.open(&options, &Silent).unwrap().files.len()).sum();
        assert_eq!((found.len(), opened), (scenes, views), "{folder}");
    }
}
