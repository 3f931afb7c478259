//! Repeated patterns, which match as well one period nearer or farther.
//!
//! Each tile of the reference is first compared with its own surroundings, along the epipolar line of its best source.
//! Where it repeats, the surface is moved by that period and scored in all sources.

use glam::{Mat2, Vec2, Vec3, Vec3Swizzles};
use mvskit_geometry::{Image, Size};

use super::field::{DISPARITY, Field, VIEWS};
use super::problem::{Problem, SourceView};
use super::pyramid::GREY_PARTS;

const TILE_PX: usize = 16;
/// A tile of less variance in brightness is not judged.
const MIN_VARIANCE: f32 = 25.0;
/// Repeats are sought this far, and so many on each side.
const MAX_PERIOD_PX: i32 = 80;
const MAX_REPEATS: usize = 6;
/// A repeat differs from the tile by less than this share of the most that anything on the way to it does.
const REPEAT_SHARE: f32 = 0.45;
/// Past this share it is only a look-alike, as in a carpet, and cannot make a tile rivalled.
const CLOSE_REPEAT_SHARE: f32 = 0.3;
/// A tile matches a source below the first cost. Its repeat is followed up below the second.
const MATCHING_COST: f32 = 0.3;
const PLAUSIBLE_COST: f32 = 0.4;
/// A source's merit is the logarithm of how far its cost, plus the floor, is under the cost of chance.
const COST_FLOOR: f32 = 0.15;
const CHANCE_COST: f32 = 0.5;
/// A repeat is a rival if it has this merit, and this share of the surface's own.
const MIN_RIVAL_MERIT: f32 = 0.3;
const MIN_RIVAL_SHARE: f32 = 0.5;
/// A tile is dropped if, within this many tiles of it, so many are rivalled, and this many for each that is not.
const VOTE_RADIUS: usize = 3;
const MIN_RIVALLED: usize = 3;
const RIVALLED_PER_SURE: f32 = 0.3;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Verdict {
    /// It is blank, or does not match.
    Silent,
    /// It does not repeat.
    Unique,
    /// It repeats, but the repeats match clearly worse.
    Leading,
    /// A repeat matches nearly as well.
    Rivalled,
}

/// Removes the planes of the parts where many tiles have a rival. Tiles without any repeat stay. Gives the
/// number of pixels in those parts.
pub(super) fn remove_ambiguous(field: &mut Field, problem: &Problem) -> usize {
    let tiles = Size::new(field.size().width / TILE_PX, field.size().height / TILE_PX);
    let tile = |x: usize, y: usize| Tile::new(field, problem, x * TILE_PX, y * TILE_PX);
    let verdicts = Image::from_fn(tiles, |x, y| tile(x, y).map_or(Verdict::Silent, |tile| tile.verdict()));
    let is_doubted = Image::from_fn(tiles, |x, y| {
        let near = |middle: usize, end: usize| middle.saturating_sub(VOTE_RADIUS)..end.min(middle + VOTE_RADIUS + 1);
        let around = || near(y, tiles.height).flat_map(|y| &verdicts.row(y)[near(x, tiles.width)]);
        let rivalled = around().filter(|&&verdict| verdict == Verdict::Rivalled).count();
        let sure = || around().filter(|verdict| matches!(verdict, Verdict::Unique | Verdict::Leading)).count();
        verdicts[(x, y)] != Verdict::Unique
            && rivalled >= MIN_RIVALLED
            && rivalled as f32 > RIVALLED_PER_SURE * sure() as f32
    });
    let doubted = is_doubted.pixels().iter().filter(|is_doubted| **is_doubted).count();
    if doubted > 0 {
        field.remove_planes(|x, y, _| {
            is_doubted[((x / TILE_PX).min(tiles.width - 1), (y / TILE_PX).min(tiles.height - 1))]
        });
    }
    doubted * TILE_PX * TILE_PX
}

/// A part of the reference that looks like a tile, and lies on its epipolar line.
struct Repeat {
    /// The change in disparity that would match the tile with it,
    change: f32,
    /// and the change that moves the match by half a pixel.
    step: f32,
    is_close: bool,
}

struct Tile<'a> {
    problem: &'a Problem<'a>,
    left: usize,
    top: usize,
    /// A quarter of its pixels, where they have a plane: their places, disparities, and brightness less the mean.
    samples: Vec<(Vec2, f32, f32)>,
    /// The sum of their squared brightness.
    energy: f32,
    middle_disparity: f32,
    best_source: &'a SourceView<'a>,
}

impl<'a> Tile<'a> {
    fn new(field: &Field, problem: &'a Problem, left: usize, top: usize) -> Option<Self> {
        let mut samples = Vec::with_capacity(TILE_PX * TILE_PX / 4);
        for y in (top..top + TILE_PX).step_by(2) {
            let disparities = field.channel(y, DISPARITY);
            for x in (left + y / 2 % 2..left + TILE_PX).step_by(2).filter(|&x| disparities[x] > 0.0) {
                samples.push((
                    Vec2::new(x as f32, y as f32),
                    disparities[x],
                    f32::from(problem.reference.grey[(x, y)]) / GREY_PARTS,
                ));
            }
        }
        if samples.len() < TILE_PX * TILE_PX / 8 {
            return None;
        }
        let mean = samples.iter().map(|sample| sample.2).sum::<f32>() / samples.len() as f32;
        samples.iter_mut().for_each(|sample| sample.2 -= mean);
        let energy = samples.iter().map(|sample| sample.2 * sample.2).sum::<f32>();
        let middle = samples.len() / 2;
        let &mut (at, middle_disparity, _) = samples.select_nth_unstable_by(middle, |a, b| a.1.total_cmp(&b.1)).1;
        let best_source =
            problem.sources.get(field.channel(at.y as usize, VIEWS)[at.x as usize].to_bits() as usize & 0xf)?;
        (energy > MIN_VARIANCE * samples.len() as f32).then_some(Self {
            problem,
            left,
            top,
            samples,
            energy,
            middle_disparity,
            best_source,
        })
    }

