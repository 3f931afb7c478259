//! Writing version 5, compressed, as MATLAB's `save -v7` does.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::{HEADER_BYTES, MAX_BYTES};
use crate::{Error, Result, write_atomically};

/// The content of a variable, first index fastest.
#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    /// Doubles.
    Real(&'a [f64]),
    /// True where not zero.
    Logical(&'a [u8]),
}

// The types of data elements.
const INT8: u32 = 1;
const UINT8: u32 = 2;
const INT32: u32 = 5;
const UINT32: u32 = 6;
const DOUBLE: u32 = 9;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

const DOUBLE_CLASS: u32 = 6;
/// The class `uint8`, with the flag that makes it logical.
const LOGICAL_CLASS: u32 = 9 | 0x200;

/// Writes variables, each given by its name, its shape of two or more dimensions, and its values.
pub fn write(path: &Path, variables: &[(&str, &[usize], Values)]) -> Result<()> {
    for &(name, shape, values) in variables {
        let (count, size) = match values {
            Values::Real(values) => (values.len(), size_of_val(values)),
            Values::Logical(values) => (values.len(), values.len()),
        };
        let product = shape.iter().try_fold(1usize, |product, &side| product.checked_mul(side));
        if shape.len() < 2 || product != Some(count) || size >= MAX_BYTES - 1024 {
            let cause = format!("cannot write `{name}` with {count} values and the shape {shape:?}");
            return Err(Error::invalid(path, cause, "Give a shape that fits the values, and under 2 GiB of them"));
        }
    }
    write_atomically(path, |out| {
        write!(out, "{:1$}", "MATLAB 5.0 MAT-file, written by mvskit", HEADER_BYTES - 12)?;
        out.write_all(b"\0\0\0\0\0\0\0\0\x00\x01IM")?;
        for &(name, shape, values) in variables {
            let packed = compress(name, shape, values)?;
            // A compressed element is the one kind that is not padded.
            out.write_all(&tag(COMPRESSED, packed.len()))?;
            out.write_all(&packed)?;
        }
        Ok(())
    })
}

fn tag(kind: u32, bytes: usize) -> Vec<u8> {
    [kind, bytes as u32].map(u32::to_le_bytes).concat()
}

fn compress(name: &str, shape: &[usize], values: Values) -> std::io::Result<Vec<u8>> {
    let (class, data) = match values {
        Values::Real(values) => (DOUBLE_CLASS, (DOUBLE, values.iter().flat_map(|value| value.to_le_bytes()).collect())),
        Values::Logical(values) => (LOGICAL_CLASS, (UINT8, values.iter().map(|&value| value.min(1)).collect())),
    };
    let shape = shape.iter().flat_map(|&side| (side as u32).to_le_bytes()).collect();
    let flags = [class, 0].map(u32::to_le_bytes).concat();
    let parts: [(u32, Vec<u8>); 4] = [(UINT32, flags), (INT32, shape), (INT8, name.into()), data];
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(&tag(MATRIX, parts.iter().map(|(_, bytes)| 8 + bytes.len().next_multiple_of(8)).sum()))?;
    for (kind, bytes) in parts {
        encoder.write_all(&tag(kind, bytes.len()))?;
        encoder.write_all(&bytes)?;
        encoder.write_all(&[0; 8][..bytes.len().next_multiple_of(8) - bytes.len()])?;
    }
    encoder.finish()
}
