//! A folder's listing, for finding files whatever their case and padding.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Names are in lower case and in order. Hidden files, such as `.DS_Store` and `._*`, are left out.
#[derive(Debug, Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    files: Vec<(String, PathBuf)>,
    folders: Vec<(String, PathBuf)>,
}

impl Folder {
    pub fn list(path: &Path) -> Result<Self> {
        let mut folder = Self { path: path.into(), files: Vec::new(), folders: Vec::new() };
        for entry in std::fs::read_dir(path).map_err(Error::reading(path))? {
            let entry = entry.map_err(Error::reading(path))?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if name.starts_with('.') || name == "__macosx" {
                continue;
            }
            let kind = entry.file_type().map_err(Error::reading(path))?;
            let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
            if is_folder { &mut folder.folders } else { &mut folder.files }.push((name, entry.path()));
        }
        folder.files.sort_unstable();
        folder.folders.sort_unstable();
        Ok(folder)
    }

    /// The folder's own name, even if its path is `.`.
    pub fn own_name(&self) -> String {
        self.ancestors().next().map(|path| file_name(&path)).unwrap_or_default()
    }

    /// This folder and those above it, as absolute paths. Links are followed only to resolve `..`.
    pub fn ancestors(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let climbs = self.path.components().any(|part| part == std::path::Component::ParentDir);
        let absolute = if climbs { self.path.canonicalize() } else { std::path::absolute(&self.path) };
        std::iter::successors(absolute.ok(), |path| path.parent().map(Path::to_owned))
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.files.iter().map(|(name, path)| (name.as_str(), path.as_path()))
    }

    pub fn folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.folders.iter().map(|(name, path)| (name.as_str(), path.as_path()))
    }

    pub fn file(&self, name: &str) -> Option<&Path> {
        look_up(&self.files, name)
    }

    pub fn has_folder(&self, name: &str) -> bool {
        look_up(&self.folders, name).is_some()
    }

    /// The file `stem` with the first of `extensions` that it has.
    pub fn file_with(&self, stem: &str, extensions: &[&str]) -> Option<&Path> {
        extensions.iter().find_map(|extension| self.file(&format!("{stem}.{extension}")))
    }

    /// The first of these relative paths, with `/` between names, that is a folder.
    pub fn below(&self, candidates: &[&str]) -> Result<Option<Self>> {
        for candidate in candidates {
            let (first, rest) = candidate.split_once('/').unwrap_or((candidate, ""));
            let Some(path) = look_up(&self.folders, first) else { continue };
            let child = Self::list(path)?;
            let found = if rest.is_empty() { Some(child) } else { child.below(&[rest])? };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// As [`Self::below`], from this folder or the nearest of the `levels` above it.
    pub fn nearby(&self, levels: usize, candidates: &[&str]) -> Option<Self> {
        self.ancestors().take(levels + 1).find_map(|path| Self::list(&path).ok()?.below(candidates).ok()?)
    }

    /// The files with one of `extensions` whose stem `id_of` gives an id for. Two for one id is an error.
    pub fn by_id(&self, extensions: &[&str], id_of: impl Fn(&str) -> Option<u32>) -> Result<BTreeMap<u32, PathBuf>> {
        let mut found = BTreeMap::new();
        for (name, path) in self.files() {
            let Some(id) = stem(name, extensions).and_then(&id_of) else { continue };
            if let Some(other) = found.insert(id, path.to_owned()) {
                let cause = format!("{} and {} are both view {id}", file_name(&other), file_name(path));
                return Err(Error::invalid(&self.path, cause, "Move one of them away"));
            }
        }
        Ok(found)
    }

    /// [`Self::by_id`] in the first of `candidates` below this folder. Empty if there is none.
    pub fn by_id_below(
        &self,
        candidates: &[&str],
        extensions: &[&str],
        id_of: impl Fn(&str) -> Option<u32>,
    ) -> Result<BTreeMap<u32, PathBuf>> {
        self.below(candidates)?.map_or(Ok(BTreeMap::new()), |folder| folder.by_id(extensions, id_of))
    }
}

fn look_up<'a>(entries: &'a [(String, PathBuf)], name: &str) -> Option<&'a Path> {
    let name = name.to_lowercase();
    let index = entries.partition_point(|(other, _)| *other < name);
    entries.get(index).filter(|(other, _)| *other == name).map(|(_, path)| path.as_path())
}

/// A lower-case name without its extension, if that is one of `extensions`.
pub(super) fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    name.rsplit_once('.').filter(|(_, extension)| extensions.contains(extension)).map(|(stem, _)| stem)
}

/// The number that is all of `text`.
pub(super) fn number(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// The number between `prefix` and `suffix`, which make up the rest of `text`.
pub(super) fn number_between(prefix: &str, text: &str, suffix: &str) -> Option<u32> {
    number(text.strip_prefix(prefix)?.strip_suffix(suffix)?)
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// The first few of `items`, for a message.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Ascending numbers as runs, such as `0-48, 50`. Only the first few runs are spelt out.
pub fn id_ranges(ids: impl IntoIterator<Item = u32>) -> String {
    let ids: Vec<u32> = ids.into_iter().collect();
    some_of(ids.chunk_by(|id, next| id.checked_add(1) == Some(*next)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    }))
}
