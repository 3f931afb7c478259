//! The files that a method left in a folder.

use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use walkdir::{DirEntry, WalkDir};

use crate::Result;
use crate::files::extension;

/// The files below `folder` that have one of `extensions` and are not hidden, in order.
/// It is an error if one is in a folder that is still being written.
pub fn files_below(folder: &Path, extensions: &[&str], progress: &dyn Progress) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        progress.check()?;
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            // A broken link to an estimate fails when it is read; any other is of no interest.
            Err(error) if error.path().is_some_and(Path::is_symlink) => error.path().unwrap_or(folder).into(),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                return Err(mvskit_io::Error::reading(&path)(error.into()).into());
            }
        };
        if extensions.contains(&extension(&path).as_str()) {
            if files.last().map(|last| last.parent()) != Some(path.parent()) {
                path.parent().map(mvskit_io::check_finished).transpose()?;
            }
            files.push(path);
        }
    }
    Ok(files)
}
