//! A cloud under construction, handed to threads in runs of vertices.

use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{PointCloud, Positions, Rgb};

use super::source::Source;
use crate::{Error, Result};

/// What a cloud stores for each vertex.
#[derive(Debug, Clone, Copy)]
pub struct Storage {
    pub double: bool,
    pub normals: bool,
    pub colors: bool,
}

impl Storage {
    /// `len` vertices of zeros. The caller has checked that the file is long enough to hold that many.
    pub fn allocate(self, source: &Source, len: usize) -> Result<PointCloud> {
        if u32::try_from(len).is_err() {
            let cause = format!("it has {len} vertices, and the limit is {}", u32::MAX);
            return Err(Error::invalid(source.path, cause, "Crop or thin it"));
        }
        Ok(PointCloud {
            positions: if self.double { Positions::F64(zeroed_vec(len)) } else { Positions::F32(zeroed_vec(len)) },
            normals: self.normals.then(|| zeroed_vec(len)),
            colors: self.colors.then(|| zeroed_vec(len)),
        })
    }
}

pub enum PositionsMut<'a> {
    F32(&'a mut [[f32; 3]]),
    F64(&'a mut [[f64; 3]]),
}

/// A run of a cloud's vertices.
pub struct VerticesMut<'a> {
    pub positions: PositionsMut<'a>,
    pub normals: Option<&'a mut [[f32; 3]]>,
    pub colors: Option<&'a mut [Rgb]>,
}

impl<'a> VerticesMut<'a> {
    pub fn new(cloud: &'a mut PointCloud) -> Self {
        let positions = match &mut cloud.positions {
            Positions::F32(points) => PositionsMut::F32(points),
            Positions::F64(points) => PositionsMut::F64(points),
        };
        Self { positions, normals: cloud.normals.as_deref_mut(), colors: cloud.colors.as_deref_mut() }
    }

    /// Splits off the first `len` vertices.
    pub fn take(&mut self, len: usize) -> Self {
        let positions = match &mut self.positions {
            PositionsMut::F32(points) => PositionsMut::F32(take_front(points, len)),
            PositionsMut::F64(points) => PositionsMut::F64(take_front(points, len)),
        };
        let normals = self.normals.as_mut().map(|normals| take_front(normals, len));
        Self { positions, normals, colors: self.colors.as_mut().map(|colors| take_front(colors, len)) }
    }
}

/// Splits off the first `len` items.
pub fn take_front<'a, T>(items: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    items.split_off_mut(..len).expect("the runs add up to the whole")
}

/// The 8-bit value of a colour channel that runs from 0 to `white`.
#[inline]
pub fn channel(value: f64, white: f64) -> u8 {
    (value * (255.0 / white) + 0.5) as u8
}
