//! Finding the scenes at or below a path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use serde::Serialize;

use super::assemble::Reading;
use super::folder::{Folder, file_name, number, some_of};
use super::{Layout, OpenOptions, Opened, Scan, dtu_copies, dtu_official};
use crate::format::picture;
use crate::{Error, Result, check_finished};

/// Enough for `DTU/SampleSet/MVS Data/Rectified/scan1`.
const MAX_DEPTH: usize = 5;
/// A path with more folders than this below it, outside scenes, is not a data set.
const MAX_FOLDERS: usize = 100_000;

/// A folder that holds a scene.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Found {
    /// The folder.
    pub folder: PathBuf,
    /// Its path from where the search began, with `/` between names; its own name if the search began in it.
    pub name: String,
    /// The number in its name, as in `scan24`.
    pub scan: Option<u32>,
    /// How it is laid out.
    pub layout: Layout,
    /// The camera file, if the search began at one: a folder can hold several.
    #[serde(skip)]
    pub(super) file: Option<PathBuf>,
}

impl Found {
    /// Reads this scene. `options.scan` and `options.layout` play no part.
    pub fn open(&self, options: &OpenOptions, progress: &dyn Progress) -> Result<Opened> {
        let mut reading = Reading::new(self, options, progress)?;
        let frames = self.layout.read(&mut reading)?;
        reading.assemble(frames)
    }

    fn is(&self, scan: &Scan) -> bool {
        match scan {
            Scan::Number(wanted) => self.scan == Some(*wanted),
            Scan::Name(name) => {
                let ending = format!("/{}", name.replace('\\', "/").trim_matches('/')).to_lowercase();
                format!("/{}", self.name).to_lowercase().ends_with(&ending)
                    || number(name).is_some_and(|wanted| self.scan == Some(wanted))
            }
        }
    }
}

/// The scenes at or below `path` that fit `options.scan` and `options.layout`, in order of folder and number.
/// A folder that fits two layouts is listed twice. It is an error if there are none.
pub fn find_scenes(path: &Path, options: &OpenOptions) -> Result<Vec<Found>> {
    let file = Some(path).filter(|path| path.is_file());
    let start = file.and_then(Path::parent).map(|parent| if parent == Path::new("") { Path::new(".") } else { parent });
    let root = Folder::list(start.unwrap_or(path))?;
    let mut search = Search { layout: options.layout, found: Vec::new(), unfinished: None, folders_left: MAX_FOLDERS };
    search.visit(&root, "", if file.is_some() { 0 } else { MAX_DEPTH })?;
    let mut found = search.found;
    if found.is_empty() && file.is_none() {
        found.extend(bare_cameras(&root).filter(|scene| options.layout.is_none_or(|wanted| wanted == scene.layout)));
    }
    if let Some(file) = file {
        found.retain(|scene| scene.layout.has_camera_file(&file_name(file).to_lowercase()));
        found.iter_mut().for_each(|scene| scene.file = Some(file.into()));
    }
    if found.is_empty() {
        search.unfinished.map_or(Ok(()), Err)?;
        let cause = match options.layout {
            Some(layout) => format!("no scene in the {layout} layout is here"),
            None => "no scene in a known layout is here".into(),
        };
        let fix = "Give the folder that holds the images and their cameras, or one up to five levels above it";
        return Err(Error::invalid(path, cause, fix));
    }
    if !matches!(options.scan, Some(Scan::Name(_))) {
        drop_second_copies(&mut found);
    }
    found.sort_by_cached_key(|scene| (scene.folder.parent().map(Path::to_owned), scene.scan));
    let Some(scan) = &options.scan else { return Ok(found) };
    // A lone scene whose name has no number, such as a converted copy, cannot contradict one.
    let unnumbered = matches!((&found[..], scan), ([only], Scan::Number(_)) if only.scan.is_none() && (only.folder == root.path || only.layout == Layout::Dtu));
    if !unnumbered && !found.iter().any(|scene| scene.is(scan)) {
        let fix = format!(
            "Give the folder that has it, or --scan one of: {}",
            some_of(found.iter().map(|scene| &scene.name))
        );
        return Err(Error::invalid(path, format!("scan {scan} is not here"), fix));
    }
    found.retain(|scene| unnumbered || scene.is(scan));
    let is_whole_name = |scene: &Found| matches!(scan, Scan::Name(name) if scene.name.eq_ignore_ascii_case(name));
    if found.iter().any(is_whole_name) {
        found.retain(is_whole_name);
    }
    drop_second_copies(&mut found);
    Ok(found)
}

