//! Synthetic data sets with exact geometry, each in its benchmark's own layout.

mod output;
mod rig;
mod stereo;
mod street;
mod tabletop;

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Camera, Progress, Size};
/// The renderer, for scenes of your own.
pub use mvskit_simulate as studio;
pub use mvskit_simulate::scanner::Subject;
use mvskit_simulate::tabletop::LIGHTINGS;
pub use mvskit_simulate::tabletop::Up;
use mvskit_simulate::{Sensor, Shot};
use rayon::prelude::*;
use serde::Serialize;

pub use self::rig::{RigOptions, RigReport, Truth, rig};
pub use self::stereo::{StereoOptions, stereo};
pub use self::street::{StreetOptions, street};
pub use self::tabletop::{TabletopOptions, tabletop};
use crate::{Error, Result};

/// What was written.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SimulateReport {
    /// The data set's root: what `score dtu` takes as `--dataset`.
    pub dataset: PathBuf,
    /// The folder of each scene or sequence: what commands take as a scene.
    pub scenes: Vec<PathBuf>,
    /// The cameras of each scene.
    pub views: usize,
    /// The photographs in all.
    pub images: usize,
    /// The size of each scene's images.
    pub sizes: Vec<Size>,
    /// The points of the reference cloud, if there is one.
    pub reference_points: Option<usize>,
    /// The mesh that was photographed, if it was written.
    pub surface: Option<PathBuf>,
    /// The time that it all took.
    pub seconds: f64,
}

pub(crate) fn check_range<T: PartialOrd + std::fmt::Display>(
    flag: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Options(format!("--{flag} is {value}. Give a value from {} to {}", range.start(), range.end())))
}

fn sensor(noise_levels: f32) -> Result<Sensor> {
    check_range("noise", noise_levels, 0.0..=100.0)?;
    Ok(Sensor { noise_levels, ..Sensor::default() })
}

/// A shot whose noise is unlike that of any other seed or number.
fn shot(camera: Camera, sensor: Sensor, seed: u64, number: usize) -> Shot {
    Shot { sensor, noise_seed: noise_seed(seed, number), ..Shot::new(camera) }
}

fn noise_seed(seed: u64, number: usize) -> u64 {
    seed.rotate_left(32) ^ number as u64
}

/// The lightings that `--lights` names, in order and each once.
fn lightings(lights: &[usize]) -> Result<Vec<usize>> {
    if lights.is_empty() {
        return Err(Error::Options("--lights is empty. Give at least one lighting".into()));
    }
    lights.iter().try_for_each(|&light| check_range("lights", light, 0..=LIGHTINGS - 1))?;
    Ok((0..LIGHTINGS).filter(|light| lights.contains(light)).collect())
}

fn write_text(path: &Path, text: impl std::fmt::Display) -> Result<()> {
    Ok(mvskit_io::write_atomically(path, |out| writeln!(out, "{text}"))?)
}

/// Runs `take` on each view, on all threads, in groups that bound the pixels in memory.
fn each_view<V: Sync>(
    views: &[V],
    pixels_per_view: usize,
    progress: &dyn Progress,
    take: impl Fn(&V) -> Result<()> + Sync,
) -> Result<()> {
    const PIXELS_IN_MEMORY: usize = 200_000_000;
    let at_once = (PIXELS_IN_MEMORY / pixels_per_view.max(1)).clamp(1, 2 * rayon::current_num_threads());
    views
        .chunks(at_once)
        .try_for_each(|group| group.par_iter().try_for_each(|view| take(view).map(|()| progress.advance(1))))
}
