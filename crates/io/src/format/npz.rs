//! NumPy's `.npy` arrays of real numbers, and `.npz` archives of them. Nothing is ever unpickled.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::path::Path;

use mvskit_geometry::{Image, Size};

use super::scalar::{ByteOrder, Scalar};
use crate::input::{MAX_IMAGE_BYTES, read_whole};
use crate::{Error, Result, write_atomically};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The largest member of an archive that is read. They hold cameras.
const MAX_MEMBER_BYTES: u64 = 1 << 20;

/// A matrix, row by row.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// Rows and columns. Further dimensions of length 1 are dropped.
    pub shape: [usize; 2],
    /// The values.
    pub values: Vec<f64>,
}

/// Reads the matrices of an archive whose names `wanted` accepts.
pub fn read_matrices(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Matrix>> {
    let damaged = |cause: String| Error::invalid(path, cause, "Copy it again, or save it with numpy.savez");
    let not_zip = |cause: zip::result::ZipError| damaged(format!("it is not a whole npz archive ({cause})"));
    let file = std::fs::File::open(path).map_err(Error::reading(path))?;
    let mut archive = zip::ZipArchive::new(BufReader::with_capacity(1024, file)).map_err(not_zip)?;
    let mut matrices = BTreeMap::new();
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(not_zip)?;
        let name = String::from_utf8_lossy(member.name_raw()).trim_end_matches(".npy").to_owned();
        if wanted(&name) {
            let mut bytes = Vec::new();
            let read = member.take(MAX_MEMBER_BYTES).read_to_end(&mut bytes);
            read.map_err(|cause| damaged(format!("`{name}` cannot be unpacked ({cause})")))?;
            let array = Array::parse(&bytes).map_err(|cause| damaged(format!("`{name}` {cause}")))?;
            matrices.insert(name, Matrix { shape: array.shape, values: array.values().collect() });
        }
    }
    Ok(matrices)
}

/// Writes an archive of 4x4 f64 matrices, each given by its rows.
pub fn write_matrices(path: &Path, matrices: impl IntoIterator<Item = (String, [[f64; 4]; 4])>) -> Result<()> {
    write_atomically(path, |out| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, rows) in matrices {
            archive.start_file(format!("{name}.npy"), stored)?;
            archive.write_all(&header("<f8", [4, 4]))?;
            archive.write_all(rows.map(|row| row.map(f64::to_le_bytes)).as_flattened().as_flattened())?;
        }
        out.write_all(archive.finish()?.get_ref())
    })
}

/// Reads a two-dimensional `.npy` file, such as a depth map.
pub fn read_map(path: &Path) -> Result<Image<f32>> {
    let bytes = read_whole(path, MAX_IMAGE_BYTES)?;
    let array = Array::parse(&bytes)
        .map_err(|cause| Error::invalid(path, format!("it {cause}"), "Save one map with numpy.save"))?;
    let size = Size::new(array.shape[1], array.shape[0]);
    Ok(Image::from_pixels(size, array.values().map(|value| value as f32).collect()).expect("the shape was checked"))
}

/// Writes a two-dimensional f32 `.npy` file.
pub fn write_map(path: &Path, map: &Image<f32>) -> Result<()> {
    write_atomically(path, |out| {
        out.write_all(&header("<f4", [map.height(), map.width()]))?;
        out.write_all(map.map(|value| value.to_le_bytes()).pixels().as_flattened())
    })
}

/// Version 1.0, padded to 128 bytes.
fn header(kind: &str, [rows, columns]: [usize; 2]) -> Vec<u8> {
    let fields = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    [MAGIC, &[1, 0, 118, 0], format!("{fields:117}\n").as_bytes()].concat()
}

struct Array<'a> {
    shape: [usize; 2],
    by_columns: bool,
    scalar: Scalar,
    order: ByteOrder,
    data: &'a [u8],
}

impl<'a> Array<'a> {
    /// The error completes a sentence about the array.
    fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let parts = match bytes.strip_prefix(MAGIC) {
            Some([1, _, a, b, rest @ ..]) => rest.split_at_checked(u16::from_le_bytes([*a, *b]).into()),
            Some([2 | 3, _, a, b, c, d, rest @ ..]) => {
                rest.split_at_checked(u32::from_le_bytes([*a, *b, *c, *d]) as usize)
            }
            _ => None,
        };
        let (header, data) = parts.ok_or("is not a NumPy array")?;
        let header = String::from_utf8_lossy(header).replace('"', "'").replace(' ', "");
        let field = |start: &str, end: char| {
            let value = header.split_once(start).and_then(|(_, rest)| rest.split(end).next());
            value.ok_or("is not an array of plain numbers")
        };
        let kind = field("'descr':'", '\'')?;
        let scalar = match kind.get(1..).unwrap_or_default() {
            "f4" => Scalar::F32,
            "f8" => Scalar::F64,
            "u1" => Scalar::U8,
            "u2" => Scalar::U16,
            "i2" => Scalar::I16,
            "i4" => Scalar::I32,
            "i8" => Scalar::I64,
            _ => return Err(format!("has the type {kind}, where float32 or float64 is needed")),
        };
        let lengths = field("'shape':(", ')')?;
        let sides = lengths.split_terminator(',').map(|side| side.trim_end_matches('L').parse::<u32>().unwrap_or(0));
        let mut sides: Vec<usize> = sides.map(|side| side as usize).collect();
        if sides.len() > 2 {
            sides.retain(|&side| side != 1);
        }
        let [rows @ (1..), columns @ (1..)] = sides[..] else {
            return Err(format!("has the shape ({lengths}), which is not two-dimensional"));
        };
        let data = data.get(..(rows * columns).saturating_mul(scalar.size())).ok_or("is truncated")?;
        let order = if kind.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
        Ok(Self { shape: [rows, columns], by_columns: header.contains("'fortran_order':True"), scalar, order, data })
    }

    fn values(&self) -> impl Iterator<Item = f64> + '_ {
        let [rows, columns] = self.shape;
        let index = move |row, column| if self.by_columns { column * rows + row } else { row * columns + column };
        let indices = (0..rows).flat_map(move |row| (0..columns).map(move |column| index(row, column)));
        indices.map(|index| self.scalar.decode(&self.data[index * self.scalar.size()..], self.order))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn npy(fields: &str, data: &[u8]) -> Vec<u8> {
        [MAGIC, &[1, 0, fields.len() as u8, 0], fields.as_bytes(), data].concat()
    }

    #[test]
    fn column_order_and_big_endian_values_are_undone() {
        let data = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f32::to_be_bytes).concat();
        let bytes = npy("{'descr': '>f4', 'fortran_order': True, 'shape': (2, 3, 1), }", &data);
        assert_eq!(Array::parse(&bytes).unwrap().values().collect::<Vec<_>>(), [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);
    }

    #[test]
    fn objects_vectors_and_short_data_are_refused() {
        for (kind, shape, cause) in
            [("|O", "2, 2", "type"), ("<f4", "4,", "shape"), ("<f8", "4000000000, 4000000000", "truncated")]
        {
            let bytes = npy(&format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape}), }}"), &[0; 16]);
            assert!(Array::parse(&bytes).err().unwrap().contains(cause));
        }
    }
}
