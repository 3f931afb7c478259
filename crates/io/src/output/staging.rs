//! Filling a new folder so that a failed job leaves no part of its files there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::unfinished::{MARK, Unfinished};
use crate::{Error, Result};

const HIDDEN: &str = ".mvskit-staging";

/// A hidden folder inside the output, whose content moves up at the end.
#[derive(Debug)]
pub struct Staging {
    output: PathBuf,
    hidden: PathBuf,
    is_new: bool,
    /// Taken once the first file is to move.
    unfinished: Option<Unfinished>,
}

impl Staging {
    /// Takes `output`, which must be new or empty, and clears what a killed job left there.
    pub fn new(output: &Path) -> Result<Self> {
        let is_new = !output.exists();
        // Twice: a folder with files must not even be marked, and another run may end before this one has the lock.
        check_empty(output)?;
        let unfinished = Some(Unfinished::begin([output])?);
        let staging = Self { output: output.into(), hidden: output.join(HIDDEN), is_new, unfinished };
        check_empty(output)?;
        if staging.hidden.exists() {
            fs::remove_dir_all(&staging.hidden).map_err(Error::writing(output))?;
        }
        fs::create_dir(&staging.hidden).map_err(Error::writing(output))?;
        Ok(staging)
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.hidden
    }

    /// Moves everything into the output folder.
    pub fn finish(mut self) -> Result<()> {
        let output = self.output.clone();
        let failed = Error::writing(&output);
        sync_below(&self.hidden).map_err(failed)?;
        let unfinished = self.unfinished.take();
        for entry in entries(&self.hidden).map_err(failed)? {
            fs::rename(entry.path(), output.join(entry.file_name())).map_err(failed)?;
        }
        fs::remove_dir(&self.hidden).map_err(failed)?;
        unfinished.map_or(Ok(()), Unfinished::finish)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let Some(unfinished) = self.unfinished.take() else { return };
        let _ = fs::remove_dir_all(&self.hidden);
        let _ = unfinished.finish();
        if self.is_new {
            let _ = fs::remove_dir(&self.output);
        }
    }
}

/// Nobody sees such a file before [`Staging::finish`], which waits for the disk once for all of them.
pub(super) fn is_staged(path: &Path) -> bool {
    path.iter().any(|part| part == HIDDEN)
}

/// The path that a staged file will have, for messages.
pub(crate) fn unstaged(path: &Path) -> PathBuf {
    path.iter().filter(|part| *part != HIDDEN).collect()
}

fn check_empty(folder: &Path) -> Result<()> {
    // A path such as `new/..` shows its files only once its folders are made.
    let listed = fs::create_dir_all(folder).and_then(|()| entries(folder)).map_err(Error::writing(folder))?;
    if listed.iter().map(fs::DirEntry::file_name).any(|name| name != MARK && !name.as_encoded_bytes().starts_with(b"."))
    {
        return Err(Error::invalid(folder, "the output folder is not empty", "Name a new folder, or empty this one"));
    }
    Ok(())
}

fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder)?.collect()
}

fn sync_below(folder: &Path) -> io::Result<()> {
    entries(folder)?.par_iter().try_for_each(|entry| match entry.file_type()?.is_dir() {
        true => sync_below(&entry.path()),
        false => File::options().append(true).open(entry.path())?.sync_data(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_job_leaves_files_and_none_is_overwritten() {
        let root = tempfile::tempdir().unwrap();
        let output = root.path().join("out");
        let staged = || Staging::new(&output).inspect(|staging| fs::write(staging.path().join("a"), "1").unwrap());
        drop(staged().unwrap());
        assert!(!output.exists());
        staged().unwrap().finish().unwrap();
        assert!(staged().unwrap_err().to_string().contains("not empty"));
        assert_eq!(fs::read_dir(&output).unwrap().count(), 1);
        assert_eq!(fs::read(output.join("a")).unwrap(), b"1");
    }
}
