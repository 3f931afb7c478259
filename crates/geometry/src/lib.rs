//! The geometric types that every other crate shares.
//!
//! Cameras look along +z with y down, pixel centres are at integers, and depth is z.

mod bounds;
mod camera;
mod image;
mod lens;
mod median;
pub mod memory;
mod plane;
mod positions;
mod progress;
mod reference;
pub mod sets;
pub mod simd;
mod surface;

pub use bounds::Bounds;
pub use camera::{Camera, Intrinsics, Rigid};
pub use glam;
pub use image::{Image, Rgb, Size, Window};
pub use lens::{Lens, Undistortion};
pub use median::upper_median;
pub use plane::PlaneFit;
pub use positions::{Coordinate, PositionSlice, Positions};
pub use progress::{Cancelled, Progress, Silent};
pub use reference::{Reference, VoxelMask};
pub use surface::{PointCloud, Surface};
