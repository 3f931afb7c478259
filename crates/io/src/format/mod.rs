//! One module for each file format.

pub mod mat;
mod obj;
pub mod ply;
mod scalar;
mod surface;

pub use surface::{Attributes, read_surface};
