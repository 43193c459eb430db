//! Searches a node's columns: a screen where one suits, and the sweep otherwise.

use std::ops::RangeInclusive;

use fearless_simd::Simd;

use super::finalists::{Choice, Finalists};
use super::keys::{KeyBatch, KeyedColumn, Settings};
use super::node::{ClassRun, NodeTarget, NodeView};
use super::screen::{HistogramKind, Histograms, Pairs, Rounded, Scores, Shortlist};
use super::sweep::Sweep;
use crate::Shortcut;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::WIDTH;

/// With more survivors in a keyed column, one sweep over them is faster.
const MAX_TO_SCORE_SINGLY: usize = 12;
/// A gain this near the impurity is perfect but for rounding, and well within a tie of any better.
const PERFECT: f64 = 1.0 - 1e-13;
/// A target whose variance is a smaller share of its squared mean varies only in its last digits.
/// The rounded mean is then not the centre of the residuals, as fixed-point scales assume.
const MIN_RELATIVE_VARIANCE: f64 = 1e-24;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Pairs,
    Buckets(HistogramKind),
    Sweep,
}

/// Whether the result of a search will be compared with that of other columns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rivals {
    None,
    Elsewhere,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct Search {
    batch: KeyBatch,
    pairs: Pairs,
    histograms: Histograms,
    shortlist: Shortlist,
    sweep: Sweep,
    rounded_runs: Vec<ClassRun>,
    pub(crate) finalists: Finalists,
}

