use mvskit_io::format::pfm;
use mvskit_io::layout::Layout;

use super::*;

fn cam([fx, fy, cx, cy]: [f64; 4], depths: &str) -> String {
    format!(
        "extrinsic\n1 0 0 0\n0 1 0 0\n0 0 1 600\n0 0 0 1\n\nintrinsic\n{fx} 0 {cx}\n0 {fy} {cy}\n0 0 1\n\n{depths}\n"
    )
}

const SMALL_K: [f64; 4] = [60.0, 60.0, 16.0, 12.0];

fn scene(depths: &str) -> Tree {
    let tree = Tree::new();
    tree.write("cams/00000000_cam.txt", cam(SMALL_K, depths));
    tree.blank("images/00000000.png", [32, 24]);
    tree
}

#[test]
fn every_dialect_of_the_depth_line() {
    let dialects = [
        ("425 2.5", Some((425.0, 933.8))),
        ("425 935", Some((425.0, 935.0))),
        ("425 2.5 128.0", Some((425.0, 745.0))),
        ("425 2.0 256.0 1065", Some((425.0, 1065.0))),
        ("", None),
        ("0 0 0 0", None),
    ];
    for (line, expected) in dialects {
        let range = scene(line).open(all()).scene.views()[0].depth_range;
        assert_eq!(range.map(|range| (range.near, (range.far * 1e6).round() / 1e6)), expected, "{line}");
    }
}

#[test]
fn untidy_files_change_nothing() {
    let (tidy, untidy) = (Tree::new(), Tree::new());
    let pairs = "3\n0\n2 7 9.5 4 1\n4\n1 0 1\n7\n2 7 0 0 9.5\n";
    let mess = |text: &str| format!("\u{feff}{}", text.replace(' ', "\t").replace('\n', "  \r\n"));
    for id in [0, 7] {
        tidy.write(&format!("cams/{id:08}_cam.txt"), cam(SMALL_K, "425 2.5"));
        tidy.blank(&format!("images/{id:08}.png"), [32, 24]);
        untidy.write(&format!("Cams/{id:08}_cam.TXT"), mess(&cam(SMALL_K, "425 2.5")));
        untidy.blank(&format!("Images/{id:08}.PNG"), [32, 24]);
    }
    for stray in [".DS_Store", "Images/._00000000.PNG", "Images/Thumbs.db", "Cams/._00000003_cam.txt", "Cams/notes.txt"]
    {
        untidy.write(stray, "stray");
    }
    tidy.write("pair.txt", pairs);
    untidy.write("PAIR.TXT", mess(pairs));
    let summary = |tree: &Tree| {
        let views = tree.open(all()).scene.views().to_vec();
        views.into_iter().map(|view| (view.id, view.camera, view.depth_range, view.neighbour_ids)).collect::<Vec<_>>()
    };
    assert_eq!(summary(&untidy), summary(&tidy));
    assert_eq!(summary(&tidy).into_iter().map(|view| view.3).collect::<Vec<_>>(), [[7], [0]]);
}

#[test]
fn the_training_copy_gets_k_and_depths_for_its_images() {
    let tree = Tree::new();
    tree.write("Cameras/train/00000000_cam.txt", cam([361.54125, 360.3975, 82.900625, 66.383875], "425.0 2.5"));
    tree.write("Cameras/00000000_cam.txt", cam([2892.33, 2883.18, 823.205, 619.071], "425.0 2.5"));
    tree.blank("Rectified/scan4_train/rect_001_3_r5000.png", [640, 512]);
    pfm::write(&tree.path("Depths/scan4_train/depth_map_0000.pfm"), &Image::filled(Size::new(160, 128), 600.0))
        .unwrap();
    tree.grey("Depths/scan4_train/depth_visual_0000.png", [160, 128], |x, _| if x < 80 { 0 } else { 90 });
    let opened = tree.open(all());
    assert_eq!((opened.layout, opened.scan), (Layout::Mvsnet, Some(4)));
    assert_lands(&opened, [60.0, 0.0, 0.0], [331.6025 + 144.6165, 265.5355]);
    assert_eq!([first_depth(&opened)[(317, 9)], first_depth(&opened)[(319, 9)]], [0.0, 600.0]);

    // The full-size maps are cut as the images were: column 800 becomes 800 / 2 - 80.
    let raw = Image::from_fn(Size::new(1600, 1200), |x, y| if x < 800 || y < 90 { 500.0 } else { 700.0 });
    pfm::write(&tree.path("Depths_raw/scan4/depth_map_0000.pfm"), &raw).unwrap();
    let depth = first_depth(&tree.open(all()));
    assert_eq!([depth[(319, 1)], depth[(320, 0)], depth[(320, 1)]], [500.0, 500.0, 700.0]);
}

#[test]
fn an_estimate_for_1184_rows_is_not_stretched_over_1200() {
    let tree = scene("425 2.5");
    tree.blank("images/00000000.png", [1600, 1200]);
    let estimate = Image::from_fn(Size::new(400, 296), |_, y| if y < 250 { 500.0 } else { 700.0 });
    pfm::write(&tree.path("depth_est/00000000.pfm"), &estimate).unwrap();
    let opened = tree.open(all());
    let depth = first_depth(&opened);
    assert_eq!([997, 999, 1181, 1183].map(|y| depth[(0, y)]), [500.0, 700.0, 700.0, 0.0]);
    assert!(opened.depth_is_estimate);
}

#[test]
fn what_is_ambiguous_or_damaged_is_refused_with_the_fix() {
    let with = |name: &str, content: &str| {
        let tree = scene("425 2.5");
        tree.write(name, content);
        tree.refusal(all())
    };
    let own = "cams/00000000_cam.txt";
    assert_says(&with("images/0.jpg", ""), "0.jpg and 00000000.png are both view 0");
    assert_says(&with("images/00000005.png", ""), "no camera for 00000005.png");
    assert_says(&with("images/00000000.png", "<html>"), "00000000.png: its header gives no image size");
    assert_says(&with("transforms.json", "{}"), "--layout");
    assert_says(&with(own, &cam(SMALL_K, "425,0 2,5")), "`425,0` is not a finite number");
    assert_says(&with(own, &cam(SMALL_K, "").replace("0 1 0 0", "0 2 0 0")), "not a rotation");
    assert_says(&with(own, &cam(SMALL_K, "").replace("0 0 0 1", "0 0 600 1")), "last row");
    assert_says(&scene("").refusal(OpenOptions { views: Some(vec![1]), ..all() }), "there is no view 1");
}

#[test]
fn a_fingerprint_follows_the_image_and_the_camera() {
    let tree = scene("425 2.5");
    let fingerprint = |factor| {
        let scene = tree.open(all()).scene.scaled(factor).unwrap();
        scene.fingerprint(&scene.views()[0]).unwrap()
    };
    let before = fingerprint(0.5);
    assert_eq!(fingerprint(0.5), before);
    assert_ne!(fingerprint(1.0), before);
    tree.grey("images/00000000.png", [32, 24], |x, _| x as u8);
    assert_ne!(fingerprint(0.5), before);
}

#[mvskit_testdata::real_data_test]
fn real_confidences_above_one_are_kept() {
    let path = mvskit_testdata::data_dir!().join("dtu/mvsnet-output/scan001/00000000_prob.pfm");
    assert!(pfm::read(&path).unwrap().pixels().iter().any(|&confidence| confidence > 1.5));
}
