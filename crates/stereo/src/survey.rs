//! A first look at a small copy of the pair, for the search range and the exposures.

use mvskit_geometry::{Image, Rgb, Size};

use crate::clean::{cross_checked, remove_speckles};
use crate::cost::Costs;
use crate::features::Features;
use crate::lanes::Pool;
use crate::side::{Side, both};
use crate::sweep::{Smoothness, best_disparities};
use crate::tone::Curves;
use crate::{DisparityRange, Error, Options, Preset, Result};

/// About this many pixels settle the tones.
const TONE_SAMPLES: usize = 2000;

/// What the small copy shows.
pub struct Survey {
    pub range: DisparityRange,
    pub curves: [Curves; 2],
}

/// Matches a small copy, over the given range if there is one and over half the width each way if not.
pub fn survey(pair: [&Image<Rgb>; 2], options: &Options, pool: &Pool) -> Result<Survey> {
    let (columns, rows, spare_share) = match options.preset {
        Preset::Fast => (128, 64, 0.1),
        Preset::Default => (256, 192, 0.2),
    };
    let factor = pair[0].width().div_ceil(columns);
    let rows_factor = pair[0].height().div_ceil(rows).max(factor.min(pair[0].height() / 32));
    let small = both(|side| shrink(pair[side as usize], factor, rows_factor));
    let size = small[0].size();
    let (scale, reach) = (factor as i32, size.width as i32 / 2);
    let searched = options.range.map_or(DisparityRange { min: -reach, max: reach }, |given| DisparityRange {
        min: given.min.div_euclid(scale),
        max: given.max.div_euclid(scale) + 1,
    });
    // Before anything is matched, the two images as wholes give a fair idea of the exposures.
    let curves = tones(&small, |_| 0.0);
    let features = both(|side| Features::new(&small[side as usize], &curves[side as usize], 0..size.height, pool));
    let views = both(|side| {
        best_disparities(&Costs::new(&features, side, searched), &Smoothness::FIRM, None, false, pool).disparity
    });
    let mut checked = cross_checked(&views, Side::Left);
    remove_speckles(&mut checked, size.area() / 300);

    let range = match options.range {
        Some(given) => given,
        // Blank images agree everywhere, and about nothing.
        None if small.iter().any(is_blank) => return Err(Error::NoMatch),
        None => range_around(&checked, factor as f32, spare_share)?,
    };
    Ok(Survey { range, curves: tones(&small, |at| checked.pixels()[at]) })
}

/// Whether nothing changes along any row.
fn is_blank(image: &Image<Rgb>) -> bool {
    image.pixels().chunks(image.width()).all(|row| row.iter().all(|pixel| *pixel == row[0]))
}

/// The curves under which pixels agree with their matches, given the `disparity` at each place in the left image.
fn tones([left, right]: &[Image<Rgb>; 2], disparity: impl Fn(usize) -> f32) -> [Curves; 2] {
    let area = left.size().area();
    let matches = (0..area).step_by((area / TONE_SAMPLES) | 1).filter(|&at| !disparity(at).is_nan()).filter_map(|at| {
        let partner = at.wrapping_add_signed(-disparity(at).round() as isize);
        Some([left.pixels()[at], *right.pixels().get(partner)?])
    });
    Curves::agreeing(&matches.collect::<Vec<_>>())
}

/// The range of `checked` at `factor` times its size, with a share to spare for things too small to show in it.
fn range_around(checked: &Image<f32>, factor: f32, spare_share: f32) -> Result<DisparityRange> {
    let mut found: Vec<f32> = checked.pixels().iter().copied().filter(|disparity| !disparity.is_nan()).collect();
    if found.len() * 5 < checked.size().area() {
        return Err(Error::NoMatch);
    }
    let count = |sign: f32| found.iter().filter(|&disparity| sign * disparity > 0.5).count();
    if count(-1.0) * 2 > found.len() && count(1.0) * 10 < found.len() {
        return Err(Error::Swapped);
    }
    let (strays, last) = (found.len() / 1000, found.len() - 1);
    let mut ranked = |rank| *found.select_nth_unstable_by(rank, f32::total_cmp).1 * factor;
    let (low, high) = (ranked(strays), ranked(last - strays));
    let spare = factor + spare_share * (high - low);
    // Parallel cameras see nothing beyond zero.
    let min = if low > -0.5 * factor { (low - spare).max(0.0) } else { low - spare };
    Ok(DisparityRange { min: min.floor() as i32, max: (high + spare).ceil() as i32 })
}

/// The means of blocks of `columns` by `rows` pixels.
fn shrink(image: &Image<Rgb>, columns: usize, rows: usize) -> Image<Rgb> {
    let size = Size::new(image.width() / columns, image.height() / rows);
    let mut small = Image::filled(size, [0; 3]);
    let mut sums = vec![[0u32; 3]; image.width()];
    let per_pixel = 1.0 / (columns * rows) as f32;
    for (y, row) in small.pixels_mut().chunks_mut(size.width).enumerate() {
        sums.fill([0; 3]);
        for source in (y * rows..).take(rows) {
            for (sum, &level) in sums.as_flattened_mut().iter_mut().zip(image.row(source).as_flattened()) {
                *sum += u32::from(level);
            }
        }
        for (pixel, block) in row.iter_mut().zip(sums.chunks(columns)) {
            let total = block.iter().fold([0; 3], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
            *pixel = total.map(|sum| (sum as f32 * per_pixel + 0.5) as u8);
        }
    }
    small
}
