//! Finding DTU's files from a folder near them.
//!
//! The search passes only through folders that DTU's archives unpack to. It therefore stays quick, and never strays
//! into another copy of the data set that lies beside the one it was given.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The folders on the way to the scoring files, as [`simplified`] spells them.
const ON_THE_WAY: [&str; 5] = ["sampleset", "mvsdata", "points", "stl", "obsmask"];
/// The archives' other folders, which lead up to those.
const ASIDE: [&str; 8] = ["rectified", "cleaned", "calibration", "cal", "scan", "surfaces", "pointsmvs", "results"];
/// As in `SampleSet/SampleSet/MVS Data/Points/stl`.
const MAX_DEPTH: usize = 5;

type Found<const N: usize> = [Option<PathBuf>; N];

/// The files with these names, in any case: around `dataset`, or else one folder below it, or else one above.
pub fn find<const N: usize>(dataset: &Path, names: &[String; N]) -> Result<Found<N>> {
    std::fs::read_dir(dataset).map_err(Error::reading(dataset))?;
    let mut found = [const { None }; N];
    let mut top = dataset.to_owned();
    descend(&top, names, &mut found);
    while found.contains(&None)
        && let Some((parent, name)) = parent(&top)
        && ON_THE_WAY.iter().chain(&ASIDE).any(|known| *known == simplified(&name))
    {
        top = parent;
        descend(&top, names, &mut found);
    }
    if found.iter().any(Option::is_some) {
        return Ok(found);
    }
    for child in entries(dataset).filter(|child| child.is_dir()) {
        let mut below = [const { None }; N];
        descend(&child, names, &mut below);
        for (found, below) in found.iter_mut().zip(below) {
            match (&found, below) {
                (Some(first), Some(second)) if first.canonicalize().ok() != second.canonicalize().ok() => {
                    let cause = format!("it holds both {} and {}", first.display(), second.display());
                    return Err(Error::invalid(dataset, cause, "Give --dataset the folder of the copy to use"));
                }
                (None, below) => *found = below,
                _ => {}
            }
        }
    }
    if found.iter().all(Option::is_none)
        && let Some((parent, _)) = parent(dataset)
    {
        descend(&parent, names, &mut found);
    }
    Ok(found)
}

/// Fills the gaps in `found` from `root` and the archives' folders under it, nearest first.
fn descend<const N: usize>(root: &Path, names: &[String; N], found: &mut Found<N>) {
    let mut level = vec![root.to_owned()];
    for _ in 0..=MAX_DEPTH {
        for path in std::mem::take(&mut level).iter().flat_map(|folder| entries(folder)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(index) = names.iter().position(|wanted| wanted.eq_ignore_ascii_case(&name)) {
                found[index].get_or_insert(path);
            } else if ON_THE_WAY.contains(&simplified(&name).as_str()) && is_plain(&name) {
                level.push(path);
            }
        }
    }
}

/// `Points2` or `ObsMask (1)` may be a variant of the data, so is never entered unasked.
fn is_plain(name: &str) -> bool {
    !name.contains(|letter: char| letter.is_ascii_digit() || letter == '.')
}

/// A folder's content in order, and nothing if it cannot be listed.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}

/// The folder above `folder`, and `folder`'s name in it.
fn parent(folder: &Path) -> Option<(PathBuf, String)> {
    let is_spelt_out = folder.file_name().is_some() && folder.parent() != Some(Path::new(""));
    let folder = match folder.file_name() {
        _ if is_spelt_out => folder.to_owned(),
        Some(_) => std::path::absolute(folder).ok()?,
        None => folder.canonicalize().ok()?,
    };
    Some((folder.parent()?.to_owned(), folder.file_name()?.to_string_lossy().into_owned()))
}

/// The letters of a name in lower case, so that `MVS Data` and `mvs_data` are one.
fn simplified(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphabetic()).flat_map(char::to_lowercase).collect()
}
