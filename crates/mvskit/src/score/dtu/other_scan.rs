//! Telling whether a surface is another scan's.

use std::path::Path;

use mvskit_geometry::Silent;
use mvskit_io::dtu::{Needs, ReferenceFiles, Split, has_plane, scans};
use mvskit_score::dtu::NEAR_MM;
use mvskit_spatial::PointIndex;
use rayon::prelude::*;

/// Each costs a read of 80 MB. This covers both common test splits.
const MAX_SCANS_READ: usize = 36;

/// The scan whose object `surface` covers far better than `covered`, and the share that it covers.
pub fn better_scan(dataset: &Path, scan: u32, surface: &PointIndex, covered: f64) -> Option<(u32, f64)> {
    let mut others: Vec<u32> = scans().filter(|&other| other != scan && has_plane(other)).collect();
    others.sort_by_key(|other| !(Split::Idr.contains(*other) || Split::MvsnetTest.contains(*other)));
    let located = others.into_iter().filter_map(|other| {
        ReferenceFiles::locate(dataset, other, Needs { mask: false, plane: true }).ok().map(|files| (other, files))
    });
    let cover = |(other, files): (u32, ReferenceFiles)| {
        let reference = files.read(&Silent).ok()?;
        let mut object = reference.points_mm.as_slice().spread_sample(2000);
        object.retain(|point| reference.plane.is_none_or(|plane| plane.dot(point.extend(1.0)) > 0.0));
        let near = object.iter().filter(|&&point| surface.nearest(point, NEAR_MM).is_some()).count();
        Some((other, near as f64 / object.len() as f64)).filter(|&(_, share)| share > (2.0 * covered).max(0.5))
    };
    located.take(MAX_SCANS_READ).collect::<Vec<_>>().into_par_iter().find_map_first(cover)
}
