//! One module for each file format.

pub mod deep_picture;
pub mod exr;
pub mod mat;
pub mod npz;
mod obj;
pub mod pfm;
pub mod picture;
pub mod ply;
mod scalar;
mod surface;

pub use surface::{Attributes, read_surface};
