//! The reprojection filter of MVSNet and its descendants.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rows::{Harvest, Reference, count};
use super::rule::{Dynamic, Fixed};
use super::tally::require;
use crate::lanes::{Mask, only, splat};

/// A pixel passes a level if `views` sources are within both limits.
#[derive(Clone, Copy)]
struct Level {
    views: f32,
    reprojection_px: f32,
    relative_depth: f32,
}

/// A pixel must pass one of the levels. The sources within the last one's limits are averaged.
pub(super) struct Filter {
    min_confidence: f32,
    levels: Vec<Level>,
}

impl From<&Fixed> for Filter {
    fn from(rule: &Fixed) -> Self {
        let level = Level {
            views: rule.min_views as f32,
            reprojection_px: rule.max_reprojection_px,
            relative_depth: rule.max_relative_depth,
        };
        Self { min_confidence: rule.min_confidence, levels: vec![level] }
    }
}

impl From<&Dynamic> for Filter {
    fn from(rule: &Dynamic) -> Self {
        let level = |views: f32| Level {
            views,
            reprojection_px: views * rule.max_reprojection_px,
            relative_depth: views * rule.max_relative_depth,
        };
        let views = rule.min_views.max(1)..=Dynamic::LEVELS.max(rule.min_views);
        Self { min_confidence: rule.min_confidence, levels: views.map(|views| level(views as f32)).collect() }
    }
}

#[simd]
pub(super) fn fuse_row<S: Simd>(simd: S, filter: &Filter, reference: &Reference, y: usize, harvest: &mut Harvest) {
    let zero = splat(simd, 0.0);
    for x in reference.columns() {
        let tally = &mut harvest.tally;
        let mut pixels = reference.pixels(simd, x, y, tally);
        require(&mut pixels.alive, pixels.confidence.simd_gt(filter.min_confidence), &mut tally.confidence);
        if !pixels.alive.any_true() {
            continue;
        }
        // For each level, the sources within its limit on depth, and within both limits.
        let mut counts = [[zero; 2]; Dynamic::LEVELS];
        let (mut seeing, mut depth_sum) = (zero, pixels.depth);
        for source in &reference.sources {
            let (landed, _) = source.there.project(pixels.position, pixels.depth);
            let source_depth = source.view.depth.bilinear(&source.view.depth.taps(landed, pixels.alive));
            let [squared_distance, depth] = source.round_trip(pixels.position, landed, source_depth);
            let difference = (depth - pixels.depth).abs();
            let mut consistent = Mask::splat(simd, false);
            for (level, counts) in filter.levels.iter().zip(&mut counts) {
                let agrees = difference.simd_lt(pixels.depth * level.relative_depth);
                consistent = agrees & squared_distance.simd_lt(level.reprojection_px * level.reprojection_px);
                *counts = [counts[0] + count(agrees), counts[1] + count(consistent)];
            }
            seeing += count(source_depth.simd_gt(0.0));
            depth_sum += only(consistent, depth);
        }
        let mut passes = [Mask::splat(simd, false); 2];
        for (level, counts) in filter.levels.iter().zip(&counts) {
            passes = [passes[0] | counts[0].simd_ge(level.views), passes[1] | counts[1].simd_ge(level.views)];
        }
        require(&mut pixels.alive, seeing.simd_ge(filter.levels[0].views) | passes[1], &mut tally.unseen);
        require(&mut pixels.alive, passes[0], &mut tally.depth);
        require(&mut pixels.alive, passes[1], &mut tally.reprojection);
        let colour = |lane| reference.colours.as_ref().map_or([0; 3], |colours| colours[(x + lane, y)]);
        reference.keep(&pixels, depth_sum / (counts[filter.levels.len() - 1][1] + 1.0), [zero; 3], colour, harvest);
    }
}
