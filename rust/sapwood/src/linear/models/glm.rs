//! A fitted generalised linear model.

use ndarray::Array2;
use serde::Serialize;

use super::estimates::without_df;
use super::options::linear_params;
use super::predictor::LinearPredictor;
use crate::builder::setters;
use crate::error::sound;
use crate::linear::families::{Family, Law, Link, Theta};
use crate::linear::solvers::maximum::Outcome;
use crate::{ColumnRef, Control, Features, Predict, Result, Schema};

linear_params! {
    /// The parameters of a generalised linear model.
    GlmParams {
        /// The distribution of the target.
        family: Family = Family::QuasiPoisson,
        /// `None` is the log, or for proportions the logit.
        link: Option<Link> = None,
        /// For [`Family::Tweedie`]: 0, or at least 1. Between 1 and 2, amounts may be zero.
        power: f64 = 1.5,
        /// A column that is added to the linear predictor, and is no predictor.
        offset: Option<ColumnRef> = None,
        /// A column whose logarithm is, such as the years over which claims were counted.
        exposure: Option<ColumnRef> = None,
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

    setters!(power: f64, max_iter: usize; optional link: Link, tol: f64);

    /// Sets [`offset`](field@Self::offset).
    #[must_use]
    pub fn offset(self, column: impl Into<ColumnRef>) -> Self {
        Self { offset: Some(column.into()), ..self }
    }

    /// Sets [`exposure`](field@Self::exposure).
    #[must_use]
    pub fn exposure(self, column: impl Into<ColumnRef>) -> Self {
        Self { exposure: Some(column.into()), ..self }
    }
}

/// A fitted generalised linear model.
#[derive(Clone, Debug)]
pub struct Glm {
    pub(crate) params: GlmParams,
    pub(crate) law: Law,
    /// Of a negative binomial model.
    pub(crate) theta: Option<Theta>,
    pub(crate) predictor: LinearPredictor,
    pub(crate) outcome: Outcome,
    /// The sum of the squared Pearson residuals.
    pub(crate) pearson: f64,
    /// The rows that separation fits perfectly, less the estimates that it makes infinite. They tell
    /// nothing of the dispersion.
    pub(crate) n_separated: usize,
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
    /// Those rows less the terms that were estimated, and less any that are separated.
    pub residual_df: usize,
    /// Pearson's estimate of the dispersion, whether or not the family takes it to be 1.
    pub pearson_dispersion: f64,
    /// As R's `logLik`. A quasi-likelihood has none, nor do counts that are not whole.
    pub log_likelihood: f64,
    /// Of a negative binomial model. It is infinite if the counts vary no more than Poisson ones.
    pub theta: Option<f64>,
    /// Its standard error, with the means taken as known.
    pub theta_std_error: Option<f64>,
    /// The deviance, and how the fit ended.
    pub outcome: Outcome,
}

impl Predict for Glm {
    fn schema(&self) -> &Schema {
        self.predictor.schema()
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let link = self.law.link.function();
        self.predictor.map_rows(x, 1, control, |block, predictors, means| {
            self.predictor.fill(block, predictors);
            means
                .iter_mut()
                .zip(predictors)
                .for_each(|(mean, predictor)| *mean = link.mean(*predictor));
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

    /// The link that was given, or else the family's.
    pub fn link(&self) -> Link {
        self.law.link
    }

    /// The variance at a mean, for a row of weight 1 and a dispersion of 1.
    pub fn variance(&self, mean: f64) -> f64 {
        self.law.variance(mean)
    }

    pub(crate) fn residual_df(&self) -> usize {
        self.predictor.n_rows.saturating_sub(self.predictor.rank().saturating_add(self.n_separated))
    }

    /// Whether the fit converged to a finite estimate.
    pub fn is_settled(&self) -> bool {
        self.outcome.is_settled()
    }

    /// The coefficients with their standard errors, and how the fit ended.
    pub fn report(&self) -> GlmReport {
        let predictor = &self.predictor;
        let residual_df = self.residual_df();
        GlmReport {
            terms: predictor.terms(),
            estimates: predictor.coefficients().into_iter().collect(),
            std_errors: predictor.standard_errors(1),
            aliased: predictor.aliased.clone(),
            n_rows: predictor.n_rows,
            residual_df,
            pearson_dispersion: if residual_df > 0 {
                self.pearson / residual_df as f64
            } else {
                f64::NAN
            },
            log_likelihood: self.log_likelihood,
            theta: self.theta.map(|theta| theta.estimate),
            theta_std_error: self.theta.map(|theta| theta.std_error),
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
        Ok(without_df(&self.predictor.estimates_with(x, control)?))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_sound =
            !self.schema().is_classifier() && self.outcome.fits(self.predictor.design.width());
        sound(is_sound, "generalised linear model")?;
        self.predictor.validate(1, 1)
    }
}
