//! What only nearest neighbours can do.

use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::data::{Floats, Matrix};
use crate::error::Result;
use crate::job::Job;
use crate::model::{Model, as_kind};

/// The number of training rows, and the name of the search.
#[pyfunction]
fn neighbors_facts(model: &Model) -> Result<(usize, &'static str)> {
    let model = as_kind!(model, Neighbors);
    let dense = if model.uses_tree() { "k-d tree" } else { "brute force" };
    Ok((model.n_rows(), if model.is_sparse() { "inverted index" } else { dense }))
}

#[pyfunction]
fn neighbors_search<'py>(
    py: Python<'py>,
    model: &Model,
    x: Option<Matrix<'py>>,
    k: usize,
    job: Job,
) -> Result<(Floats<'py>, Bound<'py, PyArray2<u32>>)> {
    let (model, x) = (as_kind!(model, Neighbors), x.as_ref().map(Matrix::features).transpose()?);
    let found = job.run(py, |control| match &x {
        Some(x) => model.kneighbors_with(x, k, control),
        None => model.training_neighbors_with(k, control),
    })?;
    Ok((found.distances.into_pyarray(py), found.rows.into_pyarray(py)))
}

#[pyfunction]
fn neighbors_predict_each<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    ks: Vec<usize>,
    job: Job,
) -> Result<Floats<'py>> {
    let model = as_kind!(model, Neighbors);
    job.map(py, &x, |x, control| model.predict_for_each_k_with(x, &ks, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: neighbors_facts, neighbors_search, neighbors_predict_each)
}
