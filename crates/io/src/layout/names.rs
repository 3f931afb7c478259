//! Images that a camera file lists by name: finding them, and numbering their views.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::dtu_official;
use super::folder::{Folder, number, stem};
use crate::Result;
use crate::format::picture;

/// Finds files by relative names, in any case and with either kind of slash. Lists each folder once.
#[derive(Default)]
pub(super) struct Finder {
    listings: BTreeMap<PathBuf, Option<Folder>>,
}

impl Finder {
    pub fn file(&mut self, base: &Path, name: &str) -> Option<PathBuf> {
        let path = base.join(name.replace('\\', "/").trim_start_matches("./"));
        if path.is_file() {
            return Some(path);
        }
        let parent = path.parent()?;
        let listing = self.listings.entry(parent.into()).or_insert_with(|| Folder::list(parent).ok());
        listing.as_ref()?.file(&path.file_name()?.to_string_lossy()).map(Path::to_owned)
    }
}

/// The name without its folders.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}

pub(super) fn without_extension(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, extension)| !extension.contains(['/', '\\'])).map_or(name, |(stem, _)| stem)
}

/// The id of each name's view, and a sentence on how they came about.
///
/// Names that are all distinct numbers, or DTU's, keep their identity when some views are dropped.
pub(super) fn view_ids(names: &[&str]) -> (Vec<u32>, &'static str) {
    let own_id = |name: &&str| {
        let name = last_part(name).to_lowercase();
        let stem = without_extension(&name);
        number(stem.trim_end_matches("_rgb")).or_else(|| Some(dtu_official::parse_image_name(&name)?.0))
    };
    if let Some(ids) = names.iter().map(own_id).collect::<Option<Vec<u32>>>()
        && ids.iter().collect::<BTreeSet<_>>().len() == ids.len()
    {
        return (ids, "View ids come from the numbers in the images' names.");
    }
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_cached_key(|&index| natural_key(names[index]));
    let mut ids = vec![0; names.len()];
    (0..).zip(order).for_each(|(id, index)| ids[index] = id);
    (ids, "View ids count the images from 0, in order of name.")
}

/// The images in a folder, in [natural](natural_key) order. Hidden files are left out.
pub fn image_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = Folder::list(folder)?;
    let mut images: Vec<_> = folder.files().filter(|(name, _)| stem(name, picture::EXTENSIONS).is_some()).collect();
    images.sort_by_cached_key(|(name, _)| natural_key(name));
    Ok(images.into_iter().map(|(_, path)| path.to_owned()).collect())
}

/// Sorts `a9` before `a10`.
pub fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let lower = name.to_lowercase();
    let runs = lower.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        let significant = &run[run.iter().take_while(|byte| **byte == b'0').count()..];
        (if run[0].is_ascii_digit() { significant.len() } else { usize::MAX }, significant.to_vec())
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_kept_and_other_names_are_counted() {
        assert_eq!(view_ids(&["images/0007.PNG", "0002.png"]).0, [7, 2]);
        assert_eq!(view_ids(&["rect_023_3_r5000.png", "rect_001_3_r5000.png"]).0, [22, 0]);
        assert_eq!(view_ids(&["a10.jpg", "A9.jpg", "a011.jpg"]).0, [1, 0, 2]);
        assert_eq!(view_ids(&["right/0.jpg", "left/0.jpg"]).0, [1, 0]);
    }
}
