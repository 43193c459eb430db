//! What only boosted models can do.

use numpy::{IntoPyArray, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::{Floats, Matrix};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn boosting_facts<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let boosted = as_kind!(model, Boosting);
    let facts = PyDict::new(py);
    facts.set_item("n_rounds", boosted.n_rounds())?;
    facts.set_item("n_runs", boosted.n_runs())?;
    facts.set_item("cv_error_curve", boosted.cv_error_curve().to_pyarray(py))?;
    facts.set_item("importances", boosted.feature_importances().into_pyarray(py))?;
    facts.set_item("leaf_counts", boosted.leaf_counts().into_pyarray(py))?;
    Ok(facts)
}

#[pyfunction]
fn boosting_split_counts(model: &Model) -> Result<Vec<usize>> {
    Ok(as_kind!(model, Boosting).split_counts())
}

#[pyfunction]
fn boosting_apply<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Bound<'py, PyArray2<u32>>> {
    let (boosted, x) = (as_kind!(model, Boosting), x.features()?);
    Ok(job.run(py, |control| boosted.apply_with(&x, control))?.into_pyarray(py))
}

#[pyfunction]
fn boosting_scores<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    let boosted = as_kind!(model, Boosting);
    job.map(py, &x, |x, control| boosted.scores_with(x, control))
}

#[pyfunction]
fn boosting_predict_first<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    n_rounds: usize,
    job: Job,
) -> Result<Floats<'py>> {
    let boosted = as_kind!(model, Boosting);
    job.map(py, &x, |x, control| boosted.predict_first_with(x, n_rounds, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: boosting_facts, boosting_split_counts, boosting_apply)?;
    crate::functions!(module: boosting_scores, boosting_predict_first)
}
