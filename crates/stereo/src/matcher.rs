//! The steps of each preset.

use std::ops::Range;

use mvskit_geometry::{Image, Progress, Rgb};
use rayon::prelude::*;

use crate::clean::{cross_checked, fill_from_background, implied_right_view, remove_speckles};
use crate::cost::Costs;
use crate::features::Features;
use crate::filter::{Guide, average_slopes, weighted_median};
use crate::lanes::{LANES, Pool, least_share};
use crate::planes::{keep_on_planes, plane_prior};
use crate::refine::refine;
use crate::resemblance::resemblance;
use crate::side::{Side, both};
use crate::survey::{Survey, survey};
use crate::sweep::{Smoothness, best_disparities};
use crate::{DisparityRange, Error, Options, Preset, Result};

/// The least width and height.
pub const MIN_SIDE: usize = 16;
/// The most that the width times the number of disparities may be.
pub const MAX_ROW_COSTS: usize = 1 << 23;
/// An image with more costs than this is matched in strips. Middlebury 2006 at full size is one strip.
const STRIP_COSTS: usize = 480 << 20;
/// The rows that a strip sees beyond those it gives, at each end.
const STRIP_OVERLAP: usize = 32;
/// Smaller islands of disparity are taken for mismatches.
const SPECKLE_AREA: usize = 20;

/// A matched pair.
#[derive(Debug, Clone, PartialEq)]
pub struct Matched {
    /// For every pixel of the left image, in pixels. Always within `range`.
    pub disparity: Image<f32>,
    /// Where both views agreed or, for [`Preset::Fast`], where no cheaper match contradicts the pixel's own.
    /// Elsewhere, mostly in what the right view cannot see, disparity is inferred.
    pub confirmed: Image<bool>,
    /// The disparities that were tried.
    pub range: DisparityRange,
    /// Of a sample of textured patches, the share that look like their matches. `None` if too few have texture.
    pub resemblance: Option<f64>,
}

impl Matched {
    /// The share of the pixels that are confirmed.
    pub fn confirmed_share(&self) -> f64 {
        self.confirmed.pixels().iter().filter(|&&confirmed| confirmed).count() as f64
            / self.confirmed.size().area() as f64
    }
}

