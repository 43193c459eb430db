//! Migrates linear and logistic regression.

use ndarray::{Array1, Axis};

use super::design::{absorb, design, matrix};
use super::{by_name, types};
use crate::Result;
use crate::model_file::stored::linear::{StoredEquation, StoredLinear, StoredLogistic};

pub(super) fn linear(old: types::Linear) -> Result<StoredLinear<'static>> {
    let (design, rises) = design(old.design)?;
    let coefficients = Array1::from(old.coefficients).insert_axis(Axis(1));
    Ok(StoredLinear {
        params: by_name(&old.params)?,
        design,
        coefficients: Vec::from_iter(absorb(coefficients, &rises)?).into(),
        aliased: old.aliased,
        covariance_root: absorb(matrix(old.covariance_root)?, &rises)?.into(),
        n_rows: old.n_rows,
        sigma: old.sigma,
        unexplained: old.unexplained,
    })
}

pub(super) fn logistic(old: types::Logistic) -> Result<StoredLogistic<'static>> {
    let equation = |old: types::Equation| StoredEquation {
        class: old.class,
        estimates: old.estimates.into(),
        std_errors: old.std_errors.into(),
    };
    let (design, rises) = design(old.design)?;
    Ok(StoredLogistic {
        params: by_name(&old.params)?,
        design,
        coefficients: absorb(matrix(old.coefficients)?.reversed_axes(), &rises)?
            .reversed_axes()
            .into(),
        aliased: old.aliased,
        reference: old.reference,
        equations: old.equations.into_iter().map(equation).collect(),
        outcomes: by_name(&old.outcomes)?,
        n_rows: old.n_rows,
    })
}
