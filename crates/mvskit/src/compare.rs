//! `compare`: tables, tests and a page from result files and published figures.

use std::io::Write;
use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_io::dtu::Split;
use mvskit_io::{MAX_TEXT_BYTES, read_whole, write_atomically};
use mvskit_results::dtu::DtuResult;
use mvskit_results::table::{Format, TableKind, render};
use mvskit_results::{
    CaseId, CompareSettings, Comparison, Method, SavedResult, ScanTags, read_published, read_scan_tags,
};
use serde::{Deserialize, Serialize};

use crate::files::{check_outputs, extension, write_json};
use crate::{Error, Result};

/// What [`compare`] compares, and what it writes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CompareOptions {
    /// The metrics, scans and tests.
    #[serde(flatten)]
    pub settings: CompareSettings,
    /// Only this split's scans, all of which a method needs for a mean.
    pub split: Option<Split>,
    /// A CSV file with a `scan` column and a column for each property of the scenes.
    pub scan_tags: Option<PathBuf>,
    /// How the tables are written.
    pub format: Format,
    /// The tables to write. Default: all, or in CSV the one by scan.
    pub tables: Vec<TableKind>,
    /// Where to save the tables.
    pub output: Option<PathBuf>,
    /// Where to save the page.
    pub html: Option<PathBuf>,
    /// Where to save the inputs as one result. They must be parts of one method's.
    pub merge: Option<PathBuf>,
}

/// What [`compare`] found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CompareReport {
    /// The figures and tests.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The tables, in the chosen format.
    pub text: String,
}

/// Compares result files of any kind, and CSV files of published figures.
///
/// ```
/// use mvskit::compare::{CompareOptions, compare};
/// use mvskit::results::table::Format;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// std::fs::write("published.csv", "method,24,37\nFirst,0.50,0.70\nSecond,0.40,0.60")?;
/// let options = CompareOptions { format: Format::Latex, ..Default::default() };
/// let report = compare(&["published.csv".into()], &options, &mvskit::Silent)?;
/// assert!(report.text.contains(r"\textbf{0.40} & \textbf{0.60} & \textbf{0.50}"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compare(files: &[PathBuf], options: &CompareOptions, progress: &dyn Progress) -> Result<CompareReport> {
    let inputs = files.iter().chain(&options.scan_tags).map(PathBuf::as_path);
    check_outputs(
        [&options.output, &options.html, &options.merge].into_iter().flatten().map(PathBuf::as_path),
        inputs,
    )?;
    if let Some(path) = options.output.iter().chain(&options.html).find(|path| is_json(path)) {
        let fix = "Name another file; --merge saves a result, and --json prints the comparison";
        return Err(Error::Options(format!(
            "cannot write a table or page to {}, which is named like a result. {fix}",
            path.display()
        )));
    }
    if let Some(path) = &options.merge {
        let merged = merge_results(&files.iter().map(|file| read_result(file)).collect::<Result<Vec<_>>>()?, None)?;
        check_keeps_scans(path, &merged)?;
        let report = compare_results(&[SavedResult::of(&path.display().to_string(), &merged)?], options, progress)?;
        write_json(path, &merged)?;
        return Ok(report);
    }
    let mut methods = Vec::new();
    progress.stage("Reading results", files.len() as u64);
    for path in files {
        progress.check()?;
        let (name, bytes) = read(path)?;
        // A pipe has no extension, so its first letter decides.
        let first = bytes.iter().find(|byte| byte.is_ascii_graphic());
        if is_json(path) || first == Some(&b'{') {
            methods.push(Method::of(&SavedResult::parse(&name, &bytes)?)?);
        } else {
            methods.extend(read_published(&name, &bytes)?);
        }
        progress.advance(1);
    }
    compare_methods(methods, options, progress)
}

/// [`compare`] for results in memory: see [`SavedResult::of`] and [`read_result`]. Ignores `options.merge`.
pub fn compare_results(
    results: &[SavedResult],
    options: &CompareOptions,
    progress: &dyn Progress,
) -> Result<CompareReport> {
    compare_methods(results.iter().map(Method::of).collect::<Result<_, _>>()?, options, progress)
}

/// Writes the page for `results`. Its viewer needs error samples, which only saved DTU results hold.
pub fn write_report(results: &[SavedResult], html: &Path, progress: &dyn Progress) -> Result<()> {
    let options = CompareOptions { html: Some(html.into()), ..CompareOptions::default() };
    compare_results(results, &options, progress).map(drop)
}

/// Opens a result file of any kind, whole.
pub fn read_result(path: &Path) -> Result<SavedResult> {
    let (name, bytes) = read(path)?;
    Ok(SavedResult::parse(&name, &bytes)?)
}

