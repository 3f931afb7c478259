//! NumPy arrays as the library's types. Python has checked their shapes and made them contiguous.

use mvskit::geometry::{Image, PositionSlice, Positions, Size, with_positions};
use mvskit::score::SurfaceInput;
use numpy::{Element, IntoPyArray, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Points<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
}

impl Points<'_> {
    pub fn borrow(&self) -> PyResult<PositionSlice<'_>> {
        Ok(match self {
            Self::F32(array) => PositionSlice::F32(triples(array)?),
            Self::F64(array) => PositionSlice::F64(triples(array)?),
        })
    }
}

pub fn triples<'a, T: Element>(array: &'a PyReadonlyArray2<T>) -> PyResult<&'a [[T; 3]]> {
    Ok(array.as_slice()?.as_chunks().0)
}

/// Vertices and triangles.
#[derive(FromPyObject)]
pub struct Mesh<'py>(pub Points<'py>, pub PyReadonlyArray2<'py, u32>);

impl Mesh<'_> {
    pub fn borrow(&self) -> PyResult<SurfaceInput<'_>> {
        Ok(SurfaceInput::Borrowed(self.0.borrow()?, triples(&self.1)?))
    }
}

/// An array of height by width, by channels if `P` has several.
pub fn image<T: Element + bytemuck::NoUninit, P: bytemuck::Pod>(array: &PyReadonlyArrayDyn<T>) -> PyResult<Image<P>> {
    let pixels = bytemuck::try_cast_slice(array.as_slice()?).ok();
    let image = match array.shape() {
        [height, width, ..] => {
            pixels.and_then(|pixels| Image::from_pixels(Size::new(*width, *height), pixels.to_vec()))
        }
        _ => None,
    };
    image.ok_or_else(|| PyValueError::new_err("the array is not an image"))
}

/// Hands `values` to NumPy without a copy.
pub fn array<T: Element>(py: Python, values: Vec<T>, shape: &[usize]) -> PyResult<Py<PyAny>> {
    Ok(values.into_pyarray(py).reshape(shape)?.into_any().unbind())
}

pub fn from_triples<T: Element>(py: Python, values: Vec<[T; 3]>) -> PyResult<Py<PyAny>> {
    let count = values.len();
    array(py, values.into_flattened(), &[count, 3])
}

pub fn from_positions(py: Python, positions: Positions) -> PyResult<Py<PyAny>> {
    with_positions!(positions, points => from_triples(py, points))
}

pub fn from_map<T: Element>(py: Python, map: Image<T>) -> PyResult<Py<PyAny>> {
    let shape = [map.height(), map.width()];
    array(py, map.into_pixels(), &shape)
}

pub fn from_picture<T: Element>(py: Python, picture: Image<[T; 3]>) -> PyResult<Py<PyAny>> {
    let shape = [picture.height(), picture.width(), 3];
    array(py, picture.into_pixels().into_flattened(), &shape)
}
