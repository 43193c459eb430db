//! What Python needs of a formula: the columns that it reads, its left side, and its model frame.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};
use sapwood::{Column, WithFormula};

use crate::array::Aligned;
use crate::data::{Floats, Matrix, Training};
use crate::error::Result;
use crate::job::Job;
use crate::model::Model;

#[pyclass(frozen, module = "sapwood._core")]
struct Formula(sapwood::formula::Formula);

#[pymethods]
impl Formula {
    /// `kept` names columns that pass whether or not the text lists them.
    #[new]
    #[pyo3(signature = (text, kept = Vec::new()))]
    fn new(text: &str, kept: Vec<String>) -> Result<Self> {
        Ok(Self(sapwood::formula::Formula::parse(text)?.keeping(kept)))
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
    fn response_has_trials(&self) -> bool {
        self.0.response_has_trials()
    }

    #[getter]
    fn response_names(&self) -> Vec<&str> {
        self.0.response_names()
    }

    #[getter]
    fn offset_names(&self) -> Vec<&str> {
        self.0.offset_names()
    }

    /// The positions of the predictors in the order of their first mention, and of those that are
    /// only ever factors.
    fn used_columns(&self, names: Vec<String>) -> Result<(Vec<usize>, Vec<usize>)> {
        let used = self.0.used_columns(&names)?;
        Ok((used.in_order, used.factors))
    }

    fn response_columns(&self, names: Vec<String>) -> Result<Vec<usize>> {
        Ok(self.0.response_columns(&names)?)
    }

    /// The left side's `column`, `values`, `trials` and what it has `learnt`, here or before.
    fn response_in<'py>(
        &self,
        x: Matrix<'py>,
        columns: &Bound<'py, PyAny>,
        weights: Option<Aligned<'py, f64>>,
        learnt: Option<Vec<Vec<f64>>>,
        job: Job,
    ) -> Result<Bound<'py, PyDict>> {
        let (py, described): (_, Vec<Column>) = (columns.py(), depythonize(columns)?);
        let (table, weights) = (x.features()?, weights.map(|weights| weights.view().to_vec()));
        let response = job.run(py, |_| match &learnt {
            Some(learnt) => self.0.response_again(table, &described, weights.as_deref(), learnt),
            None => self.0.response_in(table, &described, weights.as_deref()),
        })?;
        let found = PyDict::new(py);
        found.set_item("column", pythonize(py, &response.column)?)?;
        found.set_item("values", response.values.into_pyarray(py))?;
        found.set_item("trials", response.trials.map(|trials| trials.into_pyarray(py)))?;
        found.set_item("learnt", response.learnt)?;
        Ok(found)
    }

    fn learn(&self, py: Python<'_>, data: Training<'_>, job: Job) -> Result<Transformation> {
        let data = data.dataset()?;
        let learn =
            |control: &_| sapwood::formula::Transformation::learn(self.0.clone(), &data, control);
        Ok(Transformation(job.run(py, learn)?.into()))
    }
}

#[pyclass(frozen, module = "sapwood._core")]
pub struct Transformation(pub Arc<sapwood::formula::Transformation>);

#[pymethods]
impl Transformation {
    #[getter]
    fn formula(&self) -> &str {
        self.0.formula()
    }

    /// That of the frame.
    fn schema<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.schema())?)
    }

    #[getter]
    fn offset(&self) -> Option<&str> {
        self.0.offset()
    }

    #[getter]
    fn origins(&self) -> Vec<Option<usize>> {
        self.0.origins()
    }

    /// The frame of `x`, or None if that is `x` itself.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        x: Matrix<'py>,
        weights: Option<Aligned<'py, f64>>,
        job: Job,
    ) -> Result<Option<Floats<'py>>> {
        let (x, weights) = (x.features()?, weights.map(|weights| weights.view().to_vec()));
        let frame = job.run(py, |control| {
            Ok(self.0.apply(&x, weights.as_deref(), control)?.into_computed())
        })?;
        Ok(frame.map(|frame| frame.into_pyarray(py)))
    }

    /// A model of the frame's columns, as one of the raw columns.
    fn before(&self, base: &Model) -> Result<Model> {
        Ok(Model(WithFormula::new(Arc::clone(&self.0), base.0.to_arc())?.into()))
    }
}

/// The rows with no missing value in `columns`, or if that is None, in any column.
#[pyfunction]
fn complete_rows<'py>(
    py: Python<'py>,
    x: Matrix<'py>,
    columns: Option<Vec<usize>>,
    job: Job,
) -> Result<Bound<'py, PyArray1<u32>>> {
    let x = x.features()?;
    Ok(job.run(py, |control| x.complete_rows(columns.as_deref(), control))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("NO_COLUMN", sapwood::formula::NO_COLUMN)?;
    module.add_class::<Formula>()?;
    module.add_class::<Transformation>()?;
    crate::functions!(module: complete_rows)
}
