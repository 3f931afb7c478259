//! The steps from a rig's photographs to a benchmark's reference data, on arrays.

mod board;
mod error;
pub mod fit;
pub mod gray;
pub mod merge;
mod rig;
pub mod scan;

pub use board::Board;
pub use error::{Error, Result};
pub use rig::{Optics, Position, Rig, Side};
