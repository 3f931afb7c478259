//! Keeping simulated files apart from real ones, whose names they share.
//!
//! Each run lists its files in `NAME.simulated.json` before it writes any. Only listed files are ever replaced.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use mvskit_io::{Error, MAX_TEXT_BYTES, Result, Unfinished, read_whole, write_atomically};
use serde::{Deserialize, Serialize};

const SUFFIX: &str = ".simulated.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    options: serde_json::Value,
    /// Relative to the manifest's folder.
    files: BTreeSet<PathBuf>,
}

/// The files of one run.
pub struct Claim<'a> {
    root: &'a Path,
    manifest: PathBuf,
    /// What an earlier run of this name wrote.
    own: BTreeSet<PathBuf>,
    /// What the folder's other runs wrote.
    others: BTreeSet<PathBuf>,
}

impl<'a> Claim<'a> {
    /// Reads what has been simulated in `root`.
    pub fn new(root: &'a Path, name: &str) -> Result<Self> {
        let manifest = root.join(format!("{name}{SUFFIX}"));
        let mut claim = Self { root, manifest, own: BTreeSet::new(), others: BTreeSet::new() };
        for path in root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(SUFFIX) && !name.starts_with('.') {
                let listed = if path == claim.manifest { &mut claim.own } else { &mut claim.others };
                listed.extend(read(&path)?.files.iter().map(|file| root.join(file)));
            }
        }
        Ok(claim)
    }

    /// Whether another scene in the folder relies on this file.
    pub fn is_shared(&self, path: &Path) -> bool {
        self.others.contains(path)
    }

    /// Removes the earlier run, so that none of its files mix with the new ones, and lists `files` as this run's.
    /// The folders of `scenes` are unfinished from then on.
    pub fn take(
        self,
        scenes: &[PathBuf],
        files: impl IntoIterator<Item = PathBuf>,
        options: &impl Serialize,
    ) -> Result<Unfinished> {
        let files: BTreeSet<_> = files.into_iter().collect();
        let is_foreign = |path: &&PathBuf| !self.own.contains(*path) && !self.is_shared(path) && path.exists();
        if let Some(path) = files.iter().find(is_foreign) {
            let cause = "it was not written by `simulate`, and would be overwritten";
            return Err(Error::invalid(path, cause, "Give -o another folder"));
        }
        let unfinished = Unfinished::begin(scenes)?;
        for path in self.own.difference(&self.others).filter(|path| path.exists()) {
            std::fs::remove_file(path).map_err(Error::writing(path))?;
            // Removing a folder fails unless it is empty.
            let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
            let _ = folders.into_iter().try_for_each(std::fs::remove_dir);
        }
        let files = files.iter().filter_map(|path| Some(path.strip_prefix(self.root).ok()?.to_owned())).collect();
        write_atomically(&self.manifest, |out| {
            Ok(serde_json::to_writer_pretty(out, &Manifest { options: serde_json::to_value(options)?, files })?)
        })?;
        Ok(unfinished)
    }
}

fn read(path: &Path) -> Result<Manifest> {
    let damaged =
        |cause: String| Error::invalid(path, cause, "Remove the simulated data set, or give -o another folder");
    let bytes = read_whole(path, MAX_TEXT_BYTES)?;
    let manifest: Manifest =
        serde_json::from_slice(&bytes).map_err(|cause| damaged(format!("it is damaged ({cause})")))?;
    let leaves_folder = |file: &&PathBuf| file.components().any(|part| !matches!(part, Component::Normal(_)));
    match manifest.files.iter().find(leaves_folder) {
        Some(file) => Err(damaged(format!("it lists {}, which is outside its folder", file.display()))),
        None => Ok(manifest),
    }
}
