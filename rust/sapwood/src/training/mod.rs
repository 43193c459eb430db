//! What trees are grown from: the table as ranks, the target, and the rows of one tree.

mod packing;
mod ranking;
mod ranks;
mod samples;
mod target;

pub(crate) use self::ranking::RankedColumn;
use self::ranks::Ranks;
pub(crate) use self::samples::{MAX_COUNT, Samples, Span};
pub use self::target::Criterion;
pub(crate) use self::target::{Response, Target, entropy_term, value_scale};
use crate::numeric::normaliser;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Features, Result, Schema};

/// Ranked data, ready for any number of trees.
pub(crate) struct Training<'a> {
    pub(crate) features: &'a Features<'a>,
    pub(crate) schema: &'a Schema,
    pub(crate) ranks: Ranks,
    pub(crate) target: Target,
    /// Every row with a count of 1, in the order that nodes keep.
    all_samples: Samples,
    pub(crate) control: &'a Control,
}

impl<'a> Training<'a> {
    /// For trees on the data's own target. A node will search `n_searched` columns, which decides
    /// how the ranks are laid out.
    pub(crate) fn new(
        data: &'a Dataset<'a>,
        criterion: Criterion,
        n_searched: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let (target, all_samples) = Target::of(data, criterion)?;
        Self::rank(data, target, all_samples, n_searched, control)
    }

    /// For regression trees that each bring their own target to [`Self::respond`].
    pub(crate) fn for_responses(
        data: &'a Dataset<'a>,
        n_searched: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let all_samples = Samples::of_values(std::iter::repeat_n(0.0, data.n_rows()));
        Self::rank(data, Target::NUMBERS, all_samples, n_searched, control)
    }

    fn rank(
        data: &'a Dataset<'a>,
        target: Target,
        mut all_samples: Samples,
        n_searched: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let Dataset { features, schema, .. } = data;
        let ranks = Ranks::new(features, schema, n_searched, &mut all_samples, control)?;
        Ok(Self { features, schema, ranks, target, all_samples, control })
    }

    /// Makes `samples` the rows whose count is not zero.
    pub(crate) fn select(&self, counts: &[u32], samples: &mut Samples) {
        let set = self.control.instruction_set();
        dispatch!(set, simd => samples.select(simd, &self.all_samples, counts));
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
            samples.set_real_weights(|row| by_row[row], normaliser(by_row));
        }
        samples
    }

    /// Makes `samples` these rows with a new target, which is indexed by row. The ranks stay.
    pub(crate) fn respond(&self, rows: &[u32], responses: &[Response], samples: &mut Samples) {
        debug_assert_eq!(self.target.criterion, Criterion::SquaredError);
        samples.gather(&self.all_samples, rows, |row| responses[row].value);
        let weights = rows.iter().map(|&row| &responses[row as usize].weight);
        if weights.clone().any(|&weight| weight != 1.0) {
            samples.set_real_weights(|row| responses[row].weight, normaliser(weights));
        }
    }
}
