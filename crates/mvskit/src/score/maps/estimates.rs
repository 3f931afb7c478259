//! Which of a method's files belongs to which scene and view.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use mvskit_geometry::{Progress, Size};
use mvskit_io::Error as IoError;
pub use mvskit_io::layout::some_of;
use mvskit_io::layout::{Found, OpenOptions, Opened, find_scenes};
use mvskit_scene::View;
use mvskit_score::Mean;

use super::{Notes, SceneViews, mean_of};
use crate::Result;
use crate::score::walk::files_below;

/// What tells one kind of estimate from the other files that methods write beside it.
pub struct Kind {
    pub extensions: &'static [&'static str],
    /// If some files are in a folder of such a name, the others are ignored. The first name that occurs decides.
    pub folders: &'static [&'static str],
    /// If some names have no other words than these, the others are ignored.
    pub words: &'static [&'static str],
}

/// `path` if it is a file, and otherwise the files below it that have one of `extensions`, in order.
pub fn list(path: &Path, extensions: &[&str], progress: &dyn Progress) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let files = files_below(path, extensions, progress)?;
    if files.is_empty() {
        let cause = format!("it holds no {} file", extensions.join(", "));
        return Err(IoError::invalid(path, cause, "Give the folder that the method wrote to").into());
    }
    Ok(files)
}

/// What in a file's path may name its scene.
#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    /// The file is the scene's only one, so its own name counts.
    NameOrFolder,
    /// The file's own name is its view's.
    Folder,
}

/// The scenes that some of `files`, found at `path`, belong to, each with those files.
pub fn by_scene<'a>(
    path: &Path,
    files: Vec<PathBuf>,
    scenes: &'a [Found],
    named_by: NamedBy,
) -> Result<Vec<(&'a Found, Vec<PathBuf>)>> {
    if let Some(pair) = scenes.windows(2).find(|pair| pair[0].folder == pair[1].folder) {
        return Err(
            IoError::invalid(&pair[0].folder, "it fits several layouts", "Choose one with --layout NAME").into()
        );
    }
    let (mut owned, mut nameless) = (BTreeMap::<usize, Vec<PathBuf>>::new(), Vec::new());
    let mut owners = HashMap::new();
    for file in files {
        let absolute = std::path::absolute(&file).map_err(IoError::reading(&file))?;
        let naming =
            if named_by == NamedBy::Folder { absolute.with_file_name("") } else { absolute.with_extension("") };
        match owners.entry(naming).or_insert_with_key(|naming| owners_of(naming, scenes)).as_deref() {
            None => nameless.push(file),
            Some([]) => {}
            Some([only]) => owned.entry(*only).or_default().push(file),
            Some([first, second, ..]) => {
                let cause = format!("it could be for {} or for {}", scenes[*first].name, scenes[*second].name);
                return Err(
                    IoError::invalid(&file, cause, "Give the --reference folder that holds only one of them").into()
                );
            }
        }
    }
    let needs_no_name = scenes.len() == 1 && (named_by == NamedBy::Folder || path.is_file());
    if owned.is_empty() && needs_no_name && !nameless.is_empty() {
        owned.insert(0, nameless);
    }
    if owned.is_empty() {
        let cause = format!(
            "nothing in it is named after a scene of the reference ({})",
            some_of(scenes.iter().map(|scene| &scene.name))
        );
        return Err(IoError::invalid(
            path,
            cause,
            "Give one scene's estimate with that scene as --reference, or name each after its scene",
        )
        .into());
    }
    Ok(owned.into_iter().map(|(index, files)| (&scenes[index], files)).collect())
}

