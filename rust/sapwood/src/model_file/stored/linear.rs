//! Linear, logistic and generalised linear regression.

mod predictor;

use serde::{Deserialize, Serialize};

pub(crate) use self::predictor::{StoredPredictor, StoredUncertainty};
use super::{Array, restore_all};
use crate::error::damaged;
use crate::linear::{
    Covariance, Equation, Glm, GlmParams, Linear, LinearParams, Logistic, LogisticParams,
    LogisticReport, Outcome, Theta,
};
use crate::{Control, Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLinear<'a> {
    pub(crate) params: LinearParams,
    #[serde(borrow)]
    pub(crate) predictor: StoredPredictor<'a>,
    pub(crate) residual_norm: f64,
    pub(crate) unexplained: f64,
    pub(crate) log_weights: f64,
    pub(crate) wald: Option<f64>,
    pub(crate) converged: bool,
}

impl<'a> StoredLinear<'a> {
    pub(crate) fn new(model: &'a Linear) -> Self {
        Self {
            params: model.params.clone(),
            predictor: StoredPredictor::new(&model.predictor),
            residual_norm: model.residual_norm,
            unexplained: model.unexplained,
            log_weights: model.log_weights,
            wald: model.wald,
            converged: model.converged,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Linear> {
        Ok(Linear {
            predictor: self.predictor.restore(schema, self.params.options())?,
            params: self.params,
            residual_norm: self.residual_norm,
            unexplained: self.unexplained,
            log_weights: self.log_weights,
            wald: self.wald,
            converged: self.converged,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLogistic<'a> {
    pub(crate) params: LogisticParams,
    #[serde(borrow)]
    pub(crate) predictor: StoredPredictor<'a>,
    pub(crate) absent: Vec<usize>,
    pub(crate) reference: Option<usize>,
    pub(crate) equations: Vec<StoredEquation<'a>>,
    pub(crate) outcomes: Vec<StoredOutcome>,
}

impl<'a> StoredLogistic<'a> {
    pub(crate) fn new(model: &'a Logistic) -> Self {
        // Only a want of memory can fail this, and the model is whole without its errors.
        let model = model.complete(&Control::new()).unwrap_or(model);
        let report = &model.report;
        Self {
            params: model.params.clone(),
            predictor: StoredPredictor::new(&model.predictor),
            absent: model.absent.clone(),
            reference: report.reference,
            equations: report.equations.iter().map(StoredEquation::new).collect(),
            outcomes: report.outcomes.iter().map(StoredOutcome::new).collect(),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Logistic> {
        let mut options = self.params.options();
        let is_classical = matches!(options.covariance, Covariance::Auto | Covariance::Classical);
        if is_classical && self.params.class_weight.is_some() {
            options.covariance = Covariance::Hc1;
        }
        let predictor = self.predictor.restore(schema, options)?;
        let report = LogisticReport {
            terms: predictor.terms(),
            aliased: predictor.aliased.clone(),
            reference: self.reference,
            equations: restore_all(self.equations, StoredEquation::restore)?,
            outcomes: self.outcomes.into_iter().map(StoredOutcome::restore).collect(),
            n_rows: predictor.n_rows,
        };
        Ok(Logistic { params: self.params, predictor, absent: self.absent, report, deferred: None })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredGlm<'a> {
    params: GlmParams,
    #[serde(borrow)]
    predictor: StoredPredictor<'a>,
    outcome: StoredOutcome,
    pearson: f64,
    log_likelihood: f64,
    #[serde(default)]
    theta: Option<Theta>,
    #[serde(default)]
    n_separated: usize,
}

impl<'a> StoredGlm<'a> {
    pub(crate) fn new(model: &'a Glm) -> Self {
        Self {
            params: model.params.clone(),
            predictor: StoredPredictor::new(&model.predictor),
            outcome: StoredOutcome::new(&model.outcome),
            pearson: model.pearson,
            log_likelihood: model.log_likelihood,
            theta: model.theta,
            n_separated: model.n_separated,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Glm> {
        let law = self.params.law(self.theta).map_err(|_| damaged("family"))?;
        let offset = self.params.offset_in(&schema).map_err(|_| damaged("offset"))?;
        let mut predictor = self.predictor.restore(schema, self.params.options())?;
        predictor.inputs.offset = offset;
        Ok(Glm {
            params: self.params,
            law,
            theta: self.theta,
            n_separated: self.n_separated,
            predictor,
            outcome: self.outcome.restore(),
            pearson: self.pearson,
            log_likelihood: self.log_likelihood,
        })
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
    #[serde(default)]
    pub(crate) causes: Vec<String>,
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
            causes: outcome.causes.clone(),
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
            causes: self.causes,
        }
    }
}
