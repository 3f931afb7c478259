//! Result files: what they hold, and what is made from them.

pub mod compare;
pub mod dtu;
mod error;
mod error_image;
mod import;
mod merge;
mod method;
mod page;
mod receipt;
mod sample;
mod saved;
pub mod stats;
pub mod table;
mod words;

pub use compare::{CompareSettings, Comparison, Row, Section};
pub use error::{Error, Result};
pub use error_image::ErrorImage;
pub use import::{ScanTags, read_published, read_scan_tags};
pub use merge::merge;
pub use method::{Better, Case, CaseId, Method, Metric, Prominence, Rules};
pub use receipt::{Header, InputFile, LIGHTING, Label, SCHEMA};
pub use sample::ErrorSample;
pub use saved::SavedResult;
