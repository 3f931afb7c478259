//! The one error type of the public API.

use std::path::{Path, PathBuf};

use mvskit_geometry::Cancelled;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A job failed. The message names the file, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] mvskit_io::Error),
    /// A scene could not be loaded or used.
    #[error(transparent)]
    Scene(#[from] mvskit_scene::Error),
    /// No depth maps or no cloud could be made.
    #[error(transparent)]
    Reconstruct(#[from] mvskit_reconstruct::Error),
    /// No score could be given.
    #[error(transparent)]
    Score(#[from] mvskit_score::Error),
    /// A surface could not be rendered.
    #[error(transparent)]
    Render(#[from] mvskit_render::Error),
    /// A scene could not be simulated.
    #[error(transparent)]
    Simulate(#[from] mvskit_simulate::Error),
    /// A rig could not be calibrated, or its photographs could not be used.
    #[error(transparent)]
    Capture(#[from] mvskit_capture::Error),
    /// Results could not be read, merged or compared.
    #[error(transparent)]
    Results(mvskit_results::Error),
    /// A pair could not be matched.
    #[error(transparent)]
    Stereo(#[from] mvskit_stereo::Error),
    /// A cloud could not be meshed.
    #[error(transparent)]
    Poisson(#[from] mvskit_poisson::Error),
    /// The options are out of range, or contradict each other or the input.
    #[error("{0}")]
    Options(String),
    /// An algorithm, which knows no file names, failed on this input.
    #[error("{}: {cause}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// The algorithm's error.
        cause: Box<Error>,
    },
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// For `map_err`: names the input that an algorithm failed on, unless the work was only cancelled.
    pub fn on<E: Into<Self>>(path: &Path) -> impl Fn(E) -> Self + '_ {
        move |cause| match cause.into() {
            Self::Cancelled(cancelled)
            | Self::Poisson(mvskit_poisson::Error::Cancelled(cancelled))
            | Self::Render(mvskit_render::Error::Cancelled(cancelled))
            | Self::Score(mvskit_score::Error::Cancelled(cancelled))
            | Self::Stereo(mvskit_stereo::Error::Cancelled(cancelled)) => cancelled.into(),
            cause => Self::Input { path: path.into(), cause: Box::new(cause) },
        }
    }
}
