//! Tests of the crate's public interface.

mod dtu_files;
mod mat;
mod obj;
mod ply;
mod surface_files;
