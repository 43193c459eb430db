//! Linear and logistic regression.

use serde::{Deserialize, Serialize};

use super::design::StoredDesign;
use super::{Array, Matrix, restore_all};
use crate::linear::{
    Equation, Linear, LinearParams, Logistic, LogisticParams, LogisticReport, Outcome,
};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLinear<'a> {
    pub(crate) params: LinearParams,
    #[serde(borrow)]
    pub(crate) design: StoredDesign<'a>,
    pub(crate) coefficients: Array<'a, f64>,
    pub(crate) aliased: Vec<usize>,
    pub(crate) covariance_root: Matrix<'a>,
    pub(crate) n_rows: usize,
    pub(crate) sigma: f64,
    pub(crate) unexplained: f64,
}

impl<'a> StoredLinear<'a> {
    pub(crate) fn new(model: &'a Linear) -> Self {
        Self {
            params: model.params.clone(),
            design: StoredDesign::new(&model.design),
            coefficients: Array::from(&model.coefficients),
            aliased: model.aliased.clone(),
            covariance_root: Matrix::from(&model.covariance_root),
            n_rows: model.n_rows,
            sigma: model.sigma,
            unexplained: model.unexplained,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Linear> {
        Ok(Linear {
            params: self.params,
            design: self.design.restore(&schema)?,
            schema,
            coefficients: self.coefficients.restore()?,
            aliased: self.aliased,
            covariance_root: self.covariance_root.restore()?,
            n_rows: self.n_rows,
            sigma: self.sigma,
            unexplained: self.unexplained,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLogistic<'a> {
    pub(crate) params: LogisticParams,
    #[serde(borrow)]
    pub(crate) design: StoredDesign<'a>,
    pub(crate) coefficients: Matrix<'a>,
    pub(crate) aliased: Vec<usize>,
    pub(crate) reference: Option<usize>,
    pub(crate) equations: Vec<StoredEquation<'a>>,
    pub(crate) outcomes: Vec<StoredOutcome>,
    pub(crate) n_rows: usize,
}

impl<'a> StoredLogistic<'a> {
    pub(crate) fn new(model: &'a Logistic) -> Self {
        let report = &model.report;
        Self {
            params: model.params.clone(),
            design: StoredDesign::new(&model.design),
            coefficients: Matrix::from(&model.coefficients),
            aliased: report.aliased.clone(),
            reference: report.reference,
            equations: report.equations.iter().map(StoredEquation::new).collect(),
            outcomes: report.outcomes.iter().map(StoredOutcome::new).collect(),
            n_rows: report.n_rows,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Logistic> {
        let design = self.design.restore(&schema)?;
        let report = LogisticReport {
            terms: design.names(&schema),
            aliased: self.aliased,
            reference: self.reference,
            equations: restore_all(self.equations, StoredEquation::restore)?,
            outcomes: self.outcomes.into_iter().map(StoredOutcome::restore).collect(),
            n_rows: self.n_rows,
        };
        let coefficients = self.coefficients.restore()?;
        Ok(Logistic { params: self.params, schema, design, coefficients, report })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEquation<'a> {
    pub(crate) class: usize,
    #[serde(borrow)]
    pub(crate) estimates: Array<'a, f64>,
    pub(crate) std_errors: Array<'a, f64>,
}

impl<'a> StoredEquation<'a> {
    fn new(equation: &'a Equation) -> Self {
        Self {
            class: equation.class,
            estimates: Array::from(&equation.estimates),
            std_errors: Array::from(&equation.std_errors),
        }
    }

    fn restore(self) -> Result<Equation> {
        Ok(Equation {
            class: self.class,
            estimates: self.estimates.restore()?,
            std_errors: self.std_errors.restore()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOutcome {
    pub(crate) deviance: f64,
    pub(crate) null_deviance: f64,
    pub(crate) n_parameters: usize,
    pub(crate) n_iterations: usize,
    pub(crate) converged: bool,
    pub(crate) separated_by: Option<Vec<usize>>,
}

impl StoredOutcome {
    fn new(outcome: &Outcome) -> Self {
        Self {
            deviance: outcome.deviance,
            null_deviance: outcome.null_deviance,
            n_parameters: outcome.n_parameters,
            n_iterations: outcome.n_iterations,
            converged: outcome.converged,
            separated_by: outcome.separated_by.clone(),
        }
    }

    fn restore(self) -> Outcome {
        Outcome {
            deviance: self.deviance,
            null_deviance: self.null_deviance,
            n_parameters: self.n_parameters,
            n_iterations: self.n_iterations,
            converged: self.converged,
            separated_by: self.separated_by,
        }
    }
}
