use mvskit_io::format::npz;
use mvskit_io::layout::{Layout, Light, Scan};

use super::*;

/// Every image's grey value is its lighting.
fn release(positions: u32) -> Tree {
    let tree = Tree::new();
    let rows = DTU_PROJECTION.map(|row| row.map(|entry| entry.to_string()).join(" ") + " \r\n").concat();
    for position in 1..=64 {
        tree.write(&format!("SampleSet/MVS Data/Calibration/cal18/pos_{position:03}.txt"), &rows);
    }
    for light in 0..7 {
        tree.grey("image.png", [4, 3], |_, _| light);
        for position in 1..=positions {
            let radius = if position > 49 { 7000 } else { 5000 };
            let name = format!("Rectified/scan6/rect_{position:03}_{light}_r{radius}.png");
            std::fs::copy(tree.path("image.png"), tree.path(&name)).unwrap();
        }
    }
    tree
}

fn lights(opened: &Opened) -> Vec<u8> {
    opened.scene.views().iter().map(|view| opened.scene.image(view).unwrap()[(0, 0)][0]).collect()
}

#[test]
fn the_release_has_49_or_64_positions_under_the_diffuse_light() {
    for positions in [49, 64] {
        let opened = release(positions).open(all());
        assert_eq!((opened.layout, opened.scan, ids(&opened)), (Layout::Dtu, Some(6), (0..positions).collect()));
        assert!(opened.scene.views().iter().all(|view| view.name.contains("_3_r")));
        assert_lands(&opened, [0.0; 3], [823.205, 619.071]);
    }
}

#[test]
fn random_lighting_follows_the_seed_and_not_the_choice_of_views() {
    let tree = release(49);
    let random =
        |light_seed, views| lights(&tree.open(OpenOptions { light: Some(Light::Random), light_seed, views, ..all() }));
    let drawn = random(0, None);
    assert!((0..7).all(|light| drawn.contains(&light)));
    assert_eq!(random(0, Some(vec![30, 5])), [drawn[5], drawn[30]]);
    assert_ne!(random(1, None), drawn);
    assert_eq!(lights(&tree.open(OpenOptions { light: Some(Light::Index(6)), ..all() })), [6; 49]);
    assert_says(&tree.refusal(OpenOptions { light: Some(Light::Index(7)), ..all() }), "no image under lighting 7");
}

#[test]
fn a_scan_is_chosen_by_number_and_its_rectified_copy_is_preferred() {
    let tree = release(1);
    for other in ["Cleaned/scan6/clean", "SampleSet/MVS Data/Rectified/scan6/rect", "Cleaned/scan10/clean"] {
        tree.blank(&format!("{other}_001_3_r5000.png"), [4, 3]);
    }
    assert_says(&tree.refusal(all()), "2 scenes (Cleaned/scan10, Rectified/scan6). Choose one with --scan");
    let folder = |scan: &str| tree.open(OpenOptions { scan: scan.parse().ok(), ..all() }).folder;
    assert_eq!([folder("6"), folder("scan6")], [tree.path("Rectified/scan6"), tree.path("Rectified/scan6")]);
    assert_eq!([folder("10"), folder("cleaned/scan6")], [tree.path("Cleaned/scan10"), tree.path("Cleaned/scan6")]);
    assert_says(&tree.refusal(OpenOptions { scan: Some(Scan::Number(7)), ..all() }), "scan 7 is not here");
}

#[test]
fn a_scans_other_files_are_listed() {
    let tree = release(1);
    for file in [
        "Points/stl/stl006_total.ply",
        "SampleSet/MVS Data/ObsMask/Plane6.mat",
        "Surfaces/tola/tola006_l3_surf_11_trim_8.ply",
    ] {
        tree.write(file, "");
    }
    let [extras] = &layout::dtu_extras(&tree.path("Rectified/scan6"))[..] else { panic!("there is one scan") };
    assert_eq!(
        (extras.scan, extras.points.is_some(), extras.mask.is_some(), extras.plane.is_some()),
        (6, true, false, true)
    );
    assert_eq!(extras.baselines.len(), 1);
}

