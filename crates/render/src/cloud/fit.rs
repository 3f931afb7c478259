//! Each point's disc, from its nearest neighbours.

use std::f32::consts::TAU;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{DVec3, Vec3A};
use mvskit_geometry::{PlaneFit, PositionSlice, Progress, Silent, upper_median};
use mvskit_spatial::PointIndex;
use rayon::prelude::*;

use super::{Disc, Packet};
use crate::Result;
use crate::lanes::LANES;

/// Counting the point itself.
const NEIGHBOURS: usize = 16;
/// The directions in which a point's share of the surface is measured.
const DIRECTIONS: usize = 16;
/// A disc is this much larger than that share, to bridge curvature, noise and the gaps between directions.
const OVERLAP: f32 = 1.25;
/// Neighbours are flat if they spread across their plane by less than this share of their least spread along it.
const FLATNESS: f32 = 0.5;
/// Where they are not, a disc reaches this share of the way to the farthest.
const ROUGH_REACH: f32 = 0.8;
/// No disc is more than this many times as large as is typical around it.
const MAX_RATIO: f32 = 2.5;
/// A point floats over a denser surface if it is this many of a neighbour's reaches off that neighbour's plane.
const CLEARANCE: f32 = 1.5;
/// Floating points are a surface, not strays, if their thickness is below this share of their height...
const LAYER_THICKNESS: f32 = 0.15;
/// ...and each has all its neighbours within this many heights.
const LAYER_REACH: f32 = 6.0;

/// The sine and cosine of each direction.
type Headings = [(f32, f32); DIRECTIONS];

#[derive(Clone, Copy, Default)]
struct Fit {
    disc: Disc,
    /// The distance to the farthest neighbour.
    reach: f32,
    /// About the neighbours' standard deviation across their plane.
    thickness: f32,
    /// The neighbours' positions in the index of all points, nearest first.
    around: [u32; NEIGHBOURS - 1],
}

/// The discs in the index's order, which keeps neighbours together.
pub(super) fn packets(points: PositionSlice, progress: &dyn Progress) -> Result<Vec<Packet>> {
    progress.stage("Fitting discs", points.len() as u64);
    let index = PointIndex::new(points.select(&distinct(points)?).as_slice())?;
    let centres = index.points();
    let headings = std::array::from_fn(|step| (TAU * step as f32 / DIRECTIONS as f32).sin_cos());
    let mut fits = index.map_neighbourhoods(NEIGHBOURS, |_, nearest| fit(centres, nearest, &headings), progress)?;
    for (position, fit) in floating_layers(centres, &fits, &headings)? {
        fits[position] = fit;
    }

    // Stray points are far from their neighbours, but must not become large discs that hide the scene.
    let mut radii: Vec<f32> = fits.iter().step_by(fits.len() / 4096 + 1).map(|fit| fit.disc.radius).collect();
    let typical = upper_median(&mut radii).unwrap_or_default();
    let limited = |fit: &Fit| {
        let around: [Disc; NEIGHBOURS / 2 - 1] = std::array::from_fn(|at| fits[fit.around[2 * at + 1] as usize].disc);
        let is_on_surface = around.iter().chain([&fit.disc]).filter(|disc| disc.is_flat).count() >= 4;
        // Most discs are within the limit of all that are around them, and need no median.
        let least = around.iter().fold(typical, |least, disc| least.min(disc.radius));
        if fit.disc.radius <= MAX_RATIO * least {
            return fit.disc;
        }
        let local = upper_median(&mut around.map(|disc| disc.radius)).unwrap_or_default();
        Disc {
            radius: fit.disc.radius.min(MAX_RATIO * if is_on_surface { local } else { local.min(typical) }),
            ..fit.disc
        }
    };
    let packet = |discs: &mut Vec<_>, (number, fits): (usize, &[Fit])| {
        discs.clear();
        discs.extend((number * LANES..).zip(fits).map(|(position, fit)| (centres.get(position), limited(fit))));
        Packet::new(discs)
    };
    Ok(fits.par_chunks(LANES).enumerate().map_init(Vec::new, packet).collect())
}

