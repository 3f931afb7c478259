//! Keeping a score's warnings, so that they are saved with it and reach every table that shows it.

use std::sync::{Mutex, PoisonError};

use mvskit_geometry::{Cancelled, Progress};

/// Passes everything on, and remembers the warnings.
pub struct Heard<'a> {
    progress: &'a dyn Progress,
    warnings: Mutex<Vec<String>>,
}

impl<'a> Heard<'a> {
    pub fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, warnings: Mutex::default() }
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Heard<'_> {
    fn stage(&self, name: &str, total: u64) {
        self.progress.stage(name, total);
    }

    fn advance(&self, steps: u64) {
        self.progress.advance(steps);
    }

    fn warn(&self, message: &str) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(message.into());
        self.progress.warn(message);
    }

    fn check(&self) -> Result<(), Cancelled> {
        self.progress.check()
    }
}
