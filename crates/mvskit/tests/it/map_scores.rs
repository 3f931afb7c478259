//! `score depth` and `score images`: finding the files, on sequences in MVS-Synth's layout.

use std::path::Path;

use mvskit::Silent;
use mvskit::geometry::{Image, Size};
use mvskit::io::format::exr::{self, Precision};
use mvskit::io::format::{pfm, picture};
use mvskit::score::maps::{DepthResult, DepthRules, ScoreDepthOptions, ScoreImagesOptions, score_depth, score_images};
use mvskit::score::protocols::image::ImageProtocol;

const SIZE: Size = Size::new(32, 20);

/// Ground at `depth` under the sky.
fn street(size: Size, depth: f32) -> Image<f32> {
    Image::from_fn(size, |_, y| if y < size.height / 2 { f32::INFINITY } else { depth })
}

fn sequence(folder: &Path, frames: u32, depth_size: Size) {
    std::fs::create_dir_all(folder.join("poses")).unwrap();
    for frame in 0..frames {
        let extrinsic = [[-1, 0, 0, frame as i32], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]];
        let pose = serde_json::json!({"extrinsic": extrinsic, "f_x": 30, "f_y": 30, "c_x": 16, "c_y": 10});
        std::fs::write(folder.join(format!("poses/{frame:04}.json")), pose.to_string()).unwrap();
        picture::write_png(&folder.join(format!("images/{frame:04}.png")), &Image::filled(SIZE, [51u8; 3])).unwrap();
        exr::write(&folder.join(format!("depths/{frame:04}.exr")), &street(depth_size, 100.0), Precision::Half)
            .unwrap();
    }
}

fn depth(root: &Path, path: &str, reference: &str, resize: bool) -> Result<DepthResult, String> {
    let options = ScoreDepthOptions { rules: DepthRules { resize, ..Default::default() }, ..Default::default() };
    score_depth(&root.join(path), &root.join(reference), &options, &Silent).map_err(|error| error.to_string())
}

#[test]
fn depth_maps_are_paired_by_scene_and_view_among_other_outputs() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    for name in ["0000", "0001", "0002"] {
        sequence(&root.join("truth").join(name), 2, SIZE);
    }
    for (name, value) in [
        ("0000/depth_est/00000000.pfm", 101.0),
        ("0000/depth_est/00000001.pfm", 103.0),
        ("0000/confidence/00000000.pfm", 0.5),
        ("0002/00000001_init.pfm", 110.0),
        ("0002/00000001_prob.pfm", 0.5),
    ] {
        pfm::write(&root.join("out").join(name), &street(SIZE, value)).unwrap();
    }
    let result = depth(root, "out", "truth", false).unwrap();
    assert_eq!(result.mean.finite.as_ref().unwrap().abs_error, 6.0);
    assert!((result.scenes[1].mean.l1_inv_with_sky - (1.0 / 100.0 - 1.0 / 110.0) / 2.0).abs() < 1e-12);
    assert_eq!(result.missing, ["0001"]);
    assert!(result.warnings[1].contains("some views of 0002 have no estimate (0)"));
    let saved = serde_json::to_string(&result).unwrap();
    assert_eq!(serde_json::from_str::<DepthResult>(&saved).unwrap(), result);

    pfm::write(&root.join("out/0002/depth_0001.pfm"), &street(SIZE, 1.0)).unwrap();
    assert!(depth(root, "out", "truth", false).unwrap_err().contains("are both for view 1"));
    assert!(depth(root, "out/0002/depth_0001.pfm", "truth", false).unwrap().warnings[0].contains("1.000e-2 times"));
}

#[test]
fn the_maps_of_another_scan_or_view_are_not_scored() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    sequence(&root.join("scan9"), 1, SIZE);
    for name in ["out/scan4/0.pfm", "late/7.pfm", "nameless/depth.pfm"] {
        pfm::write(&root.join(name), &street(SIZE, 100.0)).unwrap();
    }
    assert!(depth(root, "out", "scan9", false).unwrap_err().contains("named after a scene"));
    assert!(depth(root, "late", "scan9", false).unwrap_err().contains("it is for view 7"));
    assert!(depth(root, "nameless", "scan9", false).unwrap_err().contains("which view"));
}

