//! What holds for every format of surface, and helpers for the tests of each.

use std::path::Path;

use glam::DVec3;
use mvskit_geometry::{Cancelled, Positions, Progress, Silent, Surface};
use mvskit_io::format::{Attributes, read_surface};
use mvskit_testdata::{data_dir, real_data_test};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

/// Runs `read` on a temporary file. An error must name the file, on one line.
pub fn with_file<T>(name: &str, bytes: &[u8], read: impl FnOnce(&Path) -> mvskit_io::Result<T>) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let result = read(&path).map_err(|error| error.to_string());
    result.inspect_err(|error| assert!(error.contains(name) && !error.contains(char::is_control), "{error}"))
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Surface, String> {
    with_file(name, bytes.as_ref(), |path| read_surface(path, Attributes::All, &Silent))
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, impl ToString>, reason: &str) {
    let error = result.err().unwrap_or_else(|| panic!("accepted in spite of: {reason}")).to_string();
    assert!(error.contains(reason), "{error}");
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Bytes to overwrite, insert or remove.
#[derive(Debug)]
pub struct Damage(Vec<(Index, u8, u8)>);

pub fn damage() -> impl Strategy<Value = Damage> {
    let byte = prop_oneof![any::<u8>(), proptest::sample::select(b"0123456789 -\n\r\\\0\xff".as_slice())];
    proptest::collection::vec((any::<Index>(), byte, 0..6u8), 1..4).prop_map(Damage)
}

impl Damage {
    pub fn apply(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for &(at, byte, how) in &self.0 {
            let at = at.index(bytes.len());
            match how {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        bytes
    }
}

/// A square of `side` by `side` points, and its triangles.
pub fn grid(side: u32) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
    let points = (0..side * side).map(|index| [(index % side) as f32, (index / side) as f32, index as f32 / 7.0]);
    let cells = (0..side * (side - 1)).filter(|index| index % side != side - 1);
    (points.collect(), cells.flat_map(|at| [[at, at + 1, at + side], [at + side + 1, at + side, at + 1]]).collect())
}

#[test]
fn other_files_are_refused_for_what_they_are() {
    assert_refused(read("cloud.ply", ""), "it is empty");
    assert_refused(read("cloud.obj", ""), "it is empty");
    assert_refused(read("cloud.ply", "<!DOCTYPE html>\n"), "begins with \"<!DOCTYPE html>\\n\"");
    let folder = tempfile::tempdir().unwrap();
    assert_refused(read_surface(folder.path(), Attributes::All, &Silent), "it is a folder");
    assert_refused(read_surface(&folder.path().join("none.ply"), Attributes::All, &Silent), "none.ply");
}

#[test]
fn reading_can_be_cancelled() {
    struct Stop;
    impl Progress for Stop {
        fn check(&self) -> Result<(), Cancelled> {
            Err(Cancelled)
        }
    }
    let result = with_file("a.obj", b"v 0 0 0\n", |path| Ok(read_surface(path, Attributes::All, &Stop)));
    assert!(matches!(result, Ok(Err(mvskit_io::Error::Cancelled(_)))));
}

#[real_data_test]
fn files_of_other_programs_read_as_their_reference_readers_say() {
    let folder = data_dir!().join("formats");
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let files =
        expected.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("ply/") || name.starts_with("obj/"));
    assert_eq!(files.clone().count(), 41);
    for (name, expected) in files {
        let result = read_surface(&folder.join(name), Attributes::All, &Silent);
        if name.contains("all_atomic_types") {
            assert_refused(result, "no `vertex` element");
            continue;
        }
        let Surface { vertices, triangles } = result.unwrap();
        let positions = vertices.positions;
        match name.as_str() {
            // plyfile refuses this one; it has the counts of its binary twin.
            "ply/trimesh/fuze_ascii.ply" => {
                assert_eq!((positions.len(), triangles.len()), (502, 1000));
                continue;
            }
            // Strips; a nearly closed surface has about twice as many triangles as vertices.
            "ply/tinyply/elephant.ply" => assert!(triangles.len().abs_diff(2 * positions.len()) < 300),
            _ => assert_eq!(triangles.len() as u64, expected["fan_triangles"].as_u64().unwrap_or(0), "{name}"),
        }
        assert_eq!(positions.len() as u64, expected["vertices"], "{name}");
        assert_eq!(matches!(positions, Positions::F32(_)), expected["coord_type"] == "float32", "{name}");
        let bounds = positions.iter().reduce(DVec3::min).zip(positions.iter().reduce(DVec3::max));
        assert_eq!(bounds, serde_json::from_value(expected["bbox"].clone()).unwrap(), "{name}");
    }
}