/// The scenes that the deepest telling part of `path` names best. `None` if no part tells.
fn owners_of(path: &Path, scenes: &[Found]) -> Option<Vec<usize>> {
    let parts: Vec<String> = path.iter().map(|part| part.to_string_lossy().to_lowercase()).collect();
    (1..=parts.len()).rev().find_map(|len| {
        let scan = parts[len - 1].rsplit_once("scan").and_then(|(_, rest)| {
            rest.trim_start_matches(['_', '-'])
                .split(|letter: char| !letter.is_ascii_digit())
                .next()?
                .parse::<u32>()
                .ok()
        });
        let agreement = |scene: &Found| {
            let names = scene.name.rsplit('/').zip(parts[..len].iter().rev());
            let shared = names.take_while(|(name, part)| name.to_lowercase() == **part).count();
            shared.max(usize::from(scan.is_some() && scan == scene.scan))
        };
        let best = scenes.iter().map(agreement).max().filter(|&best| best > 0);
        let is_another_scan = scan.is_some() && scenes.iter().all(|scene| scene.scan.is_some());
        (best.is_some() || is_another_scan)
            .then(|| (0..scenes.len()).filter(|&index| Some(agreement(&scenes[index])) == best).collect())
    })
}

impl Notes<'_> {
    /// Records the `scenes` that the folder at `path` has nothing for.
    pub(super) fn note_missing<T>(&mut self, path: &Path, scenes: &[Found], present: &[(&Found, T)]) {
        let absent = scenes.iter().filter(|scene| path.is_dir() && present.iter().all(|(other, _)| other != scene));
        self.missing = absent.map(|scene| scene.name.clone()).collect();
        if !self.missing.is_empty() {
            let (names, count, total) = (some_of(&self.missing), present.len(), scenes.len());
            self.warn(format!(
                "{} has nothing for {names}: the mean is of {count} of the {total} scenes",
                path.display()
            ));
        }
    }
}

