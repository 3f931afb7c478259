//! A cloud as small discs, each just large enough to close the gaps around its point.
//!
//! The discs' sizes follow the local density, so a sparse surface hides what is behind it as a dense one does.

mod draw;
mod fit;

use fearless_simd::dispatch;
use glam::{DVec3, Vec3};
use mvskit_geometry::{Camera, PositionSlice, Progress, simd};

use crate::lanes::LANES;
use crate::{Maps, Result, check_size};

/// A cloud prepared for rendering.
pub struct Discs {
    packets: Vec<Packet>,
}

#[derive(Clone, Copy, Default)]
struct Disc {
    /// Of either sign; zero if the neighbours give none.
    normal: Vec3,
    radius: f32,
    /// The neighbours lie near the disc's plane. Otherwise it is turned to face each camera.
    is_flat: bool,
}

/// Sixteen discs that lie close together. Spare lanes have no radius.
#[derive(Default)]
struct Packet {
    /// Near most of the centres, so that their offsets lose nothing in single precision.
    origin_in_world: DVec3,
    /// No disc reaches farther from the origin.
    reach: f32,
    offset: [[f32; LANES]; 3],
    normal: [[f32; LANES]; 3],
    /// Negative where the disc is not flat.
    signed_radius: [f32; LANES],
}

impl Packet {
    fn new(discs: &[(DVec3, Disc)]) -> Self {
        let middle = |axis: usize| {
            let mut values: [f64; LANES] = std::array::from_fn(|lane| discs[lane % discs.len()].0[axis]);
            *values.select_nth_unstable_by(LANES / 2, f64::total_cmp).1
        };
        let mut packet = Self { origin_in_world: DVec3::from_array([0, 1, 2].map(middle)), ..Self::default() };
        for (lane, (centre, disc)) in discs.iter().enumerate() {
            let offset = (centre - packet.origin_in_world).as_vec3();
            for axis in 0..3 {
                (packet.offset[axis][lane], packet.normal[axis][lane]) = (offset[axis], disc.normal[axis]);
            }
            packet.signed_radius[lane] = if disc.is_flat { disc.radius } else { -disc.radius };
            packet.reach = packet.reach.max(offset.length() + disc.radius);
        }
        packet
    }
}

impl Discs {
    /// Fits a disc to each point's neighbours. Points that are not finite, and repeats, are left out.
    pub fn new(points: PositionSlice, progress: &dyn Progress) -> Result<Self> {
        Ok(Self { packets: fit::packets(points, progress)? })
    }

    /// Depth, and normals if wanted, on one thread.
    pub fn render(&self, camera: &Camera, with_normals: bool) -> Result<Maps> {
        check_size(camera.intrinsics.size)?;
        Ok(dispatch!(simd::level(), simd => draw::draw(simd, &self.packets, camera, with_normals)))
    }
}
