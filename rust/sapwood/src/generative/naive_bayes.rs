//! A fitted naive Bayes model.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::prevalence::Prevalence;
use super::{LN_TAU, Priors, Quantity};
use crate::algebra::cells;
use crate::builder::setters;
use crate::data::Gaps;
use crate::error::sound;
use crate::numeric::sum_pairs;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Features, Predict, Result, Schema};

/// The parameters of naive Bayes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NaiveBayesParams {
    /// The prevalence of each class. `None` takes it from the training rows.
    pub priors: Option<Priors>,
    /// The rows added to the count of every level in every class.
    pub laplace: f64,
}

impl Default for NaiveBayesParams {
    fn default() -> Self {
        Self { priors: None, laplace: 1.0 }
    }
}

impl NaiveBayesParams {
    /// Priors from the data, and one row of smoothing.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(laplace: f64; optional priors: Priors);
}

/// Gaussian numeric columns and smoothed categorical ones, independent within each class.
/// Missing values, and levels that training did not see, are skipped.
#[derive(Clone, Debug)]
pub struct NaiveBayes {
    pub(crate) params: NaiveBayesParams,
    pub(crate) schema: Schema,
    pub(crate) prevalence: Prevalence,
    /// By class and column; NaN for a categorical column.
    pub(crate) means: Array2<f64>,
    /// By class and column; zero or NaN for one that is skipped, being constant or categorical.
    pub(crate) deviations: Array2<f64>,
    /// Each categorical column, with the log probability of each level in each class. A level with
    /// no training rows has zeros.
    pub(crate) tables: Vec<(usize, Array2<f64>)>,
}

impl Predict for NaiveBayes {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.map_rows(x, Quantity::LogDensity, control, |densities| {
            self.prevalence.update(densities)
        })
    }
}

impl NaiveBayes {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &NaiveBayesParams {
        &self.params
    }

    /// The prevalence of each class.
    pub fn priors(&self) -> &[f64] {
        &self.prevalence.priors
    }

    /// The same model under another prevalence; `None` is that of the training rows.
    pub fn with_priors(&self, priors: Option<Priors>) -> Result<Self> {
        let prevalence = self.prevalence.with_priors(priors.as_ref(), &self.schema)?;
        Ok(Self { params: self.params.clone().priors(priors), prevalence, ..self.clone() })
    }

    /// The mean of each column in each class; NaN for a categorical column.
    pub fn means(&self) -> &Array2<f64> {
        &self.means
    }

    /// The variance of each column in each class; NaN for a categorical column.
    pub fn variances(&self) -> Array2<f64> {
        self.deviations.pow2()
    }

    /// For each categorical column: its position, and the probability of each level (row) in each
    /// class. A level with no training rows has NaN.
    pub fn level_probabilities(&self) -> Vec<(usize, Array2<f64>)> {
        let probabilities = |table: &Array2<f64>| {
            let mut shares = table.exp();
            let n_used =
                table.rows().into_iter().filter(|logs| logs.iter().any(|&log| log != 0.0)).count();
            shares
                .rows_mut()
                .into_iter()
                .filter(|row| n_used > 0 && row.iter().all(|&share| share == 1.0))
                .for_each(|mut row| row.fill(f64::NAN));
            shares
        };
        self.tables.iter().map(|(column, table)| (*column, probabilities(table))).collect()
    }

    /// A quantity for each row and class. The Mahalanobis distance is over the numeric columns.
    pub fn evaluate(
        &self,
        x: &Features<'_>,
        quantity: Quantity,
        control: &Control,
    ) -> Result<Array2<f64>> {
        self.map_rows(x, quantity, control, |_| ())
    }

    fn map_rows(
        &self,
        x: &Features<'_>,
        quantity: Quantity,
        control: &Control,
        finish: impl Fn(&mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        x.check_width(&self.schema)?;
        let (n_classes, width) = self.means.dim();
        let is_density = quantity == Quantity::LogDensity;
        let precisions =
            self.deviations.mapv(|deviation| if deviation > 0.0 { 1.0 / deviation } else { 0.0 });
        // Twice the logarithm of each normal density's divisor, where it is wanted.
        let constants = self.deviations.mapv(|deviation| {
            if deviation > 0.0 && is_density { LN_TAU + 2.0 * deviation.ln() } else { 0.0 }
        });
        parallel::fill_rows(
            (x.n_rows(), n_classes),
            x.cached_rows(),
            control,
            |(buffer, scores): &mut (Vec<f64>, Vec<f64>), rows, outputs: &mut [f64]| {
                let block = x.rows(rows.clone(), buffer);
                self.schema.check_rows(block, rows.start, Gaps::Used)?;
                scores.resize(width, 0.0);
                dispatch!(control.instruction_set(), _ => for (row, outputs) in block.chunks_exact(width).zip(outputs.chunks_exact_mut(n_classes)) {
                    for (class, output) in outputs.iter_mut().enumerate() {
                        let [means, precisions, constants] = [&self.means, &precisions, &constants].map(|table| &cells(table)[class * width..][..width]);
                        for (score, (value, (mean, precision))) in scores.iter_mut().zip(row.iter().zip(means.iter().zip(precisions))) {
                            *score = (value - mean) * precision;
                        }
                        let total = sum_pairs(scores, constants, |score, constant| if score.is_nan() { 0.0 } else { score * score + constant });
                        *output = if is_density { -0.5 * total } else { total };
                    }
                    for (column, table) in self.tables.iter().filter(|(column, _)| is_density && row[*column] >= 0.0) {
                        parallel::add_to(outputs, &cells(table)[row[*column] as usize * n_classes..]);
                    }
                });
                finish(outputs);
                Ok(())
            },
        )
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (columns, n_classes) = (&self.schema.columns, self.schema.classes.len());
        let suits = |(column, table): &(usize, Array2<f64>)| {
            columns.get(*column).is_some_and(|column| {
                column.is_categorical() && table.dim() == (column.levels.len(), n_classes)
            })
        };
        sound(
            [self.means.dim(), self.deviations.dim()] == [(n_classes, columns.len()); 2]
                && self.tables.iter().all(suits),
            "naive Bayes model",
        )?;
        self.prevalence.validate(&self.schema)
    }
}
