use mvskit::Silent;
use mvskit::geometry::glam::DVec3;
use mvskit::io::dtu::{Needs, ReferenceFiles};
use mvskit::spatial::{MaskOptions, observability_mask};

use crate::{mvskit, report};

#[mvskit_testdata::real_data_test]
fn our_mask_gives_the_accuracy_of_the_worked_example() {
    let example = mvskit_testdata::data_dir!().join("scoring/sphere");
    let files = ReferenceFiles::locate(&example, 1, Needs { mask: true, plane: true }).unwrap();
    let mut reference = files.read(&Silent).unwrap();
    let text = std::fs::read_to_string(example.join("scanner_positions.txt")).unwrap();
    let numbers: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let scanners: Vec<_> = numbers.chunks(3).map(DVec3::from_slice).collect();
    // One byte for each point, after the header.
    let npy = std::fs::read(example.join("recorded_by.npy")).unwrap();
    let recorded_by: Vec<u32> = npy[npy.len() - reference.points_mm.len()..].iter().map(|&byte| byte.into()).collect();

    let options = MaskOptions::default();
    reference.mask =
        Some(observability_mask(reference.points_mm.as_slice(), &recorded_by, &scanners, &options, &Silent).unwrap());
    let ours = tempfile::tempdir().unwrap();
    ReferenceFiles::under(ours.path(), 1).write(reference).unwrap();
    for cloud in ["thinned.ply", "hole75.ply", "hole75_outliers.ply", "mesh.ply"] {
        let [ours, theirs] = [ours.path(), &example].map(|dataset| {
            let scored =
                report(mvskit(["score", "dtu", "--scan", "1", "--dataset"]).arg(dataset).arg(example.join(cloud)));
            scored["mean"]["accuracy"].as_f64().unwrap()
        });
        println!("{cloud}: accuracy {ours} mm with our mask, {theirs} mm with the example's");
        // The example samples its rays, and so misses voxels that they only graze. Ours has them all.
        assert!((ours / theirs - 1.0).abs() < if cloud == "thinned.ply" { 0.01 } else { 0.02 });
    }
}
