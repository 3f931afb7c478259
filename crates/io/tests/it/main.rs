//! Tests of the crate's public interface.

#[cfg(feature = "download")]
mod download;
mod dtu_files;
mod layouts;
mod mat;
mod obj;
mod ply;
mod surface_files;
