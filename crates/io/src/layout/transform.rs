//! A matrix in a text file, as people save one from NumPy, MeshLab, CloudCompare or JSON.

use std::path::Path;

use glam::DAffine3;

use super::text;
use crate::{Error, Result};

/// Reads the 16 numbers of a 4x4 matrix, or the 12 of its first three rows, row by row.
/// Brackets, commas, semicolons, slashes and `#` comments are passed over.
pub fn read_transform(path: &Path) -> Result<DAffine3> {
    let content = text::read(path)?;
    let lines = content.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let words = lines.flat_map(|line| line.split(|letter: char| letter.is_whitespace() || "[],;/".contains(letter)));
    let values =
        words.filter(|word| !word.is_empty()).map(|word| text::number(path, word)).collect::<Result<Vec<_>>>()?;
    let matrix = match <[f64; 16]>::try_from(values) {
        Ok(rows) => text::pose(path, &rows)?,
        Err(rows) if rows.len() == 12 => text::affine(&rows),
        Err(rows) => {
            let fix = "Write a 4x4 matrix row by row, with decimal points";
            return Err(Error::invalid(path, format!("it holds {} numbers, not 16 or 12", rows.len()), fix));
        }
    };
    if matrix.matrix3.determinant().is_normal() {
        Ok(matrix)
    } else {
        Err(Error::invalid(path, "the matrix is singular", "Give one that can be undone"))
    }
}
