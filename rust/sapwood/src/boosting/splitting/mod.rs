//! Finds the best split of a node from its histograms.

mod few_rows;
mod gain;
mod subsets;

use std::cmp::Ordering;

pub(super) use self::gain::{Bounds, Monotone, Scorer};
use super::binning::{BinnedColumn, Binning, PanelRows};
use super::candidates::Candidates;
use super::histogram::{Cells, Histogram};
use super::sums::Sums;
use super::tree_bins::{Address, TreeBins};
use crate::runtime::simd::dispatch;

/// Sparse columns have a cell or two each, so this many are ruled out together.
const SPARSE_RUN: usize = 64;

/// Which bins of values go where.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Division {
    /// This bin and the lower ones go left.
    UpTo(usize),
    /// These rising bins go one way, and all others the other.
    Listed(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct BinSplit {
    pub(super) gain: f64,
    pub(super) column: Address,
    pub(super) division: Division,
    pub(super) missing_left: bool,
    /// Where the levels go that are unseen, or not listed.
    pub(super) others_left: bool,
    pub(super) left: Sums,
}

/// One column's sums in a node, with a cell for each of some bins but the last.
#[derive(Clone, Copy)]
struct ColumnSums<'a> {
    address: Address,
    cells: Cells<'a>,
    /// Rising. Bins that have none of the node's rows may be left out.
    bins: &'a [u8],
}

static ALL_BINS: [u8; 256] = {
    let (mut bins, mut bin) = ([0; 256], 0);
    while bin < 256 {
        (bins[bin], bin) = (bin as u8, bin + 1);
    }
    bins
};

/// The search in one node.
pub(super) struct Search<'a> {
    pub(super) tables: TreeBins<'a>,
    pub(super) scorer: Scorer,
    pub(super) candidates: &'a Candidates,
    pub(super) bounds: Bounds,
    /// By column of the table. Empty if none is monotone.
    pub(super) directions: &'a [f64],
    /// The squared deviations of the rows' gradients from their mean, in the tree's units.
    pub(super) spread: f64,
}

/// The better of two splits. Among equal gains, that of the first column wins.
pub(super) fn better(
    tables: TreeBins<'_>,
    best: Option<BinSplit>,
    other: Option<BinSplit>,
) -> Option<BinSplit> {
    let (Some(one), Some(two)) = (&best, &other) else { return best.or(other) };
    let place = |split: &BinSplit| (tables.column(split.column).column, split.column);
    match one.gain.total_cmp(&two.gain).then_with(|| place(two).cmp(&place(one))) {
        Ordering::Less => other,
        _ => best,
    }
}

