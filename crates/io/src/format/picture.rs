//! PNG, JPEG and PNM images. The content decides the format, not the extension.
//!
//! EXIF orientation is ignored, as it is by COLMAP: cameras describe the pixels as stored.

use std::io::Cursor;
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use mvskit_geometry::{Image, Rgb, Size};

use crate::input::{MAX_IMAGE_BYTES, check_size, read_whole};
use crate::{Error, Result, write_atomically};

/// The extensions of the files that can be read, in lower case.
pub const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "ppm", "pgm"];

const FIX: &str = "Give an undamaged PNG, JPEG or PNM image";

/// Reads a photograph. Grey is repeated, 16 bits are scaled to 8, and alpha is dropped.
pub fn read_rgb(path: &Path) -> Result<Image<Rgb>> {
    let (size, decoded) = decode(path)?;
    Ok(coloured(size, decoded.into_rgb8().into_raw()))
}

/// Reads a 16-bit PNG or PNM as stored. Grey is repeated and alpha is dropped. `None` for any other file.
pub fn read_rgb16(path: &Path) -> Result<Option<Image<[u16; 3]>>> {
    if stored_colour(path)?.is_none_or(|colour| colour.bytes_per_pixel() != 2 * colour.channel_count()) {
        return Ok(None);
    }
    let (size, decoded) = decode(path)?;
    Ok(Some(coloured(size, decoded.into_rgb16().into_raw())))
}

/// From the header of a PNG or PNM file, which are the ones that may have 16 bits or alpha.
fn stored_colour(path: &Path) -> Result<Option<image::ColorType>> {
    let reader = ImageReader::open(path).and_then(ImageReader::with_guessed_format).map_err(Error::reading(path))?;
    let is_lossless = matches!(reader.format(), Some(ImageFormat::Png | ImageFormat::Pnm));
    Ok(is_lossless.then(|| reader.into_decoder().ok()).flatten().map(|decoder| decoder.color_type()))
}

/// How many bits of a 16-bit photograph are used, from 8 up: cameras put 10, 12 or 14 bits in such a file.
/// The brightest thousandth of the pixels may be hot, and has no say.
pub fn bits_in_use(deep: &Image<[u16; 3]>) -> u32 {
    let mut peaks: Vec<u16> = deep.pixels().iter().map(|pixel| pixel.iter().copied().fold(255, u16::max)).collect();
    let rank = peaks.len().saturating_sub(1) * 999 / 1000;
    let bright = if peaks.is_empty() { u16::MAX } else { *peaks.select_nth_unstable(rank).1 };
    u16::BITS - bright.leading_zeros()
}

/// A photograph in 8 bits, whose white was the largest number of `bits`, from 8 to 16.
pub fn to_8_bits(deep: &Image<[u16; 3]>, bits: u32) -> Image<Rgb> {
    let white = (1u32 << bits.clamp(8, 16)) - 1;
    deep.map(|pixel| pixel.map(|value| ((u32::from(value).min(white) * 255 + white / 2) / white) as u8))
}

/// Reads where a photograph has more than half of its highest alpha. `None` if that is everywhere or nowhere.
pub fn read_opacity(path: &Path) -> Result<Option<Image<bool>>> {
    if !stored_colour(path)?.is_some_and(image::ColorType::has_alpha) {
        return Ok(None);
    }
    let alpha = read_rgba(path)?.map(|pixel| pixel[3]);
    let half = alpha.pixels().iter().max().map_or(0, |highest| highest / 2);
    let is_opaque = alpha.map(|&alpha| alpha > half);
    Ok([true, false].iter().all(|kind| is_opaque.pixels().contains(kind)).then_some(is_opaque))
}

/// Reads red, green, blue and alpha at 8 bits each, for rules that name one channel.
pub fn read_rgba(path: &Path) -> Result<Image<[u8; 4]>> {
    let (size, decoded) = decode(path)?;
    Ok(image_of(size, decoded.into_rgba8().as_chunks().0.to_vec()))
}

/// Reads the size from the header alone.
pub fn read_size(path: &Path) -> Result<Size> {
    match imagesize::size(path) {
        Ok(size) if size.width > 0 && size.height > 0 => check_size(path, Size::new(size.width, size.height)),
        Err(imagesize::ImageError::IoError(cause)) if cause.kind() != std::io::ErrorKind::UnexpectedEof => {
            Err(Error::reading(path)(cause))
        }
        _ => Err(Error::invalid(path, "its header gives no image size", FIX)),
    }
}

