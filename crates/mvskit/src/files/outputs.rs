//! Keeping outputs off the inputs and off each other.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use mvskit_io::{check_writable, write_atomically};

use super::extension;
use crate::{Error, Result};

/// Refuses outputs that are folders, that are the same file as an input or as each other, or that cannot be written.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let outputs: Vec<_> = outputs.into_iter().map(|output| (output, resolved(output))).collect();
    let mut taken: HashMap<_, _> = inputs.into_iter().map(|input| (Identity::of(input), "an input")).collect();
    for (output, place) in &outputs {
        let clash = if place.is_dir() { Some("a folder") } else { taken.insert(Identity::of(place), "another output") };
        if let Some(clash) = clash {
            let output = output.display();
            return Err(Error::Options(format!("cannot write {output}, which is {clash}. Name another file")));
        }
    }
    let mut folders = HashSet::new();
    let mut untried = outputs.iter().filter(|(output, place)| folders.insert(place.parent()) || output.exists());
    Ok(untried.try_for_each(|(output, _)| check_writable(output))?)
}

/// What two paths share if they lead to one file.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// It tells through second mounts and folders that ignore case.
    #[cfg(unix)]
    Inode(u64, u64),
    Place(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(file) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Self::Inode(file.dev(), file.ino());
        }
        Self::Place(resolved(path))
    }
}

/// Where `path` leads once its folders are made: `new/../input.ply` leads nowhere before that.
fn resolved(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => _ = place.pop(),
            other => place.push(other),
        }
        if place.is_symlink() {
            place = place.canonicalize().unwrap_or(place);
        }
    }
    place
}

/// `-o *.ply` makes the first cloud the output, and so no input.
pub fn check_replaces_only_json(path: &Path) -> Result<()> {
    let (place, mut start) = (resolved(path), Vec::new());
    if extension(path) != "json" && place.is_file() {
        let _ = File::open(place).and_then(|file| file.take(64).read_to_end(&mut start));
    }
    if start.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
        let path = path.display();
        return Err(Error::Options(format!("cannot write JSON to {path}, which holds other data. Name a .json file")));
    }
    Ok(())
}

/// Saves a report as `--json` prints it.
pub fn write_json(path: &Path, report: &impl serde::Serialize) -> Result<()> {
    check_replaces_only_json(path)?;
    Ok(write_atomically(path, |out| {
        serde_json::to_writer_pretty(&mut *out, report)?;
        writeln!(out)
    })?)
}
