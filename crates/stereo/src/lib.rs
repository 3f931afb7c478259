//! Dense matching of a rectified pair: for each pixel of the left image, how far left it lies in the right.
//!
//! [`match_pair`] first surveys a small copy for the search range and the exposures. Both presets then run
//! semi-global matching. [`Preset::Default`] does so on each view and keeps what the two agree on, fits planes to the
//! regions of one colour, matches again leaning on them, and filters along the edges of the photograph.
//! The result depends on neither the thread count nor the instruction set.

mod clean;
mod cost;
mod error;
mod features;
mod filter;
mod lanes;
mod matcher;
mod options;
mod planes;
mod refine;
mod resemblance;
mod segments;
mod side;
mod survey;
mod sweep;
mod tone;

pub use error::{Error, Result};
pub use matcher::{Matched, match_pair};
pub use options::{DisparityRange, Options, Preset};
