//! A fitted linear regression.

use std::f64::consts::TAU;

use ndarray::Array2;
use serde::Serialize;

use super::estimates::without_df;
use super::options::linear_params;
use super::predictor::LinearPredictor;
use crate::error::sound;
use crate::linear::Test;
use crate::{Control, Features, Predict, Result, Schema};

linear_params! {
    /// The parameters of a least-squares fit. Its deviance is the residual sum of squares.
    LinearParams {}
}

impl LinearParams {
    /// Ordinary least squares with an intercept.
    pub fn new() -> Self {
        Self::default()
    }
}

/// A fitted linear regression.
#[derive(Clone, Debug)]
pub struct Linear {
    pub(crate) params: LinearParams,
    pub(crate) predictor: LinearPredictor,
    /// The root of the residual sum of squares, which could itself overflow.
    pub(crate) residual_norm: f64,
    /// The share of the target's variation that is left: one less R².
    pub(crate) unexplained: f64,
    /// The sum of the logarithms of the positive weights; NaN if that is not known.
    pub(crate) log_weights: f64,
    /// Under a robust covariance, the chi-square for all terms but the intercept.
    pub(crate) wald: Option<f64>,
    pub(crate) converged: bool,
}

/// What R's `summary(lm(...))` holds. Anything undefined is NaN.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LinearReport {
    /// The intercept, if any, then each column; a categorical one has a term for each level but the first.
    pub terms: Vec<String>,
    /// For each term; zero if it is aliased.
    pub estimates: Vec<f64>,
    /// For each term.
    pub std_errors: Vec<f64>,
    /// The terms that earlier ones determine.
    pub aliased: Vec<usize>,
    /// Rows of positive weight.
    pub n_rows: usize,
    /// Those rows less the terms that were estimated.
    pub residual_df: usize,
    /// The residual standard error.
    pub sigma: f64,
    /// About the mean; with no intercept, about zero.
    pub r_squared: f64,
    /// R² adjusted for the number of terms.
    pub adj_r_squared: f64,
    /// The F statistic for all terms but the intercept; Wald's, if the covariance is not classical.
    pub f_statistic: f64,
    /// Its first degrees of freedom.
    pub model_df: usize,
    /// Its second: `residual_df`, or fewer where few rows or clusters decide a robust error.
    pub f_df: f64,
    /// The weighted residual sum of squares.
    pub deviance: f64,
    /// At its maximum, with normal errors.
    pub log_likelihood: f64,
    /// False if an iterative solver ran out of steps.
    pub converged: bool,
}

impl Predict for Linear {
    fn schema(&self) -> &Schema {
        self.predictor.schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predictor.evaluate_with(x, control)
    }
}

impl AsMut<LinearPredictor> for Linear {
    fn as_mut(&mut self) -> &mut LinearPredictor {
        &mut self.predictor
    }
}

impl Linear {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &LinearParams {
        &self.params
    }

    /// Its terms and coefficients, their covariance, and any lasso path.
    pub fn predictor(&self) -> &LinearPredictor {
        &self.predictor
    }

    /// Whether the fit converged to a finite estimate.
    pub fn is_settled(&self) -> bool {
        self.converged
    }

    /// The coefficients with their standard errors, and the measures of fit.
    pub fn report(&self) -> LinearReport {
        let predictor = &self.predictor;
        let residual_df = predictor.n_rows.saturating_sub(predictor.rank());
        let model_df = predictor.rank().saturating_sub(predictor.has_intercept().into());
        let if_defined = |value: f64| if predictor.test_df().is_some() { value } else { f64::NAN };
        let overall = self.overall_test(residual_df);
        LinearReport {
            terms: predictor.terms(),
            estimates: predictor.coefficients().into_iter().collect(),
            std_errors: predictor.standard_errors(1),
            aliased: predictor.aliased.clone(),
            n_rows: predictor.n_rows,
            residual_df,
            sigma: if_defined(self.residual_norm / (residual_df as f64).sqrt()),
            r_squared: 1.0 - self.unexplained,
            adj_r_squared: if_defined(
                1.0 - self.unexplained * (residual_df + model_df) as f64 / residual_df as f64,
            ),
            f_statistic: overall.map_or(f64::NAN, |test| test.statistic),
            model_df,
            f_df: overall.map_or(f64::NAN, |test| test.residual_df),
            deviance: self.residual_norm.powi(2),
            log_likelihood: if_defined(self.log_likelihood()),
            converged: self.converged,
        }
    }

    /// Of all terms but the intercept.
    fn overall_test(&self, residual_df: usize) -> Option<Test> {
        let predictor = &self.predictor;
        let uncertainty = predictor.for_tests().ok()?;
        let tails = uncertainty.tails(predictor.design.width());
        let tails: Vec<_> = self.slopes().map(|term| tails[term]).collect();
        let explained = (1.0 - self.unexplained) * residual_df as f64 / self.unexplained;
        Some(uncertainty.test(self.wald.unwrap_or(explained), &tails, predictor.covariance))
    }

    /// The terms that were estimated, but for the intercept.
    pub(super) fn slopes(&self) -> impl Iterator<Item = usize> {
        let predictor = &self.predictor;
        let all = usize::from(predictor.has_intercept())..predictor.design.width();
        all.filter(|term| predictor.aliased.binary_search(term).is_err())
    }

    /// As R's `logLik`.
    fn log_likelihood(&self) -> f64 {
        let n_rows = self.predictor.n_rows as f64;
        0.5 * (self.log_weights
            - n_rows * ((TAU / n_rows).ln() + 1.0 + 2.0 * self.residual_norm.ln()))
    }

    /// Two columns: each row's prediction, and the standard error of that as an estimate of the mean.
    /// The error is NaN for a level that had no training rows.
    pub fn predict_with_errors<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.predict_with_errors_with(&x.into(), &Control::new())
    }

    /// As [`Self::predict_with_errors`], with progress and cancellation.
    pub fn predict_with_errors_with(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        Ok(without_df(&self.predictor.estimates_with(x, control)?))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        sound(!self.schema().is_classifier(), "linear model")?;
        self.predictor.validate(1, 1)
    }
}
