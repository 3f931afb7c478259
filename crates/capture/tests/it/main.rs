//! Tests of the steps of capture, against known geometry.

mod boards;
mod calibration;
mod cleaning;
mod detection;
mod fit;
mod gray;
mod scan;
