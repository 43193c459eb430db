//! Columns in a temporary file, for a table that is larger than memory.

use numpy::PyArray1;
use pyo3::prelude::*;

use crate::array::Aligned;
use crate::error::Result;

#[pyclass(module = "sapwood._core")]
pub struct Spill(sapwood::Spill);

#[pyclass(frozen, module = "sapwood._core")]
pub struct SpilledColumn(pub sapwood::SpilledColumn);

#[pymethods]
impl Spill {
    #[new]
    fn new() -> Result<Self> {
        Ok(Self(sapwood::Spill::new()?))
    }

    fn write(&mut self, values: Aligned<'_, f64>) -> Result<SpilledColumn> {
        Ok(SpilledColumn(self.0.write(values.slice()?)?))
    }
}

#[pymethods]
impl SpilledColumn {
    fn load<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let mut values = vec![0.0; self.0.n_rows()];
        self.0.read(0, &mut values);
        PyArray1::from_vec(py, values)
    }
}
