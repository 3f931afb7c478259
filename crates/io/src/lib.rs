//! Files in and out. A data set's quirks end here.

mod atomic;
#[cfg(feature = "download")]
pub mod download;
pub mod dtu;
mod error;
pub mod format;
pub mod layout;

pub use atomic::write_atomically;
pub use error::{Error, Result};
