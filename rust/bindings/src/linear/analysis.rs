//! Tests, limits, variance inflation and diagnostics, for the three linear models.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use sapwood::linear::Analysis;

use crate::data::{Matrix, Training};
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
fn anova<'py>(py: Python<'py>, models: Vec<PyRef<'py, Model>>) -> Result<Bound<'py, PyAny>> {
    let models = models.iter().map(|model| analysis(model)).collect::<Result<Vec<_>>>()?;
    Ok(pythonize(py, &py.detach(|| Analysis::anova_table(&models))?)?)
}

#[pyfunction]
fn sequential_anova<'py>(
    py: Python<'py>,
    model: &Model,
    data: Training<'py>,
    job: Job,
) -> Result<Bound<'py, PyAny>> {
    let (model, data) = (analysis(model)?, data.dataset()?);
    Ok(pythonize(py, &job.run(py, |control| model.sequential_anova_with(&data, control))?)?)
}

#[pyfunction]
fn profile_limits(
    py: Python<'_>,
    model: &Model,
    data: Training<'_>,
    cutoff: f64,
    job: Job,
) -> Result<Vec<[f64; 2]>> {
    let (model, data) = (analysis(model)?, data.dataset()?);
    job.run(py, |control| model.profile_limits_with(&data, cutoff, control))
}

#[pyfunction]
fn contrasts<'py>(model: &Model, weights: PyReadonlyArray2<'py, f64>) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize(weights.py(), &analysis(model)?.contrasts(weights.as_array())?)?)
}

#[pyfunction]
fn test_contrasts<'py>(
    model: &Model,
    weights: PyReadonlyArray2<'py, f64>,
    values: Vec<f64>,
) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize(weights.py(), &analysis(model)?.test_contrasts(weights.as_array(), &values)?)?)
}

#[pyfunction]
fn marginal_means<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    column: usize,
    job: Job,
) -> Result<Bound<'py, PyAny>> {
    let (model, x) = (analysis(model)?, x.features()?);
    Ok(pythonize(
        py,
        &job.run(py, |control| model.marginal_means_with(&x, &column.into(), control))?,
    )?)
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
    columns.set_item("studentized_residual", found.studentized_residuals.into_pyarray(py))?;
    columns.set_item("leverage", found.leverages.into_pyarray(py))?;
    columns.set_item("cooks_distance", found.cooks_distances.into_pyarray(py))?;
    Ok(columns)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: profile_limits, contrasts, test_contrasts, marginal_means)?;
    crate::functions!(module: anova, sequential_anova, drop1, variance_inflation, diagnostics)
}
