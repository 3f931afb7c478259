//! The calibration board, and the frame that it defines.

use std::fmt::Write;

use glam::DVec3;
use mvskit_geometry::Size;

use crate::{Error, Result};

/// A checkerboard. Its frame has z out of the printed side, and x along the `corners.width` corners of a row.
/// The origin is the first inner corner, and the square from there to (1, 1) is black.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Board {
    corners: Size,
    square_mm: f64,
}

impl Board {
    /// `corners` counts the points where four squares meet.
    pub fn new(corners: Size, square_mm: f64) -> Result<Self> {
        if ![corners.width, corners.height].iter().all(|side| (3..=200).contains(side)) {
            return Err(Error::BoardCorners(corners));
        }
        if !(1e-3..=1e4).contains(&square_mm) {
            return Err(Error::BoardSquare(square_mm));
        }
        Ok(Self { corners, square_mm })
    }

    /// The inner corners along x and y.
    pub fn corners(&self) -> Size {
        self.corners
    }

    /// The side of a square.
    pub fn square_mm(&self) -> f64 {
        self.square_mm
    }

    /// The inner corners, row by row.
    pub fn points_mm(&self) -> Vec<DVec3> {
        let point =
            |index: usize| DVec3::new((index % self.corners.width) as f64, (index / self.corners.width) as f64, 0.0);
        (0..self.corners.area()).map(|index| point(index) * self.square_mm).collect()
    }

    /// Whether it looks the same after a half turn, so that a photograph does not tell its pose.
    pub fn is_symmetric(&self) -> bool {
        (self.corners.width + self.corners.height).is_multiple_of(2)
    }

    /// The width and height of the print, with a white margin of half a square.
    pub fn sheet_mm(&self) -> [f64; 2] {
        [self.corners.width, self.corners.height].map(|corners| (corners + 2) as f64 * self.square_mm)
    }

    /// The print at true size, with x to the right and y up.
    pub fn svg(&self) -> String {
        let Size { width, height } = self.corners;
        let [width_mm, height_mm] = self.sheet_mm().map(|side| (side * 1e6).round() / 1e6);
        let mut squares = String::new();
        for (row, column) in (0..=height).flat_map(|row| (row % 2..=width).step_by(2).map(move |column| (row, column)))
        {
            let _ = write!(squares, "M{column} {}h1v1h-1z", height - row);
        }
        let (columns, rows) = (width + 2, height + 2);
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm}mm" height="{height_mm}mm" viewBox="-0.5 -0.5 {columns} {rows}">
<rect x="-0.5" y="-0.5" width="{columns}" height="{rows}" fill="#fff"/>
<path d="{squares}"/>
<text x="0" y="{height}" dy="1.42" font-family="sans-serif" font-size="0.13" fill="#999">--corners {} --square {}</text>
</svg>
"##,
            self.corners, self.square_mm
        )
    }
}
