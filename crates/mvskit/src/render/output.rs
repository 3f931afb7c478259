//! Keeping rendered maps apart from a data set's own, whose names they share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mvskit_io::layout::Opened;
use mvskit_io::{MAX_TEXT_BYTES, Unfinished, read_whole};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::files::{receipt, write_json};
use crate::{Error, Result};

const RECORD: &str = "rendered.json";

/// Refuses `files`, below `output`, in the scene's own folder or beside its images, depths or masks.
pub fn check_apart(output: &Path, files: &[PathBuf], scene: &Opened) -> Result<()> {
    let refusal = |path: &Path, cause| {
        Error::Options(format!("cannot write {}: {cause}. Give -o another folder", path.display()))
    };
    // Such a path shows no files now, but leads to some once its folders are made.
    if output.ancestors().any(|path| path.ends_with("..") && !path.exists()) {
        return Err(refusal(output, "`..` follows a folder that does not exist"));
    }
    let folder_of = |file: &Path| file.with_file_name(".").canonicalize().ok();
    let inputs = scene.files.values().flat_map(|files| [&files.image, &files.depth, &files.mask]).flatten();
    let mut taken: BTreeSet<_> = inputs.filter_map(|file| folder_of(file)).collect();
    // A scene may have its depths from an earlier render, whose record says what can be replaced.
    taken.retain(|folder| !folder.join(RECORD).exists());
    taken.extend(scene.folder.canonicalize());
    match files.iter().find(|file| folder_of(file).is_some_and(|folder| taken.contains(&folder))) {
        Some(file) => Err(refusal(file, "that folder holds the scene's own files")),
        None => Ok(()),
    }
}

/// What has been rendered into a folder. No other file there is ever replaced.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// By path below the folder. A file has no hash until its run has ended.
    xxh128: BTreeMap<PathBuf, Option<String>>,
}

impl Record {
    /// Reads that of `output`, and refuses any of `files` that exists and is not as `render` left it.
    pub fn allowing(output: &Path, files: &[PathBuf]) -> Result<Self> {
        let record = Self::read(output)?;
        for file in files.iter().filter(|file| file.exists()) {
            match record.xxh128.get(&below(output, file)) {
                Some(None) => {}
                Some(Some(hash)) if *hash == receipt(file)?.xxh128 => {}
                _ => return Err(not_ours(file)),
            }
        }
        Ok(record)
    }

    fn read(output: &Path) -> Result<Self> {
        let path = output.join(RECORD);
        if !path.exists() {
            return Ok(Self::default());
        }
        serde_json::from_slice(&read_whole(&path, MAX_TEXT_BYTES)?).map_err(|_| not_ours(&path))
    }

    /// Lists `files` before `write` makes them, so that a run that was killed can be repeated.
    pub fn around(mut self, output: &Path, files: &[PathBuf], write: impl FnOnce() -> Result<()>) -> Result<()> {
        let unfinished = Unfinished::begin([output])?;
        // Another run may have ended since the record was read.
        self = Self::read(output)?;
        self.xxh128.extend(files.iter().map(|file| (below(output, file), None)));
        write_json(&output.join(RECORD), &self)?;
        write()?;
        let hashes = files.par_iter().map(|file| Ok((below(output, file), Some(receipt(file)?.xxh128))));
        self.xxh128.extend(hashes.collect::<Result<Vec<_>>>()?);
        write_json(&output.join(RECORD), &self)?;
        Ok(unfinished.finish()?)
    }
}

fn not_ours(path: &Path) -> Error {
    let cause = "it was not written by `render`, and would be overwritten";
    mvskit_io::Error::invalid(path, cause, "Give -o another folder").into()
}

fn below(folder: &Path, file: &Path) -> PathBuf {
    file.strip_prefix(folder).unwrap_or(file).into()
}