impl Search {
    /// Searches `columns`, leaving the result in `finalists`. Returns whether any column varies.
    #[inline(always)]
    pub(crate) fn run<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        columns: &[u32],
        settings: &Settings<'_>,
    ) -> bool {
        if node.samples.has_whole_weights() {
            return self.search(simd, node, None, columns, settings, Rivals::None);
        }
        self.run_apart(*node, columns, settings, Rivals::None)
    }

    /// As [`Self::run`], for any case. It is compiled apart, which keeps the usual copy small.
    #[inline(never)]
    pub(crate) fn run_apart(
        &mut self,
        node: NodeView<'_>,
        columns: &[u32],
        settings: &Settings<'_>,
        rivals: Rivals,
    ) -> bool {
        let set = node.training.control.instruction_set();
        dispatch!(set, simd => self.round_and_search(simd, &node, columns, settings, rivals))
    }

    #[inline(always)]
    fn round_and_search<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        columns: &[u32],
        settings: &Settings<'_>,
        rivals: Rivals,
    ) -> bool {
        let mut runs = std::mem::take(&mut self.rounded_runs);
        let rounded = if node.samples.has_whole_weights() {
            None
        } else {
            Some(Rounded::new(simd, node, &mut runs))
        };
        let varies = self.search(simd, node, rounded.as_ref(), columns, settings, rivals);
        self.rounded_runs = runs;
        varies
    }

    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        rounded: Option<&Rounded<'_>>,
        columns: &[u32],
        settings: &Settings<'_>,
        rivals: Rivals,
    ) -> bool {
        self.finalists.clear();
        let min_leaf = settings.min_leaf;
        let whole = rounded.map_or(node, |rounded| &rounded.node);
        // Scratch space stays within a few keys for each row.
        let is_large = node.samples.len > (node.training.features.n_rows() / 8).max(512);
        let batch_size = if is_large { 8 } else { 32 };
        let mut prepared = None;
        // The grower reports a cancellation; one large node must not delay it.
        for part in columns.chunks(batch_size).take_while(|_| node.training.control.check().is_ok())
        {
            self.batch.load(simd, node, part, settings);
            if self.batch.keyed.is_empty() {
                continue;
            }
            let method = match prepared {
                Some(method) => method,
                None => *prepared.insert(self.prepare(simd, node, rounded, min_leaf)),
            };
            let Self { batch, shortlist, .. } = self;
            shortlist.survivors.clear();
            match method {
                Method::Pairs => self.pairs.screen(simd, whole, batch, shortlist),
                Method::Buckets(kind) => {
                    self.histograms.screen(kind, *whole, batch, min_leaf, shortlist)
                }
                Method::Sweep => {
                    for slot in 0..batch.keyed.len() {
                        self.sweep_column(*node, slot, i32::MIN..=i32::MAX, min_leaf);
                    }
                    continue;
                }
            }
            shortlist.settle();
            match shortlist.survivors[..] {
                [only] if columns.len() <= batch_size && rivals == Rivals::None => {
                    let keyed = batch.keyed[only.slot as usize];
                    self.finalists.offer_unopposed(Choice { keyed, cut: only.cut });
                }
                _ => self.confirm(simd, node, min_leaf),
            }
        }
        prepared.is_some()
    }

    /// Chooses the method for a node, and readies it.
    #[inline(always)]
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        exact: &NodeView<'_>,
        rounded: Option<&Rounded<'_>>,
        min_leaf: usize,
    ) -> Method {
        let node = rounded.map_or(exact, |rounded| &rounded.node);
        let control = node.training.control;
        let is_centred = match node.target {
            NodeTarget::Regression(centre) => {
                node.tree_impurity() > MIN_RELATIVE_VARIANCE * node.weight * centre.mean.powi(2)
            }
            _ => true,
        };
        let screen = if !(is_centred & rounded.is_none_or(Rounded::is_precise)) {
            None
        } else if Pairs::suits(node) & control.takes(Shortcut::Pairs) {
            Some((Method::Pairs, self.pairs.prepare(simd, node, min_leaf)))
        } else if node.samples.len > WIDTH && control.takes(Shortcut::Buckets) {
            self.histograms
                .prepare(*node, min_leaf)
                .map(|(kind, scores)| (Method::Buckets(kind), scores))
        } else {
            None
        };
        let (method, scores) = screen.unwrap_or((Method::Sweep, Scores::default()));
        if method == Method::Sweep {
            self.sweep.prepare(*exact);
        }
        self.shortlist.reset(scores, rounded.map(|rounded| rounded.slack));
        method
    }

    /// Scores the survivors in float64.
    #[inline(always)]
    fn confirm<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, min_leaf: usize) {
        let survivors = std::mem::take(&mut self.shortlist.survivors);
        let mut is_prepared = false;
        for group in survivors.chunk_by(|a, b| a.slot == b.slot) {
            // Nothing beats a split that leaves no impurity, as most in tiny nodes do.
            if self.finalists.best_gain().is_some_and(|gain| gain >= PERFECT * node.impurity) {
                break;
            }
            let slot = group[0].slot as usize;
            if group.len() > MAX_TO_SCORE_SINGLY || !node.samples.has_whole_weights() {
                if !std::mem::replace(&mut is_prepared, true) {
                    self.sweep.prepare(*node);
                }
                let window = group[0].cut - 1..=group[group.len() - 1].cut;
                self.sweep_column(*node, slot, window, min_leaf);
                continue;
            }
            let keyed = self.batch.keyed[slot];
            for survivor in group {
                let gain = node.gain(simd, self.batch.keys(&keyed, node.samples.len), survivor.cut);
                self.finalists.offer(Choice { keyed, cut: survivor.cut }, gain, node.impurity);
            }
        }
        self.shortlist.survivors = survivors;
    }

    fn sweep_column(
        &mut self,
        node: NodeView<'_>,
        slot: usize,
        window: RangeInclusive<i32>,
        min_leaf: usize,
    ) {
        let keyed = self.batch.keyed[slot];
        let window = keyed.min.max(*window.start())..=keyed.max.min(*window.end());
        let keys = self.batch.keys(&keyed, node.samples.len);
        self.sweep.run(&node, keys, window, min_leaf, |cut, gain| {
            self.finalists.offer(Choice { keyed, cut }, gain, node.impurity);
        });
    }

    /// Whether the keys of a choice from the last [`Self::run`] are still loaded.
    #[inline(always)]
    pub(crate) fn holds(&self, choice: &Choice) -> bool {
        self.batch.holds(&choice.keyed)
    }

    /// Loads the keys of the chosen column, and returns the choice with their new place.
    #[inline(never)]
    pub(crate) fn load(
        &mut self,
        node: NodeView<'_>,
        choice: Choice,
        settings: &Settings<'_>,
    ) -> Choice {
        let set = node.training.control.instruction_set();
        dispatch!(set, simd => self.batch.load(simd, &node, &[choice.keyed.column], settings));
        let is_chosen = |keyed: &&KeyedColumn| {
            (keyed.kind, keyed.missing) == (choice.keyed.kind, choice.keyed.missing)
        };
        let keyed =
            *self.batch.keyed.iter().find(is_chosen).expect("a column always gives the same keys");
        Choice { keyed, ..choice }
    }

    #[inline(always)]
    pub(crate) fn keys(&self, choice: &Choice, n_samples: usize) -> &[i32] {
        self.batch.keys(&choice.keyed, n_samples)
    }
}
