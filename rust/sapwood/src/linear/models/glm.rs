//! A fitted generalised linear model.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::options::linear_params;
use super::predictor::LinearPredictor;
use crate::builder::setters;
use crate::error::sound;
use crate::linear::solvers::maximum::Outcome;
use crate::{Control, Features, Predict, Result, Schema};

/// The distribution of the target about its mean, and the link to the linear predictor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// Counts, whose variance is their mean. Log link.
    Poisson,
    /// The same estimates, with a variance that is any multiple of the mean.
    QuasiPoisson,
    /// Positive amounts, whose spread is in proportion to their mean. Log link.
    Gamma,
    /// Proportions, with the numbers of trials as weights. Logit link.
    Binomial,
}

impl Family {
    /// The mean at a linear predictor.
    pub fn mean(self, predictor: f64) -> f64 {
        if self == Self::Binomial { 1.0 / (1.0 + (-predictor).exp()) } else { predictor.exp() }
    }

    /// The variance at a mean, for a row of weight 1 and a dispersion of 1.
    pub fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Poisson | Self::QuasiPoisson => mean,
            Self::Gamma => mean * mean,
            Self::Binomial => mean * (1.0 - mean),
        }
    }

    /// Whether the dispersion is estimated from the residuals, or is 1.
    pub fn has_free_dispersion(self) -> bool {
        matches!(self, Self::QuasiPoisson | Self::Gamma)
    }
}

linear_params! {
    /// The parameters of a generalised linear model.
    GlmParams {
        /// The distribution of the target.
        family: Family = Family::Poisson,
        /// The most steps of the optimiser, where there is no lasso penalty.
        max_iter: usize = 1000,
        /// It stops when a step would change the linear predictors by less than this, in weighted
        /// root mean square. `None` is 1e-9, or 1e-6 on large data.
        tol: Option<f64> = None,
    }
}

impl GlmParams {
    /// Maximum likelihood with no penalty, as in R's `glm`.
    pub fn new(family: Family) -> Self {
        Self { family, ..Self::default() }
    }

    setters!(max_iter: usize; optional tol: f64);
}

/// A fitted generalised linear model.
#[derive(Clone, Debug)]
pub struct Glm {
    pub(crate) params: GlmParams,
    pub(crate) predictor: LinearPredictor,
    pub(crate) outcome: Outcome,
    /// The sum of the squared Pearson residuals.
    pub(crate) pearson: f64,
    pub(crate) log_likelihood: f64,
}

/// What R's `summary(glm(...))` holds. Anything undefined is NaN.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GlmReport {
    /// The intercept, if any, then each column; a categorical one has a term for each level but the first.
    pub terms: Vec<String>,
    /// For each term, on the scale of the link; zero if it is aliased.
    pub estimates: Vec<f64>,
    /// For each term.
    pub std_errors: Vec<f64>,
    /// The terms that earlier ones determine.
    pub aliased: Vec<usize>,
    /// Rows of positive weight.
    pub n_rows: usize,
    /// Those rows less the terms that were estimated.
    pub residual_df: usize,
    /// Pearson's estimate of the dispersion, whether or not the family takes it to be 1.
    pub pearson_dispersion: f64,
    /// As R's `logLik`. A quasi-likelihood has none, nor do counts that are not whole.
    pub log_likelihood: f64,
    /// The deviance, and how the fit ended.
    pub outcome: Outcome,
}

impl Predict for Glm {
    fn schema(&self) -> &Schema {
        self.predictor.schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predictor.map_rows(x, 1, control, |block, predictors, means| {
            self.predictor.fill(block, predictors);
            means
                .iter_mut()
                .zip(predictors)
                .for_each(|(mean, predictor)| *mean = self.params.family.mean(*predictor));
        })
    }
}

impl AsMut<LinearPredictor> for Glm {
    fn as_mut(&mut self) -> &mut LinearPredictor {
        &mut self.predictor
    }
}

impl Glm {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &GlmParams {
        &self.params
    }

    /// Its terms and coefficients, their covariance, and any lasso path.
    pub fn predictor(&self) -> &LinearPredictor {
        &self.predictor
    }

    /// Whether the fit converged to a finite estimate.
    pub fn is_settled(&self) -> bool {
        self.outcome.is_settled()
    }

    /// The coefficients with their standard errors, and how the fit ended.
    pub fn report(&self) -> GlmReport {
        let predictor = &self.predictor;
        let residual_df = predictor.n_rows.saturating_sub(predictor.rank());
        GlmReport {
            terms: predictor.terms(),
            estimates: predictor.coefficients().into_iter().collect(),
            std_errors: predictor.standard_errors(),
            aliased: predictor.aliased.clone(),
            n_rows: predictor.n_rows,
            residual_df,
            pearson_dispersion: if residual_df > 0 {
                self.pearson / residual_df as f64
            } else {
                f64::NAN
            },
            log_likelihood: self.log_likelihood,
            outcome: self.outcome.clone(),
        }
    }

    /// Two columns: each row's linear predictor, and its standard error. The error is NaN for a level
    /// that had no training rows.
    pub fn link_with_errors<'a>(&self, x: impl Into<Features<'a>>) -> Result<Array2<f64>> {
        self.link_with_errors_with(&x.into(), &Control::new())
    }

    /// As [`Self::link_with_errors`], with progress and cancellation.
    pub fn link_with_errors_with(
        &self,
        x: &Features<'_>,
        control: &Control,
    ) -> Result<Array2<f64>> {
        self.predictor.evaluate_with_errors(x, control)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_sound =
            !self.schema().is_classifier() && self.outcome.fits(self.predictor.design.width());
        sound(is_sound, "generalised linear model")?;
        self.predictor.validate(1, 1)
    }
}
