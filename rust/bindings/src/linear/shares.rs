//! One run of a linear fit on a share of the rows.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use pythonize::depythonize;
use sapwood::linear::{GlmParams, LinearParams, LogisticParams, Round, Step};

use crate::data::Training;
use crate::error::Result;
use crate::job::Job;
use crate::model::Model;

/// `at` has the fields of a [`Round`]. Gives the bytes of a sum, or the model.
#[pyfunction]
fn linear_fit_share<'py>(
    kind: &str,
    params: &Bound<'py, PyAny>,
    data: Training<'py>,
    at: (u32, usize, Vec<PyBackedBytes>, Vec<PyBackedBytes>),
    job: Job,
) -> Result<Bound<'py, PyAny>> {
    let (py, data) = (params.py(), data.dataset()?);
    let owned = |all: Vec<PyBackedBytes>| all.iter().map(|bytes| bytes.to_vec()).collect();
    let round = Round { share: at.0, n_rows: at.1, sums: owned(at.2), parts: owned(at.3) };
    macro_rules! step {
        ($type:ty) => {{
            let params: $type = depythonize(params)?;
            match job.run(py, |control| params.fit_share(&data, round, control))? {
                Step::Sum(sum) => PyBytes::new(py, &sum).into_any(),
                Step::Fitted(model) => {
                    Model(sapwood::Model::from(model).into()).into_bound_py_any(py)?
                }
            }
        }};
    }
    Ok(match kind {
        "Linear" => step!(LinearParams),
        "Logistic" => step!(LogisticParams),
        "Glm" => step!(GlmParams),
        _ => return Err(PyTypeError::new_err("not a linear model").into()),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::functions!(module: linear_fit_share)
}
