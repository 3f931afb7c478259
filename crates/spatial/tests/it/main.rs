//! Each search against the plain loop that defines it.

mod nearest;
mod observability;
mod sample;
mod several;
mod thin;

use glam::DVec3;
use mvskit_geometry::Positions;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Clouds that strain the searches in different ways, in both precisions.
fn awkward_clouds(seed: u64, count: usize) -> Vec<(String, Positions)> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    type Shape = fn(usize, DVec3) -> DVec3;
    let shapes: [(&str, Shape); 9] = [
        ("wavy strip", |_, u| DVec3::new(40.0 * u.x, 2.0 * u.y, 600.0 + (9.0 * u.x).sin() + 0.2 * u.z)),
        ("line", |_, u| DVec3::new(1.0, -2.0, 3.0) * 40.0 * u.x),
        ("clump", |_, u| u * 0.7),
        ("lattice with ties", |_, u| (u * DVec3::new(200.0, 4.0, 4.0)).floor() * 0.2),
        ("copies", |_, u| (u * 2.0).floor() * 0.15),
        ("far offset", |_, u| DVec3::new(5e6, -4e6, 0.0) + u * DVec3::new(30.0, 3.0, 1.0)),
        ("outliers", |k, u| if k % 10 == 0 { (u - 0.5) * 1e6 } else { u * DVec3::new(30.0, 2.0, 0.3) }),
        ("sentinels", |k, u| if k % 50 == 0 { (u - 0.5).signum() * f64::from(f32::MAX) } else { u * 4.0 }),
        ("periodic", |k, u| u + DVec3::X * 512.0 * (k % 7) as f64),
    ];
    let mut clouds = Vec::new();
    for (name, shape) in shapes {
        let points: Vec<DVec3> = (0..count).map(|k| shape(k, DVec3::from_array(rng.random()))).collect();
        let narrow: Vec<[f32; 3]> = points.iter().map(|point| point.as_vec3().to_array()).collect();
        clouds.push((format!("{name}, f32, seed {seed}"), narrow.into()));
        clouds.push((format!("{name}, f64, seed {seed}"), points.into_iter().collect()));
    }
    clouds
}
