//! Testing one view against its neighbours, under any guess at the cameras.

use glam::DVec3;
use mvskit_geometry::Camera;

use super::band::{Epipolar, Match};
use super::sample::{Corner, Sample};
use super::{MIN_DEPTH_SHARE, MIN_MASK_SHARE, Verdict, Votes};

const MIN_CORRELATION: f32 = 0.8;
/// A pair agrees if this many matches, and this share of them, lie within a pixel of their lines.
const MIN_ON_LINE: usize = 16;
const MIN_ON_LINE_SHARE: f64 = 0.45;
/// Wrong cameras stay under this share with every neighbour. Harsh changes of light can fall between the two.
const CHANCE_SHARE: f64 = 0.33;
/// A match nearer than this to infinity fits any translation, and a depth any unit.
const MIN_PARALLAX_PX: f64 = 3.0;
/// A warped patch may correlate this much less than the best place, which repeating textures need.
const WARP_SLACK: f32 = 0.1;
/// Views further apart than the first angle are not compared, and than the second not expected to match.
const MAX_ANGLE_DEG: f64 = 60.0;
const EASY_ANGLE_DEG: f64 = 25.0;
/// A view that finds this many matches, and too few on their lines, speaks against the cameras.
const TELLING_MATCHES: usize = 20;
/// A match is mutual if seeking it back ends this near the patch.
const RETURN_PX: f32 = 2.0;
/// Surfaces are taken to be within this factor of the depth at which two cameras' axes pass.
const DEPTH_SPREAD: f64 = 1.3;
/// Axes nearer than this to parallel say nothing about depth.
const MIN_VERGENCE_DEG: f64 = 2.0;
/// A neighbour that may frame less than this share of the patches cannot speak against the cameras.
const MIN_OVERLAP: f64 = 0.6;
/// Neighbours by rank of distance. A video's nearest frames have too little parallax, so the steps grow.
const PARTNER_RANKS: [usize; 9] = [0, 1, 2, 3, 5, 8, 13, 21, 34];

pub(super) struct Trial {
    pub verdict: Verdict,
    /// Whether there is texture, and a view from a like direction that was not shown to stand in the same place.
    pub should_match: bool,
    /// The neighbour with most matches on their lines.
    pub partner: Option<usize>,
    pub on_line: Votes,
    /// The most mutual matches that a neighbour gave, on their lines or beside them.
    pub in_band: usize,
    pub depth: Votes,
    pub mask: Votes,
    /// The matches' depths, and those divided by the depth map's.
    pub depths: Vec<f64>,
    pub depth_ratios: Vec<f64>,
}

impl Trial {
    pub fn run(samples: &[Sample], cameras: &[Camera], index: usize) -> Self {
        let own = &samples[index];
        let mut trial = Self {
            verdict: Verdict::Untested,
            should_match: false,
            partner: None,
            on_line: Votes::default(),
            in_band: 0,
            depth: Votes::default(),
            mask: Votes::default(),
            depths: Vec::new(),
            depth_ratios: Vec::new(),
        };
        let (mut agreeing_partners, mut is_telling) = (0, false);
        for (partner, angle_deg) in partners(cameras, index) {
            let other = &samples[partner];
            if other.corners.is_empty() {
                continue;
            }
            let pair = Epipolar::new([&own.thumbnail, &other.thumbnail], [&cameras[index], &cameras[partner]]);
            let mut matches: Vec<(&Corner, Match)> = own
                .corners
                .iter()
                .filter_map(|corner| Some((corner, pair.seek(corner.pixel, corner.depth)?)))
                .collect();
            matches.retain(|(_, found)| found.correlation > MIN_CORRELATION);
            let all = matches.len();
            matches.retain(|(_, found)| found.off_line_px > 1 || found.parallax_px >= MIN_PARALLAX_PX);
            if !is_agreement(votes(&matches)) {
                matches.retain(|(_, found)| !found.is_ambiguous);
            }
            // The neighbour may stand in the same place, or the scene may be one repeated pattern.
            let (telling, is_silent) = (matches.len(), 2 * matches.len() < all);
            let mut on_line = votes(&matches);
            if !is_agreement(on_line) {
                // A patch that the neighbour does not show still has a best place there, but seldom a mutual one.
                let back = Epipolar::new([&other.thumbnail, &own.thumbnail], [&cameras[partner], &cameras[index]]);
                matches.retain(|(corner, found)| {
                    back.seek(found.pixel, None).is_some_and(|back| back.pixel.distance(corner.pixel) <= RETURN_PX)
                });
                on_line = Some(votes(&matches)).filter(|&mutual| is_agreement(mutual)).unwrap_or(on_line);
            }
            let agrees = is_agreement(on_line);
            trial.in_band = trial.in_band.max(matches.len());
            matches.retain(|(_, found)| is_on_line(found));
            if trial.verdict != Verdict::Agree && (agrees || trial.partner.is_none() || on_line.yes > trial.on_line.yes)
            {
                (trial.partner, trial.on_line) = (Some(partner), on_line);
            }
            let is_easy = angle_deg < EASY_ANGLE_DEG
                && !is_silent
                && overlap(own, &pair, [&cameras[index], &cameras[partner]]) >= MIN_OVERLAP;
            trial.should_match |= is_easy && own.corners.len().min(other.corners.len()) >= 2 * TELLING_MATCHES;
            if agrees {
                trial.verdict = Verdict::Agree;
                trial.count(own, other, &matches);
                agreeing_partners += 1;
                if trial.is_settled(own) || agreeing_partners == 3 {
                    break;
                }
            }
            is_telling |= is_easy && telling >= TELLING_MATCHES;
        }
        if trial.verdict != Verdict::Agree && is_telling && trial.on_line.is_below(CHANCE_SHARE) {
            trial.verdict = Verdict::Disagree;
        }
        trial
    }

