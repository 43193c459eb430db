//! What the splits of a tree try to tell apart.

use serde::{Deserialize, Serialize};

use super::samples::Samples;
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
    /// The target, and every row with a count of 1.
    pub(super) fn of(data: &Dataset<'_>, criterion: Criterion) -> Result<(Self, Samples)> {
        if criterion == Criterion::SquaredError {
            let values = data.values("the criterion squared_error")?;
            let value_scale = data.value_scale(values)?;
            let scaled = values.iter().map(|value| value * value_scale);
            let target = Self { criterion, n_classes: 0, value_scale, entropy_terms: Vec::new() };
            return Ok((target, Samples::of_values(scaled)));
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

/// `w ln w`, by a logarithm that is the same on every platform.
pub(crate) fn entropy_term(weight: f64) -> f64 {
    if weight > 0.0 { weight * libm::log(weight) } else { 0.0 }
}
