//! What the splits of a tree try to tell apart.

use serde::{Deserialize, Serialize};

use super::samples::Samples;
use crate::error::ensure;
use crate::numeric::normaliser;
use crate::{Dataset, Result};

/// Entropy terms are tabulated for whole weights up to this.
const MAX_TABULATED: usize = 1 << 20;

/// The impurity that a split decreases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Criterion {
    /// The residual sum of squares, for a numeric target.
    SquaredError,
    /// The Gini index, for classes.
    Gini,
    /// Shannon entropy, for classes.
    Entropy,
}

/// The kind of target and its criterion. Each row's own target is in the [`Samples`].
pub(crate) struct Target {
    pub(crate) criterion: Criterion,
    /// Zero in a regression.
    pub(crate) n_classes: usize,
    /// What a numeric target was multiplied by.
    pub(crate) value_scale: f64,
    /// `n ln n` for small whole `n`; empty unless the criterion is entropy.
    pub(crate) entropy_terms: Vec<f64>,
}

impl Target {
    /// Numbers that are already of a size whose squares neither overflow nor vanish.
    pub(super) const NUMBERS: Self = Self {
        criterion: Criterion::SquaredError,
        n_classes: 0,
        value_scale: 1.0,
        entropy_terms: Vec::new(),
    };

    /// The data's own target, and every row with a count of 1.
    pub(super) fn of(data: &Dataset<'_>, criterion: Criterion) -> Result<(Self, Samples)> {
        if criterion == Criterion::SquaredError {
            let values = data.values("the criterion squared_error")?;
            let value_scale = value_scale(data, values)?;
            let scaled = values.iter().map(|value| value * value_scale);
            return Ok((Self { value_scale, ..Self::NUMBERS }, Samples::of_values(scaled)));
        }
        let codes = data.codes("a Gini or entropy criterion")?;
        let n_terms = match criterion {
            Criterion::Entropy => data.n_rows().min(MAX_TABULATED) + 1,
            _ => 0,
        };
        let target = Self {
            criterion,
            n_classes: data.schema.classes.len(),
            value_scale: 1.0,
            entropy_terms: (0..n_terms).map(|n| entropy_term(n as f64)).collect(),
        };
        Ok((target, Samples::of_classes(codes)))
    }
}

/// The power of two that brings a numeric target near 1, in the rows of positive weight.
pub(crate) fn value_scale(data: &Dataset<'_>, values: &[f64]) -> Result<f64> {
    let live = values
        .iter()
        .enumerate()
        .filter(|&(row, _)| data.weight(row) > 0.0)
        .map(|(_, value)| value);
    // The sum of a million trees' predictions must be finite.
    let sums_fit = live.clone().all(|value| value.abs() < 1e300);
    ensure!(sums_fit, Data, "y has values beyond 1e300: scale it down");
    Ok(normaliser(live))
}

/// `w ln w`, by a logarithm that is the same on every platform.
pub(crate) fn entropy_term(weight: f64) -> f64 {
    if weight > 0.0 { weight * libm::log(weight) } else { 0.0 }
}

/// One row's part in a tree whose target is not the data's own, as in a round of boosting.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Response {
    pub(crate) value: f64,
    /// Above zero.
    pub(crate) weight: f64,
}

impl Response {
    /// The mean of some responses, from their weighted sum and their total weight.
    pub(crate) fn of_sums(sum: f64, weight: f64) -> Self {
        Self { value: if weight > 0.0 { sum / weight } else { 0.0 }, weight }
    }
}
