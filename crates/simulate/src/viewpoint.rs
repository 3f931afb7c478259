//! Setting up cameras.

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Camera, Intrinsics, Rigid, Size};

/// Square pixels, with the principal point in the middle of the image.
pub fn centred(size: Size, focal_px: f64) -> Intrinsics {
    let centre_px = (DVec2::new(size.width as f64, size.height as f64) - 1.0) / 2.0;
    Intrinsics { size, focal_px: DVec2::splat(focal_px), centre_px, skew_px: 0.0 }
}

/// A camera at `centre` that looks at `target`, upright in a world whose z is up.
pub fn camera_towards(centre: DVec3, target: DVec3, intrinsics: Intrinsics) -> Camera {
    let forward = (target - centre).normalize_or(DVec3::Y);
    let right = forward.cross(DVec3::Z).normalize_or(DVec3::X);
    let world_from_cam =
        Rigid { rotation: DMat3::from_cols(right, forward.cross(right), forward), translation: centre };
    Camera { intrinsics, cam_from_world: world_from_cam.inverse() }
}
