//! Scoring protocols, on arrays. Scores accumulate in f64, in an order that threads do not change.

pub mod cloud;
mod distances;
pub mod dtu;
mod error;
mod points;
mod statistics;

pub use distances::{Distances, ErrorColors};
pub use error::{Error, Result};
pub use points::ScoredPoints;
pub use statistics::{FScore, PointCounts, Summary};
