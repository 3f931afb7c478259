//! MAT files of both versions, whole and damaged.

use std::io::Write;

use hdf5_pure::{AttrValue, FileBuilder, UserblockSize};
use mvskit_io::format::mat;
use mvskit_testdata::{data_dir, real_data_test};
use proptest::prelude::*;

use crate::surface_files::{assert_refused, damage, seeded, with_file};

/// A name, a shape and the values.
pub type Variable<'a> = (&'a str, &'a [u32], &'a [f64]);

const VARIABLES: [Variable; 3] = [
    ("skipped", &[1, 3], &[0.1, 0.2, 0.3]),
    ("BB", &[2, 3], &[-300.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ("Res", &[1, 1], &[0.5]),
];

fn header(version_and_order: &[u8; 4]) -> Vec<u8> {
    [format!("{:124}", "MATLAB MAT-file").as_bytes(), version_and_order].concat()
}

/// Doubles as MATLAB saves them: whole numbers as int16, and short data inside its tag.
pub fn v5(variables: &[Variable], big_endian: bool, compressed: bool) -> Vec<u8> {
    let ordered =
        |bytes: &[u8]| -> Vec<u8> { if big_endian { bytes.iter().rev().copied().collect() } else { bytes.into() } };
    let words = |words: &[u32]| words.iter().flat_map(|word| ordered(&word.to_le_bytes())).collect::<Vec<u8>>();
    let element = |kind: u32, data: &[u8]| {
        let len = data.len() as u32;
        let tag = if (1..=4).contains(&len) { words(&[len << 16 | kind]) } else { words(&[kind, len]) };
        let mut element = [&tag, data].concat();
        element.resize(element.len().next_multiple_of(8), 0);
        element
    };
    let mut file = header(if big_endian { b"\x01\x00MI" } else { b"\x00\x01IM" });
    for (name, shape, values) in variables {
        let data = if values.iter().all(|value| value.fract() == 0.0) {
            element(3, &values.iter().flat_map(|&value| ordered(&(value as i16).to_le_bytes())).collect::<Vec<_>>())
        } else {
            element(9, &values.iter().flat_map(|value| ordered(&value.to_le_bytes())).collect::<Vec<_>>())
        };
        let parts = [element(6, &words(&[6, 0])), element(5, &words(shape)), element(1, name.as_bytes()), data];
        let mut matrix = element(14, &parts.concat());
        if compressed {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&matrix).unwrap();
            let deflated = encoder.finish().unwrap();
            matrix = [words(&[15, deflated.len() as u32]), deflated].concat();
        }
        file.extend(matrix);
    }
    file
}

fn v73() -> Vec<u8> {
    let mut file = FileBuilder::new();
    file.with_userblock(UserblockSize::try_from(512).unwrap()).with_userblock_content(&header(b"\x00\x02IM"));
    for (name, shape, values) in VARIABLES {
        let shape: Vec<u64> = shape.iter().rev().map(|&len| len.into()).collect();
        let dataset = file.create_dataset(name).with_f64_data(values).with_shape(&shape);
        dataset.set_attr("MATLAB_class", AttrValue::String("double".into()));
    }
    file.finish().unwrap()
}

fn every_form() -> [Vec<u8>; 5] {
    let v5 = |big_endian, compressed| v5(&VARIABLES, big_endian, compressed);
    [v5(false, true), v5(true, true), v5(false, false), v5(true, false), v73()]
}

fn read(file: &[u8]) -> Result<[Vec<f64>; 2], String> {
    let arrays = with_file("a.mat", file, |path| mat::read(path, ["Res", "BB"]))?;
    assert!(arrays.iter().all(|array| array.values().len() == array.shape().iter().product::<usize>()));
    Ok(arrays.map(|array| array.values().collect()))
}

#[test]
fn every_form_gives_the_same_variables_and_names_a_missing_one() {
    for file in every_form() {
        assert_eq!(read(&file).unwrap(), [VARIABLES[2].2, VARIABLES[1].2]);
        assert_eq!(with_file("a.mat", &file, |path| mat::read(path, ["BB"])).unwrap()[0].shape(), [2, 3]);
        assert_refused(with_file("a.mat", &file, |path| mat::read(path, ["P"])), "no variable `P` (it has \"");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused_as_truncated() {
    for file in every_form() {
        for len in (6..file.len()).step_by(1 + file.len() / 600) {
            assert_refused(read(&file[..len]), "truncated");
        }
    }
    assert_refused(read(b""), "it is empty");
    assert_refused(read(b"# Created by Octave"), "not a MAT file of version 5 or 7.3");
}

#[test]
fn a_shape_that_the_data_cannot_fill_is_refused() {
    assert_refused(read(&v5(&[("BB", &[1000, 1000], &[1.0])], false, true)), "does not fit its shape");
    assert_refused(read(&v5(&[("BB", &[u32::MAX; 3], &[1.0])], false, true)), "over the limit of 2 GiB");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn damage_never_panics_and_never_changes_compressed_values(form in 0..5usize, damage in damage()) {
        let result = read(&damage.apply(every_form()[form].clone()));
        if let (Ok(values), 0 | 1) = (result, form) {
            prop_assert_eq!(values, [VARIABLES[2].2, VARIABLES[1].2]);
        }
    }
}

#[real_data_test]
fn files_of_matlab_itself_read_as_they_were_made() {
    let read =
        |file: &str, name| mat::read(&data_dir!().join(format!("formats/mat/{file}.mat")), [name]).map(|[array]| array);
    for edition in ["6.1_SOL2", "7.4_GLNX86"] {
        let read = |name| read(&format!("scipy/{name}_{edition}"), name);
        let cube = read("test3dmatrix").unwrap();
        assert!(cube.shape() == [2, 3, 4] && cube.values().eq((1..=24).map(f64::from)));
        assert_refused(read("testcell"), "is a cell array");
        assert_refused(read("teststring"), "is text");
        assert_refused(read("teststruct"), "is a struct");
    }
    for file in ["testdouble_6.1_SOL2", "testdouble_7.4_GLNX86"] {
        let angles = read(&format!("scipy/{file}"), "testdouble").unwrap();
        assert_eq!(angles.shape(), [1, 9], "{file}");
        assert!(angles.values().eq((0..9).map(|step| f64::from(step) * std::f64::consts::FRAC_PI_4)), "{file}");
    }
    assert_refused(read("scipy/testhdf5_7.4_GLNX86", "testdouble"), "obsolete data layout 2");
    assert_eq!(read("scipy/testbool_8_WIN64", "testbools").unwrap().into_mask(), [1, 0]);
    assert!(read("mat73/testfile1", "secondvar").unwrap().values().eq([1.0, 2.0, 3.0, 4.0]));
    assert_refused(read("mat73/testfile1", "data"), "is a struct");
    assert_refused(read("mat73/testfile11", "foo"), "is a cell array");
    assert_eq!(read("mat73/testfile14", "data").unwrap().shape(), [3, 1, 4, 2]);
}
