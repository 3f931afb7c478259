//! Axis-aligned boxes.

use glam::DVec3;
use rayon::prelude::*;

use crate::{Coordinate, PositionSlice, with_slice};

/// An axis-aligned box.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: DVec3,
    /// The highest corner.
    pub max: DVec3,
}

impl Bounds {
    /// The box around no points.
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    /// The smallest box around finite `points`.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self { min: point, max: point }))
    }

    /// [`Bounds::around`], on all threads.
    pub fn of(positions: PositionSlice) -> Self {
        with_slice!(positions, points => points
            .par_chunks(1 << 16)
            .map(|chunk| Self::around(chunk.iter().copied().map(Coordinate::widen)))
            .reduce(|| Self::EMPTY, Self::union))
    }

    /// The smallest box around both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The box with `margin` added on every side.
    #[inline]
    pub fn grown(self, margin: f64) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The middle.
    #[inline]
    pub fn centre(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The distance between opposite corners.
    #[inline]
    pub fn diagonal(self) -> f64 {
        self.min.distance(self.max)
    }

    /// Whether `min <= point < max` on every axis.
    #[inline]
    pub fn contains_half_open(self, point: DVec3) -> bool {
        (point.cmpge(self.min) & point.cmplt(self.max)).all()
    }

    /// Whether the two closed boxes share a point.
    #[inline]
    pub fn touches(self, other: Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }
}
