//! The dealing of rows behind `KFold` and `train_test_split`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::array::Aligned;
use crate::data::Training;
use crate::error::Result;
use crate::job::Job;

type Parts<'py> = Bound<'py, PyArray1<u32>>;

#[pyclass(module = "sapwood._core")]
pub struct Dealer(sapwood::Dealer);

#[pymethods]
impl Dealer {
    #[new]
    fn new(ranks: Aligned<'_, u32>, is_text: bool, seed: Option<u64>) -> Result<Self> {
        Ok(Self(sapwood::Dealer::new(ranks.view().to_vec(), is_text, seed)?))
    }

    fn folds<'py>(&mut self, py: Python<'py>, n_folds: usize) -> Result<Parts<'py>> {
        Ok(py.detach(|| self.0.folds(n_folds))?.into_pyarray(py))
    }

    fn test_rows<'py>(&mut self, py: Python<'py>, n_test: usize) -> Result<Parts<'py>> {
        Ok(py.detach(|| self.0.test_rows(n_test))?.into_pyarray(py))
    }

    fn groups<'py>(
        &mut self,
        py: Python<'py>,
        groups: Aligned<'_, u32>,
        shares: Vec<f64>,
    ) -> Result<Parts<'py>> {
        let groups = groups.slice()?;
        Ok(py.detach(|| self.0.groups(groups, &shares))?.into_pyarray(py))
    }
}

/// For each row, the first of which it is a copy. None if there are hardly any copies.
#[pyfunction]
pub fn copies<'py>(py: Python<'py>, data: Training<'py>, job: Job) -> Result<Option<Parts<'py>>> {
    let data = data.dataset()?;
    Ok(job.run(py, |_| Ok(data.copies()))?.map(|originals| originals.into_pyarray(py)))
}
