use glam::{DVec3, Vec3};
use mvskit_geometry::{PointCloud, Silent, Size};
use mvskit_reconstruct::fusion::{Consensus, Grid, Rule, fuse};
use mvskit_reconstruct::patchmatch::{MemoryStore, Processor, Settings, check_views, estimate_depth_maps};
use mvskit_reconstruct::{Error, Result};
use mvskit_scene::Scene;
use mvskit_scene::neighbours::Thumbnails;

use crate::stage::{CROSS_MM, PLAIN, SIZE, Stage, percentile, sorted};

fn reconstruct(scene: &Scene) -> Result<(MemoryStore, PointCloud)> {
    let store = MemoryStore::default();
    check_views(scene.views())?;
    estimate_depth_maps(
        scene,
        &Thumbnails::load(scene, &Silent)?,
        &Settings::default(),
        Processor::Cpu,
        &store,
        &Silent,
    )?;
    let cloud = fuse(scene, &store, Grid::Frame, &Rule::Consensus(Consensus::default()), &Silent)?.cloud;
    Ok((store, cloud))
}

/// Half the points lie within a quarter of a millimetre, which is a twentieth of a pixel of disparity.
#[track_caller]
fn assert_accurate(stage: Stage, cloud: &PointCloud, least_points: usize) {
    let errors = stage.errors_mm(cloud);
    let (median, worst) = (percentile(&errors, 50), percentile(&errors, 99));
    assert!(errors.len() > least_points && median < 0.25 && worst < 2.0, "{} points, {median} {worst}", errors.len());
}

#[test]
fn depths_and_normals_are_the_surfaces_and_the_void_has_none() {
    let scene = PLAIN.scene(&CROSS_MM, |_| SIZE);
    let (store, cloud) = reconstruct(&scene).unwrap();
    assert_accurate(PLAIN, &cloud, 80_000);

    let view = &scene.views()[0];
    let (maps, truth) = (store.maps(view).unwrap(), PLAIN.true_depth(view));
    let pixels = || (0..SIZE.height).flat_map(|y| (0..SIZE.width).map(move |x| (x, y)));
    let on_surface = || pixels().filter(|&pixel| truth[pixel] > 0.0);
    let errors_mm = sorted(on_surface().map(|pixel| f64::from((maps.depth[pixel] - truth[pixel]).abs())));
    assert!(percentile(&errors_mm, 95) < 1.2, "{}", percentile(&errors_mm, 95));
    let angles_deg = sorted(on_surface().map(|(x, y)| {
        let normal_in_cam = view.camera.cam_from_world.rotation * PLAIN.hit(view, x as f64, y as f64).unwrap().1;
        Vec3::from(maps.normal_in_cam[(x, y)]).as_dvec3().dot(normal_in_cam).min(1.0).acos().to_degrees()
    }));
    assert!(percentile(&angles_deg, 50) < 4.0, "{}", percentile(&angles_deg, 50));
    assert!(pixels().all(|pixel| truth[pixel] > 0.0 || (maps.depth[pixel] == 0.0 && maps.confidence[pixel] == 0.0)));
}

#[test]
fn the_unit_and_a_far_origin_do_not_matter() {
    for (units_per_mm, origin) in [(1e-3, DVec3::new(5e5, 6e6, 100.0)), (1e4, DVec3::ZERO)] {
        let stage = Stage { units_per_mm, origin, ..PLAIN };
        assert_accurate(stage, &reconstruct(&stage.scene(&CROSS_MM[..3], |_| SIZE)).unwrap().1, 45_000);
    }
}

#[test]
fn the_thread_count_does_not_change_a_bit() {
    let scene = PLAIN.scene(&CROSS_MM[..3], |_| SIZE);
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| reconstruct(&scene).unwrap().1)
    };
    assert!(with(1) == with(9));
}

#[test]
fn two_views_are_enough() {
    assert_accurate(PLAIN, &reconstruct(&PLAIN.scene(&CROSS_MM[..2], |_| SIZE)).unwrap().1, 25_000);
}

#[test]
fn views_may_differ_in_size() {
    let sizes = [SIZE, Size::new(513, 385), Size::new(201, 151), Size::new(3, 2), Size::new(1, 1)];
    assert_accurate(PLAIN, &reconstruct(&PLAIN.scene(&CROSS_MM, |id| sizes[id as usize])).unwrap().1, 60_000);
}

#[test]
fn a_black_image_and_a_repeated_position_do_no_harm() {
    let stage = Stage { black_view: Some(3), ..PLAIN };
    let scene = stage.scene(&[CROSS_MM[0], CROSS_MM[0], CROSS_MM[1], CROSS_MM[2], CROSS_MM[3]], |_| SIZE);
    let (store, cloud) = reconstruct(&scene).unwrap();
    assert_accurate(stage, &cloud, 60_000);
    assert!(store.maps(&scene.views()[3]).unwrap().depth.pixels().iter().all(|&depth| depth == 0.0));
}

#[test]
fn scenes_without_parallax_are_refused() {
    let error = |positions: &[[f64; 2]]| reconstruct(&PLAIN.scene(positions, |_| SIZE)).unwrap_err();
    assert!(matches!(error(&CROSS_MM[..1]), Error::TooFewViews(1)));
    assert!(matches!(error(&[[5.0, 0.0]; 2]), Error::NoOverlap));
}

#[test]
fn an_oversized_image_is_refused_before_it_is_loaded() {
    let error = reconstruct(&PLAIN.scene(&CROSS_MM, |_| Size::new(100_000, 100_000))).unwrap_err();
    assert!(error.to_string().contains("0.png is 100000x100000"), "{error}");
}
