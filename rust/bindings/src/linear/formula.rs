//! What Python needs of a formula before it reads a table.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pythonize::depythonize;
use sapwood::Column;

use crate::data::Matrix;
use crate::error::Result;

#[pyclass(frozen, module = "sapwood._core")]
struct Formula(sapwood::formula::Formula);

#[pymethods]
impl Formula {
    #[new]
    fn new(text: &str) -> Result<Self> {
        Ok(Self(sapwood::formula::Formula::parse(text)?))
    }

    #[getter]
    fn response(&self) -> Option<String> {
        self.0.response()
    }

    #[getter]
    fn response_column(&self) -> Option<&str> {
        self.0.response_column()
    }

    #[getter]
    fn response_is_boolean(&self) -> bool {
        self.0.response_is_boolean()
    }

    #[getter]
    fn response_names(&self) -> Vec<&str> {
        self.0.response_names()
    }

    /// The positions of the predictors, and of those that are only ever factors.
    fn used_columns(&self, names: Vec<String>) -> Result<(Vec<usize>, Vec<usize>)> {
        let used = self.0.used_columns(&names)?;
        Ok((used.positions, used.factors))
    }

    fn response_columns(&self, names: Vec<String>) -> Result<Vec<usize>> {
        Ok(self.0.response_columns(&names)?)
    }

    fn response_values<'py>(
        &self,
        x: Matrix<'py>,
        columns: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let described: Vec<Column> = depythonize(columns)?;
        let table = x.features()?;
        let values = columns.py().detach(|| self.0.response_values(table, &described))?;
        Ok(values.into_pyarray(columns.py()))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Formula>()
}
