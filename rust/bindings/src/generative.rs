//! What only naive Bayes, LDA and QDA can do.

use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::depythonize;
use sapwood::Model::NaiveBayes;

use crate::data::{Floats, Matrix};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn generative_facts<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let facts = PyDict::new(py);
    if let NaiveBayes(model) = model.0.base() {
        let tables = model
            .level_probabilities()
            .into_iter()
            .map(|table| (table.column, table.probabilities.into_pyarray(py)));
        facts.set_item("priors", model.priors().to_pyarray(py))?;
        facts.set_item("means", model.means().to_pyarray(py))?;
        facts.set_item("variances", model.variances().into_pyarray(py))?;
        let probabilities = model.column_probabilities().map(|matrix| matrix.into_pyarray(py));
        facts.set_item("column_probabilities", probabilities)?;
        facts.set_item("tables", tables.collect::<Vec<_>>())?;
    } else {
        let model = as_kind!(model, Discriminant);
        facts.set_item("priors", model.priors().to_pyarray(py))?;
        facts.set_item("means", model.means().into_pyarray(py))?;
        facts.set_item("terms", model.terms())?;
        facts.set_item("labels", model.labels())?;
        facts.set_item("references", model.references())?;
    }
    Ok(facts)
}

#[pyfunction]
fn generative_with_priors(model: &Model, priors: &Bound<'_, PyAny>) -> Result<Model> {
    let priors = depythonize(priors)?;
    model.behind_formula(match model.0.base() {
        NaiveBayes(model) => model.with_priors(priors)?.into(),
        _ => as_kind!(model, Discriminant).with_priors(priors)?.into(),
    })
}

#[pyfunction]
fn generative_evaluate<'py>(
    model: &Model,
    x: Matrix<'py>,
    quantity: &Bound<'py, PyAny>,
    job: Job,
) -> Result<Floats<'py>> {
    let (py, quantity) = (quantity.py(), depythonize(quantity)?);
    if let NaiveBayes(model) = model.0.base() {
        return job.map(py, &x, |x, control| model.evaluate_with(x, quantity, control));
    }
    let model = as_kind!(model, Discriminant);
    job.map(py, &x, |x, control| model.evaluate_with(x, quantity, control))
}

#[pyfunction]
fn discriminant_covariances<'py>(py: Python<'py>, model: &Model) -> Result<Vec<Floats<'py>>> {
    Ok(as_kind!(model, Discriminant)
        .try_covariances()?
        .into_iter()
        .map(|matrix| matrix.into_pyarray(py))
        .collect())
}

#[pyfunction]
fn discriminant_axis_shares(model: &Model) -> Result<Vec<f64>> {
    Ok(as_kind!(model, Discriminant).explained_variance_ratio()?)
}

/// By term and axis, and by class and term after an intercept.
#[pyfunction]
fn discriminant_coefficients<'py>(
    py: Python<'py>,
    model: &Model,
) -> Result<(Floats<'py>, Floats<'py>)> {
    let model = as_kind!(model, Discriminant);
    Ok((model.scalings()?.into_pyarray(py), model.coefficients()?.into_pyarray(py)))
}

#[pyfunction]
fn discriminant_transform<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    let model = as_kind!(model, Discriminant);
    job.map(py, &x, |x, control| model.transform_with(x, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: generative_facts, generative_with_priors, generative_evaluate, discriminant_coefficients)?;
    crate::functions!(module: discriminant_covariances, discriminant_axis_shares, discriminant_transform)
}
