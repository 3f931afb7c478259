//! Finding and reading the files that DTU scans are scored against.

use std::path::Path;

use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, PointCloud, Reference, Silent, VoxelMask};
use mvskit_io::dtu::{Needs, ReferenceFiles, scan_from_path};
use mvskit_io::format::ply;
use mvskit_testdata::{data_dir, real_data_test};
use tempfile::TempDir;

use crate::mat::{Variable, v5};
use crate::surface_files::assert_refused;

const ALL: Needs = Needs { mask: true, plane: true };

fn tree(files: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for file in files {
        mvskit_io::write_atomically(&root.path().join(file), |_| Ok(())).unwrap();
    }
    root
}

#[test]
fn files_are_found_from_any_folder_near_them() {
    let layouts = [
        ["Points/stl", "ObsMask"],
        ["Points/stl", "SampleSet/MVS Data/ObsMask"],
        ["Points/Points/stl", "SampleSet/SampleSet/MVS Data/ObsMask"],
        ["SampleSet/MVS Data/Points/stl", "SampleSet/MVS Data/ObsMask"],
        ["points", "mvs_data/obsmask"],
        [".", "."],
    ];
    for [clouds, masks] in layouts {
        let [points, mask, plane] = [(clouds, "stl024_total.PLY"), (masks, "ObsMask24_10.mat"), (masks, "Plane24.mat")]
            .map(|(folder, name)| format!("data/my dtu/{folder}/{name}"));
        let root = tree(&[&points, &mask, &plane, "data/my dtu/Rectified/scan24/a.png", "data/my dtu/mine/.DS_Store"]);
        let [points, mask, plane] = [points, mask, plane].map(|file| root.path().join(file));
        let dtu = root.path().join("data/my dtu");
        let starts = [clouds, masks, ".", "Rectified/scan24", "mine"].map(|start| dtu.join(start));
        for start in starts.into_iter().chain([root.path().join("data")]) {
            let expected =
                ReferenceFiles { points: points.clone(), mask: Some(mask.clone()), plane: Some(plane.clone()) };
            assert_eq!(ReferenceFiles::locate(&start, 24, ALL).unwrap(), expected, "from {start:?}");
        }
    }
}

#[test]
fn a_neighbouring_copy_is_never_mixed_in() {
    let root = tree(&["a/Points/stl/stl001_total.ply", "b/Points/stl/stl001_total.ply", "b/ObsMask/ObsMask1_10.mat"]);
    let needs = Needs { mask: true, plane: false };
    assert_refused(ReferenceFiles::locate(&root.path().join("a"), 1, needs), "has ObsMask1_10.mat");
    assert_refused(ReferenceFiles::locate(root.path(), 1, needs), "it holds both");
}

#[test]
fn what_is_missing_is_named_with_its_archive() {
    let root = tree(&["dtu/Points/stl/stl007_total.ply", "dtu/ObsMask/ObsMask7_10.mat"]);
    let locate = |scan, needs| ReferenceFiles::locate(&root.path().join("dtu"), scan, needs);
    assert_refused(locate(4, ALL), "stl004_total.ply (it ships in Points/stl/ of Points.zip) or ObsMask4_10.mat");
    assert_refused(locate(4, ALL), "Plane4.mat (it ships in SampleSet/MVS Data/ObsMask/ of SampleSet.zip)");
    assert_refused(locate(80, ALL), "DTU has no scan 80");
    assert_refused(locate(7, ALL), "scan 7 has no ground plane");
    assert_refused(locate(7, ALL), "--no-plane");
    let bare = locate(7, Needs { mask: false, plane: false }).unwrap();
    assert_eq!((bare.mask, bare.plane), (None, None));
}

/// Reads a small reference in which `change` takes the place of the variable with its name.
fn read_with(change: Variable) -> mvskit_io::Result<Reference> {
    let variables: [Variable; 4] = [
        ("BB", &[2, 3], &[-1.0, 0.0, 2.0, 3.0, 5.0, 6.5]),
        ("Res", &[1, 1], &[1.0]),
        ("ObsMask", &[2, 1, 2], &[0.0, 1.0, 1.0, 1.0]),
        ("P", &[4, 1], &[0.0, 0.0, 2.0, -0.5]),
    ];
    let variables = variables.map(|variable| if variable.0 == change.0 { change } else { variable });
    let root = tempfile::tempdir().unwrap();
    ply::write_cloud(&root.path().join("stl001_total.ply"), &PointCloud::new(vec![[1.0_f32, 2.0, 3.0]]))?;
    std::fs::write(root.path().join("ObsMask1_10.mat"), v5(&variables[..3], false, true)).unwrap();
    std::fs::write(root.path().join("Plane1.mat"), v5(&variables[3..], false, false)).unwrap();
    ReferenceFiles::locate(root.path(), 1, ALL)?.read(&Silent)
}

