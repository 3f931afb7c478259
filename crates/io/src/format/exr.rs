//! Depth maps in OpenEXR.

use std::io::Cursor;
use std::path::Path;

use ::exr::meta::MetaData;
use ::exr::prelude::{self as openexr, FlatSamples, ReadChannels, ReadLayers, WritableImage, f16};
use half::slice::HalfFloatSliceExt;
use mvskit_geometry::{Image, Size};

use crate::input::{MAX_IMAGE_BYTES, MAX_PIXELS, check_size, read_whole};
use crate::{Error, Result, write_atomically};

/// Compression takes the flattest of the largest maps to about a byte for 10,000 values.
const MAX_VALUES_PER_BYTE: usize = 1 << 14;

const FIX: &str = "Give an undamaged EXR file";

/// How values are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// 16 bits, as in MVS-Synth: three significant digits, and infinite above 65504.
    Half,
    /// 32 bits.
    Single,
}

/// Reads the values of the data window as stored: from the only channel, from one named `Z`, `depth` or `Y`,
/// or from colour channels that are all equal.
pub fn read(path: &Path) -> Result<Image<f32>> {
    let bytes = read_whole(path, MAX_IMAGE_BYTES)?;
    let damaged = |cause| Error::invalid(path, format!("cannot decode it ({cause})"), FIX);
    for header in MetaData::read_from_buffered(&bytes[..], false).map_err(damaged)?.headers {
        let size = check_size(path, Size::new(header.layer_size.width(), header.layer_size.height()))?;
        let values = size.area().saturating_mul(header.channels.list.len());
        if values > MAX_PIXELS {
            return Err(Error::invalid(path, "it holds more than 2^28 values", "Give a smaller depth map"));
        } else if values / MAX_VALUES_PER_BYTE > bytes.len() {
            return Err(Error::invalid(path, format!("it is too short for a {size} map"), FIX));
        }
    }
    let reader = openexr::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    // Callers read many files at once; the library's own pool would also ignore the thread limit.
    let layer = reader.all_attributes().non_parallel().from_buffered(Cursor::new(bytes)).map_err(damaged)?.layer_data;
    let mut channels = layer.channel_data.list;
    channels.retain(|channel| !channel.name.eq_case_insensitive("A"));
    let named = |name| channels.iter().find(|channel| channel.name.eq_case_insensitive(name));
    let all_equal = || channels.iter().skip(1).all(|channel| same(&channel.sample_data, &channels[0].sample_data));
    let channel = ["Z", "depth", "Y"].into_iter().find_map(named).or_else(|| channels.first().filter(|_| all_equal()));
    let size = Size::new(layer.size.width(), layer.size.height());
    channel.and_then(|channel| Image::from_pixels(size, widen(&channel.sample_data))).ok_or_else(|| {
        let names: Vec<String> = channels.iter().map(|channel| channel.name.to_string()).collect();
        let cause = format!("none of its channels ({}) is known to be depth", names.join(", "));
        Error::invalid(path, cause, "Save the depth as one channel, or name it Z")
    })
}

/// Writes one ZIP-compressed channel named `Y`, as MVS-Synth has.
pub fn write(path: &Path, depth: &Image<f32>, precision: Precision) -> Result<()> {
    let samples = match precision {
        Precision::Half => FlatSamples::F16(depth.pixels().iter().map(|&value| f16::from_f32(value)).collect()),
        Precision::Single => FlatSamples::F32(depth.pixels().to_vec()),
    };
    let channels = openexr::AnyChannels::sort(vec![openexr::AnyChannel::new("Y", samples)].into());
    let size = (depth.width(), depth.height());
    let image = openexr::Image::from_encoded_channels(size, openexr::Encoding::SMALL_LOSSLESS, channels);
    write_atomically(path, |out| image.write().non_parallel().to_buffered(out).map_err(std::io::Error::other))
}

fn same(first: &FlatSamples, second: &FlatSamples) -> bool {
    first.values_as_f32().map(f32::to_bits).eq(second.values_as_f32().map(f32::to_bits))
}

fn widen(samples: &FlatSamples) -> Vec<f32> {
    match samples {
        FlatSamples::F16(halves) => halves.to_f32_vec(),
        other => other.values_as_f32().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sky_stays_infinite_and_half_precision_rounds() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let depth = Image::from_pixels(Size::new(1, 3), vec![f32::INFINITY, 0.0, 2049.25]).unwrap();
        write(file.path(), &depth, Precision::Single).unwrap();
        assert_eq!(read(file.path()).unwrap(), depth);
        write(file.path(), &depth, Precision::Half).unwrap();
        assert_eq!(read(file.path()).unwrap().pixels(), [f32::INFINITY, 0.0, 2050.0]);
    }

    #[mvskit_testdata::real_data_test]
    fn every_compression_gives_the_same_depths() {
        let folder = mvskit_testdata::data_dir!().join("formats/exr");
        let plain = read(&folder.join("generated/depth_Y_half_no.exr")).unwrap();
        assert_eq!(plain.pixels().iter().filter(|depth| depth.is_infinite()).count(), 547);
        assert_eq!(plain.pixels().iter().copied().reduce(f32::min), Some(20.171875));
        for compression in ["piz", "pxr24", "rle", "zip", "zips"] {
            assert_eq!(read(&folder.join(format!("generated/depth_Y_half_{compression}.exr"))).unwrap(), plain);
        }
        assert!(read(&folder.join("t01.exr")).unwrap_err().to_string().contains("(B, G, R)"));
    }
}
