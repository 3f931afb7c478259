//! Commands, given as command lines. Their reports are left in the `Work`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use mvskit::score::{DtuScan, Source};
use mvskit_cli::embedded;
use pyo3::prelude::*;

use crate::arrays::Mesh;
use crate::work::Work;

/// The `mvskit` command itself.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| mvskit_cli::run(arguments))
}

#[pyfunction]
pub fn flags() -> BTreeMap<String, BTreeMap<String, String>> {
    embedded::flags()
}

#[pyfunction]
pub fn run(py: Python, work: &Work, words: Vec<OsString>) -> PyResult<()> {
    work.run(py, |call| call.run(words))
}

#[pyfunction]
pub fn score_cloud(
    py: Python,
    work: &Work,
    words: Vec<OsString>,
    surface: Option<Mesh>,
    reference: Option<Mesh>,
) -> PyResult<()> {
    let sides = [surface.as_ref().map(Mesh::borrow).transpose()?, reference.as_ref().map(Mesh::borrow).transpose()?];
    work.run(py, |call| call.score_cloud(words, sides))
}

#[pyfunction]
pub fn dtu_scans(py: Python, work: &Work, words: Vec<OsString>) -> PyResult<Vec<u32>> {
    work.run(py, |call| embedded::dtu_scans(words, call.progress()))
}

/// Joins the JSON results of a run's shards.
#[pyfunction]
pub fn merge_dtu(py: Python, work: &Work, shards: Vec<Vec<u8>>, output: Option<PathBuf>) -> PyResult<()> {
    work.run(py, |call| {
        let parse = |json: &Vec<u8>| mvskit::results::SavedResult::parse("a shard", json);
        let shards = shards.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        call.report_dtu(mvskit::compare::merge_results(&shards, output.as_deref())?)
    })
}

#[derive(FromPyObject)]
pub enum SurfaceArgument<'py> {
    Arrays(Mesh<'py>),
    File(PathBuf),
}

/// A scan's reference and its index.
#[pyclass(frozen)]
pub struct Scan(DtuScan);

#[pymethods]
impl Scan {
    #[new]
    fn new(py: Python, work: &Work, dataset: PathBuf, scan: u32, plane: bool) -> PyResult<Self> {
        work.run(py, |_| Ok(Self(DtuScan::open(&dataset, scan, plane)?)))
    }

    fn score(&self, py: Python, work: &Work, words: Vec<OsString>, surface: SurfaceArgument) -> PyResult<()> {
        let surface = match &surface {
            SurfaceArgument::Arrays(mesh) => Source::Memory(mesh.borrow()?),
            SurfaceArgument::File(path) => Source::File(path),
        };
        work.run(py, |call| call.score_dtu(words, &self.0, surface))
    }
}
