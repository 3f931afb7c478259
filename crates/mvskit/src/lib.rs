//! Open, reconstruct and score multi-view stereo benchmarks.
//!
//! Each command of the `mvskit` program is one function here. It takes paths, an options struct and a
//! [`Progress`], and returns the report that the command prints with `--json`. The crates that do the
//! work on arrays are re-exported as modules.
//!
//! ```no_run
//! use mvskit::score::{ScoreDtuOptions, score_dtu};
//!
//! let options = ScoreDtuOptions { scans: vec![24], ..ScoreDtuOptions::default() };
//! let result = score_dtu(&["fused.ply".into()], "DTU".as_ref(), &options, &mvskit::Silent)?;
//! println!("{:.3} mm", result.scans[0].score.overall);
//! # Ok::<(), mvskit::Error>(())
//! ```

pub mod capture;
mod check;
pub mod compare;
mod convert;
pub mod demo;
#[cfg(feature = "download")]
pub mod download;
pub mod dtueval;
mod error;
mod files;
pub mod fuse;
pub mod info;
pub mod mesh;
pub mod reconstruct;
pub mod render;
pub mod score;
pub mod shard;
pub mod simulate;
pub mod splits;
pub mod stereo;

pub use check::{CheckReport, check};
pub use convert::{ConvertOptions, ConvertReport, ImageFormat, Target, convert};
pub use error::{Error, Result};
pub use info::info;
pub use mvskit_geometry as geometry;
pub use mvskit_geometry::{Progress, Silent};
pub use mvskit_io as io;
pub use mvskit_poisson as poisson;
pub use mvskit_reconstruct::{fusion, patchmatch};
pub use mvskit_render as raycast;
pub use mvskit_results as results;
pub use mvskit_scene as scene;
pub use mvskit_spatial as spatial;
