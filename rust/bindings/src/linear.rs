//! What only linear, logistic and generalised linear models can do.

mod analysis;
mod shares;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyReadonlyArray2};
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
    facts.set_item("l2", predictor.l2())?;
    facts.set_item("covariance", pythonize(py, &predictor.covariance())?)?;
    facts.set_item("total_weight", predictor.total_weight())?;
    facts.set_item("has_groups", predictor.has_groups())?;
    facts.set_item("is_imputed", predictor.is_imputed())?;
    if let sapwood::Model::Glm(model) = model.0.base() {
        facts.set_item("link", model.link().name())?;
        facts.set_item("has_free_dispersion", model.params().family.has_free_dispersion())?;
    }
    facts.set_item("path", pythonize(py, &predictor.path().map(Path::steps))?)?;
    facts.set_item("is_settled", any_linear!(model, model => model.is_settled()))?;
    Ok(facts)
}

/// A row for each estimate: its degrees of freedom, and its stretch.
#[pyfunction]
fn linear_tails<'py>(py: Python<'py>, model: &Model) -> Result<Floats<'py>> {
    let tails: Vec<_> = predictor(model)?.tails().iter().map(|one| [one.df, one.stretch]).collect();
    Ok(Array2::from(tails).into_pyarray(py))
}

/// The terms' standard deviations, if a path was standardised.
#[pyfunction]
fn linear_path_spreads(model: &Model) -> Result<Vec<f64>> {
    Ok(predictor(model)?.path().map_or(&[][..], Path::spreads).to_vec())
}

#[pyfunction]
fn linear_check_tests(model: &Model) -> Result<()> {
    Ok(predictor(model)?.check_tests()?)
}

#[pyfunction]
fn linear_has_gaps(model: &Model) -> Result<bool> {
    Ok(predictor(model)?.has_gaps())
}

/// The levels and cells of `x` that had no training rows.
#[pyfunction]
fn linear_gaps(py: Python<'_>, model: &Model, x: Matrix<'_>, job: Job) -> Result<Vec<String>> {
    let (predictor, x) = (predictor(model)?, x.features()?);
    job.run(py, |control| predictor.gaps_in_with(&x, control))
}

/// The mean at each of some linear predictors.
#[pyfunction]
fn glm_means<'py>(model: &Model, predictors: PyReadonlyArray2<'py, f64>) -> Result<Floats<'py>> {
    let link = as_kind!(model, Glm).link();
    Ok(predictors.as_array().mapv(|predictor| link.mean(predictor)).into_pyarray(predictors.py()))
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

/// Threes of columns: an estimate on the scale of the link, its standard error, and its degrees of
/// freedom.
#[pyfunction]
fn linear_errors<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    if let sapwood::Model::Logistic(model) = model.0.base() {
        return job.map(py, &x, |x, control| model.estimates_with(x, control));
    }
    let predictor = predictor(model)?;
    job.map(py, &x, |x, control| predictor.estimates_with(x, control))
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
    shares::register(module)?;
    crate::functions!(module: linear_check_tests, linear_tails, linear_path_spreads, linear_has_gaps, linear_gaps, glm_means)?;
    crate::functions!(module: linear_report, linear_facts, linear_labels, linear_coefficients,
        linear_covariances, linear_errors, logistic_complete, logistic_coefficients, logistic_scores)
}
