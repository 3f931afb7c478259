//! `capture board`.

use std::io::Write;
use std::path::{Path, PathBuf};

use mvskit_capture::Board;
use mvskit_geometry::{Progress, Size};
use serde::{Deserialize, Serialize};

use crate::files::{check_outputs, extension};
use crate::{Error, Result};

/// A checkerboard.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoardOptions {
    /// The points where four squares meet, across and up.
    pub corners: Size,
    /// The side of a square.
    pub square_mm: f64,
}

impl Default for BoardOptions {
    /// Fits on A4 and on Letter.
    fn default() -> Self {
        Self { corners: Size::new(9, 6), square_mm: 24.0 }
    }
}

impl BoardOptions {
    pub(super) fn board(&self) -> Result<Board> {
        Board::new(self.corners, self.square_mm).map_err(|cause| Error::Options(cause.to_string()))
    }
}

/// What was drawn.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BoardReport {
    /// The SVG file.
    pub output: PathBuf,
    /// The inner corners.
    pub corners: Size,
    /// The side of a square.
    pub square_mm: f64,
    /// The width and height of the print.
    pub sheet_mm: [f64; 2],
}

/// Writes a checkerboard as an SVG file of true size.
///
/// ```
/// use mvskit::capture::{BoardOptions, board};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let report = board("board.svg".as_ref(), &BoardOptions::default(), &mvskit::Silent)?;
/// println!("Print it at {:?} mm", report.sheet_mm);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn board(output: &Path, options: &BoardOptions, progress: &dyn Progress) -> Result<BoardReport> {
    let BoardOptions { corners, square_mm } = *options;
    let board = options.board()?;
    check_outputs([output], [])?;
    if extension(output) != "svg" {
        return Err(Error::Options(format!("the board is SVG, which {} is not. End it in .svg", output.display())));
    }
    if board.is_symmetric() {
        progress.warn(&format!(
            "A board of {corners} corners looks the same after a half turn. Make one count odd and the other even"
        ));
    }
    mvskit_io::write_atomically(output, |out| out.write_all(board.svg().as_bytes()))?;
    Ok(BoardReport { output: output.into(), corners, square_mm, sheet_mm: board.sheet_mm() })
}
