//! Linear, logistic and generalised linear regression.

mod formula;

use serde::{Deserialize, Serialize};

use self::formula::StoredFormula;
use super::design::StoredDesign;
use super::imputer::StoredImputer;
use super::{Array, Matrix, restore_all};
use crate::linear::{
    Equation, Fingerprint, Glm, GlmParams, Inputs, Linear, LinearParams, LinearPredictor, Logistic,
    LogisticParams, LogisticReport, Nonzeros, Outcome, Path, PathStep, Solution, Uncertainty,
};
use crate::{Control, Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPredictor<'a> {
    #[serde(borrow)]
    pub(crate) imputer: Option<StoredImputer<'a>>,
    pub(crate) formula: Option<StoredFormula<'a>>,
    pub(crate) fingerprint: Option<Fingerprint>,
    pub(crate) design: StoredDesign<'a>,
    pub(crate) coefficients: Matrix<'a>,
    pub(crate) offset_sign: f64,
    pub(crate) aliased: Vec<usize>,
    pub(crate) n_rows: usize,
    pub(crate) solution: Solution,
    pub(crate) uncertainties: Vec<StoredUncertainty<'a>>,
    pub(crate) l1: f64,
    pub(crate) path: Vec<StoredStep<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredUncertainty<'a> {
    #[serde(borrow)]
    pub(crate) root: Matrix<'a>,
    pub(crate) unit: f64,
    pub(crate) df: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredStep<'a> {
    step: PathStep,
    #[serde(borrow)]
    places: Array<'a, u32>,
    values: Array<'a, f64>,
}

impl<'a> StoredPredictor<'a> {
    fn new(predictor: &'a LinearPredictor) -> Self {
        let uncertainty = |one: &'a Uncertainty| StoredUncertainty {
            root: Matrix::from(&one.root),
            unit: one.unit,
            df: one.df,
        };
        let step = |(step, nonzeros): (&PathStep, &'a Nonzeros)| StoredStep {
            step: step.clone(),
            places: Array::from(&nonzeros.places),
            values: Array::from(&nonzeros.values),
        };
        let steps =
            predictor.path.iter().flat_map(|path| path.steps.iter().zip(&path.coefficients));
        Self {
            imputer: predictor.inputs.imputer.as_ref().map(StoredImputer::new),
            formula: predictor.inputs.formula.as_ref().map(StoredFormula::new),
            fingerprint: predictor.fingerprint,
            design: StoredDesign::new(&predictor.design),
            coefficients: Matrix::from(&predictor.coefficients),
            offset_sign: predictor.offset_sign,
            aliased: predictor.aliased.clone(),
            n_rows: predictor.n_rows,
            solution: predictor.solution,
            uncertainties: predictor.uncertainties.iter().map(uncertainty).collect(),
            l1: predictor.l1,
            path: steps.map(step).collect(),
        }
    }

    fn restore(self, schema: Schema) -> Result<LinearPredictor> {
        let (imputer, schema) = StoredImputer::restore(self.imputer, schema)?;
        let indicated = imputer.as_ref().map_or(&[][..], |imputer| imputer.indicated());
        let formula =
            self.formula.map(|formula| formula.restore(&schema, indicated)).transpose()?;
        let schema = formula.as_ref().map_or(schema, |formula| formula.schema().clone());
        let uncertainty = |one: StoredUncertainty<'_>| {
            Ok(Uncertainty { root: one.root.restore()?, unit: one.unit, df: one.df })
        };
        let step = |one: StoredStep<'_>| {
            Ok((
                one.step,
                Nonzeros { places: one.places.restore()?, values: one.values.restore()? },
            ))
        };
        let (steps, coefficients): (Vec<_>, _) = restore_all(self.path, step)?.into_iter().unzip();
        Ok(LinearPredictor {
            inputs: Inputs { imputer, formula },
            fingerprint: self.fingerprint,
            design: self.design.restore(&schema)?,
            schema,
            coefficients: self.coefficients.restore()?,
            offset_sign: self.offset_sign,
            aliased: self.aliased,
            n_rows: self.n_rows,
            solution: self.solution,
            uncertainties: restore_all(self.uncertainties, uncertainty)?,
            l1: self.l1,
            path: (!steps.is_empty()).then_some(Path { steps, coefficients }),
        })
    }
}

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
            params: self.params,
            predictor: self.predictor.restore(schema)?,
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
        let predictor = self.predictor.restore(schema)?;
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
}

impl<'a> StoredGlm<'a> {
    pub(crate) fn new(model: &'a Glm) -> Self {
        Self {
            params: model.params.clone(),
            predictor: StoredPredictor::new(&model.predictor),
            outcome: StoredOutcome::new(&model.outcome),
            pearson: model.pearson,
            log_likelihood: model.log_likelihood,
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Glm> {
        Ok(Glm {
            params: self.params,
            predictor: self.predictor.restore(schema)?,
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
