//! What can go wrong with a scene.

use mvskit_geometry::Cancelled;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A scene could not be loaded or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A [`ViewSource`](crate::ViewSource) failed. Its message names the file.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    /// A resize or crop cannot be done. The message names the view.
    #[error("{0}")]
    Reframe(String),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
