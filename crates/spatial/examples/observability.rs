//! Times an observability mask of DTU's size: 49 scans of a hilly surface, 13 million rays in all.
//!
//! `cargo run --release -p mvskit-spatial --example observability`

use std::time::Instant;

use glam::DVec3;
use mvskit_geometry::{Positions, Silent};
use mvskit_spatial::{MaskOptions, observability_mask};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const RAYS: u32 = 13_400_000;

fn main() -> mvskit_spatial::Result<()> {
    let scanner =
        |at: u32| DVec3::new(0.35 * f64::from(at % 7) - 1.05, -0.25 * f64::from(at / 7), 1.0).normalize() * 600.0;
    let scanners: Vec<_> = (0..49).map(scanner).collect();
    // The points of a scan come in no order, which is the worst for the caches.
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut point = |_| {
        let (x, y) = (rng.random_range(-200f32..200.0), rng.random_range(-170f32..170.0));
        [x, y, 280.0 * ((x / 90.0).cos() * (y / 70.0).cos()).powi(8) - 140.0]
    };
    let points = Positions::from((0..RAYS).map(&mut point).collect::<Vec<_>>());
    let recorded_by: Vec<_> = (0..RAYS).map(|ray| ray / RAYS.div_ceil(49)).collect();

    let start = Instant::now();
    let mask = observability_mask(points.as_slice(), &recorded_by, &scanners, &MaskOptions::default(), &Silent)?;
    let (seconds, observed) =
        (start.elapsed().as_secs_f64(), mask.observed.iter().filter(|&&voxel| voxel != 0).count());
    println!("{RAYS} rays mark {observed} of {:?} voxels in {seconds:.2} s", mask.shape);
    Ok(())
}
