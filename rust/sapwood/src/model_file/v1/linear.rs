//! Migrates linear and logistic regression.

use ndarray::{Array1, Array2, Axis};

use super::design::{absorb, design, matrix};
use super::{by_name, types};
use crate::Result;
use crate::linear::{LinearParams, LogisticParams, Solution};
use crate::model_file::stored::design::StoredDesign;
use crate::model_file::stored::linear::{
    StoredEquation, StoredLinear, StoredLogistic, StoredPredictor, StoredUncertainty,
};

/// Format 1 never took the solution of least norm.
fn predictor(
    design: StoredDesign<'static>,
    coefficients: Array2<f64>,
    aliased: Vec<usize>,
    n_rows: usize,
    l2: f64,
) -> StoredPredictor<'static> {
    StoredPredictor {
        imputer: None,
        formula: None,
        fingerprint: None,
        design,
        coefficients: coefficients.into(),
        offset_sign: 1.0,
        aliased,
        n_rows,
        solution: if l2 > 0.0 { Solution::Penalised } else { Solution::Unique },
        uncertainties: Vec::new(),
        l1: 0.0,
        path: Vec::new(),
        details: None,
    }
}

pub(super) fn linear(old: types::Linear) -> Result<StoredLinear<'static>> {
    let params: LinearParams = by_name(&old.params)?;
    let (design, rises) = design(old.design)?;
    let df = old.n_rows.saturating_sub(rises.len().saturating_sub(old.aliased.len())) as f64;
    let coefficients = absorb(Array1::from(old.coefficients).insert_axis(Axis(1)), &rises)?;
    let mut predictor = predictor(design, coefficients, old.aliased, old.n_rows, params.l2.fixed());
    let root = absorb(matrix(old.covariance_root)?, &rises)?;
    if root.ncols() > 0 {
        predictor.uncertainties.push(StoredUncertainty {
            root: root.into(),
            unit: old.sigma,
            df,
            levels: None,
            reliabilities: Default::default(),
        });
    }
    Ok(StoredLinear {
        params,
        predictor,
        residual_norm: old.sigma * df.sqrt(),
        unexplained: old.unexplained,
        log_weights: f64::NAN,
        wald: None,
        converged: true,
    })
}

/// Format 1 kept standard errors, but not the covariance.
pub(super) fn logistic(old: types::Logistic) -> Result<StoredLogistic<'static>> {
    let equation = |old: types::Equation| StoredEquation {
        class: old.class,
        estimates: old.estimates.into(),
        std_errors: old.std_errors.into(),
    };
    let params: LogisticParams = by_name(&old.params)?;
    let (design, rises) = design(old.design)?;
    let coefficients = absorb(matrix(old.coefficients)?.reversed_axes(), &rises)?;
    Ok(StoredLogistic {
        predictor: predictor(design, coefficients, old.aliased, old.n_rows, params.l2.fixed()),
        params,
        absent: Vec::new(),
        reference: old.reference,
        equations: old.equations.into_iter().map(equation).collect(),
        outcomes: by_name(&old.outcomes)?,
    })
}