/// New fits for the points of sparse surfaces so close to denser ones that their neighbours came from those.
fn floating_layers(centres: PositionSlice, fits: &[Fit], headings: &Headings) -> Result<Vec<(usize, Fit)>> {
    // Each neighbour, with the point's height over it if the point is clear of it.
    let heights = |position: usize| {
        fits[position].around.into_iter().map(move |other| {
            let Fit { disc, reach, .. } = &fits[other as usize];
            let offset = (centres.get(position) - centres.get(other as usize)).as_vec3();
            let height = if disc.is_flat { offset.dot(disc.normal).abs() } else { offset.length() };
            (other, (height > CLEARANCE * reach).then_some(height))
        })
    };
    let floating: Vec<(usize, f32)> = (0..fits.len())
        .into_par_iter()
        .filter_map(|position| Some((position, heights(position).filter_map(|(_, height)| height).reduce(f32::max)?)))
        .collect();
    // Where a layer's points happen to crowd, they do not float, but they still belong to it.
    let is_member: Vec<AtomicBool> = fits.iter().map(|_| AtomicBool::new(false)).collect();
    floating.par_iter().for_each(|&(position, _)| {
        let close = heights(position).filter(|(_, height)| height.is_none()).map(|(other, _)| other as usize);
        close.chain([position]).for_each(|member| is_member[member].store(true, Relaxed));
    });
    let members: Vec<u32> =
        (0..).zip(is_member).filter_map(|(at, is_member)| is_member.into_inner().then_some(at)).collect();
    if members.len() < NEIGHBOURS {
        return Ok(Vec::new());
    }
    let index = PointIndex::new(centres.select(&members).as_slice())?;
    let in_all = |position: usize| members[index.input_indices()[position] as usize];
    let refit = |own: usize, nearest: &[u32]| {
        let position = in_all(own) as usize;
        let (_, height) = floating[floating.binary_search_by_key(&position, |&(position, _)| position).ok()?];
        let fit = fit(index.points(), nearest, headings);
        let is_layer = fit.disc.is_flat && fit.thickness < LAYER_THICKNESS * height && fit.reach < LAYER_REACH * height;
        // Boxed, as nearly all members give none.
        is_layer.then(|| Box::new((position, Fit { around: fit.around.map(|other| in_all(other as usize)), ..fit })))
    };
    Ok(index.map_neighbourhoods(NEIGHBOURS, refit, &Silent)?.into_iter().flatten().map(|refit| *refit).collect())
}

/// One index for each finite position.
fn distinct(points: PositionSlice) -> Result<Vec<u32>> {
    let count = u32::try_from(points.len()).map_err(|_| mvskit_spatial::Error::TooManyPoints(points.len()))?;
    let bits = |index: u32| (points.get(index as usize) + 0.0).to_array().map(f64::to_bits);
    let digest = |index| {
        bits(index)
            .iter()
            .fold(0, |digest: u64, bits| (digest.rotate_left(29) ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15))
    };
    let finite = (0..count).into_par_iter().filter(|&index| points.get(index as usize).as_vec3().is_finite());
    let mut keyed: Vec<u64> = finite.map(|index| digest(index) >> 32 << 32 | u64::from(index)).collect();
    keyed.par_sort_unstable();
    keyed.dedup_by(|one, other| *one >> 32 == *other >> 32 && bits(*one as u32) == bits(*other as u32));
    let mut kept: Vec<u32> = keyed.into_iter().map(|key| key as u32).collect();
    kept.par_sort_unstable();
    Ok(kept)
}

/// `nearest` begins with the point itself.
fn fit(points: PositionSlice, nearest: &[u32], headings: &Headings) -> Fit {
    let around = std::array::from_fn(|at| nearest[(at + 1).min(nearest.len() - 1)]);
    let centre = points.get(nearest[0] as usize);
    let reach = centre.distance(points.get(around[NEIGHBOURS - 2] as usize));
    if reach == 0.0 {
        return Fit { around, ..Fit::default() };
    }
    let mut offsets = [DVec3::ZERO; NEIGHBOURS];
    for (offset, &position) in offsets.iter_mut().zip(nearest) {
        *offset = (points.get(position as usize) - centre) * reach.recip();
    }
    let offsets = &offsets[..nearest.len()];
    let (normal, roughness) = plane(offsets);
    let is_flat = roughness < FLATNESS;
    let cell = if is_flat { cell_radius(&offsets[1..], normal, headings) } else { None };
    // Noise tilts the discs, which opens gaps between them.
    let share = cell.map_or(ROUGH_REACH, |cell| (OVERLAP * cell).max(ROUGH_REACH * roughness / FLATNESS));
    let reach = reach as f32;
    let disc = Disc { normal: normal.into(), radius: reach * share, is_flat };
    Fit { disc, reach, thickness: roughness * reach / 2.0, around }
}

/// The normal of the plane that fits best, and the spread across it over the least along it: 1 for a line.
fn plane(offsets: &[DVec3]) -> (Vec3A, f32) {
    let Some(fit) = PlaneFit::through(offsets.iter().copied()) else { return (Vec3A::ZERO, 1.0) };
    let [across, narrowest, widest] = fit.variances;
    (fit.normal.as_vec3a(), if narrowest > 5e-4 * widest { (across / narrowest).sqrt() as f32 } else { 1.0 })
}

/// How far the point's Voronoi cell reaches within its plane. Where the cell is open, the surface ends.
fn cell_radius(offsets: &[DVec3], normal: Vec3A, headings: &Headings) -> Option<f32> {
    let (first, second) = normal.any_orthonormal_pair();
    // The inverse of the distance to the nearest bisector, in each direction.
    let mut closeness = [0f32; DIRECTIONS];
    for offset in offsets.iter().map(|offset| offset.as_vec3a()) {
        let scaled = offset * (2.0 / offset.length_squared().max(1e-20));
        let (x, y) = (scaled.dot(first), scaled.dot(second));
        for (closeness, (sin, cos)) in closeness.iter_mut().zip(headings) {
            let this = x * cos + y * sin;
            *closeness = if this > *closeness { this } else { *closeness };
        }
    }
    closeness.into_iter().filter(|&closeness| closeness > 1.2).reduce(f32::min).map(f32::recip)
}