/// Grey values as a file stores them.
#[derive(Debug, Clone, PartialEq)]
pub struct Grey {
    /// Not rescaled: up to 255 in an 8-bit file.
    pub values: Image<u16>,
    /// 8 or 16.
    pub bits: u8,
}

/// Reads stored values, such as disparities. Three equal channels count as one; real colour is an error.
pub fn read_grey(path: &Path) -> Result<Grey> {
    fn values<T: Copy + PartialEq + Into<u16>>(samples: &[T], channels: usize) -> Option<Vec<u16>> {
        let grey = |pixel: &[T]| channels < 3 || (pixel[0] == pixel[1] && pixel[0] == pixel[2]);
        samples.chunks(channels).map(|pixel| grey(pixel).then(|| pixel[0].into())).collect()
    }
    let (size, decoded) = decode(path)?;
    let channels = usize::from(decoded.color().channel_count());
    let (pixels, bits) = match decoded.as_flat_samples_u16() {
        Some(wide) => (values(wide.samples, channels), 16),
        None => (values(decoded.as_bytes(), channels), 8),
    };
    let pixels = pixels
        .ok_or_else(|| Error::invalid(path, "it is in colour", "Give the grey map of values, not a picture of it"))?;
    Ok(Grey { values: image_of(size, pixels), bits })
}

/// Reads an object mask: alpha if any pixel is transparent, and otherwise the brightest channel.
/// Values above half of the largest are set, so 0/1, 0/255 and soft masks all work.
pub fn read_mask(path: &Path) -> Result<Image<bool>> {
    fn levels<T: Copy + Ord + Into<u16>>(samples: &[T], channels: usize, opaque: T) -> Vec<u16> {
        let pixels = samples.chunks_exact(channels);
        if channels.is_multiple_of(2) && pixels.clone().any(|pixel| pixel[channels - 1] != opaque) {
            pixels.map(|pixel| pixel[channels - 1].into()).collect()
        } else if channels < 3 {
            pixels.map(|pixel| pixel[0].into()).collect()
        } else {
            pixels.map(|pixel| pixel[0].max(pixel[1]).max(pixel[2]).into()).collect()
        }
    }
    let (size, decoded) = decode(path)?;
    let channels = usize::from(decoded.color().channel_count());
    let levels = match decoded.as_flat_samples_u16() {
        Some(wide) => levels(wide.samples, channels, u16::MAX),
        None => levels(decoded.as_bytes(), channels, u8::MAX),
    };
    let half = levels.iter().max().map_or(0, |largest| largest / 2);
    Ok(image_of(size, levels.iter().map(|&level| level > half).collect()))
}

/// A pixel type that PNG can hold: [`Rgb`], `[u16; 3]`, `u8` or `u16`.
pub trait PngPixel: bytemuck::Pod {
    #[doc(hidden)]
    const COLOR: ExtendedColorType;
}

impl PngPixel for Rgb {
    const COLOR: ExtendedColorType = ExtendedColorType::Rgb8;
}

impl PngPixel for [u16; 3] {
    const COLOR: ExtendedColorType = ExtendedColorType::Rgb16;
}

impl PngPixel for u8 {
    const COLOR: ExtendedColorType = ExtendedColorType::L8;
}

impl PngPixel for u16 {
    const COLOR: ExtendedColorType = ExtendedColorType::L16;
}

/// Writes a PNG, favouring speed over size.
pub fn write_png<P: PngPixel>(path: &Path, image: &Image<P>) -> Result<()> {
    write_atomically(path, |out| {
        PngEncoder::new_with_quality(out, CompressionType::Fast, FilterType::Paeth)
            .write_image(bytemuck::cast_slice(image.pixels()), image.width() as u32, image.height() as u32, P::COLOR)
            .map_err(std::io::Error::other)
    })
}

/// Writes a JPEG of `quality` 1 to 100, with colour at half resolution as OpenCV does.
pub fn write_jpeg(path: &Path, image: &Image<Rgb>, quality: u8) -> Result<()> {
    let (Ok(width), Ok(height)) = (image.width().try_into(), image.height().try_into()) else {
        return Err(Error::invalid(path, format!("JPEG cannot hold {} pixels", image.size()), "Write PNG instead"));
    };
    write_atomically(path, |out| {
        let mut encoder = jpeg_encoder::Encoder::new(out, quality);
        encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_0);
        encoder.set_chroma_subsampling_method(jpeg_encoder::ChromaSubsamplingMethod::Average);
        encoder
            .encode(image.pixels().as_flattened(), width, height, jpeg_encoder::ColorType::Rgb)
            .map_err(std::io::Error::other)
    })
}

