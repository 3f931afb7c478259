//! `stereo` and `score disparity`, on a wall 10 px away.

use std::path::{Path, PathBuf};

use mvskit::Silent;
use mvskit::geometry::{Image, Size};
use mvskit::io::format::{Attributes, pfm, picture, read_surface};
use mvskit::score::maps::{ScoreDisparityOptions, score_disparity};
use mvskit::stereo::{LightingOptions, Rig, StereoOptions, stereo, stereo_lighting};

const SIZE: Size = Size::new(120, 370);

/// Writes a third-size scene, and gives its two images.
fn wall(folder: &Path) -> [PathBuf; 2] {
    let speckle = |x: usize, y: usize| (((x / 3 * 7919 + y / 3 * 104_729).pow(2) % 1_000_003) % 200) as u8 + 30;
    [(1, 0), (5, 10)].map(|(view, shift)| {
        let path = folder.join(format!("view{view}.png"));
        picture::write_png(&path, &Image::from_fn(SIZE, |x, y| speckle(x + shift, y))).unwrap();
        picture::write_png(&folder.join(format!("disp{view}.png")), &Image::filled(SIZE, 30u8)).unwrap();
        path
    })
}

fn median_depth(cloud: &Path) -> f64 {
    let surface = read_surface(cloud, Attributes::PositionsOnly, &Silent).unwrap();
    let mut depths: Vec<f64> = surface.vertices.positions.iter().map(|point| point.z).collect();
    depths.sort_by(f64::total_cmp);
    depths[depths.len() / 2]
}

#[test]
fn a_folder_of_scenes_is_matched_and_scored_by_name() {
    let root = tempfile::tempdir().unwrap();
    let [scenes, maps] = ["scenes", "maps"].map(|name| root.path().join(name));
    for name in ["Near", "Other"] {
        wall(&scenes.join(name));
    }
    std::fs::write(scenes.join("Near/dmin.txt"), "270\n").unwrap();
    let report = stereo(&scenes, None, &maps, &StereoOptions::default(), &Silent).unwrap();
    assert!((median_depth(report.pairs[0].files.cloud.as_ref().unwrap()) - 3740.0 * 160.0 / 300.0).abs() < 1.0);
    assert_eq!(report.pairs[1].files.cloud, None);

    let output = Some(root.path().join("result.json"));
    let options = ScoreDisparityOptions { save_errors: Some(maps.clone()), output, ..Default::default() };
    let result = score_disparity(&maps, &scenes, &options, &Silent).unwrap();
    let mean = result.mean.nonoccluded.unwrap();
    assert!(result.scenes[0].error_image.is_some());
    assert_eq!(mean.pixels, 2 * 110 * 370);
    assert!(mean.bad[0].share < 0.01 && result.warnings.is_empty());
    assert_eq!(picture::read_rgb(&maps.join("Near.errors.png")).unwrap()[(60, 60)], [255; 3]);

    std::fs::remove_file(maps.join("Near.pfm")).unwrap();
    let result = score_disparity(&maps, &scenes, &options, &Silent).unwrap();
    assert_eq!(result.missing, ["Near"]);
    assert!(result.warnings[0].contains("1 of the 2 scenes"));
    let other_scene = score_disparity(&maps, &scenes.join("Near"), &options, &Silent).unwrap_err();
    assert!(other_scene.to_string().contains("named after a scene"));
}

#[test]
fn two_images_and_a_rig_give_a_cloud() {
    let root = tempfile::tempdir().unwrap();
    let [left, right] = wall(root.path());
    let rig = Rig { focal: Some(500.0), baseline: Some(60.0), doffs: Some(20.0), centre: None };
    let options = StereoOptions { rig, ..Default::default() };
    stereo(&left, Some(&right), &root.path().join("wall.pfm"), &options, &Silent).unwrap();
    assert!((median_depth(&root.path().join("wall.cloud.ply")) - 1000.0).abs() < 2.0);
}

#[test]
fn a_bad_pair_is_named_and_nothing_is_written() {
    let root = tempfile::tempdir().unwrap();
    let [left, right] = wall(root.path());
    let [narrow, map] = ["narrow.png", "map.pfm"].map(|name| root.path().join(name));
    picture::write_png(&narrow, &Image::filled(Size::new(100, 370), 9u8)).unwrap();
    let message =
        |left, right, output| stereo(left, right, output, &Default::default(), &Silent).unwrap_err().to_string();
    assert!(message(&right, Some(&left), &map).contains("view5.png: the pair looks swapped"));
    assert!(message(&left, Some(&narrow), &map).contains("the left image is 120x370 and the right is 100x370"));
    assert!(message(&left, None, &map).contains("Give the right image"));
    assert!(message(&left, Some(&right), &left).contains("Give -o a .pfm file"));
    let mut options = StereoOptions::default();
    options.matching.range = "20:40".parse().ok();
    let refusal = stereo(&left, Some(&right), &map, &options, &Silent).unwrap_err();
    assert!(refusal.to_string().contains("view1.png: the views agree on only") && !map.exists());
    stereo(&left, Some(&right), &map, &StereoOptions { allow_mismatch: true, ..options }, &Silent).unwrap();
    assert!(map.exists());
    let one_lighting = stereo_lighting(root.path(), &LightingOptions::default(), &Silent).unwrap_err();
    assert!(one_lighting.to_string().contains("no Illum1/Exp0"));
}

#[test]
fn a_map_in_another_coding_is_refused_or_flagged() {
    let root = tempfile::tempdir().unwrap();
    wall(root.path());
    let score = |name: &str, divisor| {
        score_disparity(
            &root.path().join(name),
            root.path(),
            &ScoreDisparityOptions { divisor, ..Default::default() },
            &Silent,
        )
    };
    picture::write_png(&root.path().join("kitti.png"), &Image::filled(SIZE, 2688u16)).unwrap();
    assert!(score("kitti.png", None).unwrap_err().to_string().contains("--divisor"));
    assert_eq!(score("kitti.png", Some(256.0)).unwrap().mean.all.mean_error, 0.5);
    for (name, value) in [("full_size_pixels.pfm", 30.0), ("holes.pfm", f32::INFINITY)] {
        pfm::write(&root.path().join(name), &Image::filled(SIZE, value)).unwrap();
    }
    assert!(score("full_size_pixels.pfm", None).unwrap().warnings[0].contains("3.000 times"));
    assert!(score("holes.pfm", None).unwrap_err().to_string().contains("holes.pfm: it has no valid pixel"));
}
