//! PLY in each of its forms, whole and damaged.

use mvskit_geometry::{PointCloud, Positions, Silent, Surface};
use mvskit_io::format::{Attributes, ply, read_surface};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::surface_files::{assert_refused, damage, grid, read, seeded, with_file};

const FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];
const TYPES: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "float", "double"];
const XYZ: &str = "property float x\nproperty float y\nproperty float z\n";
const FACE: &str = "property list uchar int vertex_indices\n";

/// Each value of a record, with its type.
type Record = Vec<(&'static str, f64)>;

fn typed(scalar: &'static str, values: impl IntoIterator<Item = impl Into<f64>>) -> Record {
    values.into_iter().map(|value| (scalar, value.into())).collect()
}

fn list(length: &'static str, scalar: &'static str, items: &[impl Into<f64> + Copy]) -> Record {
    [typed(length, [items.len() as f64]), typed(scalar, items.iter().copied())].concat()
}

fn encode(format: &str, declarations: &str, records: &[Record]) -> Vec<u8> {
    let mut file = format!("ply\nformat {format} 1.0\n{declarations}end_header\n").into_bytes();
    for record in records {
        for &(scalar, value) in record {
            let mut bytes = match scalar {
                _ if format == "ascii" => format!("{value} ").into_bytes(),
                "char" | "uchar" => vec![value as i64 as u8],
                "short" | "ushort" => (value as i64 as u16).to_le_bytes().into(),
                "int" | "uint" => (value as i64 as u32).to_le_bytes().into(),
                "float" => (value as f32).to_le_bytes().into(),
                _ => value.to_le_bytes().into(),
            };
            if format == "binary_big_endian" {
                bytes.reverse();
            }
            file.extend(bytes);
        }
        file.extend((format == "ascii").then_some(b'\n'));
    }
    file
}

fn mesh(format: &str, points: &[[f32; 3]], faces: &[Vec<i32>]) -> Vec<u8> {
    let declarations = format!("element vertex {}\n{XYZ}element face {}\n{FACE}", points.len(), faces.len());
    let vertices = points.iter().map(|&point| typed("float", point));
    encode(
        format,
        &declarations,
        &vertices.chain(faces.iter().map(|face| list("uchar", "int", face))).collect::<Vec<_>>(),
    )
}

const SQUARE: [[f32; 3]; 4] = [[0.0, 0.0, 0.5], [1.0, 0.0, 0.5], [1.0, 1.0, 0.5], [0.0, 1.0, 0.5]];

fn square(format: &str) -> Vec<u8> {
    mesh(format, &SQUARE, &[vec![1, 2, 0], vec![3, 0, 2]])
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn every_type_reads_at_its_own_precision_among_other_elements_and_lists() {
    for (format, scalar) in FORMATS.into_iter().flat_map(|format| TYPES.map(|scalar| (format, scalar))) {
        let declarations = format!(
            "element nothing 7\nelement camera 1\nproperty list short double pose\n\
             element face 2\nproperty uchar flags\nproperty list uchar float uv\n\
             property list {scalar} {scalar} vertex_index\nproperty short group\n\
             element vertex 4\nproperty {scalar} z\nproperty list uchar uint views\nproperty {scalar} x\n\
             property uchar alpha\nproperty {scalar} y\nelement edge 1\nproperty int from\n"
        );
        let face = |uv: &[f32], corners: &[i32]| {
            [typed("uchar", [9]), list("uchar", "float", uv), list(scalar, scalar, corners), typed("short", [-3])]
                .concat()
        };
        let mut records =
            vec![list("short", "double", &[0.5, 0.25]), face(&[], &[2, 1, 0]), face(&[0.5], &[3, 0, 1, 2])];
        let low = if scalar.starts_with('u') { 0.0 } else { -100.0 };
        let points = [0.0, 1.0, 2.0, 3.0].map(|index| [low + index, 10.0 + index, 120.0 + index]);
        for (index, [x, y, z]) in points.into_iter().enumerate() {
            let views = list("uchar", "uint", &vec![7; index]);
            records.push([typed(scalar, [z]), views, vec![(scalar, x), ("uchar", 255.0), (scalar, y)]].concat());
        }
        records.push(typed("int", [1]));

        let Surface { vertices, triangles } = read("a.ply", encode(format, &declarations, &records)).unwrap();
        assert_eq!(triangles, [[2, 1, 0], [3, 0, 1], [3, 1, 2]], "{format} {scalar}");
        assert!(vertices.positions.iter().eq(points.map(Into::into)), "{format} {scalar}");
        assert_eq!(matches!(vertices.positions, Positions::F64(_)), matches!(scalar, "int" | "uint" | "double"));
    }
}

#[test]
fn meshes_of_many_blocks_read_alike_in_every_encoding() {
    let (points, mut triangles) = grid(170);
    let mut faces: Vec<Vec<i32>> = triangles.iter().map(|corners| corners.map(|index| index as i32).into()).collect();
    for with_polygons in [false, true] {
        if with_polygons {
            // Together these take the room of two triangles, so the file's length does not give them away.
            faces.extend([vec![5, 6, 7, 8], vec![1, 2]]);
            triangles.extend([[5, 6, 7], [5, 7, 8]]);
        }
        let expected = Surface { vertices: PointCloud::new(points.clone()), triangles: triangles.clone() };
        for format in FORMATS {
            assert!(read("a.ply", mesh(format, &points, &faces)).unwrap() == expected, "{format}");
        }
    }
    faces[40_000][1] = 28_900;
    faces[50_000][1] = -1;
    assert_refused(
        read("a.ply", mesh("ascii", &points, &faces)),
        "line 68910: in this `face` record, vertex index 28900",
    );
    assert_refused(read("a.ply", mesh(FORMATS[1], &points, &faces)), "`face` record 40001, vertex index 28900 is out");
}

#[test]
fn strips_restart_and_keep_one_winding() {
    for format in FORMATS {
        let declarations =
            format!("element vertex 4\n{XYZ}element tristrips 1\nproperty list int int vertex_indices\n");
        let mut records = SQUARE.map(|point| typed("float", point)).to_vec();
        records.push(list("int", "int", &[0, 1, 3, 2, -1, 2, 2, 1, 0]));
        let triangles = read("a.ply", encode(format, &declarations, &records)).unwrap().triangles;
        assert_eq!(triangles, [[0, 1, 3], [3, 1, 2], [1, 2, 0]]);
    }
}

#[test]
fn data_that_begins_with_a_line_feed_survives_every_kind_of_header() {
    let x = f32::from_le_bytes([b'\n', 0, 0x80, 0x3f]);
    for ending in ["\n", "\r\n", "\r"] {
        let header = format!("ply\nformat binary_little_endian 1.0\nelement vertex 1\n{XYZ}end_header\n");
        let file = [header.replace('\n', ending).as_bytes(), x.to_le_bytes().repeat(3).as_slice()].concat();
        assert_eq!(read("a.ply", file).unwrap().vertices, PointCloud::new(vec![[x; 3]]));
    }
}

#[test]
fn text_as_editors_save_it_reads_the_same() {
    let text = String::from_utf8(square("ascii")).unwrap();
    let expected = read("a.ply", &text).unwrap();
    assert_eq!(expected.triangles, [[1, 2, 0], [3, 0, 2]]);
    let endings = ["\r\n", "\r", "\n\n", " \t\n  ", "\r\r\n"].map(|ending| text.replace('\n', ending));
    let others =
        [format!("\u{feff}{text}"), text.trim_end().into(), text.replace(' ', "\t"), text.replace("0.5", "+5E-1")];
    for variant in endings.into_iter().chain(others).chain([text.to_uppercase()]) {
        assert_eq!(read("A.PLY", &variant).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn non_finite_points_pass_through_in_any_spelling() {
    let file = format!(
        "ply\nformat ascii 1.0\nelement vertex 2\n{XYZ}end_header\nnan -nan(ind) 1.#QNAN\ninf -1.#INF00 Infinity\n"
    );
    let positions = read("a.ply", file).unwrap().vertices.positions;
    assert!(positions.get(0).is_nan_mask().all());
    assert_eq!(positions.get(1).to_array(), [f64::INFINITY, f64::NEG_INFINITY, f64::INFINITY]);
}

#[test]
fn colours_of_every_range_become_bytes_unless_only_positions_are_wanted() {
    for (scalar, white) in [("uchar", 255.0), ("ushort", 65535.0), ("float", 1.0)] {
        let colors = ["red", "green", "blue"].map(|name| format!("property {scalar} diffuse_{name}\n")).concat();
        let record = [typed("float", [0; 3]), typed(scalar, [0.0, white / 5.0, white])].concat();
        for format in FORMATS {
            let file = encode(format, &format!("element vertex 1\n{XYZ}{colors}"), std::slice::from_ref(&record));
            assert_eq!(read("a.ply", &file).unwrap().vertices.colors.unwrap(), [[0, 51, 255]]);
            let bare = with_file("a.ply", &file, |path| read_surface(path, Attributes::PositionsOnly, &Silent));
            assert_eq!(bare.unwrap().vertices.colors, None);
        }
    }
}

#[test]
fn a_header_that_does_not_fit_its_data_is_refused() {
    for format in FORMATS {
        let refused = |old, new, reason| assert_refused(read("a.ply", replace(&square(format), old, new)), reason);
        refused("vertex 4", "vertex 4000000000", "declares 4000000000 `vertex` records");
        refused("face 2", "face 18446744073709551615", "declares 18446744073709551615 `face` records");
        refused("face 2", "face 1", "follow");
        refused("vertex 4", "vertex -4", "line 3: \"element vertex -4\" has no valid count");
        refused("float z", "half z", "has an unknown type");
        refused("float z", "float x", "`x`, `y` and `z`, once each");
        refused("vertex_indices", "corners", "no list named `vertex_indices`");
        refused("element face", "element vertex", "two `vertex` elements");
        refused("end_header\n", "\n0\n", "no `end_header` comes before it");
        assert_refused(read("a.ply", mesh(format, &SQUARE, &[vec![0, -1, 2]])), "vertex index -1 is out of range");
    }
}

#[test]
fn mangled_text_is_refused_by_line() {
    let refused = |old, new, reason| assert_refused(read("a.ply", replace(&square("ascii"), old, new)), reason);
    refused("1 0 0.5", "1 0 0,5", "line 11: in this `vertex` record, \"0,5\" is not a number");
    refused("1 0 0.5", "1 0 0.5.5", "\"0.5.5\" is not a number");
    refused("1 0 0.5", "1 0", "line 11: in this `vertex` record, there are too few values");
    refused("1 0 0.5", "1 0 0 5", "\"5 \" follows the values");
    refused("3 1 2 0", "3 1 2 0 3", "line 14");
    refused("3 1 2 0", "4000000000 1 2 0", "too few values");
    refused("3 1 2 0", "3 1 2.5 0", "vertex index 2.5");
}

#[test]
fn a_binary_file_cut_anywhere_is_refused_as_truncated() {
    let file = mesh(FORMATS[1], &SQUARE, &[vec![0, 1, 2], vec![0, 1, 2, 3]]);
    for len in 3..file.len() {
        assert_refused(read("a.ply", &file[..len]), "truncated");
    }
}

#[test]
fn an_inconsistent_surface_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ply");
    let vertices = PointCloud::new(SQUARE.to_vec());
    assert_refused(
        ply::write_cloud(&path, &PointCloud { colors: Some(vec![]), ..vertices.clone() }),
        "4 points with 0",
    );
    assert_refused(ply::write(&path, &Surface { vertices, triangles: vec![[0, 1, 4]] }), "vertex index 4");
    assert!(!path.exists());
}

fn round_trip(surface: &Surface) -> Surface {
    let write_and_read =
        |path: &_| ply::write(path, surface).and_then(|()| read_surface(path, Attributes::All, &Silent));
    with_file("a.ply", b"", write_and_read).unwrap()
}

#[test]
fn a_mesh_of_many_blocks_reads_back() {
    let (points, triangles) = grid(200);
    let colors = Some(points.iter().map(|point| point.map(|value| value as u8)).collect());
    let vertices =
        PointCloud { normals: Some(points.iter().rev().copied().collect()), colors, positions: points.into() };
    let surface = Surface { vertices, triangles };
    assert!(round_trip(&surface) == surface);
}

fn surfaces() -> impl Strategy<Value = Surface> {
    (1..30usize).prop_flat_map(|len| {
        let positions = prop_oneof![
            vec(any::<[f32; 3]>(), len).prop_map(Positions::F32),
            vec(any::<[f64; 3]>(), len).prop_map(Positions::F64)
        ];
        let normals = proptest::option::of(vec(any::<[f32; 3]>(), len));
        let colors = proptest::option::of(vec(any::<[u8; 3]>(), len));
        let triangles = vec(proptest::array::uniform3(0..len as u32), 0..20);
        (positions, normals, colors, triangles).prop_map(|(positions, normals, colors, triangles)| Surface {
            vertices: PointCloud { positions, normals, colors },
            triangles,
        })
    })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn what_is_written_reads_back_exactly(surface in surfaces()) {
        prop_assert_eq!(round_trip(&surface), surface);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_valid_mesh(format in 0..3usize, damage in damage()) {
        if let Ok(Surface { vertices, triangles }) = read("a.ply", damage.apply(square(FORMATS[format]))) {
            prop_assert!(triangles.as_flattened().iter().all(|&index| (index as usize) < vertices.positions.len()));
        }
    }
}

#[test]
fn map_coordinates_keep_their_digits_in_text_that_calls_them_float() {
    let points = [[512_345.678, 5_412_345.123, 310.5], [512_346.001, 5_412_347.456, 311.25]];
    let records = points.map(|point| typed("float", point));
    let surface = read("map.ply", encode("ascii", &format!("element vertex 2\n{XYZ}"), &records)).unwrap();
    assert_eq!(surface.vertices.positions, Positions::F64(points.into()));
}
