//! An inventory of the official release's files besides images and cameras.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::folder::{Folder, number_between};
use crate::dtu::scan_from_path;

/// From a scan's images up to the folder that the archives were unpacked in.
const LEVELS_UP: usize = 4;
/// The archives' folders, in lower case.
const HOLDERS: &[&str] =
    &["sampleset", "mvs data", "obsmask", "points", "points_mvs", "surfaces", "stl", "camp", "furu", "tola"];

/// One scan's files.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct DtuExtras {
    /// The scan's number.
    pub scan: u32,
    /// The reference cloud.
    pub points: Option<PathBuf>,
    /// The observability mask.
    pub mask: Option<PathBuf>,
    /// The ground plane.
    pub plane: Option<PathBuf>,
    /// The clouds and surfaces of the three baseline methods.
    pub baselines: Vec<PathBuf>,
}

/// The files in the release that `folder` is, or is a part of, in order of scan.
pub fn dtu_extras(folder: &Path) -> Vec<DtuExtras> {
    let mut by_scan = BTreeMap::new();
    let Ok(start) = Folder::list(folder) else { return Vec::new() };
    for path in start.ancestors().take(LEVELS_UP + 1) {
        let Ok(folder) = Folder::list(&path) else { break };
        gather(&folder, HOLDERS.len(), &mut by_scan);
        let name = folder.own_name().to_lowercase();
        if !(name.starts_with("scan") || ["rectified", "cleaned"].iter().chain(HOLDERS).any(|known| *known == name)) {
            break;
        }
    }
    by_scan.into_iter().map(|(scan, files)| DtuExtras { scan, ..files }).collect()
}

fn gather(folder: &Folder, levels_left: usize, by_scan: &mut BTreeMap<u32, DtuExtras>) {
    for (name, path) in folder.files() {
        if let Some(scan) = number_between("stl", name, "_total.ply") {
            by_scan.entry(scan).or_default().points.get_or_insert(path.into());
        } else if let Some(scan) = number_between("obsmask", name, "_10.mat") {
            by_scan.entry(scan).or_default().mask.get_or_insert(path.into());
        } else if let Some(scan) = number_between("plane", name, ".mat") {
            by_scan.entry(scan).or_default().plane.get_or_insert(path.into());
        } else if ["camp", "furu", "tola"].iter().any(|method| name.starts_with(method))
            && let Ok(Some(scan)) = scan_from_path(Path::new(name))
            && let baselines = &mut by_scan.entry(scan).or_default().baselines
            && !baselines.iter().any(|known| known == path)
        {
            baselines.push(path.into());
        }
    }
    let holders = folder.folders().filter(|(name, _)| levels_left > 0 && HOLDERS.contains(name));
    holders.filter_map(|(_, path)| Folder::list(path).ok()).for_each(|child| gather(&child, levels_left - 1, by_scan));
}
