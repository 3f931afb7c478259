//! DTU's scan lists, and what a training list gives away about a test list.

use std::path::Path;

use mvskit_io::dtu::{self, Split};
use serde::Serialize;

use crate::{Error, Result};

/// Far above any list of 124 scans, and low enough to refuse a wrong file at once.
const MAX_LIST_BYTES: u64 = 1 << 20;

/// What [`splits`] reports.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Catalogue {
    /// Every published scan.
    pub scans: Vec<u32>,
    /// Those that have a ground plane.
    pub with_plane: Vec<u32>,
    /// Each holds the scans of one object, turned.
    pub rotation_groups: Vec<Vec<u32>>,
    /// Every split.
    pub splits: Vec<SplitReport>,
    /// The views of the pixelNeRF splits.
    pub sparse_views: SparseViews,
}

/// What [`split`] reports.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SplitReport {
    /// The split.
    pub name: Split,
    /// What it is for.
    pub purpose: &'static str,
    /// Its scans, in order.
    pub scans: Vec<u32>,
    /// Those of them that have no ground plane.
    pub without_plane: Vec<u32>,
}

/// The views of sparse-view synthesis, numbered from 0.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SparseViews {
    /// An experiment takes the first 1, 3, 6 or 9 of these.
    pub inputs: Vec<u32>,
    /// Never scored. pixelNeRF scores all views that are neither these nor inputs in use.
    pub excluded: Vec<u32>,
    /// What RegNeRF scores, whatever the number of inputs.
    pub regnerf_test: Vec<u32>,
}

/// What [`leakage`] reports.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Leakage {
    /// The training list, the test list, and then any split that was published with both.
    pub lists: Vec<ScanList>,
    /// Scans in both the training and the test list.
    pub shared: Vec<u32>,
    /// Test scans whose object is in another list, turned.
    pub rotated: Vec<RotatedCopies>,
    /// Test scans whose object is in the training list, as it is or turned.
    pub leaked: Vec<u32>,
    /// Scans that are in none of the lists, if those were published as parts of one whole.
    pub unassigned: Option<Vec<u32>>,
}

/// One list in a [`Leakage`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScanList {
    /// The split, file or numbers that gave it.
    pub name: String,
    /// Its scans, in order.
    pub scans: Vec<u32>,
    /// Those that are among the 80 of the official evaluation.
    pub official: Vec<u32>,
}

/// The turned copies that one list holds of a test scan.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RotatedCopies {
    /// The test scan.
    pub scan: u32,
    /// The name of the list.
    pub list: String,
    /// The copies in it.
    pub copies: Vec<u32>,
}

/// DTU's scans and all their splits.
///
/// ```
/// use mvskit::splits::splits;
///
/// assert_eq!(splits().scans.len(), 124);
/// ```
pub fn splits() -> Catalogue {
    Catalogue {
        scans: dtu::scans().collect(),
        with_plane: dtu::scans().filter(|&scan| dtu::has_plane(scan)).collect(),
        rotation_groups: dtu::ROTATION_GROUPS.map(Iterator::collect).into(),
        splits: Split::ALL.map(split).into(),
        sparse_views: SparseViews {
            inputs: dtu::SPARSE_INPUT_VIEWS.into(),
            excluded: dtu::SPARSE_EXCLUDED_VIEWS.into(),
            regnerf_test: dtu::regnerf_test_views(),
        },
    }
}

/// The scans of one split.
///
/// ```
/// use mvskit::io::dtu::Split;
/// use mvskit::splits::split;
///
/// assert_eq!(split(Split::Idr).scans[..3], [24, 37, 40]);
/// ```
pub fn split(name: Split) -> SplitReport {
    let scans = name.scans();
    SplitReport { name, purpose: name.purpose(), without_plane: those(&scans, |scan| !dtu::has_plane(scan)), scans }
}

/// Compares a training list with a test list. Each is a split's name, numbers such as `1-6,9`, or a file of them.
///
/// ```
/// use mvskit::splits::leakage;
///
/// assert_eq!(leakage("mvsnet-train", "mvsnet-test")?.leaked, [110, 114, 118]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn leakage(train: &str, test: &str) -> Result<Leakage> {
    let mut lists = vec![scan_list(train)?, scan_list(test)?];
    let mut unassigned = None;
    if let (Ok(train), Ok(test)) = (train.parse::<Split>(), test.parse::<Split>())
        && train != test
        && train.family().contains(&test)
    {
        for other in train.family().into_iter().filter(|other| ![train, test].contains(other)) {
            lists.push(scan_list(other.name())?);
        }
        unassigned = Some(dtu::scans().filter(|scan| !lists.iter().any(|list| list.scans.contains(scan))).collect());
    }

    let (train, test) = (&lists[0], &lists[1]);
    let is_trained_on = |scan| train.scans.contains(&scan);
    let mut rotated = Vec::new();
    for &scan in &test.scans {
        for list in [train].into_iter().chain(&lists[2..]) {
            let copies: Vec<u32> = dtu::rotated_copies(scan).filter(|copy| list.scans.contains(copy)).collect();
            if !copies.is_empty() {
                rotated.push(RotatedCopies { scan, list: list.name.clone(), copies });
            }
        }
    }
    let shared = those(&test.scans, is_trained_on);
    let leaked = those(&test.scans, |scan| is_trained_on(scan) || dtu::rotated_copies(scan).any(is_trained_on));
    Ok(Leakage { lists, shared, rotated, leaked, unassigned })
}

