//! The scoring commands, and the protocols on arrays that they use.

mod cloud;
mod dtu;
mod input;
pub mod maps;
mod walk;
mod warnings;

pub use mvskit_score as protocols;

pub use self::cloud::{CloudResult, ScoreCloudOptions, score_cloud};
pub use self::dtu::{Align, DtuScan, Preparation, ScoreDtuOptions, scans_to_score, score_dtu};
pub use self::input::{Source, SurfaceInput};
