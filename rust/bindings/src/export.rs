//! What Python needs of a model to write it in another format.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use sapwood::export::{Effect, Recipe, TreeGroup};

use crate::error::Result;
use crate::model::Model;

/// A dict of the named values.
macro_rules! dict {
    ($py:ident, $($name:ident: $value:expr),* $(,)?) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(stringify!($name), $value)?;)*
        PyResult::Ok(dict)
    }};
}

#[pyfunction]
fn recipe<'py>(py: Python<'py>, model: &Model) -> Result<Bound<'py, PyDict>> {
    let recipe = py.detach(|| Recipe::of(&model.0))?;
    let effects = recipe.effects.into_iter().map(|effect| of_effect(py, effect));
    let trees = recipe.trees.into_iter().map(|group| of_group(py, group));
    Ok(dict!(py,
        starts: recipe.starts.into_pyarray(py),
        effects: effects.collect::<PyResult<Vec<_>>>()?,
        trees: trees.collect::<PyResult<Vec<_>>>()?,
        transform: pythonize(py, &recipe.transform)?,
        curves: pythonize(py, model.calibrated().curves())?,
    )?)
}

fn of_effect(py: Python<'_>, effect: Effect) -> PyResult<Bound<'_, PyDict>> {
    match effect {
        Effect::Line { column, centre, slopes, missing } => dict!(py,
            column: column,
            centre: centre,
            slopes: slopes.into_pyarray(py),
            missing: missing.into_pyarray(py),
        ),
        Effect::Levels { column, table } => {
            dict!(py, column: column, table: table.into_pyarray(py))
        }
    }
}

fn of_group(py: Python<'_>, group: TreeGroup) -> PyResult<Bound<'_, PyDict>> {
    let features = (group.features.into_iter())
        .map(|feature| dict!(py, column: feature.column, table: feature.table.into_pyarray(py)));
    dict!(py,
        features: features.collect::<PyResult<Vec<_>>>()?,
        roots: group.roots.into_pyarray(py),
        feature: group.feature.into_pyarray(py),
        thresholds: group.thresholds.into_pyarray(py),
        missing_left: group.missing_left.into_pyarray(py),
        left: group.left.into_pyarray(py),
        right: group.right.into_pyarray(py),
        leaf_outputs: group.leaf_outputs.into_pyarray(py),
        leaf_values: group.leaf_values.into_pyarray(py),
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: recipe)
}
