//! A fitted logistic regression.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::algebra::{Design, by_rows, multiply, view};
use crate::builder::setters;
use crate::error::sound;
use crate::numeric::softmax;
use crate::{ClassWeight, Control, Features, Predict, Result, Schema, Value};

/// How three or more classes are modelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MultiClass {
    /// One model of all classes.
    Multinomial,
    /// A binary model of each class against the rest.
    Ovr,
}

/// The parameters of a logistic regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogisticParams {
    /// How three or more classes are modelled.
    pub multi_class: MultiClass,
    /// Half this times the squared coefficients is added to the negative log likelihood.
    pub l2: f64,
    /// Whether there is an intercept, which is never penalised.
    pub fit_intercept: bool,
    /// The class that reported coefficients are against. `None` is the first.
    pub reference: Option<Value>,
    /// Multiplies the rows' weights.
    pub class_weight: Option<ClassWeight>,
    /// The most steps of the optimiser.
    pub max_iter: usize,
    /// It stops when a step would change the log odds by less than this, in weighted root mean
    /// square. `None` is 1e-9, or 1e-6 on large data.
    pub tol: Option<f64>,
    /// Whether to compute standard errors. `None` does so unless the data are wide.
    pub standard_errors: Option<bool>,
}

impl Default for LogisticParams {
    fn default() -> Self {
        Self {
            multi_class: MultiClass::Multinomial,
            l2: 0.0,
            fit_intercept: true,
            reference: None,
            class_weight: None,
            max_iter: 1000,
            tol: None,
            standard_errors: None,
        }
    }
}

impl LogisticParams {
    /// Maximum likelihood with no penalty, as in R's `glm`.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        multi_class: MultiClass, l2: f64, fit_intercept: bool, max_iter: usize;
        optional reference: Value, class_weight: ClassWeight, tol: f64, standard_errors: bool,
    }
}

/// How one maximisation of a likelihood ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Minus twice the log likelihood.
    pub deviance: f64,
    /// That of the model with no terms but the intercept.
    pub null_deviance: f64,
    /// The coefficients that were estimated.
    pub n_parameters: usize,
    /// The steps of the optimiser.
    pub n_iterations: usize,
    /// False if the optimiser ran out of steps or stalled.
    pub converged: bool,
    /// If the classes are separated, so that no finite estimate exists: the terms that grow without limit.
    pub separated_by: Option<Vec<usize>>,
}

/// The log odds of one class, against the reference or against the rest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Equation {
    /// A position in [`Schema::classes`].
    pub class: usize,
    /// For each term; zero if it is aliased.
    pub estimates: Vec<f64>,
    /// For each term. NaN if it is aliased, or the fit is penalised, separated or not converged.
    pub std_errors: Vec<f64>,
}

/// What R's `summary(glm(...))` holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LogisticReport {
    /// The intercept, if any, then each column; a categorical one has a term for each level but the first.
    pub terms: Vec<String>,
    /// The terms that earlier ones determine.
    pub aliased: Vec<usize>,
    /// The class that the equations are against; `None` for one versus the rest.
    pub reference: Option<usize>,
    /// One for each class but the reference.
    pub equations: Vec<Equation>,
    /// One in all, or for one versus the rest, one for each class.
    pub outcomes: Vec<Outcome>,
    /// Rows of positive weight.
    pub n_rows: usize,
}

/// A fitted logistic regression.
#[derive(Clone, Debug)]
pub struct Logistic {
    pub(crate) params: LogisticParams,
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    /// Of the scaled terms, in scikit-learn's shape: a row for each class, or with two classes for
    /// the second alone. Multinomial rows sum to zero.
    pub(crate) coefficients: Array2<f64>,
    pub(crate) report: LogisticReport,
}

impl Predict for Logistic {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = self.schema.classes.len();
        self.design.map_rows(x, &self.schema, n_classes, control, |terms, scores, outputs| {
            multiply(
                scores,
                by_rows(terms, outputs.len() / n_classes),
                view(&self.coefficients).transpose(),
            );
            for (outputs, scores) in outputs
                .chunks_exact_mut(n_classes)
                .zip(scores.chunks_exact(self.coefficients.nrows()))
            {
                outputs[n_classes - scores.len()..].copy_from_slice(scores);
                if self.report.reference.is_none() {
                    // The logarithm of each class's own probability.
                    outputs
                        .iter_mut()
                        .for_each(|odds| *odds = odds.min(0.0) - (-odds.abs()).exp().ln_1p());
                }
                softmax(outputs);
            }
        })
    }
}

impl Logistic {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &LogisticParams {
        &self.params
    }

    /// The coefficients with their standard errors, and how the fit ended.
    pub fn report(&self) -> &LogisticReport {
        &self.report
    }

    /// The coefficients of [`Self::decision_function`]: a row for each of its columns, by term.
    pub fn coefficients(&self) -> Vec<Vec<f64>> {
        self.coefficients
            .rows()
            .into_iter()
            .map(|row| self.design.unscale(row.iter().copied()))
            .collect()
    }

    /// The linear score of each class; with two classes, the log odds of the second alone.
    pub fn decision_function(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_scores = self.coefficients.nrows();
        self.design.map_rows(x, &self.schema, n_scores, control, |terms, scores, outputs| {
            multiply(
                scores,
                by_rows(terms, outputs.len() / n_scores),
                view(&self.coefficients).transpose(),
            );
            outputs.copy_from_slice(scores);
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (n_classes, width, report) =
            (self.schema.classes.len(), self.design.width(), &self.report);
        let shaped = n_classes >= 2
            && width > 0
            && self.coefficients.dim() == (if n_classes == 2 { 1 } else { n_classes }, width);
        let equations = report.equations.iter().all(|one| {
            one.class < n_classes
                && [one.estimates.len(), one.std_errors.len(), report.terms.len()] == [width; 3]
        });
        let mut terms = report
            .outcomes
            .iter()
            .filter_map(|outcome| outcome.separated_by.as_ref())
            .flatten()
            .chain(&report.aliased);
        sound(
            shaped
                && equations
                && terms.all(|&term| term < width)
                && report.reference < Some(n_classes),
            "logistic model",
        )
    }
}
