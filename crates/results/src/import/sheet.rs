//! A CSV file as a spreadsheet saves it: any separator, and titles, notes and blank rows around the table.

use crate::saved::decode;
use crate::{Error, Result};

const MAX_BYTES: usize = 64 << 20;
/// DTU has 124 scans, with up to three figures each.
const MAX_COLUMNS: usize = 1000;
/// Short rows count at the header's width, as they take that much memory.
const MAX_CELLS: usize = 4_000_000;

const WRONG_FILE: &str = "Check that this is the right file";

pub struct Sheet<'a> {
    file: &'a str,
    pub header: Line,
    /// The rows below the header that are not blank or notes, each as wide as the header.
    pub rows: Vec<Line>,
    /// The titles and notes, above the header and below it.
    pub notes: Vec<Line>,
    /// The numbers of the lines that hold the header.
    pub header_lines: Vec<u64>,
}

pub struct Line {
    pub number: u64,
    pub cells: Vec<String>,
    /// The cells up to the last that is filled.
    pub filled: usize,
    /// The empty cells that were written after that.
    pub padding: usize,
}

impl<'a> Sheet<'a> {
    /// The table under the first row that `is_header` accepts. `expected` says what such a row holds.
    pub fn read(file: &'a str, bytes: &[u8], is_header: impl Fn(&[String]) -> bool, expected: &str) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::invalid(file, "it is over the limit of 64 MiB", WRONG_FILE));
        }
        let text = decode(file, bytes)?;
        let is_header = |line: Line| line.cells.len() > MAX_COLUMNS || is_header(&line.cells);
        for separator in *b",;\t|" {
            let Some(above) = lines(&text, separator).position(is_header) else { continue };
            let mut lines = lines(&text, separator);
            let notes = lines.by_ref().take(above).filter(|line| line.filled > 0).collect();
            let Some(header) = lines.next() else { continue };
            let mut sheet = Self { file, header_lines: vec![header.number], header, rows: Vec::new(), notes };
            if sheet.header.cells.len() > MAX_COLUMNS {
                return Err(sheet.error(
                    &sheet.header,
                    format!("it is over the limit of {MAX_COLUMNS} columns"),
                    WRONG_FILE,
                ));
            }
            lines.try_for_each(|line| sheet.push(line))?;
            return Ok(sheet);
        }
        Err(Error::invalid(file, "no row names the columns of a table", expected))
    }

    fn push(&mut self, mut line: Line) -> Result<()> {
        let width = self.header.cells.len();
        let is_rule = |cell: &String| cell.chars().all(|letter| matches!(letter, '-' | ':'));
        if line.cells == self.header.cells {
            self.header_lines.push(line.number);
            return Ok(());
        }
        if line.cells.iter().all(is_rule) {
            return Ok(());
        }
        if line.cells.iter().any(|cell| cell.lines().count() > 8) {
            return Err(self.error(&line, "a cell runs on over many lines", "Close the quotation mark that opens it"));
        }
        let mut filled = line.cells.iter().filter(|cell| !cell.is_empty());
        let is_note = filled.next().is_none_or(|cell| !is_number(cell)) && filled.next().is_none();
        if is_note {
            self.notes.push(line);
            return Ok(());
        }
        if line.cells.len() > width {
            let cause = format!("it has {} cells under a header of {width}", line.cells.len());
            return Err(self.error(&line, cause, "Put quotes around names and numbers that hold the separator"));
        }
        if (self.rows.len() + 1) * width > MAX_CELLS {
            return Err(self.error(&line, format!("the table is over the limit of {MAX_CELLS} cells"), WRONG_FILE));
        }
        line.cells.resize(width, String::new());
        self.rows.push(line);
        Ok(())
    }

    pub fn error(&self, line: &Line, cause: impl std::fmt::Display, fix: &str) -> Error {
        Error::invalid(self.file, format!("line {}: {cause}", line.number), fix)
    }
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Valid text in memory, read without a fixed width, gives no errors.
    reader.into_records().map_while(|record| record.ok()).map(|record| {
        let mut cells: Vec<String> = record.iter().map(clean).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        // A record's position is where reading began, before any line ends that the reader skipped.
        let number = record.position().map_or(0, |start| {
            let skipped = text.bytes().skip(start.byte() as usize).take_while(|byte| matches!(byte, b'\r' | b'\n'));
            start.line() + skipped.filter(|&byte| byte == b'\n').count() as u64
        });
        Line { number, filled: cells.len(), padding: record.len() - cells.len(), cells }
    })
}

/// Without padding, and without the apostrophe that keeps a spreadsheet from computing a cell.
fn clean(cell: &str) -> String {
    let cell = cell.replace('\u{a0}', " ");
    let cell = cell.trim_matches(|letter: char| {
        letter.is_whitespace() || letter.is_control() || matches!(letter, '\u{200b}' | '\u{feff}')
    });
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(['=', '+', '-', '@']) || !rest.contains('\''))
        .unwrap_or(cell)
        .into()
}

/// A heading's letters and digits in lower case, so that `Chamfer (mm) ↓` is `chamfer_mm`.
pub fn keyword(heading: &str) -> String {
    heading.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

pub fn is_number(cell: &str) -> bool {
    cell.replace(',', ".").parse().is_ok_and(f64::is_finite)
}

pub fn names_scans(heading: &str) -> bool {
    matches!(&*keyword(heading), "scan" | "scans" | "scanid" | "scanno" | "scannumber" | "scene" | "sceneid")
}
