//! `mvskit._native`: what the Python package needs from Rust. Signatures and documentation are in `python/mvskit`.

mod arrays;
mod commands;
mod kernels;
mod scene;
mod work;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::commands::{Scan, dtu_scans, flags, main, merge_dtu, run, score_cloud};
    #[pymodule_export]
    use crate::kernels::{mesh, read_surface, render, score_depth, score_disparity, score_image, stereo};
    #[pymodule_export]
    use crate::scene::{Scene, find_scenes};
    #[pymodule_export]
    use crate::work::Work;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
