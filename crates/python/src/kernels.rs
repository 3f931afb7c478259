//! The algorithms on arrays. Settings come, and figures go, as JSON.

use std::path::PathBuf;

use mvskit::geometry::glam::{DAffine3, DMat3, DMat4};
use mvskit::geometry::{Camera, Image, Intrinsics, Rgb, Rigid, Size, Surface};
use mvskit::io::format::Attributes;
use mvskit::raycast::Renderer;
use mvskit::score::maps::{score_depth_arrays, score_disparity_arrays, score_image_arrays};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::arrays::{Mesh, Points, from_map, from_picture, from_positions, from_triples, image, triples};
use crate::work::{Work, settings};

type Arrays = Vec<(&'static str, Py<PyAny>)>;

fn from_surface(py: Python, Surface { vertices, triangles }: Surface) -> PyResult<Arrays> {
    let mut arrays = vec![("points", from_positions(py, vertices.positions)?), ("faces", from_triples(py, triangles)?)];
    arrays
        .extend(vertices.normals.map(|normals| from_triples(py, normals).map(|array| ("normals", array))).transpose()?);
    arrays.extend(vertices.colors.map(|colors| from_triples(py, colors).map(|array| ("colors", array))).transpose()?);
    Ok(arrays)
}

#[pyfunction]
pub fn read_surface(py: Python, work: &Work, path: PathBuf) -> PyResult<Arrays> {
    from_surface(
        py,
        work.run(py, |call| Ok(mvskit::io::format::read_surface(&path, Attributes::All, call.progress())?))?,
    )
}

#[pyfunction]
pub fn stereo(
    py: Python,
    work: &Work,
    left: PyReadonlyArrayDyn<u8>,
    right: PyReadonlyArrayDyn<u8>,
    options: &str,
) -> PyResult<Arrays> {
    let (left, right): (Image<Rgb>, Image<Rgb>) = (image(&left)?, image(&right)?);
    let matched = work.run(py, |call| {
        Ok(mvskit::stereo::stereo_arrays("the pair", [&left, &right], &settings(options)?, call.progress())?)
    })?;
    Ok(vec![("disparity", from_map(py, matched.disparity)?), ("confirmed", from_map(py, matched.confirmed)?)])
}

#[pyfunction]
pub fn mesh(
    py: Python,
    work: &Work,
    points: Points,
    normals: Option<PyReadonlyArray2<f32>>,
    colors: Option<PyReadonlyArray2<u8>>,
    options: &str,
) -> PyResult<Arrays> {
    let cloud = mvskit::poisson::Cloud {
        positions: points.borrow()?,
        normals: normals.as_ref().map(triples).transpose()?,
        colors: colors.as_ref().map(triples).transpose()?,
    };
    let made =
        work.run(py, |call| Ok(mvskit::poisson::reconstruct(cloud, &[], &settings(options)?, call.progress())?))?;
    from_surface(py, made.surface)
}

/// `k` and `cam_from_world` are given row by row.
#[pyfunction]
pub fn render(
    py: Python,
    work: &Work,
    mesh: Mesh,
    k: [f64; 9],
    cam_from_world: [f64; 16],
    size: [usize; 2],
) -> PyResult<Arrays> {
    let (vertices, triangles) = (mesh.0.borrow()?, triples(&mesh.1)?);
    let maps = work.run(py, |call| {
        let intrinsics = Intrinsics::from_matrix(DMat3::from_cols_array(&k).transpose(), Size::new(size[0], size[1]));
        let pose = Rigid::nearest(DAffine3::from_mat4(DMat4::from_cols_array(&cam_from_world).transpose()));
        let Some((intrinsics, cam_from_world)) = intrinsics.zip(pose) else {
            anyhow::bail!("expected an upper triangular K with positive focal lengths, and a rigid cam_from_world");
        };
        let camera = Camera { intrinsics, cam_from_world };
        Ok(Renderer::new(vertices, triangles, call.progress())?.render(&camera, true)?)
    })?;
    let mut arrays = vec![("depth", from_map(py, maps.depth)?)];
    arrays.extend(maps.normals.map(|normals| from_picture(py, normals).map(|array| ("normal", array))).transpose()?);
    Ok(arrays)
}

#[pyfunction]
pub fn score_disparity(
    py: Python,
    work: &Work,
    estimate: PyReadonlyArrayDyn<f32>,
    truth: PyReadonlyArrayDyn<f32>,
    visible: Option<PyReadonlyArrayDyn<u8>>,
) -> PyResult<String> {
    let (estimate, truth) = (image(&estimate)?, image(&truth)?);
    let visible = visible.as_ref().map(image::<u8, u8>).transpose()?.map(|mask| mask.map(|&set| set != 0));
    work.run(py, |call| {
        Ok(serde_json::to_string(&score_disparity_arrays(estimate, truth, visible.as_ref(), call.progress())?)?)
    })
}

#[pyfunction]
pub fn score_depth(
    py: Python,
    work: &Work,
    estimate: PyReadonlyArrayDyn<f32>,
    truth: PyReadonlyArrayDyn<f32>,
    options: &str,
) -> PyResult<String> {
    let (estimate, truth) = (image(&estimate)?, image(&truth)?);
    work.run(py, |call| {
        Ok(serde_json::to_string(&score_depth_arrays(&estimate, &truth, &settings(options)?, call.progress())?)?)
    })
}

#[pyfunction]
pub fn score_image(
    py: Python,
    work: &Work,
    render: PyReadonlyArrayDyn<f32>,
    truth: PyReadonlyArrayDyn<f32>,
    mask: Option<PyReadonlyArrayDyn<f32>>,
    protocol: &str,
) -> PyResult<String> {
    let (render, truth, mask) = (image(&render)?, image(&truth)?, mask.as_ref().map(image).transpose()?);
    work.run(py, |call| {
        let score = score_image_arrays(&render, &truth, mask.as_ref(), settings(protocol)?, call.progress())?;
        Ok(serde_json::to_string(&score)?)
    })
}