#[test]
fn depth_maps_that_may_be_numbered_by_place_need_their_views_listed() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    sequence(&root.join("truth"), 4, SIZE);
    for name in ["counted/0000.pfm", "counted/0001.pfm", "named/0000.png.pfm", "named/0001.png.pfm"] {
        pfm::write(&root.join(name), &street(SIZE, 103.0)).unwrap();
    }
    assert!(depth(root, "counted", "truth", false).unwrap_err().contains("give --views 0-1"));
    assert!(depth(root, "named", "truth", false).unwrap().scenes[0].warnings[0].contains("no estimate (2, 3)"));
    let mut options = ScoreDepthOptions::default();
    (options.scene.views, options.scene.depth_scale) = (Some(vec![0, 1]), Some(1.01));
    let listed = score_depth(&root.join("counted"), &root.join("truth"), &options, &Silent).unwrap();
    assert_eq!((listed.mean.finite.unwrap().abs_error, listed.protocol.depth_scale), (2.0, Some(1.01)));
}

#[test]
fn depth_is_scored_at_the_size_that_the_truth_is_stored_at() {
    let root = tempfile::tempdir().unwrap();
    let (root, half) = (root.path(), Size::new(16, 10));
    sequence(&root.join("truth"), 1, half);
    for (name, size) in [("half", half), ("whole", SIZE), ("cropped", Size::new(32, 16))] {
        pfm::write(&root.join(name).join("0.pfm"), &street(size, 103.0)).unwrap();
    }
    assert_eq!(depth(root, "half", "truth", false).unwrap().mean.finite.unwrap().pixels, 80);
    assert!(depth(root, "whole", "truth", false).unwrap_err().contains("it is 32x20, and the reference is 16x10"));
    assert_eq!(depth(root, "whole", "truth", true).unwrap().mean.finite.unwrap().abs_error, 3.0);
    assert!(depth(root, "cropped", "truth", true).unwrap_err().contains("not the shape"));
}

#[test]
fn renders_may_be_grey_or_deep_and_a_protocol_needs_all_its_views() {
    let root = tempfile::tempdir().unwrap();
    let [truth, renders] = ["truth", "renders"].map(|name| root.path().join(name));
    sequence(&truth, 3, SIZE);
    let score = |options: ScoreImagesOptions| {
        score_images(&renders, &truth, &options, &Silent).map_err(|error| error.to_string())
    };
    picture::write_png(&renders.join("0000.png"), &Image::filled(SIZE, 102u8)).unwrap();
    picture::write_png(&renders.join("0001.png"), &Image::filled(SIZE, 51 * 257 + 1u16)).unwrap();
    let psnr: Vec<f64> =
        score(Default::default()).unwrap().scenes[0].views.iter().map(|view| view.score.whole.psnr.unwrap()).collect();
    assert!((psnr[0] - 20.0 * 5f64.log10()).abs() < 1e-9 && (psnr[1] - 20.0 * 65535f64.log10()).abs() < 0.01);
    let regnerf = ScoreImagesOptions { protocol: ImageProtocol::Regnerf, ..Default::default() };
    assert!(score(regnerf).unwrap_err().contains("lacks views that are to be scored (2, 9, 10"));

    picture::write_png(&renders.join("2.png"), &Image::filled(Size::new(16, 10), 51u8)).unwrap();
    assert!(score(Default::default()).unwrap_err().contains("2.png: it is 16x10, and the reference is 32x20"));
    let shrunk = score(ScoreImagesOptions { resize: true, ..Default::default() }).unwrap();
    assert!(shrunk.mean.whole.psnr.is_none() && shrunk.warnings[0].contains("PSNR is infinite"));
}
