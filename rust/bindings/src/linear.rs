//! What only linear and logistic regression can do.

use pyo3::prelude::*;
use pythonize::pythonize;

use crate::data::{Floats, Matrix};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn linear_report<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize(py, &as_kind!(model, Linear).report())?)
}

#[pyfunction]
fn linear_errors<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    let model = as_kind!(model, Linear);
    job.map(py, &x, |x, control| model.predict_with_errors(x, control))
}

#[pyfunction]
fn logistic_report<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize(py, as_kind!(model, Logistic).report())?)
}

#[pyfunction]
fn logistic_coefficients(model: &Model) -> Result<Vec<Vec<f64>>> {
    Ok(as_kind!(model, Logistic).coefficients())
}

#[pyfunction]
fn logistic_scores<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    let model = as_kind!(model, Logistic);
    job.map(py, &x, |x, control| model.decision_function(x, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: linear_report, linear_errors, logistic_report, logistic_coefficients, logistic_scores)
}
