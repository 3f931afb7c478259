//! Sampled shapes whose surface, normals and topology are known. Lengths are in millimetres.

mod awkward;
mod normals;
mod shapes;
mod topology;
mod trimming;

use std::f64::consts::TAU;

use glam::DVec3;
use mvskit_geometry::{PointCloud, Silent};
use mvskit_poisson::{Reconstruction, Settings, reconstruct};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Where the shapes stand, as far from the origin as DTU's objects do.
const CENTRE: DVec3 = DVec3::new(40.0, -20.0, 600.0);
const RADIUS: f64 = 50.0;
const TUBE_RADIUS: f64 = 15.0;

/// A shape gives a point about the origin and its normal, or none, for three uniform random numbers.
fn sample(seed: u64, count: usize, shape: impl Fn(DVec3) -> Option<(DVec3, DVec3)>) -> PointCloud {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (points, normals): (Vec<[f32; 3]>, _) = std::iter::repeat_with(|| shape(DVec3::from_array(rng.random())))
        .flatten()
        .take(count)
        .map(|(point, normal)| ((CENTRE + point).as_vec3().to_array(), normal.as_vec3().to_array()))
        .unzip();
    PointCloud { positions: points.into(), normals: Some(normals), colors: None }
}

fn direction(random: DVec3) -> DVec3 {
    let z = 2.0 * random.y - 1.0;
    (glam::DVec2::from_angle(TAU * random.x) * (1.0 - z * z).sqrt()).extend(z)
}

fn sphere(random: DVec3) -> Option<(DVec3, DVec3)> {
    Some((RADIUS * direction(random), direction(random)))
}

fn torus(random: DVec3) -> Option<(DVec3, DVec3)> {
    let outward = glam::DVec2::from_angle(TAU * random.x).extend(0.0);
    let normal = outward * (TAU * random.y).cos() + DVec3::Z * (TAU * random.y).sin();
    Some((RADIUS * outward + TUBE_RADIUS * normal, normal))
}

/// A square of side 100 that faces +z.
fn square(random: DVec3) -> Option<(DVec3, DVec3)> {
    Some(((100.0 * random.truncate() - 50.0).extend(0.0), DVec3::Z))
}

fn off_sphere(point: DVec3) -> f64 {
    point.length() - RADIUS
}

fn off_torus(point: DVec3) -> f64 {
    (point.truncate().length() - RADIUS).hypot(point.z) - TUBE_RADIUS
}

fn mesh(cloud: &PointCloud, settings: Settings) -> Reconstruction {
    reconstruct(cloud.into(), &[], &settings, &Silent).unwrap()
}

/// The vertices, about the origin.
fn vertices(made: &Reconstruction) -> impl Iterator<Item = DVec3> {
    made.surface.vertices.positions.iter().map(|vertex| vertex - CENTRE)
}

/// Asserts the mean and the greatest distance of the vertices from a shape.
#[track_caller]
fn assert_within(made: &Reconstruction, off_shape: fn(DVec3) -> f64, mean_mm: f64, worst_mm: f64) {
    let errors: Vec<f64> = vertices(made).map(|vertex| off_shape(vertex).abs()).collect();
    let (mean, worst) = (errors.iter().sum::<f64>() / errors.len() as f64, errors.iter().copied().fold(0.0, f64::max));
    println!("{}: mean {mean:.4} mm, worst {worst:.4} mm", std::panic::Location::caller());
    assert!(mean <= mean_mm && worst <= worst_mm, "mean {mean} mm, worst {worst} mm");
}