/// Finds the disparity of every pixel of `left`. `progress` is only asked whether to go on.
pub fn match_pair(
    left: &Image<Rgb>,
    right: &Image<Rgb>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Matched> {
    match_in_strips([left, right], options, STRIP_COSTS, progress)
}

fn match_in_strips(
    pair: [&Image<Rgb>; 2],
    options: &Options,
    strip_costs: usize,
    progress: &dyn Progress,
) -> Result<Matched> {
    let size = pair[0].size();
    let width = size.width;
    if pair[1].size() != size {
        return Err(Error::Sizes { left: size, right: pair[1].size() });
    }
    if width.min(size.height) < MIN_SIDE {
        return Err(Error::TooSmall(size));
    }
    let unfit = |range: &DisparityRange| {
        range.min >= range.max || range.min.unsigned_abs().max(range.max.unsigned_abs()) as usize > width
    };
    if let Some(range) = options.range.filter(unfit) {
        return Err(Error::Range { range, width });
    }
    let pool = Pool::default();
    let survey = survey(pair, options, &pool)?;
    let range = survey.range;
    let row_costs = width * range.levels();
    if row_costs > MAX_ROW_COSTS {
        return Err(Error::TooLarge { range, width });
    }

    let job = Job { pair, survey, pool, progress };
    let mut matched = Matched {
        disparity: Image::filled(size, 0.0),
        confirmed: Image::filled(size, false),
        range,
        resemblance: None,
    };
    let (strip_rows, overlap) = match options.preset {
        Preset::Fast => (LANES, 0),
        Preset::Default if size.height * row_costs <= strip_costs => (size.height, 0),
        Preset::Default => ((strip_costs / row_costs / LANES).max(2) * LANES - 2 * STRIP_OVERLAP, STRIP_OVERLAP),
    };
    let count = size.height.div_ceil(strip_rows);
    // The default preset shares each strip among the threads.
    let share = if options.preset == Preset::Fast { least_share(count, LANES * row_costs) } else { count };
    let strip_len = size.height.div_ceil(count) * width;
    let strips = matched.disparity.pixels_mut().par_chunks_mut(strip_len);
    let strips = strips.zip(matched.confirmed.pixels_mut().par_chunks_mut(strip_len));
    strips.enumerate().with_min_len(share).try_for_each(|(index, (disparity, confirmed))| -> Result<()> {
        progress.check()?;
        let top = index * strip_len / width;
        let rows = top.saturating_sub(overlap)..size.height.min(top + disparity.len() / width + overlap);
        let skipped = (top - rows.start) * width;
        let strip = match options.preset {
            Preset::Fast => job.fast(rows),
            Preset::Default => job.thorough(rows)?,
        };
        for (disparity, dense) in disparity.iter_mut().zip(&strip.dense.pixels()[skipped..]) {
            *disparity = dense.clamp(range.min as f32, range.max as f32);
        }
        for (confirmed, checked) in confirmed.iter_mut().zip(&strip.checked.pixels()[skipped..]) {
            *confirmed = !checked.is_nan();
        }
        Ok(())
    })?;
    Ok(Matched { resemblance: resemblance(pair, &matched.disparity), ..matched })
}

struct Job<'a> {
    pair: [&'a Image<Rgb>; 2],
    survey: Survey,
    pool: Pool,
    progress: &'a dyn Progress,
}

struct Strip {
    /// NaN where the views disagreed.
    checked: Image<f32>,
    dense: Image<f32>,
}

impl Job<'_> {
    fn features(&self, side: Side, rows: &Range<usize>) -> Features<'_> {
        Features::new(self.pair[side as usize], &self.survey.curves[side as usize], rows.clone(), &self.pool)
    }

    fn fast(&self, rows: Range<usize>) -> Strip {
        // No nested parallelism: a thread that waited would start another band, in fresh memory.
        let features = Side::BOTH.map(|side| self.features(side, &rows));
        let costs = Costs::new(&features, Side::Left, self.survey.range);
        let left = best_disparities(&costs, &Smoothness::STIFF, None, false, &self.pool);
        let right = implied_right_view(&left);
        let views = [left.disparity, right];
        let checked = cross_checked(&views, Side::Left);
        let mut dense = fill_from_background(&checked, &views[0]);
        average_slopes(&mut dense);
        Strip { checked, dense }
    }

    fn thorough(&self, rows: Range<usize>) -> Result<Strip> {
        let features = both(|side| self.features(side, &rows));
        let costs = Side::BOTH.map(|side| Costs::new(&features, side, self.survey.range));
        let views = costs.map(|costs| best_disparities(&costs, &Smoothness::FIRM, None, true, &self.pool).disparity);
        self.progress.check()?;
        let checked = both(|side| cross_checked(&views, side));
        let priors = both(|side| plane_prior(&costs[side as usize], &checked));
        self.progress.check()?;
        let views = [0, 1].map(|view| {
            best_disparities(&costs[view], &Smoothness::SUPPLE, Some(&priors[view]), true, &self.pool).disparity
        });
        self.progress.check()?;
        let ((checked, mut dense), guide) = rayon::join(
            || {
                let mut checked = cross_checked(&views, Side::Left);
                remove_speckles(&mut checked, SPECKLE_AREA);
                let mut dense = fill_from_background(&checked, &views[0]);
                keep_on_planes(&mut dense, &views[0], &priors[0], self.survey.range);
                (checked, dense)
            },
            || Guide::new(self.pair[0], &self.survey.curves[0], rows.clone()),
        );
        weighted_median(&mut dense, &checked, &guide);
        refine(&mut dense, &checked, &features, &guide);
        Ok(Strip { checked, dense })
    }
}

#[cfg(test)]
mod tests;
