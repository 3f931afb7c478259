//! The scoring commands, and the protocols on arrays that they use.

mod cloud;
mod dtu;
pub mod maps;

pub use mvskit_score as protocols;

pub use self::cloud::{CloudResult, ScoreCloudOptions, score_cloud};
pub use self::dtu::{Align, DtuScan, Preparation, ScoreDtuOptions, Shard, SurfaceInput, score_dtu, surfaces_by_scan};
