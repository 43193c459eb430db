//! What only forests can do.

use numpy::{IntoPyArray, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::Matrix;
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn forest_facts<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let forest = as_kind!(model, Forest);
    let facts = PyDict::new(py);
    facts.set_item("importances", forest.feature_importances().into_pyarray(py))?;
    facts.set_item("leaf_counts", forest.leaf_counts())?;
    facts.set_item(
        "column_counts",
        forest.params().column_counts(sapwood::Predict::schema(forest).columns.len())?,
    )?;
    if let Some(results) = forest.out_of_bag() {
        facts.set_item("oob_score", results.score)?;
        facts.set_item("oob_error_curve", results.error_curve.to_pyarray(py))?;
        facts.set_item("oob_confusion", &results.confusion)?;
    }
    Ok(facts)
}

#[pyfunction]
fn forest_oob_outputs<'py>(
    py: Python<'py>,
    model: &Model,
) -> Result<Option<Bound<'py, PyArray2<f64>>>> {
    Ok(as_kind!(model, Forest).out_of_bag().map(|results| results.outputs.to_pyarray(py)))
}

#[pyfunction]
fn forest_split_counts(model: &Model) -> Result<Vec<usize>> {
    Ok(as_kind!(model, Forest).split_counts())
}

#[pyfunction]
fn forest_apply<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Bound<'py, PyArray2<u32>>> {
    let (forest, x) = (as_kind!(model, Forest), x.features()?);
    Ok(job.run(py, |control| forest.apply(&x, control))?.into_pyarray(py))
}

#[pyfunction]
fn forest_predict_trees<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Bound<'py, PyArray2<f64>>> {
    let (forest, x) = (as_kind!(model, Forest), x.features()?);
    Ok(job.run(py, |control| forest.predict_trees(&x, control))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: forest_facts, forest_oob_outputs, forest_split_counts, forest_apply, forest_predict_trees)
}
