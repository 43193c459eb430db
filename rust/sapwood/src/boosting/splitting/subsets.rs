//! Splits the levels of a category into two subsets, by the node's own gradients.
//!
//! The best subset is a threshold on the levels' mean gradients (Fisher). But to sort many levels
//! fits their noise, and a column of noise would win most nodes. So the gain is multiplied by the
//! share of the variation between levels that noise does not explain.

use super::{BinSplit, ColumnSums, Division, Search};
use crate::boosting::binning::Binning;
use crate::boosting::sums::Sums;

/// A level's effect is shrunk as if it had so many more rows, of the node's mean.
const PRIOR_ROWS: f64 = 5.0;
/// The degrees of freedom that a search of thresholds also has, and is not charged for.
const FREE_DEGREES: f64 = 4.0;

struct Level {
    /// Its gradient's distance from the node's mean, shrunk.
    effect: f64,
    bin: u8,
    sums: Sums,
}

impl Search<'_> {
    #[inline(always)]
    pub(super) fn among_subsets(&self, sums: ColumnSums<'_>, least: f64) -> Option<BinSplit> {
        let ColumnSums { address, cells, bins } = sums;
        let (column, scorer) = (self.tables.column(address), &self.scorer);
        let Binning::Levels(described) = &column.binning else { return None };
        let prior = PRIOR_ROWS * scorer.hessian / scorer.units.count(scorer.total) as f64;
        let (mut between, mut shrunk_between, mut freedom) = (0.0, 0.0, 0.0);
        let mut levels = Vec::with_capacity(bins.len());
        let mut below = Sums::default();
        for (&bin, left) in bins.iter().zip(cells.iter().chain([scorer.total])) {
            let sums = left - std::mem::replace(&mut below, left);
            if sums.packed == 0 {
                continue;
            }
            let hessian = scorer.units.hessian(sums);
            let excess = sums.gradient() - scorer.mean * hessian;
            let shrinkage = 1.0 / (hessian + prior);
            between += excess * excess / hessian;
            shrunk_between += excess * excess * shrinkage;
            freedom += hessian * shrinkage * (1.0 - hessian / scorer.hessian);
            levels.push(Level { effect: excess * shrinkage, bin, sums });
        }
        // One standard deviation above what chance would give.
        let noise = freedom + (2.0 * freedom).sqrt() - FREE_DEGREES;
        let dispersion = self.spread / scorer.hessian;
        let reliability = 1.0 - noise.max(0.0) * dispersion / shrunk_between;
        // No subset gains more than all the levels would apart. The margin is for rounding.
        let is_promising = reliability * between * (1.0 + 1e-9) >= least;
        if !is_promising {
            return None;
        }

        levels.sort_unstable_by(|a, b| a.effect.total_cmp(&b.effect).then(a.bin.cmp(&b.bin)));
        let monotone = self.monotone(column);
        let (mut left, mut best) = (Sums::default(), (0.0, 0, Sums::default()));
        for (index, level) in levels.iter().enumerate() {
            left += level.sums;
            let gain = reliability * scorer.gain(left, monotone);
            if gain > best.0 {
                best = (gain, index + 1, left);
            }
        }
        let (gain, n_left, left) = Some(best).filter(|best| best.0 >= least)?;

        let is_left = |bin: usize| {
            levels.iter().position(|level| usize::from(level.bin) == bin).map(|at| at < n_left)
        };
        // Unseen levels go with the rare ones, which cannot be listed, or else to the heavier side.
        let rest = described.has_rest.then_some(described.levels.len());
        let others_left = rest.and_then(is_left).unwrap_or(scorer.is_heavier(left));
        let listed = if others_left { &levels[n_left..] } else { &levels[..n_left] };
        let mut listed: Vec<u8> = listed.iter().map(|level| level.bin).collect();
        listed.retain(|&bin| usize::from(bin) < described.levels.len());
        listed.sort_unstable();
        Some(BinSplit {
            gain,
            column: address,
            division: Division::Listed(listed),
            missing_left: is_left(column.n_bins()).unwrap_or(scorer.is_heavier(left)),
            others_left,
            left,
        })
    }
}
