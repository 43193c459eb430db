//! Migrates linear and logistic regression.

use super::{by_name, types};
use crate::Result;
use crate::model_file::stored::design::{StoredDesign, StoredTerm};
use crate::model_file::stored::linear::{StoredEquation, StoredLinear, StoredLogistic};

pub(super) fn design(old: types::Design) -> StoredDesign<'static> {
    let term = |term: types::Term| match term {
        types::Term::Intercept => StoredTerm::Intercept,
        types::Term::Number { column } => StoredTerm::Number(column),
        types::Term::Dummy { column, level } => StoredTerm::Dummy(column, level),
    };
    StoredDesign {
        terms: old.terms.into_iter().map(term).collect(),
        shifts: old.shifts.into(),
        scales: old.scales.into(),
    }
}

pub(super) fn linear(old: types::Linear) -> Result<StoredLinear<'static>> {
    Ok(StoredLinear {
        params: by_name(&old.params)?,
        design: design(old.design),
        coefficients: old.coefficients.into(),
        aliased: old.aliased,
        covariance_root: old.covariance_root.into(),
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
    Ok(StoredLogistic {
        params: by_name(&old.params)?,
        design: design(old.design),
        coefficients: old.coefficients.into(),
        aliased: old.aliased,
        reference: old.reference,
        equations: old.equations.into_iter().map(equation).collect(),
        outcomes: by_name(&old.outcomes)?,
        n_rows: old.n_rows,
    })
}
