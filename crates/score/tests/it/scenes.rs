use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, Positions, Reference, VoxelMask};
use mvskit_score::dtu::DtuScorer;

/// A square of `count` by `count` points, `step` apart, from `corner` along x and y.
pub fn grid(corner: DVec3, count: u32, step: f64) -> impl Iterator<Item = DVec3> {
    (0..count * count).map(move |k| corner + DVec3::new(f64::from(k % count), f64::from(k / count), 0.0) * step)
}

/// Hills with no symmetry, 100 mm across, about where DTU's objects are.
pub fn hills(step: f64) -> Vec<DVec3> {
    let height = |p: DVec3| 12.0 * (p.x / 13.0).sin() * (p.y / 19.0 + 0.7).cos() + 0.002 * p.x * p.y;
    grid(DVec3::new(-20.0, -70.0, 600.0), (100.0 / step) as u32, step).map(|p| p + DVec3::Z * height(p)).collect()
}

/// Every 1 mm voxel of the box is observed.
pub fn full_mask(min: DVec3, edge: usize) -> VoxelMask {
    let bounds_mm = Bounds { min, max: min + edge as f64 };
    VoxelMask { bounds_mm, voxel_mm: 1.0, shape: [edge + 1; 3], observed: vec![1; (edge + 1).pow(3)] }
}

/// Everything above z = 5 is the object.
pub fn scorer(points: impl IntoIterator<Item = DVec3>, mask: VoxelMask) -> DtuScorer {
    let plane = Some(DVec4::new(0.0, 0.0, 1.0, -5.0));
    DtuScorer::new(Reference { points_mm: Positions::from_iter(points), mask: Some(mask), plane }).unwrap()
}

pub fn hills_scorer() -> DtuScorer {
    scorer(hills(0.25), full_mask(DVec3::new(-30.0, -80.0, 540.0), 120))
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
