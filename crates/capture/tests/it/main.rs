//! Tests of the steps of capture, against known geometry.

mod fit;
mod gray;
mod scan;
