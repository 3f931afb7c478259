//! What can go wrong with a file.

use std::path::{Path, PathBuf};

use mvskit_geometry::Cancelled;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file or folder could not be used. The message names it, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused to read.
    #[error("cannot read {}: {cause}. Check the path and its permissions", path.display())]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The system refused to write.
    #[error("cannot write {}: {cause}. Check the folder's permissions and free space", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The content is damaged, missing, ambiguous or past a size limit.
    #[error("{}: {cause}. {fix}", path.display())]
    Invalid {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, as a clause.
        cause: String,
        /// What to do about it, as a sentence.
        fix: String,
    },
    /// A download failed, or what it brought is damaged.
    #[error("cannot fetch {url}: {cause}. {fix}")]
    Fetch {
        /// The address, or the path of a local archive.
        url: String,
        /// What is wrong, as a clause.
        cause: String,
        /// What to do about it, as a sentence.
        fix: String,
    },
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// For `map_err` on reading `path`.
    pub fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self + Copy + '_ {
        move |cause| Self::Read { path: path.into(), cause }
    }

    /// For `map_err` on writing `path`.
    pub fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self + Copy + '_ {
        move |cause| Self::Write { path: crate::output::unstaged(path), cause }
    }

    /// An [`Error::Invalid`].
    pub fn invalid(path: &Path, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Invalid { path: path.into(), cause: cause.into(), fix: fix.into() }
    }
}

impl From<Error> for mvskit_scene::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            other => Self::Source(Box::new(other)),
        }
    }
}
