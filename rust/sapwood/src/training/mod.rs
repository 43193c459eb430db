//! What trees are grown from: the table as ranks, the target, and the rows of one tree.

mod packing;
mod ranking;
mod ranks;
mod samples;

use serde::{Deserialize, Serialize};

use self::ranks::Ranks;
pub(crate) use self::samples::{MAX_COUNT, Samples, Span};
use crate::error::ensure;
use crate::numeric::normaliser;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Features, Result, Schema};

/// The impurity that a split decreases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// The residual sum of squares, for a numeric target.
    SquaredError,
    /// The Gini index, for classes.
    Gini,
    /// Shannon entropy, for classes.
    Entropy,
}

/// Ranked data, ready for any number of trees.
pub(crate) struct Training<'a> {
    pub(crate) features: &'a Features<'a>,
    pub(crate) schema: &'a Schema,
    pub(crate) ranks: Ranks,
    pub(crate) criterion: Criterion,
    /// What the target was multiplied by.
    pub(crate) value_scale: f64,
    /// Every row with a count of 1, in the order that nodes keep.
    all_samples: Samples,
    pub(crate) control: &'a Control,
    /// `n ln n` for small whole `n`; empty unless the criterion is entropy.
    pub(crate) entropy_terms: Vec<f64>,
}

impl<'a> Training<'a> {
    /// A node will search `n_searched` columns, which decides how the ranks are laid out.
    pub(crate) fn new(
        data: &'a Dataset<'a>,
        criterion: Criterion,
        n_searched: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let (value_scale, mut all_samples) = if criterion == Criterion::SquaredError {
            let values = data.values("the criterion squared_error")?;
            let sums_fit = values.iter().all(|value| value.abs() < 1e300);
            ensure!(sums_fit, Data, "y has values beyond 1e300: scale it down");
            let scale = normaliser(values);
            (scale, Samples::of_values(values, scale))
        } else {
            (1.0, Samples::of_classes(data.codes("a Gini or entropy criterion")?))
        };
        let n_terms =
            if criterion == Criterion::Entropy { data.n_rows().min(1 << 20) + 1 } else { 0 };
        Ok(Self {
            features: &data.features,
            schema: &data.schema,
            ranks: Ranks::new(&data.features, &data.schema, n_searched, &mut all_samples, control)?,
            criterion,
            value_scale,
            all_samples,
            control,
            entropy_terms: (0..n_terms).map(|n| entropy_term(n as f64)).collect(),
        })
    }

    /// Makes `samples` the rows whose count is not zero.
    pub(crate) fn select(&self, counts: &[u32], samples: &mut Samples) {
        dispatch!(self.control.instruction_set(), simd => samples.select(simd, &self.all_samples, counts));
    }

    /// Every row of positive weight.
    pub(crate) fn weighted(&self, weights: Option<&[f64]>) -> Samples {
        let Some(by_row) = weights else { return self.all_samples.clone() };
        let whole = by_row.iter().all(|w| w.fract() == 0.0)
            && by_row.iter().sum::<f64>() < MAX_COUNT as f64;
        let count = |&weight: &f64| if whole { weight as u32 } else { u32::from(weight > 0.0) };
        let mut samples = Samples::default();
        self.select(&by_row.iter().map(count).collect::<Vec<u32>>(), &mut samples);
        if !whole {
            samples.set_real_weights(by_row, normaliser(by_row));
        }
        samples
    }
}

/// `w ln w`, by a logarithm that is the same on every platform.
pub(crate) fn entropy_term(weight: f64) -> f64 {
    if weight > 0.0 { weight * libm::log(weight) } else { 0.0 }
}
