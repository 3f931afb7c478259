//! Filling a folder so that a failed job leaves no part of a scene in it.

use std::path::{Path, PathBuf};

use mvskit_io::{Error, Result};
use tempfile::TempDir;

const PREFIX: &str = ".mvskit-";

/// A hidden folder inside the output, whose content moves up at the end.
pub(super) struct Staging {
    // Dropped first, so that the output is empty again when it is to be removed.
    hidden: TempDir,
    output: Output,
}

struct Output {
    path: PathBuf,
    is_new: bool,
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.is_new {
            // This removes only an empty folder.
            let _ = std::fs::remove_dir(&self.path);
        }
    }
}

impl Staging {
    pub fn new(path: &Path) -> Result<Self> {
        let output = Output { path: path.into(), is_new: !path.exists() };
        std::fs::create_dir_all(path).map_err(Error::writing(path))?;
        let mut entries = std::fs::read_dir(path).map_err(Error::reading(path))?.flatten();
        if entries.any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            return Err(Error::invalid(path, "the output folder is not empty", "Name a new folder, or empty this one"));
        }
        let hidden = tempfile::Builder::new().prefix(PREFIX).tempdir_in(path).map_err(Error::writing(path))?;
        Ok(Self { hidden, output })
    }

    pub fn path(&self) -> &Path {
        self.hidden.path()
    }

    pub fn finish(self) -> Result<()> {
        let failed = Error::writing(&self.output.path);
        for entry in
            std::fs::read_dir(self.path()).and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(failed)?
        {
            std::fs::rename(entry.path(), self.output.path.join(entry.file_name())).map_err(failed)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_job_leaves_files_and_none_is_overwritten() {
        let root = tempfile::tempdir().unwrap();
        let output = root.path().join("out");
        let staged = || Staging::new(&output).inspect(|staging| std::fs::write(staging.path().join("a"), "1").unwrap());
        drop(staged().unwrap());
        assert!(!output.exists());
        staged().unwrap().finish().unwrap();
        assert!(staged().err().unwrap().to_string().contains("not empty"));
        assert_eq!(std::fs::read_dir(&output).unwrap().count(), 1);
        assert_eq!(std::fs::read(output.join("a")).unwrap(), b"1");
    }
}
