//! What only forests can do.

use numpy::{IntoPyArray, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use pythonize::depythonize;
use sapwood::forest::{Forest, ForestParams, OutOfBag};

use crate::data::{Floats, Matrix, Training};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn forest_facts<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let forest = as_kind!(model, Forest);
    let facts = PyDict::new(py);
    facts.set_item("importances", forest.feature_importances().into_pyarray(py))?;
    facts.set_item("leaf_counts", forest.leaf_counts())?;
    let counts = forest.params().column_counts(forest.tree_schema().columns.len())?;
    facts.set_item("column_counts", (counts.per_tree, counts.per_split))?;
    if let Some(results) = forest.out_of_bag() {
        facts.set_item("oob_score", results.score)?;
        facts.set_item("oob_error_curve", results.error_curve.to_pyarray(py))?;
        let cells = results.confusion.iter().map(|cell| (cell.truth, cell.predicted, cell.weight));
        facts.set_item("oob_confusion", Vec::from_iter(cells))?;
    }
    Ok(facts)
}

#[pyfunction]
fn forest_oob_outputs<'py>(py: Python<'py>, model: &Model) -> Result<Option<Floats<'py>>> {
    let outputs = as_kind!(model, Forest).out_of_bag().map(OutOfBag::outputs).transpose()?;
    Ok(outputs.map(|outputs| outputs.into_pyarray(py)))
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
    Ok(job.run(py, |control| forest.apply_with(&x, control))?.into_pyarray(py))
}

#[pyfunction]
fn forest_predict_trees<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Floats<'py>> {
    let forest = as_kind!(model, Forest);
    job.map(py, &x, |x, control| forest.predict_trees_with(x, control))
}

#[pyfunction]
fn forest_predict_first<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    n_trees: usize,
    job: Job,
) -> Result<Floats<'py>> {
    let forest = as_kind!(model, Forest);
    job.map(py, &x, |x, control| forest.predict_first_with(x, n_trees, control))
}

#[pyfunction]
fn forest_oob_first<'py>(
    py: Python<'py>,
    model: &Model,
    data: Training<'py>,
    n_trees: usize,
    job: Job,
) -> Result<Option<Floats<'py>>> {
    let (forest, data) = (as_kind!(model, Forest), data.dataset()?);
    let results = job.run(py, |control| forest.out_of_bag_first_with(&data, n_trees, control))?;
    let outputs = results.as_ref().map(OutOfBag::outputs).transpose()?;
    Ok(outputs.map(|outputs| outputs.into_pyarray(py)))
}

#[pyfunction]
fn forest_permutation_importance(
    py: Python<'_>,
    model: &Model,
    data: Training<'_>,
    job: Job,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (forest, data) = (as_kind!(model, Forest), data.dataset()?);
    let importance = job.run(py, |control| forest.permutation_importance_with(&data, control))?;
    Ok((importance.means, importance.std_errors))
}

#[pyfunction]
fn forest_quantiles<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    levels: Vec<f64>,
    job: Job,
) -> Result<Floats<'py>> {
    let forest = as_kind!(model, Forest);
    job.map(py, &x, |x, control| forest.predict_quantiles_with(x, &levels, control))
}

#[pyfunction]
fn forest_interval<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    level: f64,
    job: Job,
) -> Result<Floats<'py>> {
    let forest = as_kind!(model, Forest);
    job.map(py, &x, |x, control| forest.predict_interval_with(x, level, control))
}

#[pyfunction]
fn forest_grow_shard(
    params: &Bound<'_, PyAny>,
    data: Training<'_>,
    start: usize,
    end: usize,
    job: Job,
) -> Result<Vec<u8>> {
    let (parsed, data): (ForestParams, _) = (depythonize(params)?, data.dataset()?);
    job.run(params.py(), |control| parsed.grow_shard(&data, start..end, control))
}

#[pyfunction]
fn forest_join_shards(
    params: &Bound<'_, PyAny>,
    data: Training<'_>,
    shards: Vec<PyBackedBytes>,
    job: Job,
) -> Result<Model> {
    let (parsed, data): (ForestParams, _) = (depythonize(params)?, data.dataset()?);
    let shards: Vec<&[u8]> = shards.iter().map(AsRef::as_ref).collect();
    Ok(Model(job.run(params.py(), |control| parsed.join_shards(&data, &shards, control))?.into()))
}

#[pyfunction]
fn forest_pool(models: Vec<PyRef<'_, Model>>) -> Result<Model> {
    let forests: Result<Vec<&Forest>> =
        models.iter().map(|model| Ok(as_kind!(model, Forest))).collect();
    Ok(Model(Forest::pool(&forests?)?.into()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: forest_facts, forest_oob_outputs, forest_split_counts, forest_apply)?;
    crate::functions!(module: forest_predict_trees, forest_predict_first, forest_oob_first)?;
    crate::functions!(module: forest_permutation_importance, forest_quantiles, forest_interval)?;
    crate::functions!(module: forest_grow_shard, forest_join_shards, forest_pool)
}
