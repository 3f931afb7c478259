//! One module for each file format.

pub mod exr;
mod map;
pub mod mat;
pub mod npz;
mod obj;
pub mod pfm;
pub mod photo;
pub mod picture;
pub mod ply;
mod scalar;
mod surface;

pub use self::map::read_map;
pub use surface::{Attributes, read_surface};
