//! Finding and reading the files that DTU scans are scored against.

use glam::DVec3;
use mvskit_geometry::Silent;
use mvskit_io::dtu::{Needs, ReferenceFiles};
use mvskit_testdata::{data_dir, real_data_test};

const ALL: Needs = Needs { mask: true, plane: true };

#[real_data_test]
fn the_official_mask_of_scan_9_reads_as_scipy_reads_it() {
    let files = ReferenceFiles::locate(&data_dir!().join("scoring/scan9"), 9, ALL).unwrap();
    let mask = files.read(&Silent).unwrap().mask.unwrap();
    assert_eq!((mask.bounds_mm.min, mask.voxel_mm), (DVec3::new(-73.0, -197.0, 472.0), 1.0));
    assert_eq!(mask.shape, [204, 382, 340]);
    assert_eq!(mask.observed.iter().filter(|&&voxel| voxel != 0).count(), 12_015_856);
}
