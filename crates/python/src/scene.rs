//! Scenes, whose views are loaded one at a time.

use std::path::PathBuf;

use mvskit::geometry::glam::DMat4;
use mvskit::io::layout::{self, Opened};
use mvskit::scene::neighbours::find_neighbourhoods;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{array, from_map, from_picture};
use crate::work::{Work, settings};

/// The folder, name and layout of each scene at or below `path`.
#[pyfunction]
pub fn find_scenes(py: Python, work: &Work, path: PathBuf, options: &str) -> PyResult<Vec<(PathBuf, String, String)>> {
    let found = work.run(py, |_| Ok(layout::find_scenes(&path, &settings(options)?)?))?;
    Ok(found.into_iter().map(|scene| (scene.folder, scene.name, scene.layout.to_string())).collect())
}

type Neighbourhood = (Vec<usize>, Option<(f64, f64)>);

#[pyclass(frozen)]
pub struct Scene(Opened);

#[pymethods]
impl Scene {
    #[new]
    fn new(py: Python, work: &Work, path: PathBuf, options: &str, scale: Option<f64>) -> PyResult<Self> {
        work.run(py, |call| {
            let mut opened = layout::open(&path, &settings(options)?, call.progress())?;
            if let Some(scale) = scale {
                opened.scene = opened.scene.scaled(scale)?;
            }
            Ok(Self(opened))
        })
    }

    /// The layout, what was assumed, and the ids of the views.
    fn summary(&self) -> (String, Vec<String>, Vec<u32>) {
        (
            self.0.layout.to_string(),
            self.0.assumptions.clone(),
            self.0.scene.views().iter().map(|view| view.id).collect(),
        )
    }

    /// For each view, the positions of its sources and its depth range.
    fn neighbourhoods(&self, py: Python, work: &Work) -> PyResult<Vec<Neighbourhood>> {
        let found = work.run(py, |call| Ok(find_neighbourhoods(&self.0.scene, call.progress())?))?;
        let plain = found.iter().map(|one| {
            (
                one.sources.iter().map(|source| source.index).collect(),
                one.depth_range.map(|range| (range.near, range.far)),
            )
        });
        Ok(plain.collect())
    }

    fn view<'py>(&self, py: Python<'py>, work: &Work, index: usize, with_pixels: bool) -> PyResult<Bound<'py, PyDict>> {
        let scene = &self.0.scene;
        let view = scene.views().get(index).ok_or_else(|| PyIndexError::new_err("there is no such view"))?;
        let (intrinsics, cam_from_world) = (view.camera.intrinsics, DMat4::from(view.camera.cam_from_world.affine()));
        let entries = PyDict::new(py);
        entries.set_item("id", view.id)?;
        entries.set_item("name", &view.name)?;
        entries.set_item("width", intrinsics.size.width)?;
        entries.set_item("height", intrinsics.size.height)?;
        entries.set_item("K", array(py, intrinsics.matrix().transpose().to_cols_array().into(), &[3, 3])?)?;
        entries.set_item("cam_from_world", array(py, cam_from_world.transpose().to_cols_array().into(), &[4, 4])?)?;
        if !with_pixels {
            return Ok(entries);
        }
        let has_image = self.0.files.get(&view.id).is_some_and(|files| files.image.is_some());
        let (image, depth, mask) = work.run(py, |_| {
            let load = || {
                Ok::<_, mvskit::Error>((
                    has_image.then(|| scene.image(view)).transpose()?,
                    scene.depth(view)?,
                    scene.mask(view)?,
                ))
            };
            Ok(load()?)
        })?;
        let loaded = [
            ("image", image.map(|image| from_picture(py, image))),
            ("depth", depth.map(|depth| from_map(py, depth))),
            ("mask", mask.map(|mask| from_map(py, mask))),
        ];
        for (key, value) in loaded {
            value.map_or(Ok(()), |value| entries.set_item(key, value?))?;
        }
        Ok(entries)
    }
}
