//! What only boosted models can do.

use std::collections::HashMap;

use numpy::ndarray::Ix2;
use numpy::{IntoPyArray, PyArray2, PyArray3, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};
use sapwood::boosting::{BoostingParams, Derived};

use crate::array::Aligned;
use crate::data::{Floats, Matrix, Training};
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
    facts.set_item("baselines", boosted.baselines())?;
    facts.set_item("chosen", pythonize(py, &boosted.chosen())?)?;
    Ok(facts)
}

/// The schema of the trees' columns, and each derived one's recipe and share of the gain. That of
/// words has only its column.
#[pyfunction]
fn derived_columns<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let (schema, derived, importances) = match model.0.base() {
        sapwood::Model::Forest(own) => {
            (own.tree_schema(), own.derived(), own.derived_importances())
        }
        _ => {
            let own = as_kind!(model, Boosting);
            (own.tree_schema(), own.derived(), own.derived_importances())
        }
    };
    let mut recipes = Vec::new();
    for derived in derived {
        let recipe = match derived {
            Derived::Words { column, .. } => {
                pythonize(py, &HashMap::from([("words", HashMap::from([("column", column)]))]))?
            }
            _ => pythonize(py, derived)?,
        };
        recipes.extend(std::iter::repeat_n(recipe, derived.n_columns()));
    }
    let facts = PyDict::new(py);
    facts.set_item("schema", pythonize(py, schema)?)?;
    facts.set_item("recipes", recipes)?;
    facts.set_item("importances", importances)?;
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

#[pyfunction]
fn boosting_expected(model: &Model) -> Result<Vec<f64>> {
    Ok(as_kind!(model, Boosting).expected_scores())
}

#[pyfunction]
fn boosting_stages<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    start: usize,
    end: usize,
    earlier: Option<Aligned<'py, f64, Ix2>>,
    job: Job,
) -> Result<(Bound<'py, PyArray3<f64>>, Floats<'py>)> {
    let (boosted, x) = (as_kind!(model, Boosting), x.features()?);
    let earlier = earlier.as_ref().map(Aligned::view);
    let (stages, scores) =
        job.run(py, |control| boosted.predict_stages_with(&x, start..end, earlier, control))?;
    Ok((stages.into_pyarray(py), scores.into_pyarray(py)))
}

#[pyfunction]
fn boosting_quantiles<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    levels: Vec<f64>,
    job: Job,
) -> Result<Floats<'py>> {
    let boosted = as_kind!(model, Boosting);
    job.map(py, &x, |x, control| boosted.predict_quantiles_with(x, &levels, control))
}

#[pyfunction]
fn boosting_mean_outputs<'py>(
    py: Python<'py>,
    model: &Model,
    x: Matrix<'py>,
    columns: Vec<usize>,
    points: Aligned<'py, f64, Ix2>,
    shares: Aligned<'py, f64>,
    job: Job,
) -> Result<Option<Floats<'py>>> {
    let (boosted, x) = (as_kind!(model, Boosting), x.features()?);
    let (points, shares) = (points.view(), shares.slice()?);
    let means =
        job.run(py, |control| boosted.mean_outputs_with(&x, &columns, points, shares, control))?;
    Ok(means.map(|means| means.into_pyarray(py)))
}

#[pyfunction]
fn boosting_fit_validated(
    params: &Bound<'_, PyAny>,
    data: Training<'_>,
    validation: Training<'_>,
    job: Job,
) -> Result<Model> {
    let parsed: BoostingParams = depythonize(params)?;
    let (data, validation) = (data.dataset()?, validation.dataset()?);
    let model =
        job.run(params.py(), |control| parsed.fit_validated_with(&data, &validation, control))?;
    Ok(Model(model.into()))
}

/// The fields of `NodeTable`, for a forest or a boosted model. Numbers that are absent are -1.
#[pyfunction]
fn node_table<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let table = match model.0.base() {
        sapwood::Model::Forest(forest) => forest.nodes()?,
        _ => as_kind!(model, Boosting).nodes()?,
    };
    let signed = |numbers: Vec<Option<u32>>| {
        Vec::from_iter(numbers.into_iter().map(|number| number.map_or(-1, i64::from)))
            .into_pyarray(py)
    };
    let fields = PyDict::new(py);
    fields.set_item("trees", table.trees.into_pyarray(py))?;
    fields.set_item("depths", table.depths.into_pyarray(py))?;
    fields.set_item("rights", table.rights.into_pyarray(py))?;
    fields.set_item("columns", signed(table.columns))?;
    fields.set_item("thresholds", table.thresholds.into_pyarray(py))?;
    fields.set_item("orders", signed(table.orders))?;
    fields.set_item("levels", table.levels)?;
    fields.set_item("missing_left", table.missing_left.into_pyarray(py))?;
    fields.set_item("unseen_left", table.unseen_left.into_pyarray(py))?;
    fields.set_item("weights", table.weights.into_pyarray(py))?;
    fields.set_item("values", table.values.into_pyarray(py))?;
    let positions = table.level_positions.iter().map(|positions| positions.to_pyarray(py));
    fields.set_item("level_positions", Vec::from_iter(positions))?;
    Ok(fields)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: boosting_facts, boosting_split_counts, boosting_apply, node_table)?;
    crate::functions!(module: boosting_scores, boosting_predict_first, boosting_stages)?;
    crate::functions!(module: boosting_expected, boosting_quantiles, boosting_mean_outputs)?;
    crate::functions!(module: boosting_fit_validated, derived_columns)
}
