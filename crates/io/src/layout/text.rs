//! Camera files of words and numbers.

use std::path::Path;

use glam::{DAffine3, DMat3, DVec3};

use crate::{Error, MAX_TEXT_BYTES, Result, read_whole};

/// The file's text, without a byte order mark.
pub(super) fn read(path: &Path) -> Result<String> {
    decode(path, &read_whole(path, MAX_TEXT_BYTES)?).map(str::to_owned)
}

pub(super) fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(bytes).map_err(|_| Error::invalid(path, "it is not UTF-8 text", "Save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// A JSON file that should be `what`.
pub fn json<T: serde::de::DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    serde_json::from_str(&read(path)?).map_err(|cause| {
        Error::invalid(path, format!("it is not {what} ({cause})"), "Correct it, or restore it from its source")
    })
}

/// A finite number, or an error that quotes the word.
pub(super) fn number(path: &Path, word: &str) -> Result<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
        let cause = format!("`{}` is not a finite number", word.chars().take(40).collect::<String>());
        Error::invalid(path, cause, "Write numbers with a decimal point, and spaces between them")
    })
}

/// Exactly `N` numbers, which make up `what`.
pub(super) fn numbers<'a, const N: usize>(
    path: &Path,
    what: &str,
    words: impl IntoIterator<Item = &'a str>,
) -> Result<[f64; N]> {
    let values = words.into_iter().map(|word| number(path, word)).collect::<Result<Vec<_>>>()?;
    values.try_into().map_err(|values: Vec<_>| {
        let cause = format!("{what} has {} numbers instead of {N}", values.len());
        Error::invalid(path, cause, "Restore the file from its source")
    })
}

/// A file of one 3x4 matrix.
pub(super) fn projection(path: &Path) -> Result<DAffine3> {
    Ok(affine(&numbers::<12>(path, "the projection matrix", read(path)?.split_whitespace())?))
}

/// From nine numbers, row by row.
pub(super) fn matrix3(rows: &[f64]) -> DMat3 {
    DMat3::from_cols_slice(rows).transpose()
}

/// From the first twelve numbers of a matrix of four columns, row by row.
pub(super) fn affine(rows: &[f64]) -> DAffine3 {
    let column = |index: usize| DVec3::new(rows[index], rows[4 + index], rows[8 + index]);
    DAffine3::from_cols(column(0), column(1), column(2), column(3))
}

/// From a 3x4 or 4x4 matrix, row by row. A fourth row shows whether it is transposed.
pub(super) fn pose(path: &Path, rows: &[f64]) -> Result<DAffine3> {
    if ![12, 16].contains(&rows.len()) {
        return Err(Error::invalid(path, format!("a pose has {} rows", rows.len() / 4), "Give a 4x4 matrix"));
    }
    if rows[12..].iter().zip([0.0, 0.0, 0.0, 1.0]).any(|(value, expected)| (value - expected).abs() > 1e-5) {
        let cause = format!("a pose's last row is {:?} instead of 0 0 0 1", &rows[12..]);
        return Err(Error::invalid(path, cause, "Write it row by row, with the translation in the last column"));
    }
    Ok(affine(rows))
}

/// The rows of a 4x4 matrix.
pub fn rows(matrix: DAffine3) -> [[f64; 4]; 4] {
    // Adding zero turns -0 into 0.
    glam::DMat4::from(matrix).transpose().to_cols_array_2d().map(|row| row.map(|value| value + 0.0))
}

/// Numbers with spaces between, each with the digits that read back as itself.
pub(super) fn spaced(values: impl IntoIterator<Item = f64>) -> String {
    values.into_iter().map(|value| format!("{:?}", value + 0.0)).collect::<Vec<_>>().join(" ")
}