fn scan_list(name: &str) -> Result<ScanList> {
    let scans = match (name.parse::<Split>(), dtu::parse_scans(name)) {
        (Ok(split), _) => split.scans(),
        (_, Ok(scans)) => scans,
        _ if Path::new(name).is_file() || name.contains(['/', '\\', '.']) => read_list(Path::new(name))?,
        (_, Err(cause)) if name.contains(char::is_numeric) => return Err(Error::Options(cause)),
        (Err(cause), _) => return Err(Error::Options(cause)),
    };
    Ok(ScanList { name: name.into(), official: those(&scans, |scan| Split::Official.contains(scan)), scans })
}

fn read_list(path: &Path) -> mvskit_io::Result<Vec<u32>> {
    use mvskit_io::Error;
    let invalid = |cause: String| Error::invalid(path, cause, "Give a UTF-8 list with one scan a line, such as scan24");
    dtu::parse_scans(&String::from_utf8_lossy(&mvskit_io::read_whole(path, MAX_LIST_BYTES)?)).map_err(invalid)
}

fn those(scans: &[u32], keep: impl Fn(u32) -> bool) -> Vec<u32> {
    scans.iter().copied().filter(|&scan| keep(scan)).collect()
}

#[cfg(test)]
mod tests {
    use mvskit_testdata::{data_dir, real_data_test};

    use super::*;

    #[test]
    fn the_catalogue_has_the_published_counts() {
        let Catalogue { scans, with_plane, rotation_groups, splits, sparse_views } = splits();
        assert_eq!((scans.len(), with_plane.len()), (124, 80));
        assert!(splits.iter().map(|split| split.scans.len()).eq([80, 10, 79, 18, 22, 15, 88, 15]));
        assert!(rotation_groups.iter().all(|group| those(group, dtu::has_plane).len() == 1));
        assert_eq!([1, 3, 6, 9].map(|inputs| dtu::pixelnerf_test_views(inputs).len()), [33, 31, 28, 25]);
        assert_eq!(sparse_views.regnerf_test[..8], [1, 2, 9, 10, 11, 12, 14, 15]);
    }

    #[test]
    fn the_mvsnet_split_shows_its_three_known_faults() {
        let report = leakage("mvsnet-train", "mvsnet-test").unwrap();
        let official: Vec<_> = report.lists.iter().map(|list| (list.name.as_str(), list.official.len())).collect();
        assert_eq!(official, [("mvsnet-train", 45), ("mvsnet-test", 22), ("mvsnet-val", 12)]);
        assert_eq!(report.unassigned.unwrap(), [25, 26, 27, 54, 73]);
        let rotated: Vec<_> = report.rotated.iter().map(|one| (one.scan, one.list.as_str(), &one.copies[..])).collect();
        let expected: [(u32, &str, &[u32]); 4] = [
            (110, "mvsnet-train", &[111, 112, 113]),
            (114, "mvsnet-train", &[115, 116]),
            (114, "mvsnet-val", &[117]),
            (118, "mvsnet-train", &[119, 120, 121]),
        ];
        assert_eq!(rotated, expected);
        assert_eq!((report.shared, report.leaked), (vec![], vec![110, 114, 118]));
    }

    #[test]
    fn the_pixelnerf_split_shares_no_object() {
        let report = leakage("pixelnerf-train", "pixelnerf-test").unwrap();
        assert!(report.leaked.is_empty() && report.rotated.is_empty());
        assert_eq!(report.unassigned.unwrap().len(), 21);
    }

    #[test]
    fn lists_may_be_typed_or_saved() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("my list.txt");
        std::fs::write(&path, "\u{feff}# mine\r\nScan24 \r\n\r\nscan056\r\n24").unwrap();
        let report = leakage(path.to_str().unwrap(), "24, 55,76-83").unwrap();
        assert_eq!(report.lists[1].scans, [24, 55, 76, 77, 82, 83]);
        assert_eq!((report.shared, report.leaked, report.unassigned), (vec![24], vec![24, 55], None));
        for (list, reason) in
            [("80", "not a DTU scan"), ("6-1", "range"), ("mvs", "no split"), ("a.txt", "cannot read")]
        {
            assert!(leakage(list, "idr").unwrap_err().to_string().contains(reason), "{list}");
        }
    }

    #[real_data_test]
    fn the_splits_are_the_lists_that_their_authors_ship() {
        for split in [Split::MvsnetTrain, Split::MvsnetVal, Split::MvsnetTest, Split::PixelnerfTrain] {
            let path = data_dir!().join(format!("dtu/lists/{}.txt", split.name().replace('-', "_")));
            assert_eq!(read_list(&path).unwrap(), split.scans());
        }
    }
}
