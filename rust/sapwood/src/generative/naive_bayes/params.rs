//! The parameters of naive Bayes.

use serde::{Deserialize, Serialize};

use crate::builder::setters;
use crate::generative::prevalence::Priors;
use crate::{Column, ColumnKind, Dataset};

/// How the numeric columns are distributed within a class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Distribution {
    /// Each is normal. A boolean column has two levels.
    #[default]
    Gaussian,
    /// Together they count draws, such as the words of a text. A boolean column counts 0 or 1.
    Multinomial,
}

impl Distribution {
    /// The levels of a column that is modelled by a table of them.
    pub(super) fn n_levels(self, column: &Column) -> Option<usize> {
        if column.kind == ColumnKind::Boolean && self == Self::Gaussian {
            return Some(2);
        }
        column.is_categorical().then_some(column.levels.len())
    }
}

/// The parameters of naive Bayes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NaiveBayesParams {
    /// The prevalence of each class. `None` takes it from the training rows.
    pub priors: Option<Priors>,
    /// What is added to the count of every level, or multinomial column, in every class.
    pub laplace: f64,
    /// How the numeric columns are distributed within a class.
    #[serde(default)]
    pub distribution: Distribution,
}

impl Default for NaiveBayesParams {
    fn default() -> Self {
        Self { priors: None, laplace: 1.0, distribution: Distribution::Gaussian }
    }
}

impl NaiveBayesParams {
    /// Normal numeric columns, priors from the data, and one row of smoothing.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(laplace: f64, distribution: Distribution; optional priors: Priors);

    /// Weights that average below 1 are not counts, so the smoothing shrinks with them.
    pub(super) fn smoothing(&self, data: &Dataset<'_>) -> f64 {
        let total: f64 = (0..data.n_rows()).map(|row| data.weight(row)).sum();
        self.laplace * (total / data.n_live_rows() as f64).min(1.0)
    }
}
