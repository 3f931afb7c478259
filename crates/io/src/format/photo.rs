//! Photographs with the channels and the depth that their files have, for measuring and for writing back.

use std::path::Path;

use image::DynamicImage;
use mvskit_geometry::{Image, Rgb, Size};

use super::picture::{coloured, decode, image_of, write_png};
use crate::Result;

/// A photograph as it is stored, without alpha.
#[derive(Debug, Clone, PartialEq)]
pub enum Photo {
    /// One channel of 8 bits.
    Grey8(Image<u8>),
    /// Three channels of 8 bits.
    Rgb8(Image<Rgb>),
    /// One channel of 16 bits.
    Grey16(Image<u16>),
    /// Three channels of 16 bits.
    Rgb16(Image<[u16; 3]>),
}

impl Photo {
    /// Reads a PNG, JPEG or PNM image.
    pub fn read(path: &Path) -> Result<Self> {
        use DynamicImage::*;
        let (size, decoded) = decode(path)?;
        Ok(match decoded {
            ImageLuma8(_) | ImageLumaA8(_) => Self::Grey8(image_of(size, decoded.into_luma8().into_raw())),
            ImageLuma16(_) | ImageLumaA16(_) => Self::Grey16(image_of(size, decoded.into_luma16().into_raw())),
            ImageRgb16(_) | ImageRgba16(_) => Self::Rgb16(coloured(size, decoded.into_rgb16().into_raw())),
            _ => Self::Rgb8(coloured(size, decoded.into_rgb8().into_raw())),
        })
    }

    /// Writes a PNG with the same channels and depth.
    pub fn write_png(&self, path: &Path) -> Result<()> {
        match self {
            Self::Grey8(image) => write_png(path, image),
            Self::Rgb8(image) => write_png(path, image),
            Self::Grey16(image) => write_png(path, image),
            Self::Rgb16(image) => write_png(path, image),
        }
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        match self {
            Self::Grey8(image) => image.size(),
            Self::Rgb8(image) => image.size(),
            Self::Grey16(image) => image.size(),
            Self::Rgb16(image) => image.size(),
        }
    }

    /// The brightness from 0 to 65535, so that an 8-bit level counts 257. Green counts double.
    pub fn into_grey(self) -> Image<u16> {
        fn quadruple<T: Into<u32> + Copy>([red, green, blue]: [T; 3]) -> u32 {
            red.into() + 2 * green.into() + blue.into()
        }
        match self {
            Self::Grey8(image) => image.map(|&level| u16::from(level) * 257),
            Self::Rgb8(image) => image.map(|&pixel| (quadruple(pixel) * 257 / 4) as u16),
            Self::Grey16(image) => image,
            Self::Rgb16(image) => image.map(|&pixel| (quadruple(pixel) / 4) as u16),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_written_and_read_as_it_is() {
        let (file, size) = (tempfile::NamedTempFile::new().unwrap(), Size::new(3, 2));
        for photo in [
            Photo::Grey8(Image::filled(size, 4)),
            Photo::Rgb8(Image::filled(size, [8, 2, 4])),
            Photo::Grey16(Image::filled(size, 1028)),
            Photo::Rgb16(Image::filled(size, [1000, 1030, 1052])),
        ] {
            photo.write_png(file.path()).unwrap();
            assert_eq!(Photo::read(file.path()).unwrap(), photo);
            assert_eq!(photo.into_grey(), Image::filled(size, 4 * 257));
        }
    }
}
