//! Undistorting many images of one camera.

use glam::{DVec2, UVec2};
use mvskit_geometry::{Image, Size};
use rayon::prelude::*;

use crate::pixel::Pixel;
use crate::{Error, Optics, Result};

/// The bits of a position's fraction. Two such weights times a 16-bit level fit in 32 bits.
const BITS: u32 = 8;
const ONE: u32 = 1 << BITS;

/// Where a new pixel lies among four old ones.
#[derive(Debug, Clone, Copy)]
struct Source {
    /// The upper left one, or past the end if the camera did not see it.
    index: u32,
    /// From 0 to [`ONE`].
    across: u16,
    down: u16,
}

/// Gives what [`Undistortion::image`](mvskit_geometry::Undistortion::image) gives, for any [`Pixel`], from a table
/// that is made once.
#[derive(Debug, Clone)]
pub struct Undistorter {
    sources: Image<Source>,
}

impl Undistorter {
    /// For images as `optics` takes them. The new ones have the same K and size.
    pub fn new(optics: &Optics) -> Self {
        let Size { width, height } = optics.intrinsics.size;
        let unseen = Source { index: u32::MAX, across: 0, down: 0 };
        let mut sources = Image::filled(optics.intrinsics.size, unseen);
        let last = DVec2::new(width as f64, height as f64) - 1.0;
        let last_cell = (last - 1.0).as_uvec2();
        sources.pixels_mut().par_chunks_mut(width.max(1)).enumerate().for_each(|(y, row)| {
            let first = optics.intrinsics.ray(DVec2::new(0.0, y as f64)).truncate();
            let step = DVec2::X / optics.intrinsics.focal_px.x;
            for (x, source) in row.iter_mut().enumerate() {
                let at = optics.project((first + step * x as f64).extend(1.0));
                if at.cmpge(DVec2::splat(-0.5)).all() && at.cmple(last + 0.5).all() {
                    let fixed = (at.clamp(DVec2::ZERO, last) * f64::from(ONE) + 0.5).as_uvec2();
                    let cell = (fixed >> BITS).min(last_cell);
                    let UVec2 { x: across, y: down } = fixed - (cell << BITS);
                    *source =
                        Source { index: cell.y * width as u32 + cell.x, across: across as u16, down: down as u16 };
                }
            }
        });
        Self { sources }
    }

    /// Samples bilinearly. What the camera did not see is black.
    pub fn image<P: Pixel>(&self, image: &Image<P>) -> Result<Image<P>> {
        let size = self.sources.size();
        if image.size() != size {
            return Err(Error::Uncalibrated { taken: image.size(), calibrated: size });
        }
        let mut drawn = Image::filled(size, P::zeroed());
        let band = 64 * size.width.max(1);
        drawn.pixels_mut().par_chunks_mut(band).zip(self.sources.pixels().par_chunks(band)).for_each(
            |(drawn, sources)| {
                for (pixel, &Source { index, across, down }) in drawn.iter_mut().zip(sources) {
                    let Some(block) = image.pixels().get(index as usize..index as usize + size.width + 2) else {
                        continue;
                    };
                    let (across, down) = (u32::from(across), u32::from(down));
                    let taps = [
                        (&block[0], (ONE - across) * (ONE - down)),
                        (&block[1], across * (ONE - down)),
                        (&block[size.width], (ONE - across) * down),
                        (&block[size.width + 1], across * down),
                    ];
                    *pixel = P::from_fn(|channel| {
                        let sum: u32 =
                            taps.iter().map(|(tap, weight)| u32::from(tap.levels()[channel].into()) * weight).sum();
                        ((sum + ONE * ONE / 2) >> (2 * BITS)) as u16
                    });
                }
            },
        );
        Ok(drawn)
    }
}
