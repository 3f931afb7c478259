//! Making a benchmark from a real rig's photographs.

mod board;
mod images;
mod rig_file;

/// The same steps on arrays.
pub use mvskit_capture as arrays;
pub use mvskit_capture::{Board, Optics, Position, Rig, Side};

pub use self::board::{BoardOptions, BoardReport, board};
pub use self::images::ImageFolder;
pub use self::rig_file::{RIG_FILE, read_rig, write_rig};
