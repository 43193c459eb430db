//! What only single trees can do, and the explanations that they share with ensembles.

use numpy::{IntoPyArray, PyArray1, PyArray3};
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use crate::data::Matrix;
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

#[pyfunction]
fn tree_leaf_count(model: &Model) -> Result<usize> {
    Ok(as_kind!(model, DecisionTree).n_leaves())
}

#[pyfunction]
fn tree_importances(model: &Model) -> Result<Vec<f64>> {
    Ok(as_kind!(model, DecisionTree).feature_importances())
}

#[pyfunction]
fn tree_cp_table<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize(py, &as_kind!(model, DecisionTree).cp_table()?)?)
}

#[pyfunction]
fn tree_nodes<'py>(
    py: Python<'py>,
    model: &Model,
    max_depth: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    let nodes = as_kind!(model, DecisionTree).nodes_to_depth(max_depth.unwrap_or(usize::MAX))?;
    Ok(pythonize(py, &nodes)?)
}

#[pyfunction]
fn tree_prune(py: Python<'_>, model: &Model, cp: f64) -> Result<Model> {
    let tree = as_kind!(model, DecisionTree);
    model.derived(py.detach(|| tree.prune(cp))?)
}

#[pyfunction]
fn tree_prune_to_leaves(py: Python<'_>, model: &Model, n_leaves: usize) -> Result<Model> {
    let tree = as_kind!(model, DecisionTree);
    model.derived(py.detach(|| tree.prune_to_leaves(n_leaves))?)
}

#[pyfunction]
fn tree_prune_by_rule(model: &Model, rule: &Bound<'_, PyAny>) -> Result<Model> {
    let tree = as_kind!(model, DecisionTree);
    let parsed = depythonize(rule)?;
    model.derived(rule.py().detach(|| tree.prune_by_rule(parsed))?)
}

#[pyfunction]
fn tree_apply<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<Bound<'py, PyArray1<u32>>> {
    let (tree, x) = (as_kind!(model, DecisionTree), x.features()?);
    Ok(job.run(py, |control| tree.apply_with(&x, control))?.into_pyarray(py))
}

/// The SHAP values and the expected outputs, of any model made of trees.
#[pyfunction]
fn shap_values<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    job: Job,
) -> Result<(Bound<'py, PyArray3<f64>>, Vec<f64>)> {
    let x = x.features()?;
    let explanation = match model.0.base() {
        sapwood::Model::Forest(forest) => {
            job.run(py, |control| forest.shap_values_with(&x, control))?
        }
        sapwood::Model::Boosting(boosted) => {
            job.run(py, |control| boosted.shap_values_with(&x, control))?
        }
        _ => {
            let tree = as_kind!(model, DecisionTree);
            job.run(py, |control| tree.shap_values_with(&x, control))?
        }
    };
    Ok((explanation.values.into_pyarray(py), explanation.expected))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: tree_leaf_count, tree_importances, tree_cp_table, tree_nodes, tree_apply, shap_values)?;
    crate::functions!(module: tree_prune, tree_prune_to_leaves, tree_prune_by_rule)
}
