//! A picture of what was found.

use glam::DVec2;
use mvskit_geometry::{Image, Rgb};

use super::{Miss, Sighting};
use crate::Board;

const X_AXIS: Rgb = [255, 40, 40];
const Y_AXIS: Rgb = [40, 220, 40];
const FOUND: Rgb = [0, 190, 255];
const MISSED: Rgb = [255, 150, 0];

/// The photograph with a ring around each corner, the board's x axis in red and its y axis in green.
/// If the board was missed, the clearest grid is ringed in orange.
pub fn overlay(grey: &Image<u16>, board: &Board, found: &Result<Sighting, Miss>) -> Image<Rgb> {
    let brightest = grey.pixels().iter().max().map_or(1, |&level| u32::from(level).max(1));
    let mut picture = grey.map(|&level| [(u32::from(level) * 255 / brightest) as u8; 3]);
    let pen_px = (grey.width().max(grey.height()) as f64 / 1000.0).max(0.8);
    let (corners, colour) = match found {
        Ok(Sighting { corners_px }) => {
            let width = board.corners().width;
            for (step, count, colour) in [(1, width, X_AXIS), (width, usize::MAX, Y_AXIS)] {
                let axis: Vec<DVec2> = corners_px.iter().step_by(step).take(count).flatten().copied().collect();
                for ends in axis.windows(2) {
                    stroke(&mut picture, pen_px, colour, ends[0].distance(ends[1]), |t| ends[0].lerp(ends[1], t));
                }
            }
            (corners_px.iter().flatten().copied().collect(), FOUND)
        }
        Err(miss) => (miss.corners_px.clone(), MISSED),
    };
    let (radius, tau) = (5.0 * pen_px, std::f64::consts::TAU);
    for corner in corners {
        stroke(&mut picture, pen_px, colour, tau * radius, |t| corner + radius * DVec2::from_angle(tau * t));
    }
    picture
}

/// Draws `curve` from 0 to 1.
fn stroke(picture: &mut Image<Rgb>, pen_px: f64, colour: Rgb, length_px: f64, curve: impl Fn(f64) -> DVec2) {
    let steps = length_px.ceil().max(1.0);
    for at in (0..=steps as usize).map(|step| curve(step as f64 / steps)) {
        let span = |at: f64, side: usize| (at - pen_px).ceil() as usize..((at + pen_px + 1.0) as usize).min(side);
        for y in span(at.y, picture.height()) {
            span(at.x, picture.width()).for_each(|x| picture[(x, y)] = colour);
        }
    }
}
