//! Tables that people type or export: published figures, and tags for scans.

mod published;
mod scan_tags;
mod sheet;
mod titles;

pub use published::read_published;
pub use scan_tags::{ScanTags, read_scan_tags};
