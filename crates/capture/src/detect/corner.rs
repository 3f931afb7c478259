//! One corner: testing it, and finding its exact place.
//!
//! A corner is the point about which the board is symmetric. Blur, gamma and bleeding ink keep that symmetry, so none
//! of them moves the result. Perspective, the lens and uneven light do not keep it, and are modelled.

use glam::{DMat2, DVec2, Mat4, Vec2, Vec4};

use super::pyramid::{Level, Pyramid};

/// Corners are sought on the coarsest level where a square is this many pixels high.
const SEARCH_HEIGHT: f64 = 6.0;
/// They are measured on the finest level where an edge rises by this share of its contrast in a pixel.
const LEAST_STEEPNESS: f32 = 0.18;
/// The length of edge that is used on each side of a corner, in squares. Outer squares are often cut short.
const ARM: f32 = 0.42;
/// Where the squares' shades are read, in squares from the corner.
const NEAR: f32 = 0.17;
const FAR: f32 = 0.32;
const MAX_STEPS_ALONG: f32 = 28.0;
/// The samples on each side of an edge.
const STEPS_ACROSS: i32 = 3;

/// How the board maps to the photograph near a corner, to second order in squares.
#[derive(Debug, Clone, Copy)]
pub struct Corner {
    pub at_px: DVec2,
    /// One square along each of the grid's directions.
    pub axes: DMat2,
    /// The coefficients of i², i j and j².
    pub bends: [DVec2; 3],
}

/// Two points that mirror each other: `middle ± half` from the corner, in a level's pixels.
struct Pair {
    middle: Vec2,
    half: Vec2,
}

impl Corner {
    /// The distances between the edges that run along each axis.
    fn heights_px(&self) -> DVec2 {
        self.axes.determinant().abs() / DVec2::new(self.axes.x_axis.length(), self.axes.y_axis.length())
    }

    fn search_level(&self) -> usize {
        (self.heights_px().min_element() / SEARCH_HEIGHT).log2() as usize
    }

    fn pair(&self, level: Level, squares: Vec2) -> Pair {
        let DVec2 { x: i, y: j } = squares.as_dvec2();
        let middle = self.bends[0] * (i * i) + self.bends[1] * (i * j) + self.bends[2] * (j * j);
        Pair {
            middle: (middle / level.step_px).as_vec2(),
            half: (self.axes * DVec2::new(i, j) / level.step_px).as_vec2(),
        }
    }

    /// How much lighter the squares at (1, 1) and (-1, -1) are than the other two. `None` unless both of the one
    /// kind differ from both of the other, which is not so at the board's rim.
    pub fn contrast(&self, pyramid: &Pyramid) -> Option<f32> {
        let level = pyramid.level(self.search_level().saturating_sub(1));
        let centre = level.local(self.at_px);
        let values = |squares: Vec2| {
            let Pair { middle, half } = self.pair(level, squares);
            Some(Vec2::new(level.sample(centre + middle + half)?.value, level.sample(centre + middle - half)?.value))
        };
        let mut strongest = 0.0f32;
        for (i, j, least_gap) in [(NEAR, NEAR, 0.25), (NEAR, FAR, 0.25), (FAR, NEAR, 0.25), (FAR, FAR, 0.45)] {
            let Some((main, other)) = values(Vec2::new(i, j)).zip(values(Vec2::new(i, -j))) else { continue };
            let contrast = (main - other).element_sum() / 2.0;
            let gap = (main.min_element() - other.max_element()).max(other.min_element() - main.max_element());
            if gap <= least_gap * contrast.abs() || contrast * strongest < 0.0 {
                return None;
            }
            strongest = if contrast.abs() > strongest.abs() { contrast } else { strongest };
        }
        (strongest != 0.0).then_some(strongest)
    }

    /// How far the corner's own shade leans to that of the squares at (1, 1), as a share of `contrast` from -0.5 to 0.5,
    /// and how far the angle of those squares says it should.
    pub fn lean(&self, pyramid: &Pyramid, contrast: f32) -> Option<DVec2> {
        let level = pyramid.level(self.search_level().saturating_sub(1));
        let shade = |i: f32, j: f32| {
            Some(level.sample(level.local(self.at_px) + self.pair(level, Vec2::new(i, j)).half)?.value)
        };
        let around = (shade(FAR, FAR)? + shade(-FAR, -FAR)? + shade(FAR, -FAR)? + shade(-FAR, FAR)?) / 4.0;
        let angle = self.axes.determinant().abs().atan2(self.axes.x_axis.dot(self.axes.y_axis));
        Some(DVec2::new(((shade(0.0, 0.0)? - around) / contrast).into(), angle / std::f64::consts::PI - 0.5))
    }

    /// The centre of symmetry within a third of a square, roughly.
    pub fn sought(&self, pyramid: &Pyramid) -> Option<Self> {
        self.centred(pyramid.level(self.search_level()), false)
    }

