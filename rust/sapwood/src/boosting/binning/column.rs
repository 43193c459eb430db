//! What the bins of one column mean.

use std::cmp::Reverse;

use super::cuts::Cuts;
use crate::UNSEEN;
use crate::predictor::LevelOrder;

/// The bin of a level that training did not see. No histogram has it.
pub(in crate::boosting) const UNSEEN_BIN: u8 = u8::MAX;
/// Leaves a byte for the missing values, and one for [`UNSEEN_BIN`].
pub(in crate::boosting) const MAX_LEVEL_BINS: usize = 254;

/// How values become bins.
#[derive(Clone, Debug)]
pub(in crate::boosting) enum Binning {
    Numbers(Cuts),
    /// The codes of an ordered category.
    Ordered(Cuts),
    /// Split into any two subsets.
    Levels(LevelBins),
    /// A level's bin is its position less one.
    Order {
        order: LevelOrder,
        n_bins: usize,
    },
}

/// A bin for each of the commonest levels, and then one for all the others if there are any.
#[derive(Clone, Debug)]
pub(in crate::boosting) struct LevelBins {
    /// By bin.
    pub(in crate::boosting) levels: Vec<u32>,
    pub(in crate::boosting) has_rest: bool,
    by_level: Vec<u8>,
}

impl LevelBins {
    /// `counts` are the training rows of each level.
    pub(super) fn new(counts: &[usize], max_bins: usize) -> Self {
        let max_bins = max_bins.min(MAX_LEVEL_BINS);
        let mut levels: Vec<u32> = (0..).zip(counts).filter(|l| *l.1 > 0).map(|l| l.0).collect();
        let has_rest = levels.len() > max_bins;
        if has_rest {
            levels.sort_by_key(|&level| Reverse(counts[level as usize]));
            levels.truncate(max_bins - 1);
            levels.sort_unstable();
        }
        let mut by_level =
            vec![if has_rest { levels.len() as u8 } else { UNSEEN_BIN }; counts.len()];
        (0..).zip(&levels).for_each(|(bin, &level)| by_level[level as usize] = bin);
        Self { levels, has_rest, by_level }
    }
}

/// Whether rows are trained on, or only scored.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::boosting) enum RowUse {
    Training,
    Validation,
}

/// One way of reading a column of the table. A category may have two.
#[derive(Clone, Debug)]
pub(in crate::boosting) struct BinnedColumn {
    /// Its position in the table.
    pub(in crate::boosting) column: usize,
    pub(in crate::boosting) binning: Binning,
    /// Set if most values are in this bin. Only the others are then stored.
    pub(in crate::boosting) zero_bin: Option<u8>,
}

impl BinnedColumn {
    /// The bins that hold values. Missing values are in the next.
    pub(in crate::boosting) fn n_bins(&self) -> usize {
        match &self.binning {
            Binning::Numbers(cuts) | Binning::Ordered(cuts) => cuts.n_bins(),
            Binning::Levels(bins) => bins.levels.len() + usize::from(bins.has_rest),
            Binning::Order { n_bins, .. } => *n_bins,
        }
    }

    /// Writes the bin of each value. Among training rows, an unseen level counts as missing.
    #[inline(always)]
    pub(in crate::boosting) fn bin(&self, values: &[f64], row_use: RowUse, bins: &mut [u8]) {
        let missing = self.n_bins() as u8;
        let unseen = if row_use == RowUse::Training { missing } else { UNSEEN_BIN };
        let mut bin_levels = |bin_of: &dyn Fn(usize) -> u8| {
            for (bin, &value) in bins.iter_mut().zip(values) {
                *bin = match value {
                    UNSEEN => unseen,
                    0.0.. => bin_of(value as usize),
                    _ => missing,
                };
            }
        };
        match &self.binning {
            Binning::Numbers(cuts) => {
                cuts.tree.for_batches(
                    values,
                    #[inline(always)]
                    |first, found| {
                        bins[first..]
                            .iter_mut()
                            .zip(found)
                            .for_each(|(bin, &own)| *bin = own as u8);
                    },
                );
            }
            Binning::Ordered(cuts) => bin_levels(&|level| cuts.tree.bin(level as f64) as u8),
            Binning::Levels(own) => bin_levels(&|level| own.by_level[level]),
            // Position zero, of a level with no place in the order, wraps to `UNSEEN_BIN`.
            Binning::Order { order, .. } => {
                bin_levels(&|level| order.positions[level].wrapping_sub(1) as u8);
            }
        }
    }
}
