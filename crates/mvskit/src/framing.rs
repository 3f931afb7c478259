//! The crop and the resize that commands offer.

use mvskit_geometry::{Size, Window};
use mvskit_scene::Scene;

/// Crops every view, and then gives it `size` or else multiplies its sides by `scale`.
pub fn reframe(
    scene: &Scene,
    crop: Option<Window>,
    scale: Option<f64>,
    size: Option<Size>,
) -> mvskit_scene::Result<Scene> {
    let cropped = crop.map_or_else(|| Ok(scene.clone()), |window| scene.cropped(window))?;
    match size {
        Some(size) => cropped.resized(|_| size),
        None => cropped.scaled(scale.unwrap_or(1.0)),
    }
}
