//! Finding each scan's surface among a method's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use mvskit_geometry::Progress;
use mvskit_io::dtu::{Split, scan_from_path};

use super::ScoreDtuOptions;
use crate::score::walk::files_below;
use crate::{Error, Result};

/// Files that lie beside a method's output and are not it: inputs, Gaussians, references and error clouds.
const BYSTANDERS: &[&str] = &[
    "input.ply",
    "points3D.ply",
    "point_cloud/iteration_*/point_cloud.ply",
    "stl[0-9][0-9][0-9]_total.ply",
    "vis_[0-9][0-9][0-9]_*.ply",
    "scan*_accuracy.ply",
    "scan*_completeness.ply",
];

/// The surface of each scan that `options` asks for. Any doubt is an error.
pub fn surfaces_by_scan(
    paths: &[PathBuf],
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<BTreeMap<u32, PathBuf>> {
    let Some(first_path) = paths.first() else {
        return Err(Error::Options("give a cloud, a mesh or a folder to score".into()));
    };
    let wanted: BTreeSet<u32> = options.split.map_or_else(|| options.scans.clone(), Split::scans).into_iter().collect();
    let only = wanted.first().copied().filter(|_| wanted.len() == 1);
    let pattern = options.pattern.as_deref().map(|text| {
        Pattern::new(&format!("**/{text}"))
            .map_err(|error| Error::Options(format!("--pattern `{text}`: {}", error.msg)))
    });
    let pattern = pattern.transpose()?;

    let mut candidates: BTreeMap<u32, BTreeSet<PathBuf>> = BTreeMap::new();
    let mut unnamed = Vec::new();
    for path in paths {
        if path.metadata().map_err(mvskit_io::Error::reading(path))?.is_dir() {
            for file in surfaces_below(path, pattern.as_ref(), progress)? {
                // A path that names two scans is settled by asking for one.
                match scan_from_path(&file).or_else(|conflict| only.map(|_| None).ok_or(conflict))? {
                    Some(scan) => drop(candidates.entry(scan).or_default().insert(file)),
                    None => unnamed.push(file),
                }
            }
            continue;
        }
        let scan = match only {
            Some(scan) if paths.len() == 1 => scan,
            _ => scan_from_path(path)?
                .or(only)
                .ok_or_else(|| invalid(path, "the path names no scan".into(), "Give --scan N"))?,
        };
        candidates.entry(scan).or_default().insert(path.clone());
    }
    if let Some(scan) = only.filter(|_| candidates.is_empty() && !unnamed.is_empty()) {
        candidates.insert(scan, unnamed.drain(..).collect());
    }
    candidates.retain(|scan, _| wanted.is_empty() || wanted.contains(scan));

    let missing: Vec<String> =
        wanted.iter().filter(|scan| !candidates.contains_key(scan)).map(u32::to_string).collect();
    if !missing.is_empty() {
        let cause =
            format!("{} of the {} scans have no PLY or OBJ file: {}", missing.len(), wanted.len(), missing.join(", "));
        return Err(invalid(
            first_path,
            cause,
            "Add them, or leave out --split and --scan to score the scans that are there",
        ));
    }
    if candidates.is_empty() {
        let cause = "it holds no PLY or OBJ file whose path names a scan, as scan24/mesh.ply and mvsnet024_l3.ply do";
        return Err(invalid(first_path, cause.into(), "Check the folder and --pattern, or give --scan N"));
    }
    if let Some(example) = unnamed.first().filter(|_| wanted.is_empty()) {
        progress.warn(&format!(
            "left out {} files whose paths name no scan, such as {}",
            unnamed.len(),
            example.display()
        ));
    }
    let choose = |(scan, mut files): (u32, BTreeSet<PathBuf>)| {
        let listed: String = files.iter().take(12).map(|file| format!("\n  {}", file.display())).collect();
        let example = files.last().map(|last| own_ending(last, &files)).unwrap_or_default();
        let ambiguous = || {
            let fix = format!("Choose with --pattern, such as --pattern '{example}'. They are:");
            invalid(first_path, format!("several files are of scan {scan}"), &format!("{fix}{listed}"))
        };
        files.pop_first().filter(|_| files.is_empty()).map(|file| (scan, file)).ok_or_else(ambiguous)
    };
    candidates.into_iter().map(choose).collect()
}

/// A pattern for the shortest end of `file`'s path that no other of `files` shares, with any scan's number in it.
fn own_ending(file: &Path, files: &BTreeSet<PathBuf>) -> String {
    let parts: Vec<_> = file.iter().collect();
    let endings = (0..parts.len()).rev().map(|start| parts[start..].iter().collect::<PathBuf>());
    let mut own = endings.filter(|ending| files.iter().filter(|other| other.ends_with(ending)).count() == 1);
    let part = |part: &std::ffi::OsStr| match scan_from_path(Path::new(part)) {
        Ok(Some(_)) => {
            let text = Pattern::escape(&part.to_string_lossy());
            let start = text.find(|letter: char| letter.is_ascii_digit()).unwrap_or(0);
            format!("{}*{}", &text[..start], text[start..].trim_start_matches(|letter: char| letter.is_ascii_digit()))
        }
        _ => Pattern::escape(&part.to_string_lossy()),
    };
    own.next().unwrap_or_default().iter().map(part).collect::<Vec<_>>().join("/")
}

fn invalid(path: &Path, cause: String, fix: &str) -> Error {
    mvskit_io::Error::invalid(path, cause, fix).into()
}

fn surfaces_below(folder: &Path, pattern: Option<&Pattern>, progress: &dyn Progress) -> Result<Vec<PathBuf>> {
    let how = MatchOptions { case_sensitive: false, require_literal_separator: true, ..MatchOptions::new() };
    let bystanders: Vec<Pattern> = BYSTANDERS.iter().flat_map(|text| Pattern::new(&format!("**/{text}"))).collect();
    let mut files = files_below(folder, &["ply", "obj"], progress)?;
    files.retain(|path| {
        let matches = |pattern: &Pattern| pattern.matches_path_with(path.strip_prefix(folder).unwrap_or(path), how);
        pattern.map_or_else(|| !bystanders.iter().any(matches), matches)
    });
    Ok(files)
}
