use mvskit_io::layout::colmap::{self, Encoding, SparsePoint};

use super::*;

fn colmap_project() -> Tree {
    let tree = Tree::new();
    tree.write("sparse/0/cameras.txt", "# a comment\r\n3 SIMPLE_PINHOLE 40 30 50 20 15\r\n");
    // The first pose has lost its empty second line.
    tree.write(
        "sparse/0/images.txt",
        "9 1 0 0 0 0 0 5 3 day 2/shot 10.png\n4 1 0 0 0 0 0 10 3 day 2/shot 9.png\n1 2 -1\n",
    );
    ["images/day 2/shot 10.PNG", "images/day 2/shot 9.png"].into_iter().for_each(|name| tree.blank(name, [40, 30]));
    tree
}

#[test]
fn colmaps_pixel_centres_are_at_half_integers() {
    let tree = colmap_project();
    for start in [".", "sparse", "sparse/0", "sparse/0/cameras.txt"] {
        let opened = open(&tree.path(start), all());
        assert_lands(&opened, [1.0, 0.0, 0.0], [24.5, 14.5]);
        assert_eq!(opened.files.values().filter(|files| files.image.is_some()).count(), 2, "{start}");
    }
}

#[test]
fn images_of_another_size_than_stated_need_the_flag() {
    let tree = colmap_project();
    ["images/day 2/shot 10.PNG", "images/day 2/shot 9.png"].into_iter().for_each(|name| tree.blank(name, [20, 15]));
    assert_says(&tree.refusal(all()), "--k-size 40x30");
    assert_lands(&tree.open(OpenOptions { k_size: Some(Size::new(40, 30)), ..all() }), [1.0, 0.0, 0.0], [12.0, 7.0]);
}

#[test]
fn a_binary_model_cut_anywhere_is_an_error() {
    let tree = colmap_project();
    let scene = tree.open(all()).scene;
    let views: Vec<_> = scene.views().iter().zip(["0.png", "1.png"]).collect();
    let points = [SparsePoint { position: DVec3::X, color: [1, 2, 3], view_ids: vec![0, 1] }];
    colmap::write_model(&tree.path("sparse/0"), &views, &points, Encoding::Binary).unwrap();
    let read = || layout::open(&tree.path("."), &all(), &Silent)?.points.unwrap().read();
    assert_eq!(read().unwrap(), points);
    for name in ["sparse/0/cameras.bin", "sparse/0/images.bin", "sparse/0/points3D.bin"] {
        let whole = std::fs::read(tree.path(name)).unwrap();
        for length in 0..whole.len() {
            tree.write(name, &whole[..length]);
            assert_says(&read().unwrap_err().to_string(), "truncated");
        }
        tree.write(name, whole);
    }
}

#[test]
fn an_absurd_size_or_point_is_refused() {
    let tree = colmap_project();
    tree.write("sparse/0/images.txt", "1 1 0 0 0 0 1e308 0 3 0.png");
    assert_says(&tree.refusal(all()), "too large to compute with");
    let tree = colmap_project();
    let points = [SparsePoint { position: DVec3::NAN, color: [0; 3], view_ids: Vec::new() }];
    let scene = tree.open(all()).scene;
    colmap::write_model(&tree.path("sparse/0"), &[(&scene.views()[0], "0.png")], &points, Encoding::Binary).unwrap();
    assert_says(&tree.open(all()).points.unwrap().read().unwrap_err().to_string(), "not finite");
    for side in [0.0, 1e6, 1e30] {
        let tree = Tree::new();
        let frame = serde_json::json!({"file_path": "0.png", "transform_matrix": layout::rows(Default::default())});
        tree.write(
            "transforms.json",
            serde_json::json!({"fl_x": 9, "w": side, "h": side, "frames": [frame]}).to_string(),
        );
        assert_says(&tree.refusal(all()), "the limit is 1 to 2^28 pixels");
    }
}

#[test]
fn nerfstudios_axes_world_and_depth_unit_are_undone() {
    let tree = Tree::new();
    // In the original world the camera is at (0, 0, -10) and looks along +z with y down.
    let transforms = serde_json::json!({
        "fl_x": 50, "fl_y": 50, "cx": 20, "cy": 15, "w": 40, "h": 30, "k1": 0,
        "applied_transform": [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]],
        "frames": [{
            "file_path": "./images/frame_00001.png", "depth_file_path": "depth\\1.png", "fl_y": 100,
            "transform_matrix": [[1, 0, 0, 0], [0, 0, -1, -10], [0, 1, 0, 0], [0, 0, 0, 1]],
        }],
    });
    tree.write("transforms.json", transforms.to_string());
    tree.blank("images/frame_00001.png", [40, 30]);
    picture::write_png(&tree.path("depth/1.png"), &Image::filled(Size::new(40, 30), 2000u16)).unwrap();
    let opened = tree.open(all());
    assert_lands(&opened, [1.0, 1.0, 0.0], [24.5, 24.5]);
    assert_eq!((first_depth(&opened)[(0, 0)], opened.undistorted), (2.0, false));
}

#[test]
fn a_par_file_gives_k_r_and_t_by_rows() {
    let tree = Tree::new();
    let line = "dino 1.png 50 0 20 0 60 15 0 0 1 0 -1 0 1 0 0 0 0 1 0 0 10";
    tree.write("dino_par.txt", format!("1\n{line}\n"));
    tree.blank("dino 1.png", [40, 30]);
    assert_lands(&tree.open(all()), [1.0, 0.0, 0.0], [20.0, 21.0]);
    tree.write("dino_par.txt", format!("2\n{line}\n"));
    assert_says(&tree.refusal(all()), "announces 2 cameras and holds 1");
}

#[mvskit_testdata::real_data_test]
fn real_text_and_binary_models_are_the_same() {
    for forms in [["crane_mast/txt", "crane_mast/bin_converted"], ["vesta/txt_converted", "vesta/bin"]] {
        let [text, binary] =
            forms.map(|form| open(&mvskit_testdata::data_dir!().join("multiview/colmap").join(form), all()));
        let point = binary.points.as_ref().unwrap().read().unwrap()[0].position;
        assert_lands(&text, point.into(), binary.scene.views()[0].camera.project(point).0.into());
        assert_eq!(text.points.unwrap().read().unwrap().len(), binary.points.unwrap().read().unwrap().len());
    }
}