/// The official release has every scan as Cleaned and as Rectified, and SampleSet repeats two of them.
fn drop_second_copies(found: &mut Vec<Found>) {
    let rank = |scene: &Found| {
        let is_under = |folder: &str| scene.name.split('/').any(|part| part.eq_ignore_ascii_case(folder));
        (scene.layout == Layout::Dtu).then(|| (is_under("Cleaned"), is_under("SampleSet")))
    };
    let ranks: BTreeSet<_> = found.iter().filter_map(|scene| Some((scene.scan?, rank(scene)?))).collect();
    found.retain(|scene| match scene.scan.zip(rank(scene)) {
        Some((scan, rank)) => ranks.range((scan, (false, false))..(scan, rank)).next().is_none(),
        None => true,
    });
}

/// DTU's calibration, or a folder of MVSNet's `cam.txt` files. Beside images they are part of a scene, not one.
fn bare_cameras(root: &Folder) -> Option<Found> {
    let (layout, folder) = match dtu_official::calibration_below(root) {
        Some(calibration) => (Layout::Dtu, calibration.path),
        None if root.files().any(|(name, _)| name.ends_with("_cam.txt")) => (Layout::Mvsnet, root.path.clone()),
        None => return None,
    };
    Some(Found { folder, name: root.own_name(), scan: None, layout, file: None })
}

/// The one scene that `path` and `options` name.
pub(super) fn choose(path: &Path, options: &OpenOptions) -> Result<Found> {
    let mut found = find_scenes(path, options)?;
    if found.iter().any(|scene| scene.folder != found[0].folder) {
        let cause = format!("it holds {} scenes ({})", found.len(), some_of(found.iter().map(|scene| &scene.name)));
        return Err(Error::invalid(path, cause, "Choose one with --scan NAME, or give its folder"));
    }
    if found.len() > 1 {
        let cause = format!("it fits several layouts ({})", some_of(found.iter().map(|scene| scene.layout)));
        return Err(Error::invalid(&found[0].folder, cause, "Choose one with --layout NAME"));
    }
    Ok(found.remove(0))
}

struct Search {
    layout: Option<Layout>,
    found: Vec<Found>,
    /// The first folder that is still being written, which may be why nothing is found.
    unfinished: Option<Error>,
    folders_left: usize,
}

impl Search {
    fn visit(&mut self, folder: &Folder, name: &str, levels_left: usize) -> Result<()> {
        self.unfinished = self.unfinished.take().or_else(|| check_finished(&folder.path).err());
        let allowed = |layout: &Layout| self.layout.is_none_or(|wanted| wanted == *layout);
        let mut layouts: Vec<Layout> =
            Layout::ALL.iter().copied().filter(|layout| allowed(layout) && layout.recognises(folder)).collect();
        // 2DGS's copy of DTU has both, and only IDR's cameras are in DTU's own frame.
        if layouts == [Layout::Idr, Layout::Colmap] && levels_left > 0 && has_centred_dtu_images(folder) {
            layouts.pop();
        }
        self.found.extend(layouts.iter().map(|&layout| Found {
            folder: folder.path.clone(),
            name: if name.is_empty() { folder.own_name() } else { name.into() },
            scan: scan_number(folder, layout),
            layout,
            file: None,
        }));
        if !layouts.is_empty() || levels_left == 0 {
            return Ok(());
        }
        for (_, path) in folder.folders() {
            self.folders_left = self.folders_left.checked_sub(1).ok_or_else(|| {
                Error::invalid(&folder.path, "over 100,000 folders were searched", "Give the data set's own folder")
            })?;
            // Folders that cannot be listed, such as lost+found, hold no scene that could be read.
            let Ok(child) = Folder::list(path) else { continue };
            let separator = if name.is_empty() { "" } else { "/" };
            self.visit(&child, &format!("{name}{separator}{}", file_name(path)), levels_left - 1)?;
        }
        Ok(())
    }
}

fn has_centred_dtu_images(folder: &Folder) -> bool {
    let images = folder.by_id_below(&["images"], picture::EXTENSIONS, number).unwrap_or_default();
    images.values().next().is_some_and(|image| picture::read_size(image).ok() == Some(dtu_copies::CENTRED_SIZE))
}

/// 24 for `scan24`, `dtu_scan024_train` and `0024`; also for `scan24/depths_mvsnet` and `scan24/sparse/0`.
fn scan_number(folder: &Folder, layout: Layout) -> Option<u32> {
    let names: Vec<String> = folder.ancestors().take(3).map(|path| file_name(&path).to_lowercase()).collect();
    let after_scan = |name: &String| {
        let rest = name.rsplit_once("scan")?.1.trim_start_matches(['_', '-', ' ']);
        number(rest.split(|letter: char| !letter.is_alphanumeric()).next()?)
    };
    let own = number(names.first()?).filter(|_| layout != Layout::Colmap);
    own.or_else(|| names.iter().find_map(after_scan))
}
