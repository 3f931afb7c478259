//! Photographs with 16 bits to a channel, which [`picture::read_rgb`](super::picture::read_rgb) would round to 8.

use std::path::Path;

use image::{ImageDecoder, ImageReader};
use mvskit_geometry::{Image, Size};

use crate::{Error, Result};

/// Reads a 16-bit PNG or PNM as stored. Grey is repeated and alpha is dropped. `None` for any other file.
pub fn read(path: &Path) -> Result<Option<Image<[u16; 3]>>> {
    let open = || ImageReader::open(path).and_then(ImageReader::with_guessed_format).map_err(Error::reading(path));
    let reader = open()?;
    let can_be_deep = matches!(reader.format(), Some(image::ImageFormat::Png | image::ImageFormat::Pnm));
    let is_deep = |colour: image::ColorType| colour.bytes_per_pixel() == 2 * colour.channel_count();
    if !can_be_deep || !reader.into_decoder().is_ok_and(|decoder| is_deep(decoder.color_type())) {
        return Ok(None);
    }
    let damaged = |cause| Error::invalid(path, format!("cannot decode it ({cause})"), "Give an undamaged image");
    let decoded = open()?.decode().map_err(damaged)?.into_rgb16();
    let size = Size::new(decoded.width() as usize, decoded.height() as usize);
    Ok(Image::from_pixels(size, decoded.as_chunks().0.to_vec()))
}