impl Search<'_> {
    /// The best split among the columns of a panel.
    pub(super) fn in_panel(&self, panel: Address, histogram: &Histogram) -> Option<BinSplit> {
        dispatch!(self.tables.set, _ => self.scan_panel(panel, histogram))
    }

    #[inline(always)]
    fn scan_panel(&self, address: Address, histogram: &Histogram) -> Option<BinSplit> {
        let panel = self.tables.panel(address);
        let (mut best, mut least) = (None, self.scorer.min_gain().next_up());
        for spans in panel.spans.chunks(SPARSE_RUN) {
            let cells = spans[0].cells().start..spans[spans.len() - 1].cells().end;
            if matches!(panel.rows, PanelRows::Sparse { .. })
                && !self.may_reach(histogram.cells(cells), Sums::default(), least)
                && !spans.iter().any(|span| span.has_missing)
            {
                continue;
            }
            for &span in spans {
                let address = Address { index: span.index as usize, ..address };
                let column = self.tables.column(address);
                if span.n_cells == 0 || !self.candidates.has(column.column) {
                    continue;
                }
                let (cells, bins) = (histogram.cells(span.cells()), &ALL_BINS[..span.n_bins()]);
                self.improve(ColumnSums { address, cells, bins }, &mut best, &mut least);
            }
        }
        best
    }

    /// Replaces the `best` split if the column has a better one. None gains less than `least`.
    #[inline(always)]
    fn improve(&self, sums: ColumnSums<'_>, best: &mut Option<BinSplit>, least: &mut f64) {
        let found = match &self.tables.column(sums.address).binning {
            Binning::Levels(_) => self.among_subsets(sums, *least),
            _ => self.among_thresholds(sums, *least),
        };
        if let Some(split) = found {
            *least = split.gain;
            *best = better(self.tables, best.take(), Some(split));
        }
    }

    fn monotone(&self, column: &BinnedColumn) -> Option<Monotone> {
        let direction = self.directions.get(column.column).copied().unwrap_or(0.0);
        (direction != 0.0 || self.bounds != Bounds::NONE)
            .then_some(Monotone { bounds: self.bounds, direction })
    }

    /// Whether any of the cells, with `extra` on its left too, gains `least` when unconstrained.
    /// Nearly all columns end here, in a loop of vector code.
    #[inline(always)]
    fn may_reach(&self, cells: Cells<'_>, extra: Sums, least: f64) -> bool {
        let scorer = self.scorer;
        let mut n_reaching = 0u64;
        if scorer.units.are_compact {
            for left in cells.iter().map(|own| own + extra) {
                n_reaching += u64::from(scorer.may_gain(left, left.small_gradient(), least));
            }
        } else {
            for left in cells.iter().map(|own| own + extra) {
                n_reaching += u64::from(scorer.may_gain(left, left.gradient(), least));
            }
        }
        n_reaching > 0
    }

    /// The first of the best cells, if it gains at least `least`.
    #[inline(always)]
    fn best_cell(
        &self,
        cells: Cells<'_>,
        extra: Sums,
        monotone: Option<Monotone>,
        least: f64,
    ) -> Option<(usize, f64)> {
        if !self.may_reach(cells, extra, least) {
            return None;
        }
        let scorer = self.scorer;
        // Gains that are not negative sort as their bits do, and a maximum of integers is vectorised.
        let mut gains = [0i64; 256];
        let gains = &mut gains[..cells.len()];
        let pairs = gains.iter_mut().zip(cells.iter());
        if monotone.is_some() {
            for (gain, left) in pairs {
                *gain = scorer.gain(left + extra, monotone).to_bits() as i64;
            }
        } else {
            for (gain, left) in pairs {
                *gain = scorer.gain(left + extra, None).to_bits() as i64;
            }
        }
        let max = gains.iter().fold(0, |max, &gain| gain.max(max));
        let best = Some(f64::from_bits(max as u64)).filter(|&gain| gain >= least)?;
        Some((gains.iter().position(|&gain| gain == max)?, best))
    }

    /// Among equal gains, missing values go right, and the threshold is the lowest.
    #[inline(always)]
    fn among_thresholds(&self, sums: ColumnSums<'_>, least: f64) -> Option<BinSplit> {
        let ColumnSums { address, cells, bins } = sums;
        let (column, none) = (self.tables.column(address), Sums::default());
        let monotone = self.monotone(column);
        let has_missing = usize::from(bins[cells.len()]) == column.n_bins();
        let missing =
            if has_missing { self.scorer.total - cells.get(cells.len() - 1) } else { none };
        let mut best: Option<(usize, f64, Sums)> = None;
        for extra in [none, missing].into_iter().take(1 + usize::from(missing != none)) {
            // The missing values alone on the left would be the mirror of a split that has been tried.
            let is_mirror = |&left: &Sums| extra != none && left == none;
            let first = cells.iter().take_while(is_mirror).count();
            let least = best.map_or(least, |(_, gain, _)| gain.next_up());
            if let Some((cell, gain)) =
                self.best_cell(cells.starting_at(first), extra, monotone, least)
            {
                best = Some((first + cell, gain, extra));
            }
        }
        let (cell, gain, extra) = best?;
        let left = cells.get(cell) + extra;
        let others_left = self.scorer.is_heavier(left);
        let n_equal =
            cells.starting_at(cell).iter().take_while(|&next| next + extra == left).count();
        Some(BinSplit {
            gain,
            column: address,
            division: Division::UpTo(bin_in_gap(
                column,
                bins[cell].into(),
                bins[cell + n_equal].into(),
            )),
            missing_left: if missing == none { others_left } else { extra != none },
            others_left,
            left,
        })
    }
}

/// The last bin to go left, where the node has rows in `low` and in `high` and none between.
fn bin_in_gap(column: &BinnedColumn, low: usize, high: usize) -> usize {
    match &column.binning {
        // Only missing values are on the right.
        _ if high >= column.n_bins() => column.n_bins() - 1,
        Binning::Numbers(cuts) | Binning::Ordered(cuts) => cuts.last_below_middle(low, high),
        _ => (low + high - 1) / 2,
    }
}
