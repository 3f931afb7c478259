//! Hashing inputs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use mvskit_results::InputFile;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::Result;

/// The file's size and content hash.
pub fn receipt(path: &Path) -> Result<InputFile> {
    let mut hasher = Xxh3Default::new();
    let bytes = File::open(path)
        .and_then(|file| std::io::copy(&mut BufReader::with_capacity(1 << 18, file), &mut hasher))
        .map_err(mvskit_io::Error::reading(path))?;
    Ok(InputFile { path: path.display().to_string(), bytes, xxh128: format!("{:032x}", hasher.digest128()) })
}

/// The receipts of `files`, by their role.
pub fn receipts<'a>(files: impl IntoIterator<Item = (&'a str, &'a Path)>) -> Result<BTreeMap<String, InputFile>> {
    files.into_iter().map(|(role, path)| Ok((role.into(), receipt(path)?))).collect()
}

/// The same hash, of a text.
pub fn hash_of(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.as_bytes()))
}
