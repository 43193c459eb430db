//! Rules out most columns of a sparse table from their stored entries alone.
//!
//! One side of any split holds no zeros: it is the lowest of the negative entries, or the highest of
//! the positive ones. So a column's best gain takes time in proportion to its entries in the node. The
//! columns that come near the best go on to the usual search, which settles ties as on a dense table.

use super::node::{NodeTarget, NodeView};
use crate::training::{Places, SparseRanks};

/// Far above both a tie and the rounding of these gains, as a share of the node's impurity.
const MARGIN: f64 = 1e-6;
/// A side is found by subtraction, so one with a smaller share of the weight is too inexact.
const MIN_SHARE: f64 = 1e-5;
/// Where the impurity is a smaller share of the target's squares, subtraction loses the gains.
const MIN_IMPURITY: f64 = 1e-7;
/// Sorting an entry that was found by row takes about as long as reading so many.
const SORT_COST: usize = 16;

/// An entry in the node, of the column at `slot` among those that are searched.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    slot: u32,
    rank: u32,
    sample: u32,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct SparseScreen {
    places: Places,
    /// By column: one more than its slot, or zero between calls.
    slots: Vec<u32>,
    /// By column: the last `visit` in which it had an entry in the node.
    last_seen: Vec<u64>,
    visit: u64,
    found: Vec<Found>,
    /// By slot: the best gain, if any split is legal. It is infinite if the entries cannot tell.
    gains: Vec<Option<f64>>,
    /// By class: its weight in the node, and in the side.
    classes: Vec<(f64, f64)>,
    /// The columns that may hold the best split, in their given order.
    pub(crate) contenders: Vec<u32>,
}

impl SparseScreen {
    /// Lists the contenders among `columns`. Returns whether any other column varies.
    #[inline(never)]
    pub(crate) fn run(
        &mut self,
        entries: &SparseRanks,
        node: NodeView<'_>,
        columns: &[u32],
        min_leaf: usize,
    ) -> bool {
        self.gains.clear();
        let mut n_entries = 0;
        for column in columns.iter().map(|&column| entries.column(column)) {
            self.gains.push(column.zero.is_none().then_some(f64::INFINITY));
            n_entries += column.n_entries as usize;
        }
        let n = node.samples.len;
        if n * (entries.entries_per_row() + SORT_COST * n_entries / entries.n_rows()) < n_entries {
            self.find_by_row(entries, &node, columns);
        } else {
            self.find_by_column(entries, &node, columns);
        }
        self.classes.resize(node.training.target.n_classes, (0.0, 0.0));
        node.target
            .runs()
            .iter()
            .for_each(|run| self.classes[run.class as usize] = (run.weight, 0.0));
        let mut side = Side::new(&node, &mut self.classes, min_leaf);
        let mut varies = false;
        for own in self.found.chunk_by(|a, b| a.slot == b.slot) {
            let slot = own[0].slot as usize;
            let Some(zero) = entries.column(columns[slot]).zero else { continue };
            varies |= own.len() < n || own[0].rank != own[n - 1].rank;
            let (negative, positive) = own.split_at(own.partition_point(|entry| entry.rank < zero));
            let gain = side.best_gain(negative.iter()).max(side.best_gain(positive.iter().rev()));
            self.gains[slot] = (gain >= 0.0).then_some(gain);
        }
        let best = self
            .gains
            .iter()
            .flatten()
            .copied()
            .filter(|gain| gain.is_finite())
            .fold(0.0, f64::max);
        let contends =
            |gain: &Option<f64>| gain.is_some_and(|gain| gain >= best - MARGIN * node.impurity);
        self.contenders.clear();
        self.contenders.extend(
            columns
                .iter()
                .zip(&self.gains)
                .filter(|(_, gain)| contends(gain))
                .map(|(&column, _)| column),
        );
        varies
    }

    fn find_by_column(&mut self, entries: &SparseRanks, node: &NodeView<'_>, columns: &[u32]) {
        let place_of = self.places.index(node.samples, entries.n_rows());
        let mut n_found = 0;
        for (slot, &column) in (0..).zip(columns) {
            let own = entries.of_column(column);
            self.found.resize(self.found.len().max(n_found + own.len()), Found::default());
            let found = &mut self.found[..];
            for entry in own {
                let (sample, is_here) = place_of(entry.index);
                found[n_found] = Found { slot, rank: entry.rank, sample: sample as u32 };
                n_found += usize::from(is_here);
            }
        }
        self.found.truncate(n_found);
    }

