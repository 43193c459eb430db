//! Borrows NumPy arrays as the crate's tables. `sapwood._input` has already put them in shape.

use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use sapwood::{Dataset, Features, Schema};

use crate::error::Result;

pub type Floats<'py> = Bound<'py, PyArray2<f64>>;

/// Raises `MemoryError` where `PyBytes::new` would panic.
pub fn python_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}

#[derive(FromPyObject)]
pub enum Matrix<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    U8(PyReadonlyArray2<'py, u8>),
    Columns(Vec<PyReadonlyArray1<'py, f64>>),
}

impl Matrix<'_> {
    pub fn features(&self) -> Result<Features<'_>> {
        Ok(match self {
            Self::F64(matrix) => matrix.as_array().into(),
            Self::F32(matrix) => matrix.as_array().into(),
            Self::U8(matrix) => matrix.as_array().into(),
            Self::Columns(columns) => {
                Features::from_columns(columns.iter().map(|column| column.as_array()).collect())?
            }
        })
    }
}

#[derive(FromPyObject)]
enum Target<'py> {
    Values(PyReadonlyArray1<'py, f64>),
    Codes(PyReadonlyArray1<'py, u32>),
}

/// The matrix, the schema, the target and the weights.
#[derive(FromPyObject)]
pub struct Training<'py>(
    Matrix<'py>,
    Bound<'py, PyAny>,
    Target<'py>,
    Option<PyReadonlyArray1<'py, f64>>,
);

impl Training<'_> {
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let Self(matrix, schema, target, weights) = self;
        let Schema { columns, named, classes } = pythonize::depythonize(schema)?;
        let mut data = match target {
            Target::Values(values) => Dataset::regression(matrix.features()?, values.as_array())?,
            Target::Codes(codes) => {
                Dataset::from_class_codes(matrix.features()?, codes.as_array().to_vec(), classes)?
            }
        };
        data = data.with_columns(columns)?;
        if !named {
            data = data.unnamed();
        }
        Ok(match weights {
            Some(weights) => data.with_weights(weights.as_array())?,
            None => data,
        })
    }
}
