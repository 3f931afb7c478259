//! Numeric and logical variables of MATLAB's `.mat` files, version 5 (which includes `-v6` and `-v7`) and 7.3.

mod v5;
mod v73;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use self::write::{Values, write};
use super::scalar::{ByteOrder, Scalar};
use crate::{Error, Result};

/// The largest variable that is read: MATLAB's own limit for version 5, and fifty times a DTU mask.
const MAX_BYTES: usize = 1 << 31;

/// The most that one deflated byte can stand for.
const MAX_INFLATION: u64 = 1032;

const HEADER_BYTES: usize = 128;

/// A real array, kept in the type it was stored in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Array {
    shape: Vec<usize>,
    scalar: Scalar,
    order: ByteOrder,
    bytes: Vec<u8>,
}

impl Array {
    /// The size along each dimension, as MATLAB gives it. The first index varies fastest.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The values, first index fastest.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.bytes.chunks_exact(self.scalar.size()).map(|bytes| self.scalar.decode(bytes, self.order))
    }

    /// One byte for each value, which is zero only where the value is. Logical arrays are not copied.
    pub fn into_mask(self) -> Vec<u8> {
        if self.scalar.size() == 1 { self.bytes } else { self.values().map(|value| u8::from(value != 0.0)).collect() }
    }
}

/// Reads the variables with these names. The others are skipped, whatever they hold.
pub fn read<const N: usize>(path: &Path, names: [&str; N]) -> Result<[Array; N]> {
    let mut file = File::open(path).map_err(Error::reading(path))?;
    let mut header = Vec::new();
    file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header).map_err(Error::reading(path))?;
    let variables = match header.get(HEADER_BYTES - 4..) {
        Some(b"\x00\x01IM") => v5::read(path, file, ByteOrder::Little, &names)?,
        Some(b"\x01\x00MI") => v5::read(path, file, ByteOrder::Big, &names)?,
        Some(b"\x00\x02IM" | b"\x02\x00MI") => v73::read(path, &names)?,
        _ if header.is_empty() => return Err(damaged(path, "it is empty")),
        _ if header.len() < HEADER_BYTES && header.starts_with(b"MATLAB") => {
            return Err(damaged(path, "it ends inside its header"));
        }
        _ => {
            let fix = "Download it again, or save it with `save -v7` or scipy.io.savemat";
            return Err(Error::invalid(path, "it is not a MAT file of version 5 or 7.3", fix));
        }
    };
    pick(path, variables, names)
}

/// A name in a file, with its content if it was asked for.
struct Variable {
    name: String,
    array: Option<Array>,
}

fn pick<const N: usize>(path: &Path, mut variables: Vec<Variable>, names: [&str; N]) -> Result<[Array; N]> {
    let mut arrays = Vec::new();
    for name in names {
        // MATLAB keeps the last of two variables with one name.
        let array = variables.iter_mut().rfind(|variable| variable.name == name).and_then(|found| found.array.take());
        arrays.push(array.ok_or_else(|| {
            let present: Vec<_> = variables.iter().take(12).map(|variable| format!("{:?}", variable.name)).collect();
            let present = if present.is_empty() { "none".into() } else { present.join(", ") };
            let cause = format!("it has no variable `{name}` (it has {present})");
            Error::invalid(path, cause, "Check that it is the right file, and that it is not truncated")
        })?);
    }
    Ok(arrays.try_into().expect("there is one array for each name"))
}

/// The bytes that an array takes, within the limit.
fn checked_size(path: &Path, name: &str, shape: &[usize], scalar: Scalar) -> Result<usize> {
    let size = shape.iter().try_fold(scalar.size(), |size, &len| size.checked_mul(len));
    size.filter(|&size| size <= MAX_BYTES).ok_or_else(|| {
        let cause = format!("`{name}` has the shape {shape:?}, which is over the limit of {} GiB", MAX_BYTES >> 30);
        Error::invalid(path, cause, "Check that it is the right file")
    })
}

fn damaged(path: &Path, cause: impl Into<String>) -> Error {
    Error::invalid(path, cause, "The file is truncated or damaged: copy or download it again")
}

fn not_numeric(path: &Path, name: &str, kind: &str) -> Error {
    let cause = format!("`{name}` is {kind}, not a full array of real numbers or logicals");
    Error::invalid(path, cause, "Check that it is the right file")
}