pub(super) fn image_of<P>(size: Size, pixels: Vec<P>) -> Image<P> {
    Image::from_pixels(size, pixels).expect("a decoder gives the pixels of the size that it reports")
}

/// From three samples a pixel.
pub(super) fn coloured<T: bytemuck::Pod>(size: Size, samples: Vec<T>) -> Image<[T; 3]> {
    image_of(size, bytemuck::try_cast_vec(samples).unwrap_or_else(|(_, samples)| samples.as_chunks().0.to_vec()))
}

/// The decoder refuses images that would take over 512 MiB.
pub(super) fn decode(path: &Path) -> Result<(Size, DynamicImage)> {
    let bytes = read_whole(path, MAX_IMAGE_BYTES)?;
    if is_truncated_jpeg(&bytes) {
        return Err(Error::invalid(path, "the JPEG data is truncated", "Copy or download it again"));
    }
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(Error::reading(path))?;
    let decoded = reader.decode().map_err(|cause| Error::invalid(path, format!("cannot decode it ({cause})"), FIX))?;
    Ok((check_size(path, Size::new(decoded.width() as usize, decoded.height() as usize))?, decoded))
}

/// The decoder fills the missing part of a JPEG in silence, so look for the end marker after the scan's start.
fn is_truncated_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    while let [0xff, marker, high, low, ..] = *rest
        && marker != 0xda
        && marker != 0xff
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).rev().any(|pair| pair == b"\xff\xd9")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(color: ExtendedColorType, samples: &[u8]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        PngEncoder::new(file.as_file()).write_image(samples, 2, 1, color).unwrap();
        file
    }

    #[test]
    fn sixteen_bits_are_scaled_in_a_photograph_and_kept_in_a_map() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let values = Image::from_pixels(Size::new(2, 1), vec![257 * 3, u16::MAX]).unwrap();
        write_png(file.path(), &values).unwrap();
        assert_eq!(read_size(file.path()).unwrap(), Size::new(2, 1));
        assert_eq!(read_rgb(file.path()).unwrap().pixels(), [[3; 3], [255; 3]]);
        assert_eq!(read_grey(file.path()).unwrap(), Grey { values, bits: 16 });
    }

    #[test]
    fn a_map_may_be_grey_in_three_channels_but_not_coloured() {
        let grey = read_grey(saved(ExtendedColorType::Rgb8, &[9, 9, 9, 60, 60, 60]).path()).unwrap();
        assert_eq!((grey.values.pixels(), grey.bits), (&[9, 60][..], 8));
        assert!(read_grey(saved(ExtendedColorType::Rgb8, &[9, 9, 9, 60, 0, 60]).path()).is_err());
    }

    #[test]
    fn masks_may_be_grey_colour_or_alpha() {
        let files = [
            saved(ExtendedColorType::L8, &[0, 1]),
            saved(ExtendedColorType::L8, &[3, 255]),
            saved(ExtendedColorType::Rgb8, &[0, 0, 0, 255, 0, 0]),
            saved(ExtendedColorType::Rgba8, &[0, 0, 0, 255, 255, 255, 255, 255]),
            saved(ExtendedColorType::Rgba8, &[200, 200, 200, 0, 0, 0, 0, 255]),
            saved(ExtendedColorType::La8, &[255, 0, 255, 255]),
        ];
        for file in files {
            assert_eq!(read_mask(file.path()).unwrap().pixels(), [false, true]);
        }
    }

    #[test]
    fn a_truncated_jpeg_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        write_jpeg(file.path(), &Image::from_fn(Size::new(64, 64), |x, y| [(x * y) as u8; 3]), 95).unwrap();
        assert_eq!(read_rgb(file.path()).unwrap().size(), Size::new(64, 64));
        let bytes = std::fs::read(file.path()).unwrap();
        std::fs::write(file.path(), &bytes[..bytes.len() - 200]).unwrap();
        assert!(read_rgb(file.path()).unwrap_err().to_string().contains("truncated"));
    }
}