    fn find_by_row(&mut self, entries: &SparseRanks, node: &NodeView<'_>, columns: &[u32]) {
        self.slots.resize(node.training.features.n_columns(), 0);
        (1..).zip(columns).for_each(|(slot, &column)| self.slots[column as usize] = slot);
        self.found.clear();
        for (sample, &row) in (0..).zip(&node.samples.rows()[..node.samples.len]) {
            for entry in entries.of_row(row) {
                if let Some(slot) = self.slots[entry.index as usize].checked_sub(1) {
                    self.found.push(Found { slot, rank: entry.rank, sample });
                }
            }
        }
        columns.iter().for_each(|&column| self.slots[column as usize] = 0);
        self.found.sort_unstable();
    }

    /// Notes which columns have entries in a node, for [`Self::may_vary`].
    pub(crate) fn visit(&mut self, entries: &SparseRanks, node: NodeView<'_>) {
        self.last_seen.resize(node.training.features.n_columns(), 0);
        self.visit += 1;
        for &row in &node.samples.rows()[..node.samples.len] {
            entries
                .of_row(row)
                .iter()
                .for_each(|entry| self.last_seen[entry.index as usize] = self.visit);
        }
    }

    #[inline]
    pub(crate) fn may_vary(&self, entries: &SparseRanks, column: u32) -> bool {
        self.last_seen[column as usize] == self.visit || entries.column(column).zero.is_none()
    }
}

/// Some entries on one side of a split, against all the node's other samples.
struct Side<'a> {
    node: &'a NodeView<'a>,
    classes: &'a mut [(f64, f64)],
    min_leaf: usize,
    /// The sum of the classes' terms in the whole node.
    node_terms: f64,
    is_precise: bool,
}

impl<'a> Side<'a> {
    fn new(node: &'a NodeView<'a>, classes: &'a mut [(f64, f64)], min_leaf: usize) -> Self {
        let squares = match node.target {
            NodeTarget::Regression(centre) => MIN_IMPURITY * node.weight * centre.mean.powi(2),
            _ => 1e3 * node.weight,
        };
        let is_precise = node.tree_impurity() > MIN_IMPURITY * squares;
        let mut side = Self { node, classes, min_leaf, node_terms: 0.0, is_precise };
        side.node_terms = node.target.runs().iter().map(|run| side.term(run.weight)).sum();
        side
    }

    #[inline(always)]
    fn term(&self, weight: f64) -> f64 {
        if self.node.uses_entropy() { self.node.entropy_term(weight) } else { weight * weight }
    }

    /// Of the legal splits as `entries` join the side in turn; below zero if there is none.
    #[inline(always)]
    fn best_gain<'e>(&mut self, entries: impl Iterator<Item = &'e Found> + Clone) -> f64 {
        let NodeView { samples, target, weight: total, .. } = *self.node;
        let mut best = f64::NEG_INFINITY;
        let mut weight = 0.0;
        // The summed residual, or the classes' terms in the side and outside it.
        let (mut inside, mut outside) = (0.0, self.node_terms);
        let mut joining = entries.clone().zip(1..).peekable();
        while let Some((entry, n_rows)) = joining.next() {
            let sample = entry.sample as usize;
            let own = samples.weight(sample);
            weight += own;
            if let NodeTarget::Regression(centre) = target {
                inside += own * centre.residual(samples, sample);
            } else {
                let class = samples.classes()[sample] as usize;
                let (all, before) = self.classes[class];
                self.classes[class].1 += own;
                inside += self.term(before + own) - self.term(before);
                outside += self.term(all - before - own) - self.term(all - before);
            }
            let is_boundary = joining.peek().is_none_or(|(next, _)| next.rank != entry.rank);
            if !is_boundary || self.min_leaf > usize::min(n_rows, samples.len - n_rows) {
                continue;
            }
            let rest = total - weight;
            let gain = match target {
                _ if !self.is_precise || rest < MIN_SHARE * total => f64::INFINITY,
                NodeTarget::Regression(_) => inside * (inside / weight) * (total / rest),
                _ if self.node.uses_entropy() => {
                    self.node.impurity + inside + outside - self.term(weight) - self.term(rest)
                }
                _ => inside / weight + outside / rest - self.node_terms / total,
            };
            best = best.max(gain.max(0.0));
        }
        if !target.runs().is_empty() {
            entries.for_each(|entry| {
                self.classes[samples.classes()[entry.sample as usize] as usize].1 = 0.0
            });
        }
        best
    }
}
