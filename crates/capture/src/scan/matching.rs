//! Finding where the left camera sees the point of the projector that each pixel of the right one sees.

use glam::Vec2;
use mvskit_geometry::{Image, Size};
use rayon::prelude::*;

use super::field::Field;

/// For each cell of a grid over the projector's frame, a square of the camera's pixels that sees it.
struct Starts {
    squares: Image<Option<[u16; 2]>>,
    cells_per_px: f32,
}

impl Starts {
    fn new(field: &Field, projector: Size) -> Self {
        let sparsest = (projector.area() as f32 / field.size.area().max(1) as f32).sqrt() / 2.0;
        let cells_per_px = (1.5 * field.span_px).max(sparsest).max(1.0).recip();
        let cells = |side: usize| (side as f32 * cells_per_px) as usize + 1;
        let squares = Image::filled(Size::new(cells(projector.width), cells(projector.height)), None);
        let mut starts = Self { squares, cells_per_px };
        let side = |side: usize| side.min(usize::from(u16::MAX));
        for y in 0..side(field.size.height) {
            for x in 0..side(field.size.width) {
                let middle = field.square(x, y).into_iter().sum::<Vec2>() / 4.0;
                if let Some(cell) = starts.cell(middle, Vec2::ZERO) {
                    starts.squares[cell] = Some([x as u16, y as u16]);
                }
            }
        }
        starts
    }

    #[inline]
    fn cell(&self, coordinates: Vec2, offset: Vec2) -> Option<(usize, usize)> {
        let cell = (coordinates + 0.5) * self.cells_per_px + offset;
        let end = Vec2::new(self.squares.width() as f32, self.squares.height() as f32);
        (cell.cmpge(Vec2::ZERO) & cell.cmplt(end)).all().then_some((cell.x as u32 as usize, cell.y as u32 as usize))
    }

    /// The middles of the squares that see `coordinates` or close by.
    fn near(&self, coordinates: Vec2) -> impl Iterator<Item = Vec2> {
        let offsets = [Vec2::ZERO, Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y];
        let squares = offsets.into_iter().filter_map(move |offset| self.squares[self.cell(coordinates, offset)?]);
        squares.map(|square| Vec2::from(square.map(f32::from)) + 0.5)
    }
}

/// For each pixel of `from`, the place in `to` with the same coordinates, or NaN.
pub fn matches(from: &Field, to: &Field, projector: Size) -> Image<Vec2> {
    let (starts, mut found) = (Starts::new(to, projector), Image::filled(from.size, Vec2::NAN));
    found.pixels_mut().par_chunks_mut(from.size.width.max(1)).enumerate().for_each(|(y, row)| {
        let mut last = [Vec2::NAN; 2];
        for (x, found) in row.iter_mut().enumerate() {
            let wanted = from.at(x, y);
            if wanted.is_finite() {
                let onward = to.find(wanted, 2.0 * last[1] - last[0]);
                *found = onward
                    .or_else(|| starts.near(wanted).find_map(|start| to.find(wanted, start)))
                    .unwrap_or(Vec2::NAN);
            }
            last = [last[1], *found];
        }
    });
    found
}