    fn verdict(&self) -> Verdict {
        let repeats = self.repeats();
        if repeats.is_empty() {
            return if self.cost_in(self.best_source, 0.0).is_some_and(|cost| cost < MATCHING_COST) {
                Verdict::Unique
            } else {
                Verdict::Silent
            };
        }
        let own: Vec<_> = self.problem.sources.iter().map(|source| self.cost_in(source, 0.0)).collect();
        let merit = |cost: f32| (CHANCE_COST / (cost + COST_FLOOR)).ln().max(0.0);
        let verdict =
            if own.iter().flatten().any(|&cost| cost < MATCHING_COST) { Verdict::Leading } else { Verdict::Silent };
        for Repeat { change, step, .. } in repeats.into_iter().filter(|repeat| repeat.is_close) {
            // The period is only known to a pixel, so a parabola finds the rest.
            let cost = |change| self.cost_in(self.best_source, change).unwrap_or(1.0);
            let [farther, middle, nearer] = [-step, 0.0, step].map(|nudge| cost(change + nudge));
            let change = change
                + step * (0.5 * (farther - nearer) / (farther + nearer - 2.0 * middle).max(1e-6)).clamp(-1.5, 1.5);
            if farther.min(middle).min(nearer) > PLAUSIBLE_COST {
                continue;
            }
            let (mut ours, mut theirs) = (0.0, 0.0);
            for (source, own) in self.problem.sources.iter().zip(&own) {
                if let (Some(own), Some(rival)) = (*own, self.cost_in(source, change)) {
                    (ours, theirs) = (ours + merit(own), theirs + merit(rival));
                }
            }
            if theirs > MIN_RIVAL_MERIT && theirs > MIN_RIVAL_SHARE * ours {
                return Verdict::Rivalled;
            }
        }
        verdict
    }

    fn repeats(&self) -> Vec<Repeat> {
        let (source, grey) = (self.best_source, &self.problem.reference.channels[0]);
        let corner = Vec2::new(self.left as f32, self.top as f32);
        let landed =
            source.at_infinity * (corner + TILE_PX as f32 / 2.0).extend(1.0) + source.epipole * self.middle_disparity;
        let derivative = |column: Vec3| column.xy() - landed.xy() / landed.z * column.z;
        let warp = Mat2::from_cols(derivative(source.at_infinity.x_axis), derivative(source.at_infinity.y_axis));
        let px_per_disparity = warp.inverse() * derivative(source.epipole);
        let step = px_per_disparity.abs().max_element().recip();
        let unlikeness = |shift: i32| {
            let at = corner + px_per_disparity * (step * shift as f32) + 0.5;
            let (x, y) = (at.x as usize, at.y as usize);
            let is_inside = at.min_element() >= 0.0 && x <= grey.width() - TILE_PX && y <= grey.height() - TILE_PX;
            is_inside.then(|| {
                let row = |row: usize| {
                    grey.row(self.top + row)[self.left..][..TILE_PX]
                        .iter()
                        .zip(&grey.row(y + row)[x..][..TILE_PX])
                        .map(|(a, b)| u32::from(a.abs_diff(*b)))
                        .sum::<u32>()
                };
                (0..TILE_PX).step_by(2).map(row).sum::<u32>()
            })
        };
        let mut repeats = Vec::new();
        for direction in [-1, 1] {
            let (mut hump, mut last, first) = (0, [0, 0], repeats.len());
            for count in 1..MAX_PERIOD_PX {
                let Some(now) = unlikeness(direction * count) else { break };
                let change = step * (direction * (count - 1)) as f32;
                if last[1] <= last[0]
                    && last[1] < now
                    && (last[1] as f32) < REPEAT_SHARE * hump as f32
                    && self.problem.is_wanted(self.middle_disparity + change)
                {
                    let is_close = (last[1] as f32) < CLOSE_REPEAT_SHARE * hump as f32;
                    repeats.push(Repeat { change, step: step / 2.0, is_close });
                    hump = 0;
                    if repeats.len() == first + MAX_REPEATS {
                        break;
                    }
                }
                (hump, last) = (hump.max(now), [last[1], now]);
            }
        }
        repeats
    }

    /// 1 less the correlation with the surface moved by `change`. `None` if the source does not frame it all.
    fn cost_in(&self, source: &SourceView, change: f32) -> Option<f32> {
        let [mut sum, mut squares, mut products] = [0.0; 3];
        for &(pixel, disparity, own) in &self.samples {
            let value = source.brightness(pixel, disparity + change)? - 128.0;
            (sum, squares, products) = (sum + value, squares + value * value, products + value * own);
        }
        Some(1.0 - products / ((squares - sum * sum / self.samples.len() as f32).max(1.0) * self.energy).sqrt())
    }
}
