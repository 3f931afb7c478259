//! The files of scanned clouds, which say in a comment where they were scanned from.

use std::path::{Path, PathBuf};

use glam::DVec3;
use mvskit_geometry::PointCloud;
use mvskit_io::format::ply;
use mvskit_io::layout::natural_key;

use super::images::file_name;
use crate::files::extension;
use crate::{Error, Result};

const SCANNER: &str = "scanner_mm";

pub fn write_scan(path: &Path, cloud: &PointCloud, scanner_mm: DVec3) -> Result<()> {
    let DVec3 { x, y, z } = scanner_mm;
    Ok(ply::write_commented(path, cloud, &format!("{SCANNER} {x} {y} {z}"))?)
}

/// Where a cloud was scanned from, if it says so.
pub fn read_scanner(path: &Path) -> Result<Option<DVec3>> {
    let comments = ply::read_comments(path)?;
    let Some(text) = comments.iter().find_map(|comment| comment.strip_prefix(SCANNER)) else { return Ok(None) };
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[x, y, z]) if DVec3::new(x, y, z).is_finite() => Ok(Some(DVec3::new(x, y, z))),
        _ => {
            let cause = format!("its comment `{SCANNER}` is not followed by three numbers");
            Err(mvskit_io::Error::invalid(path, cause, format!("Write it as `comment {SCANNER} 10.5 -400 350`")).into())
        }
    }
}

/// The number in a file's or a folder's name, if it has exactly one.
pub fn number_in_name(path: &Path) -> Option<u32> {
    let name = file_name(path);
    let mut numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.next().filter(|_| numbers.next().is_none())?.parse().ok()
}

/// `paths`, with each folder replaced by its PLY files, and each file once.
pub fn cloud_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        mvskit_io::check_finished(path)?;
        let entries = path.read_dir().map_err(mvskit_io::Error::reading(path))?.flatten().map(|entry| entry.path());
        let is_cloud = |file: &PathBuf| extension(file) == "ply" && !file_name(file).starts_with('.');
        let mut inside: Vec<_> = entries.filter(is_cloud).collect();
        if inside.is_empty() {
            let fix = "Give the folder that `mvskit capture scan` wrote";
            return Err(mvskit_io::Error::invalid(path, "it has no PLY file", fix).into());
        }
        inside.sort_by_cached_key(|file| natural_key(&file_name(file)));
        files.extend(inside);
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    if files.is_empty() { Err(Error::Options("no cloud is named. Give at least one".into())) } else { Ok(files) }
}
