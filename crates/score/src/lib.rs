//! Scoring protocols, on arrays. No digit depends on the number of threads or the instruction set.

pub mod align;
pub mod cloud;
pub mod cull;
mod distances;
pub mod dtu;
mod error;
mod points;
mod rounding;
mod statistics;

pub use distances::{Distances, ErrorColors};
pub use error::{Error, Result};
pub use points::ScoredPoints;
pub use statistics::{FScore, PointCounts, Summary};