/// `cameras.npz` with a multiple of one projection for each factor, and no `scale_mat`.
fn with_cameras(factors: &[f64]) -> Tree {
    let tree = Tree::new();
    let matrix = |(index, factor): (usize, &f64)| {
        let [a, b, c] = DTU_PROJECTION.map(|row| row.map(|entry| entry * factor));
        (format!("world_mat_{index}"), [a, b, c, [0.0, 0.0, 0.0, 1.0]])
    };
    npz::write_matrices(&tree.path("cameras.npz"), factors.iter().enumerate().map(matrix)).unwrap();
    tree
}

#[test]
fn multiples_of_a_projection_are_one_camera_and_spare_cameras_are_left_out() {
    let tree = with_cameras(&[1.0, -1.0, 7.0, 1.0]);
    (0..3).for_each(|id| tree.blank(&format!("image/{id:06}.png"), [16, 12]));
    assert_eq!((ids(&tree.open(all())), tree.open(all()).world_from_normalised), (vec![0, 1, 2], None));
    for id in 0..3 {
        assert_lands(
            &tree.open(OpenOptions { views: Some(vec![id]), ..all() }),
            [60.0, 0.0, 0.0],
            [823.205 + 289.233, 619.071],
        );
    }
    assert_eq!(ids(&tree.open(OpenOptions { all_cameras: true, ..all() })), [0, 1, 2, 3]);
}

#[test]
fn a_mask_may_have_other_padding_and_another_size() {
    let tree = with_cameras(&[1.0]);
    tree.blank("image/000000.png", [40, 30]);
    tree.grey("mask/000.png", [160, 120], |x, _| if x >= 100 { 255 } else { 0 });
    let mask = first_mask(&tree.open(all()));
    assert_eq!((mask.size(), mask[(24, 0)], mask[(25, 0)]), (Size::new(40, 30), false, true));
}

#[test]
fn monosdfs_crop_is_undone() {
    let tree = with_cameras(&[1.0]);
    tree.blank("000000_rgb.png", [384, 384]);
    let small = |full: f64| (full + 0.5) * 0.32 - 0.5;
    assert_lands(&tree.open(all()), [60.0, 0.0, 0.0], [small(823.205 + 289.233 - 200.0), small(619.071)]);
}

#[test]
fn the_crop_of_2dgs_is_undone_for_either_of_its_camera_files() {
    let tree = with_cameras(&[1.0]);
    tree.blank("images/0000.png", [1554, 1162]);
    tree.grey("mask/000.png", [1600, 1200], |x, y| if x >= 146 && y >= 138 { 255 } else { 0 });
    tree.write("sparse/0/cameras.txt", "1 PINHOLE 1554 1162 2892.33 2883.18 777.705 581.571\n");
    tree.write("sparse/0/images.txt", "1 1 0 0 0 0 0 600 1 0000.png\n\n");
    for (asked, read) in [(None, Layout::Idr), (Some(Layout::Colmap), Layout::Colmap)] {
        let opened = tree.open(OpenOptions { layout: asked, ..all() });
        assert_eq!(opened.layout, read);
        assert_lands(&opened, [0.0; 3], [777.205, 581.071]);
        let mask = first_mask(&opened);
        assert_eq!([mask[(99, 100)], mask[(100, 99)], mask[(100, 100)]], [false, false, true]);
    }
}

#[mvskit_testdata::real_data_test]
fn three_real_copies_have_the_same_first_camera_and_two_spheres() {
    let dtu = mvskit_testdata::data_dir!().join("dtu");
    let [official, idr, neus] =
        ["official", "idr", "idr/scan65/cameras_sphere.npz"].map(|path| open(&dtu.join(path), all()));
    let point = DVec3::new(50.0, -30.0, 650.0);
    let pixel = official.scene.views()[0].camera.project(point).0;
    let (mvsnet, _) = layout::read_camera(&dtu.join("mvsnet-output/full_size_cam.txt")).unwrap();
    assert!(mvsnet.project(point).0.distance(pixel) < 0.01);
    assert_lands(&idr, point.into(), pixel.into());
    assert_eq!(
        [idr, neus].map(|opened| opened.world_from_normalised.unwrap().matrix3.x_axis.x.round()),
        [246.0, 165.0]
    );
}
