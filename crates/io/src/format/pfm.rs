//! Portable float maps: three header lines, then f32 values from the bottom row up.

use std::io::Write;
use std::path::Path;

use mvskit_geometry::{Image, Size};

use crate::input::{MAX_IMAGE_BYTES, read_whole};
use crate::{Error, Result, write_atomically};

/// Reads a one-channel map, with its values as stored. Three equal channels count as one.
pub fn read(path: &Path) -> Result<Image<f32>> {
    let bytes = read_whole(path, MAX_IMAGE_BYTES)?;
    let header = Header::parse(path, &bytes)?;
    if header.channels == 1 {
        return Ok(header.pixels(&bytes, |[value]| value));
    }
    let colour = header.pixels::<3, _>(&bytes, |pixel| pixel);
    if colour.pixels().iter().any(|pixel| pixel.iter().any(|value| value.to_bits() != pixel[0].to_bits())) {
        return Err(Error::invalid(path, "it has three different channels", "Give a one-channel map"));
    }
    Ok(colour.map(|pixel| pixel[0]))
}

/// Reads a three-channel map, such as normals.
pub fn read_rgb(path: &Path) -> Result<Image<[f32; 3]>> {
    let bytes = read_whole(path, MAX_IMAGE_BYTES)?;
    let header = Header::parse(path, &bytes)?;
    if header.channels != 3 {
        return Err(Error::invalid(path, "it has one channel", "Give a three-channel map"));
    }
    Ok(header.pixels(&bytes, |pixel| pixel))
}

/// Writes a little-endian one-channel map.
pub fn write(path: &Path, map: &Image<f32>) -> Result<()> {
    write_values(path, "Pf", map.size(), map.pixels())
}

/// Writes a little-endian three-channel map.
pub fn write_rgb(path: &Path, map: &Image<[f32; 3]>) -> Result<()> {
    write_values(path, "PF", map.size(), map.pixels().as_flattened())
}

fn write_values(path: &Path, magic: &str, size: Size, values: &[f32]) -> Result<()> {
    write_atomically(path, |out| {
        write!(out, "{magic}\n{} {}\n-1.000000\n", size.width, size.height)?;
        let mut bytes = Vec::new();
        for row in values.rchunks((values.len() / size.height.max(1)).max(1)) {
            bytes.clear();
            bytes.extend(row.iter().map(|value| value.to_le_bytes()));
            out.write_all(bytes.as_flattened())?;
        }
        Ok(())
    })
}

struct Header {
    size: Size,
    channels: usize,
    little_endian: bool,
    data_start: usize,
}

impl Header {
    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut header = Self::parse_words(bytes).ok_or_else(|| {
            Error::invalid(path, "it does not start with `Pf` or `PF`, a size and a scale", "Give a PFM file")
        })?;
        let needed = header.size.area().saturating_mul(4 * header.channels);
        let held = bytes.len().saturating_sub(header.data_start);
        // Spaces or a CR can end the last header line. Pixels can look the same, so the file's length decides.
        let rest_of_line = bytes.get(header.data_start - 1..).and_then(|rest| {
            let length = rest.iter().position(|byte| !b" \t\r".contains(byte))?;
            (rest[length] == b'\n').then_some(length)
        });
        header.data_start += rest_of_line.filter(|&length| held >= needed.saturating_add(length)).unwrap_or(0);
        let surplus = bytes.get(header.data_start.saturating_add(needed)..);
        if !surplus.is_some_and(|surplus| surplus.trim_ascii().is_empty()) {
            let cause = format!("a {} map takes {needed} bytes, and the file holds {held}", header.size);
            return Err(Error::invalid(path, cause, "It is truncated or damaged: copy or write it again"));
        }
        Ok(header)
    }

    fn parse_words(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(256)];
        let mut end = 0;
        let mut word = || {
            let start = end + bytes[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
            end = start + bytes[start..].iter().position(u8::is_ascii_whitespace)?;
            std::str::from_utf8(&bytes[start..end]).ok()
        };
        let channels = match word()? {
            "Pf" => 1,
            "PF" => 3,
            _ => return None,
        };
        let mut side = || word()?.parse::<u32>().ok().filter(|&side| side > 0);
        let size = Size::new(side()? as usize, side()? as usize);
        let scale = word()?.parse::<f64>().ok().filter(|scale| scale.is_normal())?;
        Some(Self { size, channels, little_endian: scale < 0.0, data_start: end + 1 })
    }

    fn pixels<const N: usize, P>(&self, bytes: &[u8], pixel: impl Fn([f32; N]) -> P) -> Image<P> {
        let stored = &bytes[self.data_start..].as_chunks::<4>().0.as_chunks::<N>().0[..self.size.area()];
        let mut pixels = Vec::with_capacity(stored.len());
        for row in stored.rchunks(self.size.width) {
            if self.little_endian {
                pixels.extend(row.iter().map(|values| pixel(values.map(f32::from_le_bytes))));
            } else {
                pixels.extend(row.iter().map(|values| pixel(values.map(f32::from_be_bytes))));
            }
        }
        Image::from_pixels(self.size, pixels).expect("one pixel was made for each stored")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes(header: &str, data: &[u8]) -> Result<Image<f32>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), [header.as_bytes(), data].concat()).unwrap();
        read(file.path())
    }

    #[test]
    fn only_the_sign_of_the_scale_matters_and_rows_run_upwards() {
        // The first stored byte is a line feed, which must not be taken for the header's.
        let bottom = f32::from_le_bytes([b'\n', 0, 0x80, 0x3f]);
        let little = [bottom, 2.0].map(f32::to_le_bytes).concat();
        for header in ["Pf\n1 2\n-1.000000\n", "Pf\n1 2\n-0.003922\n", "Pf\r\n1\t2 \r\n-1 \r\n", "Pf\r1 2\r-1\r"] {
            assert_eq!(read_bytes(header, &little).unwrap().pixels(), [2.0, bottom], "{header:?}");
        }
        let big = [bottom, 2.0].map(f32::to_be_bytes).concat();
        assert_eq!(read_bytes("Pf\n1 2\n255\n", &big).unwrap().pixels(), [2.0, bottom]);
    }

    #[test]
    fn damage_is_an_error() {
        for header in
            ["Pf\n2 2\n-1\n", "Pf\n1 1\n-1\n", "PF\n4000000000 4000000000\n-1\n", "P6\n1 2\n255\n", "Pf\n0 2\n-1\n"]
        {
            assert!(read_bytes(header, &[1; 8]).is_err(), "{header:?}");
        }
    }

    #[test]
    fn maps_survive_a_round_trip() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("map.pfm");
        let normals = Image::from_fn(Size::new(3, 2), |x, y| [x as f32, y as f32, f32::INFINITY]);
        write_rgb(&path, &normals).unwrap();
        assert_eq!(read_rgb(&path).unwrap(), normals);
        assert!(read(&path).unwrap_err().to_string().contains("three different channels"));
        let depth = normals.map(|[x, y, _]| x + 10.0 * y);
        write(&path, &depth).unwrap();
        assert_eq!(read(&path).unwrap(), depth);
    }
}
