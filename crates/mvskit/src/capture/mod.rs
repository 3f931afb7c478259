//! Making a benchmark from a real rig's photographs.

mod board;
mod calibrate;
mod clean;
mod clouds;
mod decode;
mod images;
mod numbering;
pub(crate) mod patterns;
mod reference;
mod rig_file;
mod scan;
mod sphere;

/// The same steps on arrays.
pub use mvskit_capture as arrays;
pub use mvskit_capture::gray::DecodeOptions;
pub use mvskit_capture::scan::MatchOptions;
pub use mvskit_capture::{Board, Optics, Position, Rig, Side};

pub use self::board::{BoardOptions, BoardReport, board};
pub use self::calibrate::{CalibrateOptions, CalibrateReport, CameraReport, PairReport, PhotoReport, calibrate};
pub use self::clean::{CleanOptions, CleanReport, DarkFrames, SensorReport, UndistortOptions, clean, undistort};
pub use self::decode::{DecodeReport, DecodeSeconds, decode};
pub use self::images::ImageFolder;
pub use self::patterns::{PatternsReport, patterns};
pub use self::reference::{MergedCloud, ReferenceOptions, ReferenceReport, reference};
pub use self::rig_file::{RIG_FILE, read_rig, write_rig};
pub use self::scan::{ScanOptions, ScanReport, ScanSeconds, ScannedPosition, scan};
pub use self::sphere::{ScannedSphere, SphereOptions, SphereReport, sphere};
