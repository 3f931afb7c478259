//! A small picture of a map's errors, for the report.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use mvskit_geometry::{Image, Rgb};
use serde::{Deserialize, Serialize};

/// About the width that the page shows it at.
const MAX_SIDE_PX: usize = 720;

/// A picture of errors, and what its colours mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ErrorImage {
    /// Each colour with its meaning.
    pub legend: Vec<(Rgb, String)>,
    /// Base64 of a PNG file.
    pub png: String,
}

impl ErrorImage {
    /// Shrinks `picture` by leaving pixels out, since averaging would make colours that mean nothing.
    pub fn of(picture: &Image<Rgb>, legend: Vec<(Rgb, String)>) -> Option<Self> {
        let step = picture.width().max(picture.height()).div_ceil(MAX_SIDE_PX).max(1);
        let rows = (0..picture.height()).step_by(step);
        let bytes: Vec<u8> = rows.flat_map(|y| picture.row(y).iter().step_by(step)).flatten().copied().collect();
        let [width, height] = [picture.width(), picture.height()].map(|length| length.div_ceil(step) as u32);
        let mut png = Vec::new();
        PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::NoFilter)
            .write_image(&bytes, width, height, ExtendedColorType::Rgb8)
            .ok()?;
        Some(Self { legend, png: BASE64_STANDARD.encode(png) })
    }
}

#[cfg(test)]
mod tests {
    use mvskit_geometry::Size;

    use super::*;

    #[test]
    fn a_large_picture_keeps_every_third_pixel_unchanged() {
        let picture = Image::from_fn(Size { width: 1601, height: 4 }, |x, y| [x as u8, y as u8, 7]);
        let png = BASE64_STANDARD.decode(ErrorImage::of(&picture, Vec::new()).unwrap().png).unwrap();
        let small = image::load_from_memory(&png).unwrap().into_rgb8();
        assert_eq!((small.dimensions(), small[(5, 1)].0), ((534, 2), [15, 3, 7]));
    }
}
