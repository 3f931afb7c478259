//! DTU's catalogue of scans, and the files that a reconstruction is scored against.

mod catalogue;
mod locate;
mod reference;
mod scan_number;

pub use catalogue::{has_plane, is_scan, scans};
pub use reference::{Needs, ReferenceFiles};
pub use scan_number::scan_from_path;
