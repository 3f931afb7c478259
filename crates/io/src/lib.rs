//! Files in and out. A data set's quirks end here.

#[cfg(feature = "download")]
pub mod download;
pub mod dtu;
mod error;
pub mod format;
mod input;
pub mod layout;
mod output;

pub use error::{Error, Result};
pub use input::{MAX_TEXT_BYTES, check_size, read_whole};
pub use output::{Staging, Unfinished, check_finished, check_writable, write_atomically};
