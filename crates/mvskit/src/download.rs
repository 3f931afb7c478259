//! Fetching only the files of a data set that a job needs.

use std::path::Path;

use mvskit_io::download::Plan;
pub use mvskit_io::download::{ArchiveReport, Dataset, DownloadOptions, DownloadReport, Part};

use crate::{Error, Progress, Result};

/// Fetches the chosen files into `output`, laid out as their archives unpack. Run again, it resumes.
///
/// ```no_run
/// use mvskit::download::{Dataset, DownloadOptions, Part, download};
///
/// let options = DownloadOptions { scans: vec!["24".into()], only: vec![Part::Reference], ..Default::default() };
/// println!("{}", download(Dataset::Dtu, "DTU".as_ref(), &options, &mvskit::Silent)?.terms);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn download(
    dataset: Dataset,
    output: &Path,
    options: &DownloadOptions,
    progress: &dyn Progress,
) -> Result<DownloadReport> {
    Ok(Plan::new(dataset, options).map_err(Error::Options)?.run(output, progress)?)
}
