//! The geometric types that every other crate shares, and the spatial searches over them.
//!
//! Cameras look along +z with y down, pixel centres are at integers, and depth is z.

mod camera;
mod image;
pub mod memory;
mod progress;
mod reference;
pub mod simd;
mod surface;

pub use camera::{Camera, Intrinsics, Rigid};
pub use glam;
pub use image::{Image, Rgb, Size};
pub use progress::{Cancelled, Progress, Silent};
pub use reference::{Bounds, Reference, VoxelMask};
pub use surface::{Coordinate, PointCloud, Positions, Surface};
