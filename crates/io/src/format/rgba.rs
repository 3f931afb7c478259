//! Images with all four channels, for rules that name one.

use std::path::Path;

use mvskit_geometry::{Image, Size};

use crate::{Error, Result};

/// Reads red, green, blue and alpha, at 8 bits each.
pub fn read_rgba(path: &Path) -> Result<Image<[u8; 4]>> {
    let invalid = |cause: String| Error::invalid(path, cause, "Give an undamaged PNG, JPEG or PNM image");
    let decoded = image::open(path).map_err(|cause| invalid(cause.to_string()))?.into_rgba8();
    let size = Size::new(decoded.width() as usize, decoded.height() as usize);
    Image::from_pixels(size, bytemuck::cast_slice(&decoded).to_vec()).ok_or_else(|| invalid("it is cut short".into()))
}
