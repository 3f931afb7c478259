//! The steps from a rig's photographs to a benchmark's reference data, on arrays.

mod board;
mod calibrate;
mod clean;
mod detect;
mod error;
pub mod fit;
pub mod gray;
pub mod merge;
mod pixel;
mod rig;
pub mod scan;
mod undistort;

pub use board::Board;
pub use calibrate::{Calibration, CameraFit, LensTerms, Moment, MomentFit, PairFit, PhotoFit, calibrate};
pub use clean::{Dark, DarkSum, Format};
pub use detect::{Miss, Sighting, find_board, overlay};
pub use error::{Error, Result};
pub use pixel::{Level, Pixel};
pub use rig::{Optics, Position, Rig, Side};
pub use undistort::Undistorter;
