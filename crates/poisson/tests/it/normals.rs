use glam::{DMat3, DVec2};
use mvskit_geometry::{Camera, Intrinsics, Rigid, Size};
use mvskit_poisson::{Error, NormalSource, estimate_normals};

use crate::topology::{TORUS, topology, volume};
use crate::*;

/// A camera 500 mm from the centre that looks at it.
fn camera_towards(direction: DVec3) -> Camera {
    let forward = -direction.normalize();
    let right = forward.any_orthonormal_vector();
    let rotation = DMat3::from_cols(right, forward.cross(right), forward).transpose();
    let size = Size { width: 800, height: 600 };
    Camera {
        intrinsics: Intrinsics {
            size,
            focal_px: DVec2::splat(1400.0),
            centre_px: DVec2::new(399.5, 299.5),
            skew_px: 0.0,
        },
        cam_from_world: Rigid { rotation, translation: -(rotation * (CENTRE - 500.0 * forward)) },
    }
}

/// The cosine of the angle between each estimated normal and the true one.
fn cosines(cloud: &PointCloud, cameras: &[Camera]) -> Vec<f32> {
    let found = estimate_normals(cloud.positions.as_slice(), cameras, 20, &Silent).unwrap();
    let pairs = found.into_iter().zip(cloud.normals.as_ref().unwrap());
    pairs.map(|(found, &truth)| glam::Vec3::from(found).dot(truth.into())).collect()
}

#[test]
fn a_bare_torus_gets_outward_normals_and_a_closed_mesh() {
    let cloud = sample(1, 30_000, torus);
    assert!(cosines(&cloud, &[]).iter().all(|&cosine| cosine > 8_f32.to_radians().cos()));
    let made = mesh(&PointCloud { normals: None, ..cloud }, Settings::default());
    assert_eq!((made.summary.normals, topology(&made.surface)), (NormalSource::Propagation, TORUS));
    assert!(volume(&made.surface) > 0.0);
    assert_within(&made, off_torus, 0.03, 0.3);
}

#[test]
fn orientation_crosses_the_edges_of_a_box() {
    let cloud = sample(2, 30_000, |random| {
        let towards = direction(random);
        let axis = towards.abs().max_position();
        Some((towards * 40.0 / towards[axis].abs(), DVec3::AXES[axis] * towards[axis].signum()))
    });
    assert!(cosines(&cloud, &[]).iter().filter(|&&cosine| cosine <= 0.0).count() < 10);
}

#[test]
fn a_bowl_faces_the_camera_that_looks_into_it() {
    let bowl = sample(3, 10_000, |random| {
        sphere(random).filter(|(point, _)| point.z < 0.0).map(|(point, normal)| (point, -normal))
    });
    assert!(cosines(&bowl, &[camera_towards(DVec3::Z)]).iter().all(|&cosine| cosine > 0.95));
    assert!(cosines(&bowl, &[camera_towards(DVec3::NEG_Z)]).iter().all(|&cosine| cosine < -0.95));
}

#[test]
fn cameras_have_no_say_on_what_is_hidden_from_them() {
    let plates = sample(4, 20_000, |random| {
        let normal = DVec3::Z * (random.z - 0.5).signum();
        square(random).map(|(point, _)| (point + 10.0 * normal, normal))
    });
    let above = (0..5).map(|k| DVec3::new(0.02 * f64::from(k), 0.0, 1.0));
    let cameras: Vec<Camera> = above.chain([DVec3::NEG_Z]).map(camera_towards).collect();
    assert!(cosines(&plates, &cameras).iter().all(|&cosine| cosine > 0.99));
}

#[test]
fn separate_pieces_of_one_sheet_face_one_way() {
    let strips = sample(5, 10_000, |random| square(random).filter(|(point, _)| point.x.rem_euclid(25.0) < 12.0));
    assert_eq!(cosines(&strips, &[]).iter().map(|cosine| cosine.signum()).sum::<f32>().abs(), 10_000.0);
}

#[test]
fn objects_seen_from_one_side_face_outwards_wherever_they_stand() {
    let domes = sample(7, 10_000, |random| {
        let place = if random.z < 0.6 { DVec3::new(0.0, 0.0, -200.0) } else { DVec3::new(150.0, 0.0, 200.0) };
        sphere(random).filter(|(point, _)| point.z > 0.0).map(|(point, normal)| (place + point, normal))
    });
    assert!(cosines(&domes, &[]).iter().all(|&cosine| cosine > 0.95));
}

#[test]
fn cameras_in_another_frame_are_refused() {
    let mut camera = camera_towards(DVec3::Z);
    camera.cam_from_world.translation.z -= 1000.0;
    let found = estimate_normals(sample(6, 500, sphere).positions.as_slice(), &[camera], 20, &Silent);
    assert!(matches!(found, Err(Error::OutOfView)));
}
