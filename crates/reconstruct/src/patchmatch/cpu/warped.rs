//! A source as the reference would see it, if the field's surface were right.

use fearless_simd::prelude::*;

use crate::lanes::{Floats, LANES, Mask, Words, counting_from, gather_short_pairs, splat, to_floats, to_words};
use crate::patchmatch::field::{DISPARITY, Field};
use crate::patchmatch::model::{self, SAMPLES, WINDOW_RADIUS_PX};
use crate::patchmatch::problem::SourceView;
use crate::patchmatch::pyramid::GREY_PARTS;

/// The columns that are warped at a time, so that all sources' rows stay in the processor's cache.
pub(super) const TILE_WIDTH: usize = 13 * LANES;
/// The columns on each side of a tile that its windows may reach.
pub(super) const APRON: usize = LANES / 2;
const ROW_LENGTH: usize = TILE_WIDTH + 2 * APRON;
const ROWS: usize = 2 * WINDOW_RADIUS_PX + 1;
const LAYER_LENGTH: usize = ROWS * ROW_LENGTH;

/// Where sixteen pixels land in a source.
pub(super) struct Probes<S: Simd> {
    centre: [Floats<S>; 2],
    /// The unit vector along the epipolar line, towards nearer surfaces.
    nearer: [Floats<S>; 2],
    pub px_per_disparity: Floats<S>,
    pub is_on_image: Mask<S>,
}

impl<S: Simd> Probes<S> {
    #[inline(always)]
    pub fn new(source: &SourceView, [x, y]: [Floats<S>; 2], disparity: Floats<S>) -> Self {
        let mut landed = [x; 3];
        for (axis, landed) in landed.iter_mut().enumerate() {
            let row = source.at_infinity.row(axis);
            *landed = x.mul_add(row.x, disparity.mul_add(source.epipole[axis], y.mul_add(row.y, row.z)));
        }
        let scale = 1.0 / landed[2].max(1e-6);
        let (centre, epipole) = ([landed[0] * scale, landed[1] * scale], source.epipole);
        let along = [epipole.x - centre[0] * epipole.z, epipole.y - centre[1] * epipole.z];
        let length = (along[0] * along[0] + along[1] * along[1] + 1e-12).sqrt();
        let per_length = 1.0 / length;
        let room = centre[0].min(source.grey.width() as f32 - 1.0 - centre[0]);
        let room = room.min(centre[1]).min(source.grey.height() as f32 - 1.0 - centre[1]);
        Self {
            centre,
            nearer: [along[0] * per_length, along[1] * per_length],
            px_per_disparity: (length * scale).min(1e6),
            is_on_image: landed[2].simd_gt(1e-6) & room.simd_ge(0.0),
        }
    }
}

/// The last few rows of one tile, in three layers: with the surface farther, as it is, and nearer.
#[derive(Clone)]
pub(super) struct Warped([[f32; LAYER_LENGTH]; 3]);

#[inline(always)]
fn row_start(y: isize) -> usize {
    y.rem_euclid(ROWS as isize) as usize * ROW_LENGTH
}

impl Warped {
    pub fn new() -> Self {
        Self([[0.0; LAYER_LENGTH]; 3])
    }

    /// Warps row `y` from column `left` on, in place of the oldest row. Pixels without a plane keep stale values.
    #[inline(always)]
    pub fn add_row<S: Simd>(
        &mut self,
        simd: S,
        source: &SourceView,
        field: &Field,
        left: isize,
        y: isize,
        probe_px: f32,
    ) {
        let (row, grey) = (field.row(y), source.grey);
        let last = [grey.width(), grey.height()].map(|side| (side as f32 - 1.0) * (1.0 - f32::EPSILON));
        for column in (0..ROW_LENGTH.min((field.size().width as isize - left) as usize)).step_by(LANES) {
            let disparity = row.load(simd, DISPARITY, left + column as isize);
            if !disparity.simd_gt(0.0).any_true() {
                continue;
            }
            let position = [counting_from(simd, column) + left as f32, splat(simd, y as f32)];
            let Probes { centre, nearer, .. } = Probes::new(source, position, disparity);
            for (layer, side) in self.0.iter_mut().zip([-1.0, 0.0, 1.0]) {
                let x = nearer[0].mul_add(side * probe_px, centre[0]).max(0.0).min(last[0]);
                let y_there = nearer[1].mul_add(side * probe_px, centre[1]).max(0.0).min(last[1]);
                let (whole_x, whole_y) = (x.floor(), y_there.floor());
                let index = to_words(whole_y) * grey.width() as u32 + to_words(whole_x);
                let upper = mix_pair(gather_short_pairs(grey.pixels(), index), x - whole_x);
                let lower = mix_pair(gather_short_pairs(grey.pixels(), index + grey.width() as u32), x - whole_x);
                let value = (lower - upper).mul_add(y_there - whole_y, upper) * (1.0 / GREY_PARTS);
                value.store_slice(&mut layer[row_start(y) + column..][..LANES]);
            }
        }
    }

    /// Where in a layer the samples of the windows from `column` of row `y` on begin.
    #[inline(always)]
    pub fn taps(offsets: &[[i16; 2]; SAMPLES], column: usize, y: isize) -> [usize; SAMPLES] {
        let starts: [usize; ROWS] = std::array::from_fn(|row| row_start(y + row as isize - WINDOW_RADIUS_PX as isize));
        offsets.map(|[right, down]| {
            (starts[WINDOW_RADIUS_PX.wrapping_add_signed(down.into())] + column).wrapping_add_signed(right.into())
        })
    }

    /// The weighted variance of sixteen windows in one layer, and their dot products with `contrasts`.
    #[inline(always)]
    pub fn moments<S: Simd>(
        &self,
        simd: S,
        layer: usize,
        taps: &[usize; SAMPLES],
        weights: &[Floats<S>; SAMPLES],
        contrasts: &[Floats<S>; SAMPLES],
    ) -> [Floats<S>; 2] {
        let layer = &self.0[layer];
        // The last sample is the centre. Measuring from it keeps the digits of faint texture.
        let centre = Floats::from_slice(simd, &layer[taps[SAMPLES - 1]..][..LANES]);
        let [mut sum, mut squares, mut products] = [splat(simd, 0.0); 3];
        for sample in 0..model::DISTINCT_SAMPLES {
            let value = Floats::from_slice(simd, &layer[taps[sample].min(LAYER_LENGTH - LANES)..][..LANES]) - centre;
            let weighted = value * weights[sample];
            (sum, squares, products) =
                (sum + weighted, weighted.mul_add(value, squares), value.mul_add(contrasts[sample], products));
        }
        [(squares - sum * sum).max(0.0), products]
    }
}

/// The low half of each word, moved `share` of the way towards the high half.
#[inline(always)]
fn mix_pair<S: Simd>(pairs: Words<S>, share: Floats<S>) -> Floats<S> {
    let low = to_floats(pairs & 0xffff);
    (to_floats(pairs >> 16) - low).mul_add(share, low)
}
