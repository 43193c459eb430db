//! What trees are grown from: the table as ranks, the target, and the rows of one tree.

mod mostly_zero;
mod packing;
mod ranking;
mod ranks;
mod samples;
mod sparse;
mod target;

pub(crate) use self::mostly_zero::MostlyZero;
pub(crate) use self::ranking::RankedColumn;
use self::ranks::Ranks;
pub(crate) use self::samples::{MAX_COUNT, Samples, Span};
pub(crate) use self::sparse::{Places, SparseRanks};
pub use self::target::Criterion;
pub(crate) use self::target::{Target, entropy_term};
use crate::numeric::normaliser;
use crate::runtime::simd::dispatch;
use crate::{Control, Dataset, Features, Result, Schema, Shortcut};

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
        let Dataset { features, schema, .. } = data;
        let (target, mut all_samples) = Target::of(data, criterion)?;
        let mut ranks = Ranks::new(features, schema, control)?;
        ranks.lay_out_for_deep_trees(n_searched, &mut all_samples)?;
        Ok(Self { features, schema, ranks, target, all_samples, control })
    }

    /// `None` unless every column is mostly zeros.
    pub(crate) fn mostly_zero(&self, n_searched: usize) -> Result<Option<MostlyZero>> {
        if !self.control.takes(Shortcut::Peeling) {
            return Ok(None);
        }
        MostlyZero::new(
            self.features,
            self.schema,
            self.ranks.columns(),
            self.ranks.sparse(),
            n_searched,
        )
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
}
