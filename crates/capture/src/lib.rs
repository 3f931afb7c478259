//! The steps from a rig's photographs to a benchmark's reference data, on arrays.

mod board;
mod error;
pub mod gray;
mod rig;

pub use board::Board;
pub use error::{Error, Result};
pub use rig::{Optics, Position, Rig, Side};
