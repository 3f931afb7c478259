//! Result files: what they hold, and what is made from them.

pub mod dtu;
mod receipt;
mod sample;

pub use receipt::{Header, InputFile, Label, SCHEMA};
pub use sample::ErrorSample;
