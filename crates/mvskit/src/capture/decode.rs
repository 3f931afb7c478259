//! `capture decode`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_capture::Error as CaptureError;
use mvskit_capture::gray::{self, DecodeOptions, Decoded, Fault, Patterns};
use mvskit_geometry::{Progress, Size};
use mvskit_io::format::pfm;
use mvskit_io::format::photo::Photo;
use rayon::prelude::*;
use serde::Serialize;

use super::images::{ImageFolder, file_name};
use super::patterns::patterns_for;
use crate::files::check_outputs;
use crate::{Error, Result};

/// What [`decode`] found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DecodeReport {
    /// The map of the projector's columns.
    pub columns: PathBuf,
    /// The map of its rows.
    pub rows: PathBuf,
    /// The size of the photographs, and of the maps.
    pub size: Size,
    /// What became of the pixels.
    #[serde(flatten)]
    pub summary: gray::Summary,
    /// How long it took.
    pub seconds: DecodeSeconds,
}

/// Wall times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct DecodeSeconds {
    /// From files to photographs in memory.
    pub reading: f64,
    /// From those to the maps in memory.
    pub decoding: f64,
}

/// Decodes one camera's photographs of the patterns, and writes `column.pfm` and `row.pfm` in the folder `output`.
///
/// ```no_run
/// use mvskit::capture::{DecodeOptions, decode};
/// use mvskit::geometry::Size;
///
/// let (photos, projector) = ("rig/scans/002/left".as_ref(), Size::new(640, 480));
/// let report = decode(photos, projector, "decoded".as_ref(), &DecodeOptions::default(), &mvskit::Silent)?;
/// println!("{}", report.columns.display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn decode(
    folder: &Path,
    projector: Size,
    output: &Path,
    options: &DecodeOptions,
    progress: &dyn Progress,
) -> Result<DecodeReport> {
    let patterns = patterns_for(projector)?;
    options.check().map_err(|cause| Error::Options(cause.to_string()))?;
    let [columns, rows] = ["column.pfm", "row.pfm"].map(|name| output.join(name));
    check_outputs([columns.as_path(), &rows], [])?;
    let (folder, mut seconds) = (ImageFolder::open(folder)?, DecodeSeconds::default());
    progress.stage("Decoding", folder.files.len() as u64);
    let Decoded { maps, summary } = decode_folder(&folder, &patterns, options, &mut seconds, progress)?;
    // A new map must not be left beside the other's old one.
    for earlier in [&columns, &rows].into_iter().filter(|path| path.is_file()) {
        std::fs::remove_file(earlier).map_err(mvskit_io::Error::writing(earlier))?;
    }
    [&columns, &rows].par_iter().zip(&maps).try_for_each(|(path, map)| pfm::write(path, map))?;
    Ok(DecodeReport { columns, rows, size: folder.size, summary, seconds })
}

/// Adds to `seconds`, and advances `progress` by one for each photograph.
pub(super) fn decode_folder(
    folder: &ImageFolder,
    patterns: &Patterns,
    options: &DecodeOptions,
    seconds: &mut DecodeSeconds,
    progress: &dyn Progress,
) -> Result<Decoded> {
    if folder.files.len() < patterns.count() {
        check_numbers(folder, patterns)?;
    }
    let (start, mut reading) = (Instant::now(), 0.0);
    let load = |range: Range<usize>| {
        let (start, some) = (Instant::now(), ImageFolder { files: folder.files[range].into(), ..folder.clone() });
        let photos = some.map(progress, |_, photo| Ok(photo))?;
        reading += start.elapsed().as_secs_f64();
        Ok::<_, Error>(photos.into_par_iter().map(Photo::into_grey).collect())
    };
    let decoded = gray::decode(patterns, folder.files.len(), options, load).map_err(|error| match error {
        Error::Capture(cause) => named(cause, folder, patterns),
        other => other,
    })?;
    seconds.reading += reading;
    seconds.decoding += start.elapsed().as_secs_f64() - reading;
    Ok(decoded)
}

/// The text before a name's last number, its digits, and the text after it.
fn split_number(name: &str) -> Option<(&str, &str, &str)> {
    let end = name.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let start = name[..end].trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
    Some((&name[..start], &name[start..end], &name[end..]))
}

/// Names the missing photographs, if gaps in the numbers of the others account for all of them.
fn check_numbers(folder: &ImageFolder, patterns: &Patterns) -> Result<()> {
    let names: Vec<_> = folder.files.iter().map(|file| file_name(file)).collect();
    let numbered = || {
        let numbers: Vec<usize> = names.iter().map(|name| split_number(name)?.1.parse().ok()).collect::<Option<_>>()?;
        let (before, digits, after) = split_number(&names[0])?;
        let is_whole = numbers.last()?.checked_sub(numbers[0])? == patterns.count() - 1;
        let absent =
            patterns.frames().enumerate().filter(|(index, _)| is_whole && !numbers.contains(&(numbers[0] + index)));
        let name =
            |(index, frame)| format!("{before}{:0width$}{after} ({frame})", numbers[0] + index, width = digits.len());
        Some(absent.map(name).collect::<Vec<_>>()).filter(|absent| !absent.is_empty())
    };
    let Some(absent) = numbered() else { return Ok(()) };
    let cause = format!("it lacks {}", mvskit_io::layout::some_of(absent.into_iter()));
    Err(mvskit_io::Error::invalid(&folder.path, cause, "Restore it, or photograph the patterns again").into())
}

/// The error, with the photographs' names in place of their numbers.
fn named(error: CaptureError, folder: &ImageFolder, patterns: &Patterns) -> Error {
    let name = |index: usize| file_name(&folder.files[index]);
    let describe = |fault: Fault| match patterns.frame(fault.place()) {
        Some(frame) if !matches!(fault, Fault::NotPlain { .. }) => {
            format!("{}, where {frame} is due", fault.describe(&name))
        }
        _ => fault.describe(&name),
    };
    let order =
        "Give one photograph of each image of `mvskit capture patterns`, in its order by name and with one exposure";
    let (cause, fix) = match error {
        CaptureError::Sequence(fault) => (describe(fault), order.to_owned()),
        CaptureError::FrameCount { count, expected, projector, fault } => {
            let counts = format!("it has {count} images, but a projector of {projector} has {expected} patterns");
            let clue = match fault {
                Some(Fault::NotPlain { index, likely, .. }) if count + 1 == expected && likely == index + 1 => {
                    format!(": the black image is missing after {}", name(likely))
                }
                Some(Fault::NotPlain { index, is_white: true, .. }) if count + 1 == expected => {
                    format!(": the white image is missing after {}", name(index))
                }
                Some(fault) => format!(". The first to go wrong: {}", describe(fault)),
                None => String::new(),
            };
            (counts + &clue, format!("{order}, and give --projector the size that they were made for"))
        }
        other => return Error::on(&folder.path)(other),
    };
    mvskit_io::Error::invalid(&folder.path, cause, fix).into()
}
