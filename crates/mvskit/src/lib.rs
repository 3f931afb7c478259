//! Open, reconstruct and score multi-view stereo benchmarks.
//!
//! Each command of the `mvskit` program is one function here. It takes paths, an options struct and a
//! [`Progress`], and returns the report that the command prints with `--json`. The crates that do the
//! work on arrays are re-exported as modules, so this is the only crate to depend on.
//!
//! The whole loop, on a scan that is simulated first:
//!
//! ```
//! use mvskit::Silent;
//! use mvskit::geometry::Size;
//! use mvskit::reconstruct::{ReconstructOptions, reconstruct};
//! use mvskit::score::{ScoreDtuOptions, score_dtu};
//! use mvskit::simulate::{TabletopOptions, tabletop};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! let scan = TabletopOptions { views: Some(5), size: Size::new(160, 120), spacing_mm: 3.0, ..TabletopOptions::small() };
//! let dataset = tabletop("table".as_ref(), &scan, &Silent)?.dataset;
//! let made = reconstruct(&dataset, "out".as_ref(), &ReconstructOptions::default(), &Silent)?;
//!
//! let options = ScoreDtuOptions { scans: vec![scan.scan], ..ScoreDtuOptions::default() };
//! let result = score_dtu(&[made.cloud], &dataset, &options, &Silent)?;
//! assert!(result.scans[0].score.accuracy.median < 3.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Silent`] drops warnings. A score keeps its own in its result; to hear the others, implement [`Progress`].
//!
//! The feature `download` adds that command, and `gpu` lets [`reconstruct`](reconstruct::reconstruct) use a graphics card.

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
mod framing;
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
pub use mvskit_reconstruct::{DepthMaps, Error as ReconstructError, fusion, patchmatch};
pub use mvskit_render as raycast;
pub use mvskit_results as results;
pub use mvskit_scene as scene;
pub use mvskit_spatial as spatial;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
mod manual {}
