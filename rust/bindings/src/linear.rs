//! What only linear, logistic and generalised linear models can do.

mod analysis;
mod formula;

use numpy::IntoPyArray;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use sapwood::linear::{LinearPredictor, Path};

use crate::data::{Floats, Matrix};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

/// Evaluates an expression for whichever of the three kinds the model is.
macro_rules! any_linear {
    ($model:expr, $name:ident => $body:expr) => {
        match $model.0.base() {
            sapwood::Model::Linear($name) => $body,
            sapwood::Model::Logistic($name) => $body,
            sapwood::Model::Glm($name) => $body,
            _ => return Err(PyTypeError::new_err("not a linear model").into()),
        }
    };
}

pub fn predictor(model: &Model) -> Result<&LinearPredictor> {
    Ok(any_linear!(model, model => model.predictor()))
}

#[pyfunction]
fn linear_report<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyAny>> {
    Ok(any_linear!(model, model => pythonize(py, &model.report())?))
}

/// All that takes no time or memory in proportion to the terms.
#[pyfunction]
fn linear_facts<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let predictor = predictor(model)?;
    let facts = PyDict::new(py);
    facts.set_item("has_intercept", predictor.has_intercept())?;
    facts.set_item("solution", pythonize(py, &predictor.solution())?)?;
    facts.set_item("test_df", predictor.test_df())?;
    facts.set_item("l1", predictor.l1())?;
    facts.set_item("path", pythonize(py, &predictor.path().map(Path::steps))?)?;
    facts.set_item("is_settled", any_linear!(model, model => model.is_settled()))?;
    Ok(facts)
}

/// Those of the terms, and those of the reference levels.
#[pyfunction]
fn linear_labels(model: &Model) -> Result<(Vec<String>, Vec<String>)> {
    let predictor = predictor(model)?;
    Ok((predictor.labels(), predictor.reference_levels()))
}

/// By term and output: the model's, or those at a step of its path.
#[pyfunction]
fn linear_coefficients<'py>(
    py: Python<'py>,
    model: &Model,
    step: Option<usize>,
) -> Result<Floats<'py>> {
    let predictor = predictor(model)?;
    let coefficients = step
        .map_or_else(|| Some(predictor.coefficients()), |step| predictor.path_coefficients(step));
    Ok(coefficients
        .ok_or_else(|| PyIndexError::new_err("the path has no such step"))?
        .into_pyarray(py))
}

#[pyfunction]
fn linear_covariances<'py>(py: Python<'py>, model: &Model) -> Result<Vec<Floats<'py>>> {
    let predictor = predictor(model)?;
    let matrices = py.detach(|| predictor.covariances())?;
    Ok(matrices.into_iter().map(|matrix| matrix.into_pyarray(py)).collect())
}

/// Pairs of columns: an estimate on the scale of the link, and its standard error.
#[pyfunction]
fn linear_errors<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    match model.0.base() {
        sapwood::Model::Logistic(model) => {
            job.map(py, &x, |x, control| model.log_odds_with_errors_with(x, control))
        }
        sapwood::Model::Glm(model) => {
            job.map(py, &x, |x, control| model.link_with_errors_with(x, control))
        }
        _ => {
            let model = as_kind!(model, Linear);
            job.map(py, &x, |x, control| model.predict_with_errors_with(x, control))
        }
    }
}

/// Computes any standard errors that were deferred.
#[pyfunction]
fn logistic_complete(py: Python<'_>, model: &Model, job: Job) -> Result<()> {
    let model = as_kind!(model, Logistic);
    job.run(py, |control| model.complete(control).map(|_| ()))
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
    job.map(py, &x, |x, control| model.decision_function_with(x, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    analysis::register(module)?;
    formula::register(module)?;
    crate::functions!(module: linear_report, linear_facts, linear_labels, linear_coefficients,
        linear_covariances, linear_errors, logistic_complete, logistic_coefficients, logistic_scores)
}
