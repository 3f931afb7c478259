//! Telling from a reconstruction's path which scan it is of.

use std::path::{Component, Path};

use super::is_scan;
use crate::{Error, Result};

/// Words whose number counts something else, as in `epoch020.ply`.
const COUNTERS: &str = "batch block cam camera checkpoint chunk ckpt conf depth e ep epoch exp frag fragment frame grid \
                        image img it iter iteration level lod n part r res resolution run s sample seed size step t \
                        th thresh threshold tile trial tsdf v version view vox voxel";

/// The scan that a path names, if any. A path that names two is an error.
///
/// - `scan24`, `scan_024` or `dtu_scan24` counts in any folder or file name.
/// - Three digits before a lighting count, as in `mvsnet004_l3.ply` and `tola001_l3_surf_11_trim_8.ply`.
/// - So does a file name of one word and three digits, such as `cloud001.ply`, unless it reads as an iteration or a
///   resolution, as `epoch020.ply` and `mesh_100.ply` do.
///
/// Numbers that are not DTU's are ignored. The working folder counts only if a relative path names no scan itself.
pub fn scan_from_path(path: &Path) -> Result<Option<u32>> {
    let mut evidence = mentions(path);
    if evidence.is_empty() {
        evidence = std::path::absolute(path).map(|path| mentions(&path)).unwrap_or_default();
    }
    let Some((scan, name)) = evidence.first() else { return Ok(None) };
    match evidence.iter().find(|(other, _)| other != scan) {
        None => Ok(Some(*scan)),
        Some((other, other_name)) => {
            let cause = format!("`{name}` says that it is scan {scan}, but `{other_name}` says scan {other}");
            Err(Error::invalid(path, cause, "Say which with --scan"))
        }
    }
}

/// Each scan that is named, with the folder or file name that does so.
fn mentions(path: &Path) -> Vec<(u32, String)> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_string_lossy()),
            Component::ParentDir => drop(names.pop()),
            _ => {}
        }
    }
    let mut mentions = Vec::new();
    for (place, name) in names.iter().enumerate() {
        let lower = name.to_ascii_lowercase();
        let is_file = place + 1 == names.len();
        let scans = numbers(&lower).filter_map(|number| number.scan(is_file));
        mentions.extend(scans.filter(|&scan| is_scan(scan)).map(|scan| (scan, name.to_string())));
    }
    mentions
}

/// A run of digits in a name.
struct Number<'a> {
    before: &'a str,
    digits: &'a str,
    after: &'a str,
}

fn numbers(name: &str) -> impl Iterator<Item = Number<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + name[end..].find(|letter: char| letter.is_ascii_digit())?;
        end = name[start..].find(|letter: char| !letter.is_ascii_digit()).map_or(name.len(), |len| start + len);
        Some(Number { before: &name[..start], digits: &name[start..end], after: &name[end..] })
    })
}

impl Number<'_> {
    fn scan(&self, is_file: bool) -> Option<u32> {
        let Self { before, digits, after } = *self;
        let joined = before.strip_suffix(['_', '-', ' ']).unwrap_or(before);
        let word = joined.rsplit(|letter: char| !letter.is_alphanumeric()).next()?;
        if matches!(word, "scan" | "dtuscan") {
            // Neither `scan3d` nor `scan1.5`.
            let is_decimal = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
            return digits.parse().ok().filter(|_| !after.starts_with(char::is_alphabetic) && !is_decimal);
        }
        if !is_file {
            return None;
        }
        // The method's name may end in a digit, so the scan is the last three.
        let scan = digits.get(digits.len().checked_sub(3)?..)?.parse().ok()?;
        let is_lighting =
            matches!(after.as_bytes(), [b'_', b'l', b'0'..=b'7'] | [b'_', b'l', b'0'..=b'7', b'_' | b'.', ..]);
        if is_lighting || (before == "stl" && after.starts_with("_total")) {
            return Some(scan);
        }
        let is_word_and_number = word == joined && digits.len() == 3 && matches!(after, ".ply" | ".obj");
        let is_name = !word.is_empty()
            && word.chars().all(char::is_alphabetic)
            && !COUNTERS.split(' ').any(|counter| counter == word);
        // 64 and 128 are common grid sizes.
        let is_scan_like = (digits.starts_with('0') || joined == before) && !matches!(scan, 64 | 128);
        (is_word_and_number && is_name && is_scan_like).then_some(scan)
    }
}
