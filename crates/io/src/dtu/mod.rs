//! DTU's catalogue of scans, and the files that a reconstruction is scored against.

mod catalogue;
mod locate;
mod reference;
mod scan_number;
mod write;

pub use catalogue::{
    ROTATION_GROUPS, SPARSE_EXCLUDED_VIEWS, SPARSE_INPUT_VIEWS, Split, has_plane, is_scan, parse_scans,
    pixelnerf_test_views, regnerf_test_views, rotated_copies, scans,
};
pub use reference::{Needs, ReferenceFiles};
pub use scan_number::scan_from_path;
pub use write::{projection_text, write_projection};
