//! How long work reports to whoever started it.

/// Receives progress and warnings, and can stop the work. Called from any thread.
pub trait Progress: Sync {
    /// A stage of `total` steps begins, and the stage before it has ended. `total` is 0 if unknown.
    fn stage(&self, _name: &str, _total: u64) {}

    /// The current stage is `steps` further.
    fn advance(&self, _steps: u64) {}

    /// Something looks wrong, but the work goes on.
    fn warn(&self, _message: &str) {}

    /// Polled several times a second; an error ends the work. Once it fails, it must keep failing.
    fn check(&self) -> Result<(), Cancelled> {
        Ok(())
    }
}

/// Ignores all reports and never cancels.
#[derive(Debug, Clone, Copy, Default)]
pub struct Silent;

impl Progress for Silent {}

/// [`Progress::check`] asked for the work to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;
