//! The mark on a folder whose files only make sense together, from before the first is written until after the last.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Not hidden, since other programs do not know it and their users must see it.
pub(super) const MARK: &str = "UNFINISHED-mvskit.txt";
const TEXT: &str = "mvskit has not finished writing this folder. If it has stopped, run the same command again.\n";
/// Each lock is an open file, of which a process may have only 256 on macOS.
const MAX_LOCKS: usize = 64;

/// Folders that are being written. Readers refuse them, and so does a second writer.
///
/// Only [`finish`](Self::finish) removes the marks, so they outlast a failure just as they outlast a kill.
#[must_use]
#[derive(Debug, Default)]
pub struct Unfinished {
    folders: Vec<PathBuf>,
    _locks: Vec<File>,
}

impl Unfinished {
    /// Creates and marks `folders`, which must be distinct. Call it just before the first change to them.
    pub fn begin(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut begun = Self::default();
        for folder in folders {
            let folder = folder.as_ref();
            let file = mark(folder)?;
            // Some network file systems have no locks. A mark that is gone was another run's, which has just ended.
            if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !folder.join(MARK).exists() {
                let fix = "Wait for it, or name another output folder";
                return Err(Error::invalid(folder, "another run is writing there", fix));
            }
            begun.folders.push(folder.into());
            begun._locks.extend((begun._locks.len() < MAX_LOCKS).then_some(file));
        }
        Ok(begun)
    }

    /// Declares the folders whole.
    pub fn finish(self) -> Result<()> {
        self.folders.iter().try_for_each(|folder| unmark(folder))
    }
}

/// Refuses a folder that is [`Unfinished`].
pub fn check_finished(folder: &Path) -> Result<()> {
    if folder.join(MARK).exists() {
        let fix = format!("Wait for that run or repeat it. To use the files as they are, delete {MARK} there");
        return Err(Error::invalid(folder, "mvskit has not finished writing this folder", fix));
    }
    Ok(())
}

pub(crate) fn mark(folder: &Path) -> Result<File> {
    let open = || File::options().create(true).write(true).truncate(false).open(folder.join(MARK));
    let mut file = fs::create_dir_all(folder).and_then(|()| open()).map_err(Error::writing(folder))?;
    // On a full disk, the name alone does the job.
    let _ = file.write_all(TEXT.as_bytes());
    Ok(file)
}

pub(crate) fn unmark(folder: &Path) -> Result<()> {
    let path = folder.join(MARK);
    if path.exists() { fs::remove_file(&path).map_err(Error::writing(&path)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_refused_until_one_writer_has_finished() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("maps");
        let first = Unfinished::begin([&folder]).unwrap();
        assert!(Unfinished::begin([&folder]).unwrap_err().to_string().contains("another run"));
        drop(first);
        assert!(check_finished(&folder).unwrap_err().to_string().contains("not finished"));
        Unfinished::begin([&folder]).unwrap().finish().unwrap();
        check_finished(&folder).unwrap();
    }
}
