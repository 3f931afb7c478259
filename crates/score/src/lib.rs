//! Scoring protocols, on arrays. No digit depends on the number of threads or the instruction set.

pub mod align;
pub mod cloud;
pub mod cull;
pub mod depth;
pub mod disparity;
mod distances;
pub mod dtu;
mod error;
pub mod image;
mod maps;
mod points;
mod rounding;
mod statistics;

pub use distances::{Distances, ErrorColors};
pub use error::{Error, Result};
pub use maps::{Mean, Share, band_legend};
pub use points::ScoredPoints;
pub use statistics::{FScore, PointCounts, Summary};
