//! A fitted linear regression.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::algebra::{Design, by_rows, multiply, view};
use crate::builder::setters;
use crate::error::{ensure, sound};
use crate::numeric::dot;
use crate::{Control, Features, Predict, Result, Schema};

/// The parameters of a least-squares fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LinearParams {
    /// Whether there is an intercept.
    pub fit_intercept: bool,
    /// This times the squared coefficients is added to the sum of squares. The intercept is free.
    pub l2: f64,
}

impl Default for LinearParams {
    fn default() -> Self {
        Self { fit_intercept: true, l2: 0.0 }
    }
}

impl LinearParams {
    /// Ordinary least squares with an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(fit_intercept: bool, l2: f64);
}

/// A fitted linear regression.
#[derive(Clone, Debug)]
pub struct Linear {
    pub(crate) params: LinearParams,
    pub(crate) schema: Schema,
    pub(crate) design: Design,
    /// Of the design's scaled terms; zero for an aliased one.
    pub(crate) coefficients: Vec<f64>,
    pub(crate) aliased: Vec<usize>,
    /// Times its transpose and sigma squared, the covariance of the coefficients. It has no columns
    /// if that is undefined: with a penalty, or no residual degrees of freedom.
    pub(crate) covariance_root: Array2<f64>,
    pub(crate) n_rows: usize,
    pub(crate) sigma: f64,
    /// The share of the target's variation that is left: one less R².
    pub(crate) unexplained: f64,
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
    /// The F statistic for all terms but the intercept.
    pub f_statistic: f64,
    /// Its first degrees of freedom.
    pub model_df: usize,
}

impl Predict for Linear {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.design.map_rows(x, &self.schema, 1, control, |terms, _, outputs| {
            outputs
                .iter_mut()
                .zip(terms.chunks_exact(self.design.width()))
                .for_each(|(output, terms)| *output = dot(terms, &self.coefficients));
        })
    }
}

impl Linear {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &LinearParams {
        &self.params
    }

    fn has_errors(&self) -> bool {
        self.covariance_root.ncols() > 0
    }

    /// The coefficients with their standard errors, and the measures of fit.
    pub fn report(&self) -> LinearReport {
        let rank = self.design.width() - self.aliased.len();
        let (residual_df, model_df) = (
            self.n_rows.saturating_sub(rank),
            rank.saturating_sub(self.params.fit_intercept.into()),
        );
        let if_defined = |value: f64| if self.has_errors() { value } else { f64::NAN };
        LinearReport {
            terms: self.design.names(&self.schema),
            estimates: self.design.unscale(self.coefficients.iter().copied()),
            std_errors: self
                .design
                .standard_errors(self.covariance_root.view())
                .iter()
                .map(|error| error * self.sigma)
                .collect(),
            aliased: self.aliased.clone(),
            n_rows: self.n_rows,
            residual_df,
            sigma: if_defined(self.sigma),
            r_squared: 1.0 - self.unexplained,
            adj_r_squared: if_defined(
                1.0 - self.unexplained * (residual_df + model_df) as f64 / residual_df as f64,
            ),
            f_statistic: if_defined(
                (1.0 - self.unexplained) * residual_df as f64
                    / (self.unexplained * model_df as f64),
            ),
            model_df,
        }
    }

    /// Two columns: each row's prediction, and the standard error of that as an estimate of the mean.
    pub fn predict_with_errors(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        ensure!(
            self.params.l2 == 0.0,
            Parameter,
            "a penalised fit has no standard errors or intervals: use l2=0"
        );
        ensure!(
            self.has_errors(),
            Data,
            "the fit has no residual degrees of freedom, so it has no intervals"
        );
        self.design.map_rows(x, &self.schema, 2, control, |terms, roots, outputs| {
            multiply(roots, by_rows(terms, outputs.len() / 2), view(&self.covariance_root));
            let rows = terms
                .chunks_exact(self.design.width())
                .zip(roots.chunks_exact(self.covariance_root.ncols()));
            for (outputs, (terms, root)) in outputs.chunks_exact_mut(2).zip(rows) {
                (outputs[0], outputs[1]) =
                    (dot(terms, &self.coefficients), self.sigma * dot(root, root).sqrt());
            }
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let width = self.design.width();
        let shaped =
            width > 0 && [self.coefficients.len(), self.covariance_root.nrows()] == [width; 2];
        let aliased = self.aliased.is_sorted_by(|a, b| a < b)
            && self.aliased.iter().all(|&term| term < width);
        sound(
            shaped
                && aliased
                && !self.schema.is_classifier()
                && self.params.fit_intercept == self.design.has_intercept(),
            "linear model",
        )
    }
}