    /// The same, exactly, from a place that is nearly right.
    pub fn measured(&self, pyramid: &Pyramid, contrast: f32) -> Option<Self> {
        let coarsest = self.search_level();
        let is_sharp = |&index: &usize| self.steepness(pyramid.level(index)) > LEAST_STEEPNESS * contrast.abs();
        self.centred(pyramid.level((0..coarsest).find(is_sharp).unwrap_or(coarsest)), true)
    }

    /// The mean gradient across the four edges.
    fn steepness(&self, level: Level) -> f32 {
        let centre = level.local(self.at_px);
        let slopes = Vec2::AXES.map(|axis| {
            let slopes = [0.2, 0.25, 0.3, 0.35].into_iter().filter_map(|along| {
                let Pair { middle, half } = self.pair(level, axis * along);
                let (ahead, behind) = (level.sample(centre + middle + half)?, level.sample(centre + middle - half)?);
                Some((ahead.gradient - behind.gradient).perp_dot(half.normalize_or_zero()) / 2.0)
            });
            let (sum, count) = slopes.fold((0.0f32, 0.0f32), |(sum, count), slope| (sum + slope, count + 1.0));
            sum.abs() / count.max(1.0)
        });
        (slopes[0] + slopes[1]) / 2.0
    }

    /// Pairs in strips along the edges: the squares' insides hold only noise.
    fn strips(&self, level: Level) -> Vec<Pair> {
        let heights = (self.heights_px() / level.step_px).as_vec2();
        let mut pairs = Vec::with_capacity(2 * MAX_STEPS_ALONG as usize * (2 * STEPS_ACROSS as usize + 1));
        for (index, (along, across)) in [(Vec2::X, Vec2::Y), (Vec2::Y, Vec2::X)].into_iter().enumerate() {
            let length = ARM * (self.axes.col(index).length() / level.step_px) as f32;
            let steps = (length / 1.3).ceil().clamp(2.0, MAX_STEPS_ALONG);
            let spacing = heights[index].recip().min(ARM / (STEPS_ACROSS + 1) as f32);
            for step in 0..steps as usize {
                let on_edge = along * (ARM * (step as f32 + 0.5) / steps);
                let beside = (-STEPS_ACROSS..=STEPS_ACROSS).map(|offset| on_edge + across * (offset as f32 * spacing));
                pairs.extend(beside.map(|squares| self.pair(level, squares)));
            }
        }
        pairs
    }

    /// Gauss-Newton on the differences within pairs. If `is_exact`, the light's gradient is fitted too.
    fn centred(&self, level: Level, is_exact: bool) -> Option<Self> {
        let (pairs, mut centre) = (self.strips(level), level.local(self.at_px));
        let (tolerance, rounds) = if is_exact { (0.008, 12) } else { (0.08, 5) };
        let (mut light, mut outlier_square) = (Vec2::ZERO, f32::INFINITY);
        for _ in 0..rounds {
            let (mut normal, mut downhill, mut squares, mut count) = (Mat4::ZERO, Vec4::ZERO, 0.0, 0);
            for &Pair { middle, half } in &pairs {
                let Some(ahead) = level.sample(centre + middle + half) else { continue };
                let Some(behind) = level.sample(centre + middle - half) else { continue };
                let by_light = half * (ahead.value + behind.value);
                let difference = ahead.value - behind.value - light.dot(by_light);
                let slope = Vec4::from((ahead.gradient - behind.gradient, -by_light));
                // Cauchy's weight keeps dust and stuck pixels from pulling.
                let weight = 1.0 / (1.0 + difference * difference / outlier_square);
                let weighted = slope * weight;
                normal +=
                    Mat4::from_cols(weighted * slope.x, weighted * slope.y, weighted * slope.z, weighted * slope.w);
                downhill -= weighted * difference;
                squares += weight * difference * difference;
                count += 1;
            }
            if count < (pairs.len() / 8).max(12) {
                return None;
            }
            let (normal, downhill) = (normal.as_dmat4(), downhill.as_dvec4());
            let step = if is_exact {
                (normal.inverse() * downhill).as_vec4()
            } else {
                let block = DMat2::from_cols(normal.x_axis.truncate().truncate(), normal.y_axis.truncate().truncate());
                Vec4::from(((block.inverse() * downhill.truncate().truncate()).as_vec2(), Vec2::ZERO))
            };
            let shift = step.truncate().truncate();
            centre += shift;
            light += Vec2::new(step.z, step.w);
            let moved = self.axes.inverse() * (level.global(centre) - self.at_px);
            if !moved.abs().cmplt(DVec2::splat(0.35)).all() {
                return None;
            }
            if shift.length() < tolerance {
                break;
            }
            if is_exact {
                outlier_square = (16.0 * squares / count as f32).max(1.0);
            }
        }
        Some(Self { at_px: level.global(centre), ..*self })
    }
}
