//! Version 7.3: an HDF5 file with one data set or group for each variable.

use std::path::Path;

use hdf5_pure::{DType, Dataset, File, FormatError};

use super::{Array, MAX_INFLATION, Variable, checked_size, damaged, not_numeric};
use crate::format::scalar::{ByteOrder, Scalar};
use crate::{Error, Result};

pub fn read(path: &Path, wanted: &[&str]) -> Result<Vec<Variable>> {
    let file = File::open(path).map_err(failure(path))?;
    let root = file.root();
    let mut variables = Vec::new();
    // MATLAB keeps its own data in groups such as `#refs#`.
    for name in root.groups().map_err(failure(path))?.into_iter().filter(|name| !name.starts_with('#')) {
        if wanted.contains(&name.as_str()) {
            return Err(not_numeric(path, &name, "a struct or sparse"));
        }
        variables.push(Variable { name, array: None });
    }
    for name in root.datasets().map_err(failure(path))? {
        let read = || array(path, &name, &root.dataset(&name).map_err(failure(path))?);
        let array = wanted.contains(&name.as_str()).then(read).transpose()?;
        variables.push(Variable { name, array });
    }
    Ok(variables)
}

fn array(path: &Path, name: &str, dataset: &Dataset) -> Result<Array> {
    let attributes = dataset.attrs().map_err(failure(path))?;
    match attributes.get("MATLAB_class").and_then(|class| class.as_str()) {
        Some("char") => return Err(not_numeric(path, name, "text")),
        Some("cell") => return Err(not_numeric(path, name, "a cell array")),
        _ if attributes.contains_key("MATLAB_object_decode") => return Err(not_numeric(path, name, "an object")),
        _ => {}
    }
    let order = ByteOrder::NATIVE;
    // The data of an empty array is its shape.
    if attributes.get("MATLAB_empty").is_some_and(|empty| empty.as_u64() != Some(0)) {
        return Ok(Array { shape: vec![0, 0], scalar: Scalar::U8, order, bytes: Vec::new() });
    }
    let scalar = match dataset.dtype().map_err(failure(path))? {
        DType::U8 => Scalar::U8,
        DType::Compound(_) => return Err(not_numeric(path, name, "complex")),
        _ => Scalar::F64,
    };
    // HDF5 lists the fastest dimension last.
    let shape: Vec<usize> = dataset.shape().map_err(failure(path))?.iter().rev().map(|&len| len as usize).collect();
    let size = checked_size(path, name, &shape, scalar)?;
    check_storage(path, name, dataset)?;
    let bytes = match scalar {
        Scalar::U8 => dataset.read_u8(),
        _ => dataset.read_f64().map(|values| bytemuck::cast_slice(&values).to_vec()),
    };
    let bytes = bytes.map_err(failure(path))?;
    if bytes.len() != size {
        return Err(damaged(path, format!("the data of `{name}` does not fit its shape {shape:?}")));
    }
    Ok(Array { shape, scalar, order, bytes })
}

/// The library allocates whatever the file claims, so the claims must fit the file's length.
fn check_storage(path: &Path, name: &str, dataset: &Dataset) -> Result<()> {
    let file_bytes = path.metadata().map_err(Error::reading(path))?.len();
    // HDF5 leaves out chunks that were never written, so a small file may hold a mask of DTU's size.
    let capacity = file_bytes.saturating_mul(MAX_INFLATION).max(64 << 20);
    let item_bytes = dataset.element_size().map_err(failure(path))?;
    let fits = |shape: &[u64]| shape.iter().fold(item_bytes, |bytes, &side| bytes.saturating_mul(side)) <= capacity;
    let mut is_sound = fits(&dataset.shape().map_err(failure(path))?);
    if is_sound && dataset.is_chunked() {
        is_sound = dataset.chunk_shape().map_err(failure(path))?.is_some_and(|shape| fits(&shape))
            && dataset.chunks().map_err(failure(path))?.iter().all(|chunk| chunk.storage_size <= file_bytes);
    }
    if is_sound { Ok(()) } else { Err(damaged(path, format!("`{name}` claims more data than the file can hold"))) }
}

fn failure(path: &Path) -> impl Fn(hdf5_pure::Error) -> Error {
    move |cause| match cause {
        hdf5_pure::Error::Format(FormatError::InvalidLayoutVersion(version @ (1 | 2))) => Error::invalid(
            path,
            format!("it uses HDF5's obsolete data layout {version}, as MATLAB 7.4 did, which is not read"),
            "Load it and save it again with `save -v7`",
        ),
        cause => damaged(path, format!("its HDF5 content cannot be read ({cause})")),
    }
}
