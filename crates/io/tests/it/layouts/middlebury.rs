use mvskit_io::layout::Light;
use mvskit_io::layout::middlebury::{self, Resolution, Side, Visibility};

use super::*;

/// Seven views of a wall whose stored disparity is 60. Column 0 is unknown.
fn scene(rows: usize) -> Tree {
    let tree = Tree::new();
    (0..7).for_each(|view| tree.blank(&format!("view{view}.png"), [90, rows]));
    for name in ["disp1.png", "disp5.png"] {
        tree.grey(name, [90, rows], |x, _| if x == 0 { 0 } else { 60 });
    }
    tree.write("dmin.txt", "240\r\n");
    tree
}

#[test]
fn stored_values_are_in_full_size_pixels_at_every_size() {
    for (rows, disparity_px) in [(1110, 60.0), (555, 30.0), (370, 20.0)] {
        let tree = scene(rows);
        let truth = middlebury::open_pair(&tree.path("."), &all()).unwrap().truth(Side::Left).unwrap().unwrap();
        assert_eq!([truth[(0, 0)], truth[(1, 0)]], [f32::INFINITY, disparity_px]);

        let scene = tree.open(all()).scene;
        let left = scene.view(1).unwrap();
        let depth = scene.depth(left).unwrap().unwrap();
        assert_eq!([depth[(0, 0)], depth[(1, 0)]], [0.0, 3740.0 * 160.0 / 300.0]);
        let point = left.camera.unproject(DVec2::new(80.0, 7.0), depth[(80, 7)].into());
        for view in scene.views() {
            let shift = (f64::from(view.id) - 1.0) / 4.0 * f64::from(disparity_px);
            assert!(view.camera.project(point).0.distance(DVec2::new(80.0 - shift, 7.0)) < 1e-4);
        }
    }
}

#[test]
fn without_dmin_disparity_work_goes_on_and_3d_says_what_it_lacks() {
    let tree = scene(370);
    std::fs::remove_file(tree.path("dmin.txt")).unwrap();
    let pair = middlebury::open_pair(&tree.path("."), &all()).unwrap();
    assert!(pair.calibration.is_none() && pair.truth(Side::Right).unwrap().is_some());
    assert_says(&tree.refusal(all()), "dmin.txt is missing");
    let given = tree.open(OpenOptions { dmin: Some(140.0), views: Some(vec![1]), ..all() });
    assert_eq!(first_depth(&given)[(1, 0)], 3740.0 * 160.0 / 200.0);
}

#[test]
fn cut_images_need_their_size_named() {
    let tree = scene(100);
    assert_says(&tree.refusal(all()), "--resolution");
    let opened = tree.open(OpenOptions { resolution: Some(Resolution::Half), ..all() });
    assert_eq!(opened.scene.views()[0].camera.intrinsics.focal_px.x, 1870.0);
}

#[test]
fn illuminations_and_exposures_are_chosen_from_the_full_tree() {
    let tree = Tree::new();
    for (light, exposure) in (1..=3).flat_map(|light| (0..=2).map(move |exposure| (light, exposure))) {
        let folder = format!("ThirdSize/Aloe/Illum{light}/Exp{exposure}");
        [1, 5].into_iter().for_each(|view| tree.blank(&format!("{folder}/view{view}.png"), [8, 370]));
        tree.write(&format!("{folder}/exposure_ms.txt"), format!("{light}{exposure}\n"));
    }
    let exposure_ms = |light: Option<u8>, exposure| {
        let options = OpenOptions { light: light.map(Light::Index), exposure, ..all() };
        middlebury::open_pair(&tree.path("."), &options).map(|pair| pair.exposure_ms[0].unwrap())
    };
    assert_eq!([exposure_ms(None, None).unwrap(), exposure_ms(Some(3), Some(0)).unwrap()], [12.0, 30.0]);
    assert_says(&exposure_ms(Some(4), None).unwrap_err().to_string(), "no Illum4/Exp2");
}

#[test]
fn a_near_strip_hides_the_wall_beside_it() {
    let map = |strip: std::ops::Range<usize>| {
        Image::from_fn(Size::new(30, 1), |x, _| if strip.contains(&x) { 6.0 } else { 2.0 })
    };
    let (left, right) = (map(16..22), map(10..16));
    let hidden = |side| {
        let visibility = middlebury::cross_check(&left, &right, side);
        (0..30).filter(|&x| visibility[(x, 0)] == Visibility::Occluded).collect::<Vec<_>>()
    };
    assert_eq!(hidden(Side::Left), [0, 1, 12, 13, 14, 15]);
    assert_eq!(hidden(Side::Right), [16, 17, 18, 19, 28, 29]);
}

#[mvskit_testdata::real_data_test]
fn cross_checking_motorcycle_gives_nearly_its_published_mask() {
    let pair = middlebury::open_pair(&mvskit_testdata::data_dir!().join("middlebury2014"), &all()).unwrap();
    let [left, right] = [Side::Left, Side::Right].map(|side| pair.truth(side).unwrap().unwrap());
    let (ours, theirs) =
        (middlebury::cross_check(&left, &right, Side::Left), pair.visibility(Side::Left).unwrap().unwrap());
    let same = ours.pixels().iter().zip(theirs.pixels()).filter(|(a, b)| a == b).count();
    assert!(same as f64 > 0.97 * pair.size.area() as f64, "{same}");
    assert!((pair.calibration.unwrap().depth_mm(40.0) - 999.421 * 193.001 / 72.778).abs() < 1e-6);
}
