//! Our own rule.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{DVec2, Vec3};
use mvskit_geometry::Image;

use super::rows::{Harvest, Reference, count, dot};
use super::rule::Consensus;
use super::tally::require;
use super::view::{MapView, colour_channels};
use crate::lanes::{Mask, only, splat};

/// Four neighbouring depths are mixed if they differ by less than this share.
const MAX_MIXED_STEP: f32 = 0.02;
/// A source contradicts a pixel if it sees a surface this far behind it.
const CONTRADICTION_PX: f32 = 1.5;
/// A source with no depth there probably sees the background, or else just failed. It counts as much as a
/// contradiction of this confidence.
const EMPTY_WEIGHT: f32 = 0.15;
/// It does not count against a point that this many sources confirm, as on a roof that glares in other views.
const FIRM_VIEWS: f32 = 3.0;
/// A source is well placed to confirm a pixel if it samples the surface at least this densely, relatively.
const WELL_PLACED_DENSITY: f32 = 0.7;
/// A surface is turned away from the sources if fewer than this share of those that frame it are well placed.
const WELL_PLACED_SHARE: f32 = 1.0 / 6.0;
/// With fewer sources that frame it, a random plane would often seem turned away.
const MIN_FRAMING: f32 = 7.0;

#[simd]
pub(super) fn fuse_row<S: Simd>(simd: S, rule: &Consensus, reference: &Reference, y: usize, harvest: &mut Harvest) {
    let zero = splat(simd, 0.0);
    let needed = rule.min_views.min(reference.sources.len().max(1)) as f32;
    // Normals derived from depths are steep at every outlier, which would pass for a surface turned away.
    let min_lone_confidence = rule.min_lone_confidence.filter(|_| reference.has_own_normals);
    let (squared_limit, least_parallax) = (rule.max_reprojection_px.powi(2), rule.min_parallax_px.powi(2));
    for x in reference.columns() {
        let tally = &mut harvest.tally;
        let mut pixels = reference.pixels(simd, x, y, tally);
        require(&mut pixels.alive, pixels.confidence.simd_ge(rule.min_confidence), &mut tally.confidence);
        if !pixels.alive.any_true() {
            continue;
        }
        let normals = reference.normals(&pixels);
        let point = reference.to_points.apply(pixels.position, pixels.depth);
        let facing = dot(normals, point);
        let own_weight = pixels.confidence.min(1.0).max(0.01);
        let (mut weight_sum, mut depth_sum) = (own_weight, own_weight * pixels.depth);
        let [mut seeing, mut agreeing, mut confirming, mut contradicting, mut copies] = [zero; 5];
        let [mut framing, mut empty, mut well_placed] = [zero; 3];
        // Squared parallaxes: the weighted sum over the sources that confirm, and the most in any that frames it.
        let [mut parallax, mut widest] = [zero; 2];
        let squared_range = dot(point, point);
        let focal_px = reference.view.camera.intrinsics.focal_px.x as f32;
        let mut colour =
            colour_channels(reference.view.colours.as_ref().map_or(zero, |colours| colours.load(simd, x, y)));
        for channel in &mut colour {
            *channel *= own_weight;
        }
        for source in &reference.sources {
            let (landed, expected) = source.there.project(pixels.position, pixels.depth);
            let taps = source.view.depth.taps(landed, pixels.alive & expected.simd_gt(0.0));
            if !taps.is_on_image.any_true() {
                continue;
            }
            let corners @ [a, b, c, d] = source.view.depth.corners(&taps);
            let (least, most) = (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)));
            let (index, nearest) = taps.nearest(corners);
            // Mixing across an edge would invent a depth between its two sides.
            let source_depth = (most - least).simd_lt(least * MAX_MIXED_STEP).select(taps.mix(corners), nearest);
            let confidence = match &source.view.confidence {
                Some(confidence) => confidence.at(index),
                None => splat(simd, f32::INFINITY),
            };
            let sees = nearest.simd_gt(0.0) & confidence.simd_ge(rule.min_confidence);
            let weight = confidence.min(1.0).max(0.01);

            let [squared_distance, depth] = source.round_trip(pixels.position, landed, source_depth);
            let agrees = sees & (depth - pixels.depth).abs().simd_lt(pixels.depth * rule.max_relative_depth);
            let confirms = agrees & squared_distance.simd_lt(squared_limit);
            let sees_through =
                sees & least.simd_gt(expected) & squared_distance.simd_gt(squared_limit.max(CONTRADICTION_PX.powi(2)));
            (seeing, agreeing, confirming) =
                (seeing + count(sees), agreeing + count(agrees), confirming + count(confirms));
            contradicting += only(sees_through, weight);
            empty += count(taps.is_on_image & most.simd_eq(0.0));
            weight_sum += only(confirms, weight);
            depth_sum += only(confirms, weight * depth);

            let centre = source.centre_in_reference;
            let along = point[0] * centre.x + point[1] * centre.y + point[2] * centre.z;
            let squared_sine = (centre.length_squared() - along * along / squared_range).max(0.0)
                / (squared_range - along * 2.0 + centre.length_squared());
            let squared_parallax = squared_sine * (focal_px * focal_px);
            widest = widest.max(only(taps.is_on_image, squared_parallax));
            parallax += only(confirms, squared_parallax * weight);
            if let Some(colours) = source.view.colours.as_ref().filter(|_| confirms.any_true()) {
                for (sum, channel) in colour.iter_mut().zip(colour_channels(colours.at(index))) {
                    *sum += only(confirms, weight * channel);
                }
            }

            // A camera's pixels on a unit of surface are its focal length squared, times its distance from the
            // plane, over the depth cubed. This is their ratio to the reference's.
            let their_facing = facing - (normals[0] * centre.x + normals[1] * centre.y + normals[2] * centre.z);
            let zoom = (source.view.camera.intrinsics.focal_px.x / reference.view.camera.intrinsics.focal_px.x) as f32;
            let closeness = pixels.depth / expected;
            let density = their_facing / facing * (zoom * zoom) * closeness * closeness * closeness;
            well_placed += count(taps.is_on_image & density.simd_gt(WELL_PLACED_DENSITY));
            framing += count(taps.is_on_image);
            if source.index < reference.index {
                copies += only(confirms & density.simd_gt(0.0), density);
            }
        }
        let is_turned_away = framing.simd_ge(MIN_FRAMING) & well_placed.simd_lt(framing * WELL_PLACED_SHARE);
        let is_lone = match min_lone_confidence {
            Some(least) => is_turned_away & pixels.confidence.simd_ge(least),
            None => Mask::splat(simd, false),
        };
        let needed = only(!is_lone, splat(simd, needed));
        contradicting += only(confirming.simd_lt(FIRM_VIEWS), empty * EMPTY_WEIGHT);
        require(
            &mut pixels.alive,
            framing.simd_eq(0.0) | widest.max(parallax).simd_ge(least_parallax),
            &mut tally.parallax,
        );
        require(&mut pixels.alive, seeing.simd_ge(needed), &mut tally.unseen);
        require(&mut pixels.alive, agreeing.simd_ge(needed), &mut tally.depth);
        require(&mut pixels.alive, confirming.simd_ge(needed), &mut tally.reprojection);
        require(&mut pixels.alive, needed.simd_eq(0.0) | parallax.simd_ge(least_parallax), &mut tally.unseen);
        require(&mut pixels.alive, contradicting.simd_le(weight_sum - own_weight), &mut tally.contradicted);
        require(&mut pixels.alive, copies.simd_lt(rule.max_copies), &mut tally.duplicate);
        let colour = |lane: usize| colour.map(|sums| (sums[lane] / weight_sum[lane] + 0.5) as u8);
        reference.keep(&pixels, depth_sum / weight_sum, normals, colour, harvest);
    }
}

