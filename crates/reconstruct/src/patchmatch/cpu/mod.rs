//! The kernel for processors: one source for AVX-512, AVX2, SSE and NEON.
//!
//! Each pass reads one field and writes another in bands of fixed height, so threads do not change the result.

mod atlas;
mod cost;
mod measure;
mod search;
mod smooth;
mod warped;
mod window;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use mvskit_geometry::{Cancelled, Progress};
use rayon::prelude::*;

use self::atlas::Atlas;
use super::field::{Band, DISPARITY, Field, Row, Rows, SLOPE_X, SLOPE_Y};
use super::model;
use super::problem::{MAX_SOURCES, Problem, Step};
use super::pyramid::GREY_PARTS;
use crate::lanes::{Floats, Mask, only};

/// A plane travels through a whole band in one search. Bands differ by direction, so that no seam is fixed.
const DOWNWARD_BAND: usize = 40;
const UPWARD_BAND: usize = 29;
const PLAIN_BAND: usize = 40;
/// The guide's channel that is 1 on the pixels to be searched. The three before it are the colour.
const SEARCHED: usize = 3;

/// Runs `steps` on `field`.
pub(super) fn solve(
    problem: &Problem,
    mut field: Field,
    steps: &[Step],
    progress: &dyn Progress,
) -> Result<Field, Cancelled> {
    // The atlas's layout must suit the level that runs, which a build for one processor may raise.
    let level = dispatch!(mvskit_geometry::simd::level(), simd => simd.level());
    let context = Context::new(level, problem);
    let mut next = Field::zeroed(field.size());
    for (number, &step) in steps.iter().enumerate() {
        let band_height = match step {
            Step::Search { downwards: true, .. } => DOWNWARD_BAND,
            Step::Search { downwards: false, .. } => UPWARD_BAND,
            _ => PLAIN_BAND,
        };
        next.bands_mut(band_height).with_max_len(1).try_for_each(|mut band| {
            run_step(level, &context, step, number as u32, &field, &mut band);
            progress.check()
        })?;
        std::mem::swap(&mut field, &mut next);
    }
    Ok(field)
}

fn run_step(level: Level, context: &Context, step: Step, number: u32, before: &Field, band: &mut Band) {
    band.rows().for_each(|y| band.row_mut(y).clear());
    match step {
        Step::Search { downwards, exhaustive } => {
            let pass = search::Pass { context, before, downwards, exhaustive, number };
            dispatch!(level, simd => pass.run(simd, band));
        }
        Step::Measure => dispatch!(level, simd => measure::run(simd, context, before, band)),
        Step::Smooth { stride } => dispatch!(level, simd => smooth::run(simd, context, before, stride, band)),
    }
}

/// A [`Problem`], laid out for vectors.
struct Context<'a> {
    problem: &'a Problem<'a>,
    atlas: Atlas,
    guide: Rows<4>,
    table: SourceTable,
    /// The sources' earlier results one after another, each with a spare row and column.
    earlier_disparities: Vec<f32>,
    has_earlier: bool,
    best_views: usize,
}

type Column = [f32; MAX_SOURCES];

/// One column for each property of the sources, so that a shuffle gives each lane its own source's.
#[derive(Default)]
struct SourceTable {
    /// By column of the matrix, then by row.
    at_infinity: [[Column; 3]; 3],
    epipole: [Column; 3],
    size: [Column; 2],
    min_area: Column,
    earlier_scale: Column,
    /// These three hold the bits of integers.
    top: Column,
    earlier_first: Column,
    earlier_width: Column,
}

impl<'a> Context<'a> {
    fn new(level: Level, problem: &'a Problem) -> Self {
        let reference = problem.reference;
        let images: Vec<_> = problem.sources.iter().map(|source| source.grey).collect();
        let atlas = Atlas::new(level, &images);
        let mut guide = Rows::from_rows(reference.size(), |y, [mut colours @ .., searched]: [_; 4]| {
            for (row, channel) in colours.iter_mut().zip(&reference.channels).skip(1) {
                row.iter_mut().zip(channel.row(y)).for_each(|(value, &level)| *value = level.into());
            }
            colours[0]
                .iter_mut()
                .zip(reference.grey.row(y))
                .for_each(|(value, &parts)| *value = f32::from(parts) / GREY_PARTS);
            searched.iter_mut().zip(problem.searched.row(y)).for_each(|(value, &is_set)| *value = is_set.into());
        });
        guide.repeat_edges(0..SEARCHED);
        let (mut table, mut earlier_disparities) = (SourceTable::default(), Vec::new());
        let bits = |integer: usize| f32::from_bits(integer as u32);
        for (view, source) in problem.sources.iter().enumerate() {
            for axis in 0..3 {
                (0..3).for_each(|column| table.at_infinity[column][axis][view] = source.at_infinity.col(column)[axis]);
                table.epipole[axis][view] = source.epipole[axis];
            }
            table.size[0][view] = source.grey.width() as f32;
            table.size[1][view] = source.grey.height() as f32;
            table.min_area[view] = source.min_area();
            table.top[view] = bits(atlas.tops[view]);
            let earlier = source.earlier_disparity;
            table.earlier_scale[view] = source.earlier_scale;
            table.earlier_first[view] = bits(earlier_disparities.len());
            table.earlier_width[view] = bits(earlier.width() + 1);
            for y in 0..=earlier.height() {
                let row = earlier.row(y.min(earlier.height() - 1));
                earlier_disparities.extend(row.iter().chain(row.last()).map(|value| value * source.earlier_factor));
            }
        }
        let (has_earlier, best_views) = (problem.has_earlier(), problem.best_views());
        Self { problem, atlas, guide, table, earlier_disparities, has_earlier, best_views }
    }

