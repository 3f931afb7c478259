use glam::DVec3;
use mvskit_geometry::{Bounds, Positions, Silent, VoxelMask};
use mvskit_spatial::{MaskOptions, Result, observability_mask};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn mask(points: &[DVec3], recorded_by: &[u32], scanners: &[DVec3], options: MaskOptions) -> Result<VoxelMask> {
    let points: Positions = points.iter().copied().collect();
    observability_mask(points.as_slice(), recorded_by, scanners, &options, &Silent)
}

fn centres(mask: &VoxelMask) -> impl Iterator<Item = (DVec3, bool)> {
    let [width, height, _] = mask.shape;
    let index =
        move |at: usize| DVec3::new((at % width) as f64, (at / width % height) as f64, (at / width / height) as f64);
    mask.observed
        .iter()
        .enumerate()
        .map(move |(at, &voxel)| (mask.bounds_mm.min + index(at) * mask.voxel_mm, voxel != 0))
}

#[test]
fn a_ray_along_an_axis_reaches_the_extension_behind_its_point() {
    for (extension_mm, lowest) in [(10.0, -7), (4.0, -1), (0.0, 3)] {
        let options = MaskOptions { extension_mm, ..MaskOptions::default() };
        let mask = mask(&[DVec3::new(1.0, 2.0, 3.0)], &[0], &[DVec3::new(1.0, 2.0, 500.0)], options).unwrap();
        let observed: Vec<_> = centres(&mask).filter(|voxel| voxel.1).map(|voxel| voxel.0).collect();
        assert_eq!(observed, (lowest..=23).map(|z| DVec3::new(1.0, 2.0, z.into())).collect::<Vec<_>>());
    }
}

#[test]
fn the_voxels_are_those_that_a_ray_passes_through() {
    // Few rays leave every block unfilled, and many fill most. One scanner stands inside the grid.
    for (seed, count) in [(0, 20), (1, 6000)] {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let points: Vec<_> =
            (0..count).map(|_| DVec3::from_array(rng.random()) * DVec3::new(16.0, 12.0, 2.0)).collect();
        let scanners = [DVec3::new(5.0, -40.0, 90.0), DVec3::new(60.0, 9.0, 70.0), DVec3::new(8.1, 6.2, 7.3)];
        let recorded_by: Vec<_> = (0..count).map(|index| index % 3).collect();
        let bounds_mm = Some(Bounds { min: DVec3::new(1.0, -2.0, -3.0), max: DVec3::new(14.0, 10.0, 9.5) });
        let mask = mask(&points, &recorded_by, &scanners, MaskOptions { voxel_mm: 0.5, extension_mm: 2.0, bounds_mm })
            .unwrap();
        for (centre, observed) in centres(&mask) {
            let crosses = |(&point, &scanner): (&DVec3, &u32)| {
                let from = scanners[scanner as usize];
                let along = point + (point - from).normalize() * 2.0 - from;
                let (low, high) = ((centre - 0.25 - from) / along, (centre + 0.25 - from) / along);
                low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(1.0)
            };
            assert_eq!(observed, points.iter().zip(&recorded_by).any(crosses), "{centre}");
        }
    }
}

#[test]
fn bad_input_is_named() {
    let error = |points: &[DVec3], recorded_by: &[u32]| {
        mask(points, recorded_by, &[DVec3::Z], MaskOptions::default()).unwrap_err().to_string()
    };
    assert!(error(&[], &[]).contains("no points"));
    assert!(error(&[DVec3::X], &[]).contains("one for each"));
    assert!(error(&[DVec3::X], &[1]).contains("scanner 1"));
    assert!(error(&[DVec3::NAN], &[0]).contains("not finite"));
    assert!(error(&[DVec3::X, DVec3::splat(1e6)], &[0, 0]).contains("stray points"));
}
