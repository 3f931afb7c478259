//! Arrays of points in either precision.

use glam::DVec3;
use rayon::prelude::*;

use crate::memory::zeroed_vec;

/// A type that coordinates are stored in.
pub trait Coordinate: bytemuck::Pod + PartialOrd + Into<f64> + Send + Sync + std::fmt::Debug {
    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// The same point in f64, exactly.
    #[inline(always)]
    fn widen(point: [Self; 3]) -> DVec3 {
        DVec3::new(point[0].into(), point[1].into(), point[2].into())
    }
}

impl Coordinate for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Coordinate for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Points at the precision they came in: narrowing would move them, and widening doubles their memory.
#[derive(Debug, Clone, PartialEq)]
pub enum Positions {
    /// Single precision.
    F32(Vec<[f32; 3]>),
    /// Double precision.
    F64(Vec<[f64; 3]>),
}

/// Runs one generic expression on the vector inside [`Positions`], whichever its precision.
#[macro_export]
macro_rules! with_positions {
    ($positions:expr, $points:pat => $body:expr) => {
        match $positions {
            $crate::Positions::F32($points) => $body,
            $crate::Positions::F64($points) => $body,
        }
    };
}

/// [`Positions`] that someone else owns, such as a NumPy array.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PositionSlice<'a> {
    /// Single precision.
    F32(&'a [[f32; 3]]),
    /// Double precision.
    F64(&'a [[f64; 3]]),
}

/// [`with_positions`] for a [`PositionSlice`].
#[macro_export]
macro_rules! with_slice {
    ($positions:expr, $points:pat => $body:expr) => {
        match $positions {
            $crate::PositionSlice::F32($points) => $body,
            $crate::PositionSlice::F64($points) => $body,
        }
    };
}

impl<'a> PositionSlice<'a> {
    /// The number of points.
    #[inline]
    pub fn len(self) -> usize {
        with_slice!(self, points => points.len())
    }

    /// Whether there are no points.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// One point, exactly. Panics past the end, as indexing does.
    #[inline(always)]
    pub fn get(self, index: usize) -> DVec3 {
        with_slice!(self, points => Coordinate::widen(points[index]))
    }

    /// All points in order, exactly.
    pub fn iter(self) -> impl ExactSizeIterator<Item = DVec3> + 'a {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The points at `indices`, in that order and at the same precision. Panics past the end.
    pub fn select(self, indices: &[u32]) -> Positions {
        with_slice!(self, points => {
            let mut selected = zeroed_vec(indices.len());
            selected.par_chunks_mut(1 << 14).zip(indices.par_chunks(1 << 14)).for_each(|(selected, indices)| {
                selected.iter_mut().zip(indices).for_each(|(point, &index)| *point = points[index as usize]);
            });
            selected.into()
        })
    }

    /// Whether no coordinate is NaN or infinite.
    pub fn is_finite(self) -> bool {
        // No early exit within a chunk, so that the loop is vectorised.
        with_slice!(self, points => points
            .as_flattened()
            .par_chunks(1 << 16)
            .all(|chunk| chunk.iter().fold(true, |finite, value| finite & value.is_finite())))
    }

    /// Up to `count` finite points, spread evenly through the slice.
    pub fn spread_sample(self, count: usize) -> Vec<DVec3> {
        let count = count.min(self.len());
        // Steps of the golden ratio cannot fall in step with the rows of a scan.
        let index = |k: usize| {
            ((k as f64 + (k as f64 * 0.618_033_988_749_895).fract()) * self.len() as f64 / count as f64) as usize
        };
        (0..count).map(|k| self.get(index(k).min(self.len() - 1))).filter(|point| point.is_finite()).collect()
    }
}

impl Positions {
    /// Borrows the points.
    #[inline(always)]
    pub fn as_slice(&self) -> PositionSlice<'_> {
        match self {
            Self::F32(points) => PositionSlice::F32(points),
            Self::F64(points) => PositionSlice::F64(points),
        }
    }

    /// The number of points.
    #[inline]
    pub fn len(&self) -> usize {
        self.as_slice().len()
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One point, exactly. Panics past the end, as indexing does.
    #[inline(always)]
    pub fn get(&self, index: usize) -> DVec3 {
        self.as_slice().get(index)
    }

    /// All points in order, exactly.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = DVec3> + '_ {
        self.as_slice().iter()
    }

    /// Keeps the points that pass `keep`, in order.
    pub fn retain(&mut self, keep: impl Fn(DVec3) -> bool) {
        with_positions!(self, points => points.retain(|&point| keep(Coordinate::widen(point))));
    }
}

impl FromIterator<DVec3> for Positions {
    fn from_iter<I: IntoIterator<Item = DVec3>>(points: I) -> Self {
        Self::F64(points.into_iter().map(|point| point.to_array()).collect())
    }
}

impl Default for Positions {
    fn default() -> Self {
        Self::F32(Vec::new())
    }
}

impl From<Vec<[f32; 3]>> for Positions {
    fn from(points: Vec<[f32; 3]>) -> Self {
        Self::F32(points)
    }
}

impl From<Vec<[f64; 3]>> for Positions {
    fn from(points: Vec<[f64; 3]>) -> Self {
        Self::F64(points)
    }
}
