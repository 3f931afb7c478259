//! Tags for scans, such as the type of scene.

use std::collections::BTreeMap;

use super::sheet::{Sheet, names_scans};
use crate::words::quoted;
use crate::{CaseId, Result};

/// For each tag, the value that each scan has.
pub type ScanTags = BTreeMap<String, BTreeMap<CaseId, String>>;

/// Reads a CSV file with a `scan` column and a column for each tag.
pub fn read_scan_tags(file: &str, bytes: &[u8]) -> Result<ScanTags> {
    let scan_column = |cells: &[String]| cells.iter().position(|cell| names_scans(cell));
    let is_header =
        |cells: &[String]| scan_column(cells).is_some() && cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    let sheet = Sheet::read(file, bytes, is_header, "Begin with a row such as `scan,type`")?;
    let scan_column = scan_column(&sheet.header.cells).unwrap_or_default();
    let mut tags = ScanTags::new();
    for row in &sheet.rows {
        if row.cells[scan_column].is_empty() {
            return Err(sheet.error(row, "it names no scan", "Fill in the scan"));
        }
        let scan = CaseId::parse(&row.cells[scan_column]);
        for (column, (key, value)) in sheet.header.cells.iter().zip(&row.cells).enumerate() {
            if column == scan_column || key.is_empty() || value.is_empty() {
                continue;
            }
            let values = tags.entry(key.clone()).or_default();
            if let Some(earlier) = values.insert(scan.clone(), value.clone()).filter(|earlier| earlier != value) {
                let cause = format!("scan {scan} is both {} and {}", quoted(&earlier), quoted(value));
                return Err(sheet.error(row, cause, "Give each scan one value in each column"));
            }
        }
    }
    Ok(tags)
}