/// One scene's `files` by view id: that of the scene's image or depth map of the same name, or the number in the name.
pub fn by_view(mut files: Vec<PathBuf>, kind: &Kind, opened: &Opened) -> Result<BTreeMap<u32, PathBuf>> {
    let first = files.first().cloned().unwrap_or_default();
    let is_in = |file: &PathBuf, name: &str| {
        file.parent().and_then(Path::file_name).is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    if let Some(name) = kind.folders.iter().find(|name| files.iter().any(|file| is_in(file, name))) {
        files.retain(|file| is_in(file, name));
    }
    let own_files = opened
        .files
        .iter()
        .flat_map(|(&id, files)| files.image.iter().chain(&files.depth).map(move |path| (stem(path), id)));
    let ids: HashMap<String, u32> = own_files.collect();
    let mut candidates: Vec<(u32, bool, PathBuf)> = Vec::new();
    for file in files {
        let name = stem(&file);
        // As in `0001.png.output.npy`.
        let prefixes = name.rmatch_indices('.').map(|(dot, _)| name.split_at(dot));
        let same_name =
            std::iter::once((name.as_str(), "")).chain(prefixes).find_map(|(own, rest)| Some((*ids.get(own)?, rest)));
        if let Some((id, rest)) = same_name.or_else(|| numbered(&name)) {
            let mut words = rest.split(|letter: char| !letter.is_alphabetic());
            candidates.push((id, words.all(|word| word.is_empty() || kind.words.contains(&word)), file));
        }
    }
    let any_plain = candidates.iter().any(|(_, plain, _)| *plain);
    let mut views = BTreeMap::new();
    for (id, _, file) in candidates.into_iter().filter(|(_, plain, _)| *plain == any_plain) {
        if let Some(other) = views.insert(id, file.clone()) {
            let cause = format!("it and {} are both for view {id}", other.display());
            return Err(IoError::invalid(&file, cause, "Give a folder with one file for each view of a scene").into());
        }
    }
    if views.is_empty() {
        let fix = "Name each file by its view's number, from 0, or as the scene names that view's image";
        return Err(IoError::invalid(&first, "its name does not say which view it is for", fix).into());
    }
    Ok(views)
}

/// Whether `file` is named as the scene, or DTU, names view `id`, rather than by a bare number.
pub fn has_own_name(file: &Path, id: u32, opened: &Opened) -> bool {
    let name = stem(file);
    let mut own = opened.files.get(&id).into_iter().flat_map(|files| files.image.iter().chain(&files.depth));
    name.starts_with("rect_")
        || own.any(|own| name.strip_prefix(&stem(own)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

/// Keeps the `wanted` views, all of which must be there. Every view that is kept must be one of the scene's.
pub fn select(views: &mut BTreeMap<u32, PathBuf>, wanted: Option<&[u32]>, path: &Path, opened: &Opened) -> Result<()> {
    if let Some(wanted) = wanted {
        let absent: Vec<&u32> = wanted.iter().filter(|id| !views.contains_key(id)).collect();
        if !absent.is_empty() || wanted.is_empty() {
            let cause =
                format!("it lacks views that are to be scored ({}) for {}", some_of(absent), opened.folder.display());
            return Err(IoError::invalid(path, cause, "Add them, named by their numbers from 0").into());
        }
        let wanted: std::collections::HashSet<&u32> = wanted.iter().collect();
        views.retain(|id, _| wanted.contains(id));
    }
    match views.iter().find(|(id, _)| opened.scene.view(**id).is_none()) {
        Some((id, file)) => {
            let cause = format!("it is for view {id}, which {} does not have", opened.folder.display());
            Err(IoError::invalid(file, cause, "Number views from 0, or choose some with --views").into())
        }
        None => Ok(()),
    }
}

/// The view that a name's only number gives, and the name if it may have other words. DTU's names count from 1.
fn numbered(name: &str) -> Option<(u32, &str)> {
    let mut numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let number: u32 = numbers.next()?.parse().ok()?;
    if name.starts_with("rect_") {
        return Some((number.checked_sub(1)?, name));
    }
    numbers.next().is_none().then_some((number, name))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// An opened scene, and the estimate of each view that is to be scored.
pub struct Paired {
    pub name: String,
    pub opened: Opened,
    pub views: Vec<(u32, PathBuf)>,
}

/// Opens the scenes of `reference` that `path` has estimates for. `choose` may change each one's views.
pub(super) fn pair_views(
    path: &Path,
    reference: &Path,
    kind: &Kind,
    open: &OpenOptions,
    notes: &mut Notes,
    choose: impl Fn(&mut BTreeMap<u32, PathBuf>, &mut Opened) -> Result<()>,
) -> Result<Vec<Paired>> {
    let found = find_scenes(reference, open)?;
    let matched = by_scene(path, list(path, kind.extensions, notes.progress)?, &found, NamedBy::Folder)?;
    notes.note_missing(path, &found, &matched);
    // Views that are not scored may still be a scored view's neighbours.
    let whole = OpenOptions { views: None, ..open.clone() };
    let pair = |(scene, files): (&Found, Vec<PathBuf>)| {
        let mut opened = scene.open(&whole, notes.progress)?;
        let mut views = by_view(files, kind, &opened)?;
        choose(&mut views, &mut opened)?;
        Ok(Paired { name: scene.name.clone(), opened, views: views.into_iter().collect() })
    };
    matched.into_iter().map(pair).collect()
}

impl Paired {
    /// The estimates, and all of the scene's own files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let own =
            self.opened.files.values().flat_map(|files| {
                [&files.image, &files.depth, &files.mask].into_iter().flatten().chain([&files.camera])
            });
        own.chain(self.views.iter().map(|(_, file)| file)).map(PathBuf::as_path)
    }

    pub fn view(&self, id: u32) -> &View {
        self.opened.scene.view(id).expect("only the scene's own views are selected")
    }

    pub fn scored<V, S: Mean>(
        &self,
        views: Vec<V>,
        warnings: Vec<String>,
        score: impl Fn(&V) -> &S,
    ) -> SceneViews<V, S> {
        let mean = mean_of(&views, score);
        SceneViews { scene: self.name.clone(), assumptions: self.opened.assumptions.clone(), warnings, views, mean }
    }
}

/// Whether two sizes can show the same whole frame: their shapes differ by less than a pixel of the smaller.
pub fn same_shape(first: Size, second: Size) -> bool {
    let larger = if first.area() > second.area() { first } else { second };
    (first.width * second.height).abs_diff(second.width * first.height) < larger.width.max(larger.height)
}