    /// The matches that everything about the view supports.
    pub fn support(&self) -> f64 {
        if self.verdict == Verdict::Agree { self.on_line.yes as f64 * self.depth.share().unwrap_or(1.0) } else { 0.0 }
    }

    fn count(&mut self, own: &Sample, other: &Sample, matches: &[(&Corner, Match)]) {
        let mut mask = Votes::default();
        for (corner, found) in matches {
            self.depths.extend(found.depth);
            if let (Some(stored), Some(depth), Some((parallax_px, correlation))) =
                (corner.depth, found.depth, found.warped)
            {
                let is_close =
                    (parallax_px / found.parallax_px - 1.0).abs() < 0.02 && (depth / stored - 1.0).abs() < 0.02;
                self.depth.add(is_close || correlation >= found.correlation - WARP_SLACK);
                self.depth_ratios.push(depth / stored);
            }
            if let (Some(true), Some(there)) = (own.is_masked(corner.pixel), other.is_masked(found.pixel)) {
                mask.add(there);
            }
        }
        // The fault may be the other view's mask, so the best neighbour counts.
        if mask.share() > self.mask.share() {
            self.mask = mask;
        }
    }

    fn is_settled(&self, own: &Sample) -> bool {
        let has_depth = own.corners.iter().any(|corner| corner.depth.is_some());
        let depth_passes = self.depth.share().is_some_and(|share| share >= MIN_DEPTH_SHARE);
        (depth_passes || !has_depth) && !self.mask.is_below(MIN_MASK_SHARE)
    }
}

fn is_on_line(found: &Match) -> bool {
    found.off_line_px <= 1 && found.depth.is_some()
}

fn votes(matches: &[(&Corner, Match)]) -> Votes {
    Votes { yes: matches.iter().filter(|(_, found)| is_on_line(found)).count(), all: matches.len() }
}

fn is_agreement(on_line: Votes) -> bool {
    on_line.yes >= MIN_ON_LINE && !on_line.is_below(MIN_ON_LINE_SHARE)
}

fn axis(camera: &Camera) -> DVec3 {
    camera.cam_from_world.rotation.row(2)
}

/// The depth at which the first camera's axis passes the second's, if they converge.
fn vergence_depth([own, other]: [&Camera; 2]) -> Option<f64> {
    let normal = axis(own).cross(axis(other));
    let depth =
        (other.centre_in_world() - own.centre_in_world()).cross(axis(other)).dot(normal) / normal.length_squared();
    (normal.length() > MIN_VERGENCE_DEG.to_radians().sin() && depth > 0.0).then_some(depth)
}

/// The share of a view's patches that its neighbour frames at every likely depth. Patches with none count as framed.
fn overlap(own: &Sample, pair: &Epipolar, cameras: [&Camera; 2]) -> f64 {
    let vergence = vergence_depth(cameras);
    let is_framed = |corner: &&Corner| {
        let likely =
            vergence.map(|depth| [depth / DEPTH_SPREAD, depth * DEPTH_SPREAD]).or(corner.depth.map(|depth| [depth; 2]));
        likely.into_iter().flatten().all(|depth| pair.frames(corner.pixel, depth))
    };
    own.corners.iter().filter(is_framed).count() as f64 / own.corners.len().max(1) as f64
}

/// The views to compare with, and the angles between their axes and this one's.
fn partners(cameras: &[Camera], index: usize) -> impl Iterator<Item = (usize, f64)> {
    let (own_axis, own_centre) = (axis(&cameras[index]), cameras[index].centre_in_world());
    let mut others: Vec<(f64, usize)> = (cameras.iter().enumerate())
        .filter(|(_, camera)| axis(camera).dot(own_axis) > MAX_ANGLE_DEG.to_radians().cos())
        .map(|(other, camera)| (camera.centre_in_world().distance_squared(own_centre), other))
        .filter(|(distance, _)| *distance > 0.0)
        .collect();
    let by_distance = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let last_rank = PARTNER_RANKS[PARTNER_RANKS.len() - 1];
    if others.len() > last_rank {
        others.select_nth_unstable_by(last_rank, by_distance);
        others.truncate(last_rank + 1);
    }
    others.sort_by(by_distance);
    PARTNER_RANKS.into_iter().map_while(move |rank| {
        let other = others.get(rank)?.1;
        Some((other, axis(&cameras[other]).angle_between(own_axis).to_degrees()))
    })
}
