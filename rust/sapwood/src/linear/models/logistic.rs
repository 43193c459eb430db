//! A fitted logistic regression.

use std::sync::{Arc, OnceLock};

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::estimates::{N_COLUMNS, without_df};
use super::options::linear_params;
use super::predictor::LinearPredictor;
use crate::algebra::{Block, Terms, cells};
use crate::builder::setters;
use crate::data::Target;
use crate::error::{ensure, sound};
use crate::linear::Tail;
use crate::linear::solvers::maximum::Outcome;
use crate::numeric::{add_scaled, dot, softmax};
use crate::{ClassWeight, Control, Features, Predict, Result, Schema, Value};

/// How three or more classes are modelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MultiClass {
    /// One model of all classes.
    Multinomial,
    /// A binary model of each class against the rest.
    Ovr,
}

linear_params! {
    /// The parameters of a logistic regression. Half its deviance is the negative log likelihood.
    LogisticParams {
        /// How three or more classes are modelled.
        multi_class: MultiClass = MultiClass::Multinomial,
        /// The class that reported coefficients are against. `None` is the first that has weight.
        reference: Option<Value> = None,
        /// Multiplies the rows' weights. The classical covariance then gives way to a sandwich.
        class_weight: Option<ClassWeight> = None,
        /// The most steps of the optimiser, where there is no lasso penalty.
        max_iter: usize = 1000,
        /// It stops when a step would change the log odds by less than this, in weighted root mean
        /// square. `None` is 1e-9, or 1e-6 on large data.
        tol: Option<f64> = None,
        /// Whether to compute standard errors. `None` does so unless the data are wide.
        standard_errors: Option<bool> = None,
        /// Whether standard errors that would take most of the time, as with many classes, wait for
        /// [`Logistic::complete`] or for saving. The model then keeps a copy of up to 32 MB of rows.
        defer_errors: bool = false,
    }
}

impl LogisticParams {
    /// Maximum likelihood with no penalty, as in R's `glm`.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        multi_class: MultiClass, max_iter: usize, defer_errors: bool;
        optional reference: Value, class_weight: ClassWeight, tol: f64, standard_errors: bool,
    }
}

/// The log odds of one class, against the reference or against the rest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Equation {
    /// A position in [`Schema::classes`].
    pub class: usize,
    /// For each term; zero if it is aliased.
    pub estimates: Vec<f64>,
    /// For each term. NaN if it is aliased or infinite, or the fit is penalised or not converged.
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
    /// Its outputs are scikit-learn's: one for each class, or with two classes, for the second alone.
    pub(crate) predictor: LinearPredictor,
    /// The classes that had no weight, and so have probability 0.
    pub(crate) absent: Vec<usize>,
    pub(crate) report: LogisticReport,
    pub(crate) deferred: Option<Arc<Deferred>>,
}

/// What deferred standard errors are computed from.
#[derive(Debug)]
pub(crate) struct Deferred {
    pub(crate) table: Array2<f64>,
    pub(crate) schema: Schema,
    pub(crate) target: Target,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) terms: Terms,
    pub(crate) completed: OnceLock<Logistic>,
}

