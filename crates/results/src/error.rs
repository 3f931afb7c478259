//! What can go wrong in reading and comparing results.

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Results could not be read, merged or compared.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is damaged or ambiguous, or contradicts another.
    #[error("{file}: {cause}. {fix}")]
    Invalid {
        /// The file, as the caller named it.
        file: String,
        /// What is wrong, as a clause.
        cause: String,
        /// What to do about it, as a sentence.
        fix: String,
    },
    /// An option does not fit the results.
    #[error("{0}")]
    Options(String),
}

impl Error {
    pub(crate) fn invalid(file: &str, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Invalid { file: file.into(), cause: cause.into(), fix: fix.into() }
    }
}
