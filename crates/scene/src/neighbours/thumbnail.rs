//! Small grey copies of the images, and their corners.

use glam::Vec2;
use mvskit_geometry::{Camera, Image, Intrinsics, Rgb, Size};

const LONG_SIDE_PX: usize = 400;
/// Each square of this side gives at most one corner.
const CELL_PX: usize = 10;
/// Corners keep this far from the edges.
const BORDER_PX: usize = 5;
/// The least sum of squared differences across a corner's weaker direction; noise stays under it.
const MIN_CORNER_STRENGTH: f32 = 40.0;
const MAX_BLANK_LEVELS: u8 = 2;

pub(crate) struct Thumbnail {
    pub camera: Camera,
    pub grey: Image<u8>,
    pub corners: Vec<Vec2>,
    /// Whether it is of one brightness, but for noise.
    pub is_blank: bool,
}

impl Thumbnail {
    pub fn new(image: &Image<Rgb>, camera: &Camera) -> Self {
        let factor = image.width().max(image.height()).div_ceil(LONG_SIDE_PX).max(1);
        let size = Size::new(image.width() / factor, image.height() / factor);
        let grey = Image::from_fn(size, |x, y| {
            let block = (0..factor).flat_map(|row| &image.row(y * factor + row)[x * factor..][..factor]);
            let sum: usize = block.map(|&[r, g, b]| usize::from(r) + 2 * usize::from(g) + usize::from(b)).sum();
            (sum / (4 * factor * factor)) as u8
        });
        let used = Intrinsics { size: Size::new(size.width * factor, size.height * factor), ..camera.intrinsics };
        let is_blank = grey.pixels().iter().all(|level| level.abs_diff(grey[(0, 0)]) <= MAX_BLANK_LEVELS);
        Self { camera: Camera { intrinsics: used.resized(size), ..*camera }, corners: corners(&grey), is_blank, grey }
    }

    /// The bilinear value at `pixel`, or `None` outside the image.
    pub fn sample(&self, pixel: Vec2) -> Option<f32> {
        let (x, y) = (pixel.x as usize, pixel.y as usize);
        if !(pixel.x >= 0.0 && pixel.y >= 0.0 && x < self.grey.width() - 1 && y < self.grey.height() - 1) {
            return None;
        }
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let row = |y| mix(self.grey[(x, y)].into(), self.grey[(x + 1, y)].into(), pixel.x - x as f32);
        Some(mix(row(y), row(y + 1), pixel.y - y as f32))
    }
}

/// The pixel of each cell whose structure tensor has the largest smaller eigenvalue (Shi and Tomasi, 1994).
fn corners(grey: &Image<u8>) -> Vec<Vec2> {
    let (width, height) = (grey.width(), grey.height());
    if width.min(height) <= 2 * BORDER_PX {
        return Vec::new();
    }
    let products = Image::from_fn(Size::new(width - 2, height - 2), |x, y| {
        let along_x = f32::from(grey[(x + 2, y + 1)]) - f32::from(grey[(x, y + 1)]);
        let along_y = f32::from(grey[(x + 1, y + 2)]) - f32::from(grey[(x + 1, y)]);
        glam::Vec3A::new(along_x * along_x, along_y * along_y, along_x * along_y)
    });
    let strength = |x: usize, y: usize| {
        let tensor: glam::Vec3A = (y - 2..=y).flat_map(|row| &products.row(row)[x - 2..=x]).sum();
        let half_difference = (tensor.x - tensor.y) / 2.0;
        (tensor.x + tensor.y) / 2.0 - (half_difference * half_difference + tensor.z * tensor.z).sqrt()
    };
    let mut corners = Vec::new();
    for top in (BORDER_PX..height - BORDER_PX).step_by(CELL_PX) {
        for left in (BORDER_PX..width - BORDER_PX).step_by(CELL_PX) {
            let mut best = (MIN_CORNER_STRENGTH, None);
            for y in top..(top + CELL_PX).min(height - BORDER_PX) {
                for x in left..(left + CELL_PX).min(width - BORDER_PX) {
                    let strength = strength(x, y);
                    if strength > best.0 {
                        best = (strength, Some(Vec2::new(x as f32, y as f32)));
                    }
                }
            }
            corners.extend(best.1);
        }
    }
    corners
}