#[test]
fn the_box_is_read_by_columns() {
    let bounds_mm = Bounds { min: DVec3::new(-1.0, 2.0, 5.0), max: DVec3::new(0.0, 3.0, 6.5) };
    let expected = Reference {
        points_mm: vec![[1.0_f32, 2.0, 3.0]].into(),
        mask: Some(VoxelMask { bounds_mm, voxel_mm: 0.5, shape: [2, 1, 2], observed: vec![0, 1, 1, 1] }),
        plane: Some(DVec4::new(0.0, 0.0, 2.0, -0.5)),
    };
    assert_eq!(read_with(("Res", &[1, 1], &[0.5])).unwrap(), expected);
}

#[test]
fn variables_of_the_wrong_shape_or_value_are_refused() {
    assert_refused(read_with(("BB", &[3, 2], &[0.0; 6])), "`BB` is 3x2, but should be 2x3");
    assert_refused(read_with(("BB", &[2, 3], &[f64::NAN; 6])), "`BB` is not finite");
    assert_refused(read_with(("BB", &[2, 3], &[1.0, 0.0, 0.0, 1.0, 0.0, 1.0])), "is not below its second");
    assert_refused(read_with(("Res", &[1, 1], &[0.0])), "not positive");
    assert_refused(read_with(("Res", &[1, 2], &[1.0; 2])), "`Res` is 1x2");
    assert_refused(read_with(("ObsMask", &[4, 1], &[1.0; 4])), "`ObsMask` is 4x1");
    assert_refused(read_with(("ObsMask", &[0, 2, 2], &[])), "`ObsMask` is 0x2x2");
    assert_refused(read_with(("P", &[2, 2], &[1.0; 4])), "Plane1.mat: `P` is 2x2");
    assert_refused(read_with(("P", &[1, 4], &[0.0, 0.0, 0.0, 1.0])), "normal of the plane `P` is zero");
}

#[test]
fn scans_are_read_from_paths_only_where_they_are_named() {
    let scan = |path: &str| scan_from_path(&Path::new("/").join(path));
    let named = [
        ("scan1/fused.ply", 1),
        ("mvsnet004_l3.ply", 4),
        ("mvsnet_009_l3.ply", 9),
        ("mvsnetv2118_l7.ply", 118),
        ("scan24/train/ours_30000/fuse_post.ply", 24),
        ("scan0/cloud001.ply", 1),
        ("Mesh110.OBJ", 110),
        ("tola001_l3_surf_11_trim_8.ply", 1),
        ("stl128_total.ply", 128),
        ("out/dtu_scan24", 24),
        ("scan65/mesh_100.ply", 65),
        ("scan65/epoch020.ply", 65),
        ("scan9/openmvs009_l3.ply", 9),
        ("scan1/../Scan_037/mesh.ply", 37),
    ];
    for (path, expected) in named {
        assert_eq!(scan(path).unwrap(), Some(expected), "{path}");
    }
    let unnamed = "fused.ply 00300000.ply run001/a.ply mesh_512.ply mesh128.ply iter_010.ply scan80/a.ply scan3d/a.ply \
                   scans22/a.ply rescan2/a.ply hole75.ply scan99999999999/a.ply voxel0.004.ply é001é.ply";
    for path in unnamed.split(' ') {
        assert_eq!(scan(path).unwrap(), None, "{path}");
    }
    assert_refused(
        scan("scan1/mvsnet004_l3.ply"),
        "`scan1` says that it is scan 1, but `mvsnet004_l3.ply` says scan 4",
    );
    assert_refused(scan("scan24_vs_scan37.ply"), "--scan");
}

#[real_data_test]
fn the_official_mask_of_scan_9_reads_as_scipy_reads_it() {
    let files = ReferenceFiles::locate(&data_dir!().join("scoring/scan9"), 9, ALL).unwrap();
    let mask = files.read(&Silent).unwrap().mask.unwrap();
    assert_eq!((mask.bounds_mm.min, mask.voxel_mm), (DVec3::new(-73.0, -197.0, 472.0), 1.0));
    assert_eq!(mask.shape, [204, 382, 340]);
    assert_eq!(mask.observed.iter().filter(|&&voxel| voxel != 0).count(), 12_015_856);
}
