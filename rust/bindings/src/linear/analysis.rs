//! Tests of terms, variance inflation and diagnostics, for the three linear models.

use numpy::IntoPyArray;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use sapwood::linear::Analysis;

use crate::data::Training;
use crate::error::Result;
use crate::job::Job;
use crate::model::Model;

fn analysis(model: &Model) -> Result<Analysis<'_>> {
    Ok(match model.0.base() {
        sapwood::Model::Linear(model) => model.into(),
        sapwood::Model::Logistic(model) => model.into(),
        sapwood::Model::Glm(model) => model.into(),
        _ => return Err(PyTypeError::new_err("this is not a linear model").into()),
    })
}

#[pyfunction]
fn anova<'py>(py: Python<'py>, small: &Model, large: &Model) -> Result<Bound<'py, PyAny>> {
    let (small, large) = (analysis(small)?, analysis(large)?);
    Ok(pythonize(py, &py.detach(|| small.anova(large))?)?)
}

#[pyfunction]
fn drop1<'py>(
    py: Python<'py>,
    model: &Model,
    data: Training<'py>,
    job: Job,
) -> Result<Bound<'py, PyAny>> {
    let (model, data) = (analysis(model)?, data.dataset()?);
    Ok(pythonize(py, &job.run(py, |control| model.drop1_with(&data, control))?)?)
}

#[pyfunction]
fn variance_inflation<'py>(
    py: Python<'py>,
    model: &Model,
    data: Training<'py>,
    job: Job,
) -> Result<Bound<'py, PyAny>> {
    let (model, data) = (analysis(model)?, data.dataset()?);
    Ok(pythonize(py, &job.run(py, |control| model.variance_inflation_with(&data, control))?)?)
}

#[pyfunction]
fn diagnostics<'py>(
    py: Python<'py>,
    model: &Model,
    data: Training<'py>,
    job: Job,
) -> Result<Bound<'py, PyDict>> {
    let (model, data) = (analysis(model)?, data.dataset()?);
    let found = job.run(py, |control| model.diagnostics_with(&data, control))?;
    let columns = PyDict::new(py);
    columns.set_item("fitted", found.fitted.into_pyarray(py))?;
    columns.set_item("residual", found.residuals.into_pyarray(py))?;
    columns.set_item("std_residual", found.std_residuals.into_pyarray(py))?;
    columns.set_item("leverage", found.leverages.into_pyarray(py))?;
    columns.set_item("cooks_distance", found.cooks_distances.into_pyarray(py))?;
    Ok(columns)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: anova, drop1, variance_inflation, diagnostics)
}
