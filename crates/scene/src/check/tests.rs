use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Image, Intrinsics, Rgb, Rigid, Silent, Size};

use super::*;
use crate::{DepthRange, ViewSource};

/// A road between two walls, under an empty sky, driven along. Lengths are in metres.
struct Street {
    cameras: Vec<Camera>,
    depth_factor: f32,
    contrast: f64,
}

impl Street {
    fn hit(&self, view: &View, x: usize, y: usize) -> Option<(DVec3, f64)> {
        let camera = &self.cameras[view.id as usize];
        let origin = camera.centre_in_world();
        let ray = camera.unproject(DVec2::new(x as f64, y as f64), 1.0) - origin;
        let to_planes = [(2.0 - origin.y) / ray.y, (5.0 - origin.x) / ray.x, (-5.0 - origin.x) / ray.x];
        let depth = to_planes.into_iter().filter(|depth| *depth > 0.0).fold(f64::INFINITY, f64::min);
        Some((origin + ray * depth, depth)).filter(|(point, _)| depth < 25.0 && point.y > -6.0)
    }
}

impl ViewSource for Street {
    fn image(&self, view: &View) -> Result<Image<Rgb>> {
        let shade = |(point, _): (DVec3, f64)| {
            let tile = (point / 0.43).floor().dot(DVec3::new(12.9898, 78.233, 37.719));
            (tile.sin() * 43758.5453).rem_euclid(1.0) * self.contrast
        };
        Ok(Image::from_fn(view.camera.intrinsics.size, |x, y| [self.hit(view, x, y).map_or(0.0, shade) as u8; 3]))
    }

    fn depth(&self, view: &View) -> Result<Option<Image<f32>>> {
        let depth = |x, y| self.hit(view, x, y).map_or(f32::INFINITY, |(_, depth)| depth as f32 * self.depth_factor);
        Ok(Some(Image::from_fn(view.camera.intrinsics.size, depth)))
    }
}

/// The first two frames share one position, as consecutive ones of MVS-Synth can.
fn street() -> Street {
    let size = Size::new(240, 160);
    let intrinsics =
        Intrinsics { size, focal_px: DVec2::splat(150.0), centre_px: DVec2::new(120.0, 80.0), skew_px: 0.0 };
    let camera = |distance: f64| {
        let rotation = DMat3::from_rotation_y(0.3 + 0.04 * distance) * DMat3::from_rotation_z(0.1);
        let world_from_cam = Rigid { rotation, translation: DVec3::new(0.5, 0.0, 7.0 + distance) };
        Camera { intrinsics, cam_from_world: world_from_cam.inverse() }
    };
    Street { cameras: [0.0, 0.0, 0.05, 0.5, 1.0, 1.5].map(camera).into(), depth_factor: 1.0, contrast: 255.0 }
}

fn checked(street: Street, change: impl Fn(&mut View)) -> Check {
    let view = |(id, &camera): (u32, &Camera)| {
        let mut view = View { id, name: id.to_string(), camera, depth_range: None, neighbour_ids: Vec::new() };
        change(&mut view);
        view
    };
    let views = (0..).zip(&street.cameras).map(view).collect();
    check(&Scene::new(views, Arc::new(street)), &Silent).unwrap()
}

fn faults(check: &Check) -> Vec<(Fault, usize)> {
    check.findings.iter().map(|finding| (finding.fault, finding.views.len())).collect()
}

#[test]
fn a_drive_with_a_stop_and_a_sky_agrees() {
    let check = checked(street(), |_| {});
    assert_eq!(check.verdict, Verdict::Agree, "{check:?}");
    assert!(check.views.iter().all(|view| view.camera == Verdict::Agree && view.depth > Some(0.7)), "{check:?}");
}

#[test]
fn k_at_another_size_is_named_with_that_size() {
    let check = checked(street(), |view| {
        let k = &mut view.camera.intrinsics;
        *k = Intrinsics { size: k.size, ..k.resized(Size::new(60, 40)) };
    });
    assert_eq!(faults(&check), [(Fault::IntrinsicsSize, 6)]);
    assert!(check.findings[0].message.contains("--k-size 60x40"));
}

#[test]
fn inverted_poses_are_named_whether_all_or_one() {
    let invert = |view: &mut View| view.camera.cam_from_world = view.camera.cam_from_world.inverse();
    assert_eq!(faults(&checked(street(), invert)), [(Fault::InvertedPose, 6)]);
    let one = checked(street(), |view| {
        if view.id == 4 {
            invert(view);
        }
    });
    assert_eq!((faults(&one), &one.findings[0].views), (vec![(Fault::InvertedPose, 1)], &vec![4]));
}

#[test]
fn depth_or_a_range_in_another_unit_is_named() {
    for (depth_factor, fix) in [(10.0, "--depth-scale 0.1"), (0.001, "--depth-scale 1000")] {
        let check = checked(Street { depth_factor, ..street() }, |_| {});
        assert_eq!(faults(&check), [(Fault::DepthUnit, 6)]);
        assert!(check.findings[0].message.ends_with(fix), "{}", check.findings[0].message);
    }
    let in_mm = checked(street(), |view| view.depth_range = Some(DepthRange { near: 3000.0, far: 25000.0 }));
    assert_eq!(faults(&in_mm), [(Fault::DepthRange, 6)]);
}

#[test]
fn blank_images_and_a_camera_that_never_moves_are_untested() {
    assert_eq!(checked(Street { contrast: 0.0, ..street() }, |_| {}).verdict, Verdict::Untested);
    let still = Street { cameras: street().cameras[..2].into(), ..street() };
    assert_eq!(checked(still, |_| {}).verdict, Verdict::Untested);
}
