//! `capture patterns`.

use std::path::{Path, PathBuf};

use mvskit_capture::gray::Patterns;
use mvskit_geometry::{Progress, Size};
use mvskit_io::Unfinished;
use mvskit_io::format::photo::Photo;
use mvskit_io::format::picture::write_png;
use mvskit_io::layout::image_files;
use rayon::prelude::*;
use serde::Serialize;

use super::images::file_name;
use crate::{Error, Result};

/// What [`patterns`] wrote.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PatternsReport {
    /// The folder.
    pub output: PathBuf,
    /// The projector's size.
    pub size: Size,
    /// The images, in the order to show them in.
    pub files: Vec<PathBuf>,
}

/// Writes the images that a projector of `size` must show, as `00.png` and so on.
///
/// ```no_run
/// use mvskit::capture::patterns;
/// use mvskit::geometry::Size;
///
/// let report = patterns("patterns".as_ref(), Size::new(1920, 1080), &mvskit::Silent)?;
/// println!("Project these in order: {:?}", report.files);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn patterns(output: &Path, size: Size, progress: &dyn Progress) -> Result<PatternsReport> {
    let patterns = patterns_for(size)?;
    let files: Vec<_> = (0..patterns.count()).map(|index| output.join(format!("{index:02}.png"))).collect();
    let frames: Vec<_> = patterns.frames().collect();
    // Photographs of the patterns have the same names, and leftovers of a longer sequence would be shown with this one.
    for present in if output.is_dir() { image_files(output)? } else { Vec::new() } {
        let same = |index: usize| Ok::<_, Error>(Photo::read(&present)? == Photo::Grey8(patterns.image(frames[index])));
        if files.iter().position(|file| *file == present).map(same).transpose()? != Some(true) {
            let cause = format!("it holds {}, which is not one of these patterns", file_name(&present));
            return Err(mvskit_io::Error::invalid(output, cause, "Give -o an empty folder").into());
        }
    }
    let unfinished = Unfinished::begin([output])?;
    progress.stage("Writing the patterns", files.len() as u64);
    files.par_iter().zip(frames).try_for_each(|(file, frame)| {
        progress.check()?;
        write_png(file, &patterns.image(frame))?;
        progress.advance(1);
        Ok::<_, Error>(())
    })?;
    unfinished.finish()?;
    Ok(PatternsReport { output: output.into(), size, files })
}

pub(crate) fn patterns_for(projector: Size) -> Result<Patterns> {
    Patterns::new(projector).map_err(|cause| Error::Options(cause.to_string()))
}
