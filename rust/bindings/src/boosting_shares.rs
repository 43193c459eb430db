//! A boosted fit on one share of the rows, which reaches the others through a Python object.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pythonize::depythonize;
use sapwood::Error;
use sapwood::boosting::{BoostingParams, Link, SHARE_STEP};

use crate::data::Training;
use crate::error::Result;
use crate::job::Job;
use crate::model::Model;

/// The object has the methods of a [`Link`], and raises only to end the fit.
struct PythonLink {
    share: u32,
    object: Py<PyAny>,
}

impl PythonLink {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> sapwood::Result<T> {
        Python::try_attach(|py| call(self.object.bind(py)).ok()).flatten().ok_or(Error::Cancelled)
    }
}

impl Link for PythonLink {
    fn share(&self) -> u32 {
        self.share
    }

    fn collect(&self, read: &mut dyn FnMut(&[u8]) -> sapwood::Result<()>) -> sapwood::Result<()> {
        self.call(|link| {
            let parts: Vec<Bound<'_, PyBytes>> = link.call_method0("collect")?.extract()?;
            Ok(parts.iter().try_for_each(|part| read(part.as_bytes())))
        })?
    }

    fn report(&self, part: &mut Vec<u8>) -> sapwood::Result<()> {
        self.call(|link| {
            let sum = link.call_method1("report", (PyBytes::new(link.py(), part),))?;
            sum.cast::<PyBytes>()?.as_bytes().clone_into(part);
            Ok(())
        })
    }

    fn progress(&self, done: u64, total: u64) {
        // If it fails, so will the next sum.
        let _ = self.call(|link| link.call_method1("progress", (done, total)).map(drop));
    }
}

#[pyfunction]
fn boosting_check_for_shares(params: &Bound<'_, PyAny>) -> Result<()> {
    Ok(depythonize::<BoostingParams>(params)?.check_for_shares()?)
}

#[pyfunction]
fn boosting_fit_share(
    params: &Bound<'_, PyAny>,
    data: Training<'_>,
    share: u32,
    link: Py<PyAny>,
    job: Job,
) -> Result<Model> {
    let (parsed, data) = (depythonize::<BoostingParams>(params)?, data.dataset()?);
    let link = Arc::new(PythonLink { share, object: link });
    let model = job.run(params.py(), |control| parsed.fit_share(&data, link.clone(), control))?;
    Ok(Model(model.into()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SHARE_STEP", SHARE_STEP)?;
    crate::functions!(module: boosting_check_for_shares, boosting_fit_share)
}