/// Normals for a depth map that came without, from the nearer in depth of each two opposite neighbours.
pub(super) fn normals_in_cam(view: &MapView) -> Image<[f32; 3]> {
    const STEP: usize = 2;
    let intrinsics = &view.camera.intrinsics;
    let point = |x: usize, y: usize| {
        let depth = if x < intrinsics.size.width && y < intrinsics.size.height { view.depth.get(x, y) } else { 0.0 };
        (depth > 0.0).then(|| intrinsics.ray(DVec2::new(x as f64, y as f64)).as_vec3() * depth)
    };
    Image::from_fn(intrinsics.size, |x, y| {
        let Some(centre) = point(x, y) else { return [0.0; 3] };
        let tangent = |before: Option<Vec3>, after: Option<Vec3>, flat: Vec3| {
            let sides = [before.map(|before| centre - before), after.map(|after| after - centre)].into_iter().flatten();
            sides.min_by(|a, b| a.z.abs().total_cmp(&b.z.abs())).map_or(flat, |side| side / centre.z)
        };
        let right = tangent(point(x.wrapping_sub(STEP), y), point(x + STEP, y), Vec3::X);
        let down = tangent(point(x, y.wrapping_sub(STEP)), point(x, y + STEP), Vec3::Y);
        down.cross(right).normalize_or(Vec3::NEG_Z).to_array()
    })
}
