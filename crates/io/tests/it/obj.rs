//! OBJ as programs and people write it, whole and damaged.

use std::sync::Mutex;

use mvskit_geometry::{PointCloud, Progress, Surface};
use mvskit_io::format::{Attributes, read_surface};
use proptest::prelude::*;

use crate::surface_files::{assert_refused, damage, grid, read, seeded, with_file};

const SQUARE: &str = "# from C:\\scans\\\nv 0.1 0 0\nv 1 0 0 1.0\nmtllib a b.mtl\nv 1 1 0 # corner\nvt 0 0\nvn 0 0 1\n\
                      f 2/1/1 3//1 1/1\nv 0 1 \\\n 0\ns off\nf -1 -4 \\\n -3 -2\nl 1 2\n";

#[test]
fn corners_keep_their_order_and_text_its_precision() {
    let vertices = PointCloud::new(vec![[0.1_f64, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]);
    let expected = Surface { vertices, triangles: vec![[1, 2, 0], [3, 0, 1], [3, 1, 2]] };
    let endings = ["\n", "\r\n", "\r", " \n\t"].map(|ending| SQUARE.replace('\n', ending));
    for variant in endings.into_iter().chain([format!("\u{feff}{SQUARE}"), SQUARE.replace(' ', "\t")]) {
        assert_eq!(read("a.OBJ", &variant).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn colours_and_normals_are_kept_where_each_vertex_has_its_own() {
    let text = "vn 0 0 1\nv 0 0 0 1 0.2 0\nvn 0 1 0\nv 1 0 0 0 0 1\nvn 1 0 0\nv 0 1 0 0 0 0 1\nf 1//1 2//2 3//3\n";
    let cloud = read("a.obj", text).unwrap().vertices;
    assert_eq!(cloud.colors.unwrap(), [[255, 51, 0], [0, 0, 255], [0, 0, 0]]);
    assert_eq!(cloud.normals.unwrap(), [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]);
    assert_eq!(read("a.obj", text.replace("3//3", "3//1")).unwrap().vertices.normals, None);
    assert_eq!(read("a.obj", text.replace(" 1 0.2 0", "")).unwrap().vertices.colors, None);
}

#[test]
fn a_face_may_be_continued_over_any_number_of_lines() {
    let text = format!("v 0 0 0\nv 1 0 0\nf 1 \\\n{}2\n", "2 1 \\\n".repeat(500_000));
    assert_eq!(read("a.obj", text).unwrap().triangles.len(), 1_000_000);
}

#[test]
fn relative_indices_and_continued_lines_hold_across_blocks() {
    let (points, _) = grid(150);
    let points: Vec<[f64; 3]> = points.iter().map(|point| point.map(f64::from)).collect();
    let vertex = |[x, y, z]: &[f64; 3]| format!("v {x} \\\r\n{y} \\\r\n{z}\r\n");
    let text: String =
        points.chunks(3).map(|three| three.iter().map(vertex).collect::<String>() + "f -2 -1 -3\r\n").collect();
    let triangles = (0..7500).map(|face| [3 * face + 1, 3 * face + 2, 3 * face]).collect();
    assert!(read("a.obj", &text).unwrap() == Surface { vertices: PointCloud::new(points), triangles });
    assert_refused(read("a.obj", text + "f 1 2 22501\n"), "line 75001: vertex index 22501 is out of range");
}

#[test]
fn mangled_text_is_refused_by_line() {
    let refused = |old, new, reason| assert_refused(read("a.obj", SQUARE.replace(old, new)), reason);
    refused("v 0.1 0 0", "v 0,1 0 0", "line 2: \"0,1\" is not a number");
    refused("v 0.1 0 0", "v 0.1 0", "line 2: there are too few values");
    refused("v 0.1 0 0", "v 0.1 0 0 0 0", "not 5");
    refused("v 0.1 0 0", "v0.1 0 0", "\"v0.1\" is not an OBJ statement");
    refused("2/1/1", "0", "line 8: vertex index 0 is out of range");
    refused("2/1/1", "-4", "there are 3 vertices before it");
    refused("2/1/1", "2x", "\"2x\" is not a corner");
    refused("2/1/1", "", "fewer than three corners");
    assert_refused(read("a.obj", "# nothing\n"), "no `v` lines");
}

#[test]
fn a_file_that_stops_in_mid_line_gets_a_warning() {
    struct Warnings(Mutex<Vec<String>>);
    impl Progress for Warnings {
        fn warn(&self, message: &str) {
            self.0.lock().unwrap().push(message.into());
        }
    }
    for (text, count) in [("v 1 2 3.5\n", 0), ("v 1 2 3.", 1)] {
        let warnings = Warnings(Mutex::default());
        with_file("a.obj", text.as_bytes(), |path| read_surface(path, Attributes::All, &warnings)).unwrap();
        assert_eq!(warnings.0.into_inner().unwrap().len(), count);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_valid_mesh(damage in damage()) {
        if let Ok(Surface { vertices, triangles }) = read("a.obj", damage.apply(SQUARE.into())) {
            prop_assert!(triangles.as_flattened().iter().all(|&index| (index as usize) < vertices.positions.len()));
        }
    }
}
