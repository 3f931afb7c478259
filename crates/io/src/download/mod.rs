//! Fetching only the files that a job needs from the data sets' archives.
//!
//! A [`Plan`] lists the wanted files of each archive by pattern, with the place that each goes to. No path in an
//! archive is ever used as a destination.

mod datasets;
mod folder;
mod http;
mod options;
mod plan;
mod tarball;
mod transfer;
mod zipped;

pub use self::options::{Dataset, DownloadOptions, Part};
pub use self::plan::Plan;
pub use self::transfer::{ArchiveReport, DownloadReport};
