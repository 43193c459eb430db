//! NumPy arrays that Rust may read.

use numpy::ndarray::{ArrayView, Dimension, Ix1};
use numpy::{Element, PyArray, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

/// An array whose elements are aligned. NumPy's need not be, as when they are a view of bytes that
/// were received or unpickled, and a reference to an unaligned number is undefined behaviour.
pub struct Aligned<'py, T: Element, D: Dimension = Ix1>(PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension> Aligned<'py, T, D> {
    /// `None` if `object` is no array of this type and dimension. An unaligned one is copied.
    pub fn cast(object: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        object.cast::<PyArray<T, D>>().ok().map(Self::new).transpose()
    }

    fn new(array: &Bound<'py, PyArray<T, D>>) -> PyResult<Self> {
        // NumPy calls an empty array aligned wherever it points.
        if array.is_aligned() && array.data().is_aligned() {
            return Ok(Self(array.readonly()));
        }
        Ok(Self(array.call_method0("copy")?.extract()?))
    }

    pub fn view(&self) -> ArrayView<'_, T, D> {
        self.0.as_array()
    }

    pub fn slice(&self) -> PyResult<&[T]> {
        Ok(self.0.as_slice()?)
    }
}

/// That of `zlib.crc32`, in a tenth of its time.
#[pyfunction]
pub fn crc32(bytes: Aligned<'_, u8>, initial: u32) -> PyResult<u32> {
    let mut hasher = crc32fast::Hasher::new_with_initial(initial);
    hasher.update(bytes.slice()?);
    Ok(hasher.finalize())
}

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Aligned<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Self::new(object.as_any().cast()?)
    }
}