    #[inline(always)]
    fn is_searched<S: Simd>(&self, simd: S, x: isize, y: isize) -> Mask<S> {
        self.guide.row(y).load(simd, SEARCHED, x).simd_gt(0.0)
    }

    /// 1 where two runs of pixels have the same colour, falling to 0 where they differ by `reach`.
    #[inline(always)]
    fn likeness<S: Simd>(
        &self,
        simd: S,
        (x, y): (isize, isize),
        (right, down): (isize, isize),
        reach: f32,
    ) -> Floats<S> {
        let (own, other) = (self.guide.row(y), self.guide.row(y + down));
        let mut distance = Floats::splat(simd, 0.0);
        for channel in 0..SEARCHED {
            distance += (own.load(simd, channel, x) - other.load(simd, channel, x + right)).abs();
        }
        (1.0 - distance * (1.0 / reach)).max(0.0)
    }

    /// The planes that are in front of the camera, and not seen edge-on.
    #[inline(always)]
    fn is_plausible<S: Simd>(&self, plane: &Plane<S>) -> Mask<S> {
        let steepest = plane.disparity * (model::MAX_SLANT / self.problem.focal_px);
        let [least, most] = self.problem.plausible_disparities();
        plane.disparity.simd_gt(least)
            & plane.disparity.simd_lt(most)
            & (plane.slope_x * plane.slope_x + plane.slope_y * plane.slope_y).simd_lt(steepest * steepest)
    }
}

/// Disparity as a linear function around each of sixteen pixels.
#[derive(Clone, Copy)]
struct Plane<S: Simd> {
    disparity: Floats<S>,
    slope_x: Floats<S>,
    slope_y: Floats<S>,
}

impl<S: Simd> Plane<S> {
    #[inline(always)]
    fn load(simd: S, row: Row<&[f32]>, x: isize) -> Self {
        Self {
            disparity: row.load(simd, DISPARITY, x),
            slope_x: row.load(simd, SLOPE_X, x),
            slope_y: row.load(simd, SLOPE_Y, x),
        }
    }

    /// Stores the planes where `keep` is set, and no estimate elsewhere.
    #[inline(always)]
    fn store(&self, row: &mut Row<&mut [f32]>, x: isize, keep: Mask<S>) {
        row.store(DISPARITY, x, only(keep, self.disparity));
        row.store(SLOPE_X, x, only(keep, self.slope_x));
        row.store(SLOPE_Y, x, only(keep, self.slope_y));
    }

    #[inline(always)]
    fn exists(&self) -> Mask<S> {
        self.disparity.simd_gt(0.0)
    }

    /// The disparity at an offset from the pixel.
    #[inline(always)]
    fn at(&self, right: f32, down: f32) -> Floats<S> {
        self.disparity + self.slope_x * right + self.slope_y * down
    }

    #[inline(always)]
    fn with_disparity(&self, disparity: Floats<S>) -> Self {
        Self { disparity, ..*self }
    }

    /// The gap between two planes at the pixel, plus what their slopes add nearby.
    #[inline(always)]
    fn distance(&self, other: &Self) -> Floats<S> {
        let tilt = (self.slope_x - other.slope_x).abs() + (self.slope_y - other.slope_y).abs();
        (self.disparity - other.disparity).abs() + tilt * model::TILT_LEVER_PX
    }

    /// `self` where `mask` is set, and `other` elsewhere.
    #[inline(always)]
    fn or(&self, mask: Mask<S>, other: &Self) -> Self {
        Self {
            disparity: mask.select(self.disparity, other.disparity),
            slope_x: mask.select(self.slope_x, other.slope_x),
            slope_y: mask.select(self.slope_y, other.slope_y),
        }
    }
}
