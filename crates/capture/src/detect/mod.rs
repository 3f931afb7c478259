//! Finding a checkerboard in a photograph.

mod corner;
mod grid;
mod overlay;
mod pyramid;
mod saddles;

use glam::DVec2;
use mvskit_geometry::{Image, Size};

use self::grid::Grid;
pub use self::overlay::overlay;
use self::pyramid::Pyramid;
use crate::Board;

/// A board's contrast is at least this share of the photograph's.
const LEAST_CONTRAST: f32 = 0.03;
/// The levels on which first squares are sought, by their pixels. Growing uses all levels.
const SEED_AREAS: std::ops::RangeInclusive<usize> = 4_000..=6_500_000;
const MAX_SEEDS: usize = 1500;
/// The share of the corners that must be seen.
const LEAST_SEEN: f64 = 0.7;

/// Beside what may be a part of the board, a grid with less than this share of its prominence is a cloth, or the board
/// on a screen.
const RIVAL_RATIO: f64 = 0.7;

/// A board in a photograph.
#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    /// In the order of [`Board::points_mm`], and `None` where hidden. A [symmetric](Board::is_symmetric) board may be
    /// turned.
    pub corners_px: Vec<Option<DVec2>>,
}

/// What was seen instead of the board.
#[derive(Debug, Clone, PartialEq)]
pub struct Miss {
    /// The corners that the clearest grid spans, the longer side first. `None` if there is none of 3x3.
    pub span: Option<Size>,
    /// That grid's corners.
    pub corners_px: Vec<DVec2>,
}

/// Finds the board's inner corners. Some may be hidden, but no whole outer row.
pub fn find_board(grey: &Image<u16>, board: &Board) -> Result<Sighting, Miss> {
    let pyramid = Pyramid::new(grey);
    let thumbnail = pyramid.levels().rev().find(|level| level.image.size().area() >= *SEED_AREAS.start());
    let levels = thumbnail.map_or(grey, |level| level.image).pixels().iter();
    let range = levels.clone().max().zip(levels.min()).map_or(0, |(high, low)| high - low);
    let least_contrast = (LEAST_CONTRAST * f32::from(range)).max(1.0);
    // Textures form grids with holes by chance, but only small or faint ones.
    let least_prominence_of_part = f64::from(least_contrast) * grey.width().max(grey.height()) as f64;
    let is_enough = |seen: usize| seen as f64 >= LEAST_SEEN * board.corners().area() as f64;

    let mut miss = Miss { span: None, corners_px: Vec::new() };
    let (mut miss_weight, mut rival_prominence) = (0.0, 0.0);
    for level in pyramid.levels().rev().filter(|level| SEED_AREAS.contains(&level.image.size().area())) {
        let saddles = saddles::saddles(level, least_contrast);
        let mut tried: Vec<DVec2> = Vec::new();
        for saddle in saddles.iter().take(MAX_SEEDS) {
            if tried.iter().any(|point| point.distance_squared(saddle.at_px) < (2.0 * level.step_px).powi(2)) {
                continue;
            }
            let Some(mut grid) = Grid::seed(&pyramid, saddle, &saddles, least_contrast) else { continue };
            grid.grow(&pyramid);
            tried.extend(grid.points_px());
            grid.trim();
            let (span, count) = (grid.span(), grid.points_px().len());
            if span.height < 3 || !grid.is_checkered(&pyramid) {
                continue;
            }
            let prominence = grid.prominence();
            if is_enough(count)
                && (count == board.corners().area() || prominence > least_prominence_of_part)
                && prominence > RIVAL_RATIO * rival_prominence
                && let Some(corners_px) = grid.measure(&pyramid, board.corners())
                && is_enough(corners_px.iter().flatten().count())
            {
                return Ok(Sighting { corners_px });
            }
            if is_enough(2 * count) && span.area() <= board.corners().area() {
                rival_prominence = prominence.max(rival_prominence);
            }
            if count as f64 * prominence > miss_weight {
                miss_weight = count as f64 * prominence;
                miss = Miss { span: Some(span), corners_px: grid.points_px().collect() };
            }
        }
    }
    Err(miss)
}
