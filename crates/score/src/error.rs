//! What can go wrong with a score.

use mvskit_geometry::Cancelled;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// No score could be given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("--{flag} is {value}. Give {expected}")]
    Setting {
        /// The setting, as the command spells it.
        flag: &'static str,
        /// Its value.
        value: f64,
        /// What it may be.
        expected: &'static str,
    },
    /// The reference lacks something that the settings need, or contradicts itself.
    #[error("{0}")]
    Reference(&'static str),
    /// The surface is empty.
    #[error("there is no finite point to score. Check the program that wrote it")]
    NoPoints,
    /// No distance entered one of the means.
    #[error("{what} is within the cut-off of {cutoff}. {diagnosis}")]
    NothingWithinCutoff {
        /// The points that were looked for, as a negative subject.
        what: &'static str,
        /// The cut-off.
        cutoff: f64,
        /// The likely cause and its fix.
        diagnosis: String,
    },
    /// Sampling, thinning or searching failed.
    #[error(transparent)]
    Spatial(#[from] mvskit_spatial::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Requires a finite length above zero.
pub(crate) fn check_length(flag: &'static str, value: f64) -> Result<()> {
    if (1e-30..=1e30).contains(&value) {
        Ok(())
    } else {
        Err(Error::Setting { flag, value, expected: "a length above 0" })
    }
}
