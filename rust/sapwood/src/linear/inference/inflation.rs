//! How much the other terms inflate the variance of each one's coefficients.

use faer::{Mat, MatRef};
use serde::Serialize;

use super::model::Analysis;
use crate::algebra::view;
use crate::error::ensure;
use crate::{Control, Dataset, Result};

/// The generalised variance inflation of Fox and Monette, as `vif` in R's car package gives it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inflation {
    /// The term's label.
    pub term: String,
    /// Its coefficients.
    pub df: usize,
    /// The logarithm of the factor, which for many levels could overflow. With one coefficient the
    /// factor is 1 / (1 - R²), for the regression of the term on the others.
    pub log_factor: f64,
}

impl Analysis<'_> {
    /// The variance inflation of each term. `data` must be the training data.
    pub fn variance_inflation(self, data: &Dataset<'_>) -> Result<Vec<Inflation>> {
        self.variance_inflation_with(data, &Control::new())
    }

    /// As [`Self::variance_inflation`], with progress and cancellation.
    pub fn variance_inflation_with(
        self,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Vec<Inflation>> {
        self.with_training("variance inflation", data, control, |frame| {
            let terms = frame.terms;
            let predictor = self.predictor();
            let factor = self.working(frame, control)?.factorise()?;
            let aliased = factor
                .triangle
                .skipped()
                .first()
                .map(|&column| predictor.labels().swap_remove(column));
            ensure!(
                aliased.is_none(),
                Data,
                "the variance inflation is infinite, since other terms determine '{}': drop it",
                aliased.unwrap_or_default()
            );
            // Without the intercept's column, this is a root of the centred cross products.
            let root = factor.triangle.root();
            let centred = root.get(.., usize::from(terms.has_intercept)..);
            let inflation = |(term, span): (&crate::algebra::Term, std::ops::Range<usize>)| {
                control.check()?;
                let of_products = log_determinant(centred.get(span.clone(), ..));
                let of_covariance = log_determinant(view(&factor.whitener).get(span.clone(), ..));
                Ok(Inflation {
                    term: term.label.clone(),
                    df: span.len(),
                    log_factor: of_products + of_covariance,
                })
            };
            terms.terms.iter().zip(predictor.design.spans(terms)).map(inflation).collect()
        })
    }
}

/// Of `root * root'`.
fn log_determinant(root: MatRef<'_, f64>) -> f64 {
    if root.nrows() == 0 {
        return 0.0;
    }
    let triangle: Mat<f64> = root.transpose().qr().thin_R().to_owned();
    2.0 * triangle.diagonal().column_vector().iter().map(|length| length.abs().ln()).sum::<f64>()
}