/// Joins parts of one method's DTU result, such as the shards of a run, and saves the whole at `output` if given.
///
/// ```no_run
/// use mvskit::compare::{merge_results, read_result};
///
/// let parts = [read_result("shard0.json".as_ref())?, read_result("shard1.json".as_ref())?];
/// let whole = merge_results(&parts, Some("ours.json".as_ref()))?;
/// println!("{:?}", whole.mean);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn merge_results(parts: &[SavedResult], output: Option<&Path>) -> Result<DtuResult> {
    let merged = mvskit_results::merge(parts)?;
    if let Some(output) = output {
        check_outputs([output], parts.iter().map(|part| Path::new(&part.file)))?;
        check_keeps_scans(output, &merged)?;
        write_json(output, &merged)?;
    }
    Ok(merged)
}

/// What an output is about to replace. A pipe is not read, as that would wait for ever.
pub(crate) fn earlier_dtu_result(output: &Path) -> Option<DtuResult> {
    serde_json::from_slice(&read_whole(Some(output).filter(|path| path.is_file())?, MAX_TEXT_BYTES).ok()?).ok()
}

/// `--merge shard*.json` makes the first shard the output, which must not cost that shard's scores.
fn check_keeps_scans(output: &Path, merged: &DtuResult) -> Result<()> {
    let Some(earlier) = earlier_dtu_result(output) else { return Ok(()) };
    let is_kept =
        |scan: u32| earlier.header.label == merged.header.label && merged.scans.iter().any(|kept| kept.scan == scan);
    match earlier.scans.iter().find(|scan| !is_kept(scan.scan)) {
        Some(lost) => Err(Error::Options(format!(
            "cannot write {}, whose score for scan {} would be lost. Name a new file for the merged result",
            output.display(),
            lost.scan
        ))),
        None => Ok(()),
    }
}

fn compare_methods(methods: Vec<Method>, options: &CompareOptions, progress: &dyn Progress) -> Result<CompareReport> {
    let scan_tags = match options.scan_tags.as_deref().map(read).transpose()? {
        Some((name, bytes)) => read_scan_tags(&name, &bytes)?,
        None => ScanTags::new(),
    };
    let mut settings = options.settings.clone();
    if let Some(split) = options.split {
        if !settings.scans.is_empty() {
            return Err(Error::Options("--split and --scans both choose the scans. Give one of them".into()));
        }
        settings.scans = split.scans().iter().map(u32::to_string).collect();
    }
    let mut comparison = Comparison::new(methods, scan_tags, &settings)?;
    for section in &mut comparison.sections {
        let is_listed = |split: &Split| split.scans().into_iter().map(CaseId::Scan).eq(section.cases.iter().cloned());
        section.split = Split::ALL.into_iter().find(is_listed).map(String::from);
    }
    let text = tables(&comparison, options)?;
    comparison.warnings.iter().for_each(|warning| progress.warn(warning));
    if let Some(path) = &options.output {
        write_atomically(path, |out| out.write_all(text.as_bytes()))?;
    }
    if let Some(path) = &options.html {
        write_atomically(path, |out| out.write_all(comparison.page().as_bytes()))?;
    }
    Ok(CompareReport { comparison, text })
}

fn tables(comparison: &Comparison, options: &CompareOptions) -> Result<String> {
    let kinds = match (options.format, &options.tables[..]) {
        (Format::Csv, []) => &[TableKind::Scans],
        (Format::Csv, [_, _, ..]) => {
            return Err(Error::Options("a CSV file holds one table. Give --table once".into()));
        }
        (_, kinds) => kinds,
    };
    let mut tables = comparison.tables();
    tables.retain(|table| kinds.is_empty() || kinds.contains(&table.kind));
    if tables.is_empty() {
        let needs =
            "Tests need two methods of one protocol on two scans, and `types` needs --scene-type or --scan-tags";
        return Err(Error::Options(format!("these results give no such table. {needs}")));
    }
    Ok(render(&tables, options.format))
}

fn is_json(path: &Path) -> bool {
    extension(path) == "json"
}

/// The file's name for messages, and its content.
fn read(path: &Path) -> Result<(String, Vec<u8>)> {
    if path.is_dir() {
        let fix = "Give the files in it, as in FOLDER/*.json";
        return Err(mvskit_io::Error::invalid(path, "it is a folder", fix).into());
    }
    Ok((path.display().to_string(), read_whole(path, MAX_TEXT_BYTES)?))
}

impl From<mvskit_results::Error> for Error {
    fn from(error: mvskit_results::Error) -> Self {
        match error {
            mvskit_results::Error::Options(message) => Self::Options(message),
            other => Self::Results(other),
        }
    }
}
