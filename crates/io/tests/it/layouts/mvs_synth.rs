use mvskit_io::format::exr::{self, Precision};

use super::*;

/// Two frames from one position, in a world whose y axis is mirrored. The top row is sky.
fn sequence([width, height]: [usize; 2], f_x: f64) -> Tree {
    let tree = Tree::new();
    let pose = serde_json::json!({
        "extrinsic": [[1, 0, 0, 5], [0, -1, 0, 0], [0, 0, 1, 10], [0, 0, 0, 1]],
        "f_x": f_x, "f_y": 600, "c_x": width / 2, "c_y": height / 2,
    });
    for frame in 0..2 {
        tree.write(&format!("0007/poses/{frame:04}.json"), pose.to_string());
        tree.blank(&format!("0007/images/{frame:04}.png"), [width, height]);
    }
    let depth = Image::from_fn(Size::new(width, height), |_, y| if y == 0 { f32::INFINITY } else { 100.0 });
    exr::write(&tree.path("0007/depths/0000.exr"), &depth, Precision::Half).unwrap();
    tree.write("num_images.json", "[100, 100, 100, 100, 100, 100, 100, 2]");
    tree
}

#[test]
fn reflected_poses_become_proper_and_keep_their_projections() {
    for size @ [width, height] in [[960, 540], [1280, 720], [1920, 1080]] {
        let tree = sequence(size, 600.0);
        let opened = tree.open(all());
        assert_eq!((opened.scan, ids(&opened)), (Some(7), vec![0, 1]));
        assert_eq!(opened.scene.views()[0].camera.cam_from_world.rotation.determinant(), 1.0);
        // The file puts (15, 10, 90) at (20, -10, 100) in the camera.
        assert_lands(&opened, [-15.0, 10.0, 90.0], [width as f64 / 2.0 + 120.0, height as f64 / 2.0 - 60.0]);
    }
}

#[test]
fn the_sky_is_infinite_and_a_new_unit_takes_depth_and_translation_together() {
    let tree = sequence([96, 54], 600.0);
    let scene = tree.open(all()).scene.in_unit(0.1);
    let view = &scene.views()[0];
    let depth = scene.depth(view).unwrap().unwrap();
    assert_eq!([depth[(0, 0)], depth[(0, 0)].recip(), depth[(0, 1)]], [f32::INFINITY, 0.0, 10.0]);
    assert!(view.camera.unproject(DVec2::new(48.0, 27.0), 10.0).distance(DVec3::new(0.5, 0.0, 9.0)) < 1e-9);
}

#[test]
fn only_the_older_editions_focal_length_is_corrected_and_only_once() {
    let focal_px = |size, f_x| sequence(size, f_x).open(all()).scene.views()[0].camera.intrinsics.focal_px.to_array();
    assert_eq!(focal_px([810, 540], 600.0), [506.25, 600.0]);
    assert_eq!(focal_px([810, 540], 506.25), [506.25, 600.0]);
    assert_eq!(focal_px([960, 540], 600.0), [600.0, 600.0]);
}
