//! Hashing inputs, and keeping outputs off them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use mvskit_io::write_atomically;
use mvskit_results::InputFile;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::{Error, Result};

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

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

/// Refuses outputs that are folders, or the same file as an input or as each other.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let identity =
        |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into());
    let mut taken: std::collections::HashMap<_, _> =
        inputs.into_iter().map(|input| (identity(input), "an input")).collect();
    for output in outputs {
        let clash = if output.is_dir() { Some("a folder") } else { taken.insert(identity(output), "another output") };
        if let Some(clash) = clash {
            return Err(Error::Options(format!(
                "cannot write {}, which is {clash}. Name another file",
                output.display()
            )));
        }
    }
    Ok(())
}

/// Saves a report as `--json` prints it.
pub fn write_json(path: &Path, report: &impl serde::Serialize) -> Result<()> {
    Ok(write_atomically(path, |out| {
        serde_json::to_writer_pretty(&mut *out, report)?;
        writeln!(out)
    })?)
}