impl Predict for Logistic {
    fn schema(&self) -> &Schema {
        self.predictor.schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = self.schema().classes.len();
        let n_scores = self.predictor.coefficients.ncols();
        self.predictor.map_rows(x, n_classes, control, |block, scores, outputs| {
            self.fill_scores(block, scores);
            for (outputs, scores) in
                outputs.chunks_exact_mut(n_classes).zip(scores.chunks_exact(n_scores))
            {
                outputs[n_classes - n_scores..].copy_from_slice(scores);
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

impl AsMut<LinearPredictor> for Logistic {
    fn as_mut(&mut self) -> &mut LinearPredictor {
        &mut self.predictor
    }
}

impl Logistic {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &LogisticParams {
        &self.params
    }

    /// Its terms and coefficients, their covariance, and any lasso path.
    pub fn predictor(&self) -> &LinearPredictor {
        &self.current().predictor
    }

    /// Whether the fit converged to a finite estimate.
    pub fn is_settled(&self) -> bool {
        self.report().outcomes.iter().all(Outcome::is_settled)
    }

    /// The coefficients with their standard errors, and how the fit ended.
    pub fn report(&self) -> &LogisticReport {
        &self.current().report
    }

    /// The coefficients of [`Self::decision_function`]: a row for each of its columns, by term. A
    /// class that had no weight has an intercept of minus infinity.
    pub fn coefficients(&self) -> Vec<Vec<f64>> {
        let mut by_term = self.predictor.coefficients();
        if self.predictor.has_intercept() {
            self.absent.iter().for_each(|&class| by_term[[0, class]] = f64::NEG_INFINITY);
        }
        by_term.columns().into_iter().map(|column| column.to_vec()).collect()
    }

    /// Brings the report's standard errors into line with the predictor's.
    pub(super) fn report_errors(&mut self) {
        let errors = self.predictor.standard_errors(self.report.equations.len());
        let by_equation = errors.chunks_exact(self.predictor.design.width());
        for (equation, errors) in self.report.equations.iter_mut().zip(by_equation) {
            equation.std_errors = errors.to_vec();
        }
    }

    fn fill_scores(&self, block: &Block<'_>, scores: &mut Vec<f64>) {
        self.predictor.fill(block, scores);
        for &class in &self.absent {
            scores
                .iter_mut()
                .skip(class)
                .step_by(self.predictor.coefficients.ncols())
                .for_each(|score| *score = f64::NEG_INFINITY);
        }
    }

    /// The linear score of each class; with two classes, the log odds of the second alone.
    pub fn decision_function<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.decision_function_with(&x.into(), &Control::new())
    }

    /// As [`Self::decision_function`], with progress and cancellation.
    pub fn decision_function_with(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        self.predictor.map_rows(
            x,
            self.predictor.coefficients.ncols(),
            control,
            |block, scores, outputs| {
                self.fill_scores(block, scores);
                outputs.copy_from_slice(scores);
            },
        )
    }

    /// Two columns for each class, or with two classes for the second alone: its log odds against all
    /// others, and their standard error. The error is NaN for a level that had no training rows.
    pub fn log_odds_with_errors<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.log_odds_with_errors_with(&x.into(), &Control::new())
    }

    /// As [`Self::log_odds_with_errors`], with progress and cancellation.
    pub fn log_odds_with_errors_with(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        Ok(without_df(&self.estimates_with(x, control)?))
    }

    /// The same log odds, with the three columns of [`LinearPredictor::estimates_with`] for each.
    pub fn estimates_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let n_classes = self.predictor.coefficients.ncols();
        if n_classes == 1 {
            return self.predictor.estimates_with(x, control);
        }
        ensure!(
            self.report.reference.is_some(),
            Parameter,
            "one versus the rest has no intervals, since its models are fitted apart: use the multinomial model"
        );
        let uncertainty = self.complete(control)?.predictor.uncertainty()?;
        let root = &uncertainty.root;
        let (width, rank) = (self.predictor.design.width(), root.ncols());
        self.predictor.map_rows(x, N_COLUMNS * n_classes, control, |block, scores, outputs| {
            self.fill_scores(block, scores);
            let (mut roots, mut weights) = (vec![0.0; n_classes * rank], Vec::new());
            let rows =
                outputs.chunks_exact_mut(N_COLUMNS * n_classes).zip(scores.chunks_exact(n_classes));
            for (row, (outputs, scores)) in rows.enumerate() {
                roots.fill(0.0);
                for (equation, root) in
                    self.report.equations.iter().zip(cells(root).chunks_exact(width * rank))
                {
                    let own = &mut roots[equation.class * rank..][..rank];
                    block.for_each_entry(row, |column, value| {
                        add_scaled(own, value, &root[column * rank..])
                    });
                }
                against_the_rest(
                    scores,
                    &roots,
                    uncertainty.tail_of_row(block, row, &mut weights),
                    outputs,
                );
            }
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (n_classes, width, report) =
            (self.schema().classes.len(), self.predictor.design.width(), &self.report);
        let n_scores = if n_classes == 2 { 1 } else { n_classes };
        let is_sound = |one: &Equation| {
            one.class < n_classes && [one.estimates.len(), one.std_errors.len()] == [width; 2]
        };
        let has_equations = !report.equations.is_empty() && report.equations.iter().all(is_sound);
        let n_outcomes = if report.reference.is_some() { 1 } else { report.equations.len() };
        let has_outcomes = report.outcomes.len() == n_outcomes
            && report.outcomes.iter().all(|outcome| outcome.fits(width));
        let has_classes = n_classes >= 2
            && report.reference < Some(n_classes)
            && self.absent.iter().all(|&class| class < n_scores);
        sound(has_classes && has_equations && has_outcomes, "logistic model")?;
        self.predictor.validate(n_scores, report.equations.len() / n_outcomes)
    }
}

/// Writes each class's log odds against the rest, and their standard error by the delta method.
/// `roots` has a row for each class, and times its transpose is the covariance of the `scores`.
fn against_the_rest(scores: &[f64], roots: &[f64], tail: Tail, outputs: &mut [f64]) {
    let rank = roots.len() / scores.len();
    for (class, output) in outputs.as_chunks_mut::<N_COLUMNS>().0.iter_mut().enumerate() {
        let mut rivals = scores.to_vec();
        rivals[class] = f64::NEG_INFINITY;
        output[0] = scores[class] - softmax(&mut rivals);
        let mut root = roots[class * rank..][..rank].to_vec();
        rivals
            .iter()
            .zip(roots.chunks_exact(rank))
            .for_each(|(share, rival)| add_scaled(&mut root, -share, rival));
        output[1] = dot(&root, &root).sqrt() * tail.stretch;
        output[2] = tail.df;
    }
}
