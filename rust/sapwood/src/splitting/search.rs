//! Searches a node's columns: a screen where one suits, and the sweep otherwise.

use fearless_simd::Simd;

use super::finalists::{Choice, Finalists};
use super::keys::{KeyBatch, Missing, Settings};
use super::node::{ClassRun, NodeView};
use super::screen::{
    Binary, Buckets, Counts, Histogram, MAX_CLASSES, Moments, Pairs, Rounded, Scores, Shortlist,
};
use super::sweep::Sweep;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::WIDTH;
use crate::training::Criterion;

/// With more survivors in a keyed column, one sweep over them is faster.
const MAX_TO_SCORE_SINGLY: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Pairs,
    Moments,
    Binary,
    Counts,
    Sweep,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(crate) struct Search {
    batch: KeyBatch,
    pairs: Pairs,
    buckets: Buckets,
    moments: Moments,
    binary: Binary,
    counts: Counts,
    shortlist: Shortlist,
    sweep: Sweep,
    rounded_runs: Vec<ClassRun>,
    pub(crate) finalists: Finalists,
}

impl Search {
    /// Searches `columns`, leaving the result in `finalists`. Returns whether any column varies.
    /// `has_rivals` says that the result will be merged with that of other columns.
    #[inline(always)]
    pub(crate) fn run<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        columns: &[u32],
        settings: &Settings<'_>,
        has_rivals: bool,
    ) -> bool {
        if node.samples.has_whole_weights() {
            return self.search(simd, node, None, columns, settings, has_rivals);
        }
        let (node, mut runs) = (*node, std::mem::take(&mut self.rounded_runs));
        // A separate copy, which keeps the usual one small.
        let varies = dispatch!(node.training.control.instruction_set(), simd => {
            let rounded = Rounded::new(simd, &node, &mut runs);
            self.search(simd, &node, Some(&rounded), columns, settings, has_rivals)
        });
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
        has_rivals: bool,
    ) -> bool {
        self.finalists.choices.clear();
        let (min_leaf, whole) = (settings.min_leaf, rounded.map_or(node, |rounded| &rounded.node));
        // Scratch space stays within a few keys for each row.
        let batch_size =
            if node.samples.len > (node.training.features.n_rows() / 8).max(512) { 8 } else { 32 };
        let mut method = None;
        // The grower reports a cancellation; one large node must not delay it.
        for part in columns.chunks(batch_size).take_while(|_| node.training.control.check().is_ok())
        {
            self.batch.load(simd, node, part, settings);
            if self.batch.keyed.is_empty() {
                continue;
            }
            if method.is_none() {
                method = Some(self.prepare(simd, node, rounded, min_leaf));
            }
            let Self { batch, shortlist, buckets, .. } = self;
            shortlist.survivors.clear();
            match method {
                Some(Method::Pairs) => self.pairs.screen(simd, whole, batch, shortlist),
                Some(Method::Moments) => {
                    buckets.screen(simd, &mut self.moments, whole, batch, min_leaf, shortlist)
                }
                Some(Method::Binary) => {
                    buckets.screen(simd, &mut self.binary, whole, batch, min_leaf, shortlist)
                }
                Some(Method::Counts) => {
                    buckets.screen(simd, &mut self.counts, whole, batch, min_leaf, shortlist)
                }
                _ => {
                    for index in 0..batch.keyed.len() {
                        self.sweep_column(*node, index, i32::MIN..=i32::MAX, min_leaf);
                    }
                    continue;
                }
            }
            shortlist.settle();
            match shortlist.survivors[..] {
                [only] if columns.len() <= batch_size && !has_rivals => {
                    let keyed = batch.keyed[only.slot as usize];
                    self.finalists.choices.push(Choice { keyed, cut: only.cut, gain: f64::NAN });
                }
                _ => self.confirm(simd, node, min_leaf),
            }
        }
        method.is_some()
    }

    #[inline(always)]
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        exact: &NodeView<'_>,
        rounded: Option<&Rounded<'_>>,
        min_leaf: usize,
    ) -> Method {
        let node = rounded.map_or(exact, |rounded| &rounded.node);
        let is_quadratic = node.training.criterion != Criterion::Entropy;
        // The fixed-point scale assumes that the mean is the centre of the residuals. It is not
        // when the target varies only in its last digits.
        let is_centred = node.tree_impurity() > 1e-24 * node.weight * node.mean * node.mean;
        let swept = (Method::Sweep, Scores::default());
        let (method, scores) = match node.runs.len() {
            _ if !(is_quadratic & is_centred & rounded.is_none_or(Rounded::is_precise)) => swept,
            _ if Pairs::suits(node) => (Method::Pairs, self.pairs.prepare(simd, node, min_leaf)),
            _ if node.samples.len <= WIDTH => swept,
            0 => (Method::Moments, self.moments.prepare(simd, node, min_leaf)),
            _ if Binary::suits(node, min_leaf) => {
                (Method::Binary, self.binary.prepare(simd, node, min_leaf))
            }
            1..=MAX_CLASSES => (Method::Counts, self.counts.prepare(simd, node, min_leaf)),
            _ => swept,
        };
        if method == Method::Sweep {
            self.sweep.prepare(*exact);
        }
        self.shortlist.reset(scores, rounded.map(|rounded| rounded.slack));
        method
    }

    /// Scores the survivors in float64.
    #[inline(always)]
    fn confirm<S: Simd>(&mut self, simd: S, node: &NodeView<'_>, min_leaf: usize) {
        let (survivors, mut is_prepared) = (std::mem::take(&mut self.shortlist.survivors), false);
        for group in survivors.chunk_by(|a, b| a.slot == b.slot) {
            // Nothing beats a split that leaves no impurity, as most in tiny nodes do.
            if !self.finalists.choices.is_empty()
                && self.finalists.best >= node.impurity * (1.0 - 1e-13)
            {
                break;
            }
            let index = group[0].slot as usize;
            if group.len() > MAX_TO_SCORE_SINGLY || !node.samples.has_whole_weights() {
                if !std::mem::replace(&mut is_prepared, true) {
                    self.sweep.prepare(*node);
                }
                self.sweep_column(
                    *node,
                    index,
                    group[0].cut - 1..=group[group.len() - 1].cut,
                    min_leaf,
                );
                continue;
            }
            let keyed = self.batch.keyed[index];
            for survivor in group {
                let gain = node.gain(simd, self.batch.keys(&keyed, node.samples.len), survivor.cut);
                self.finalists.offer(Choice { keyed, cut: survivor.cut, gain }, node);
            }
        }
        self.shortlist.survivors = survivors;
    }

    fn sweep_column(
        &mut self,
        node: NodeView<'_>,
        index: usize,
        window: std::ops::RangeInclusive<i32>,
        min_leaf: usize,
    ) {
        let (node, keyed) = (&node, self.batch.keyed[index]);
        let window = keyed.lowest.max(*window.start())..=keyed.highest.min(*window.end());
        let keys = self.batch.keys(&keyed, node.samples.len);
        self.sweep.run(node, keys, window, min_leaf, |cut, gain| {
            self.finalists.offer(Choice { keyed, cut, gain }, node)
        });
    }

    /// Makes sure that the chosen keyed column is loaded, and updates `choice` to where it is.
    /// `is_current` says that the last [`Self::run`] was on this node.
    #[inline(always)]
    pub(crate) fn load<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        choice: &mut Choice,
        settings: &Settings<'_>,
        is_current: bool,
    ) {
        if is_current && self.batch.holds(&choice.keyed) {
            return;
        }
        let (batch, node, column) = (&mut self.batch, *node, choice.keyed.column);
        simd.vectorize(
            #[inline(always)]
            move || batch.load(simd, &node, &[column], settings),
        );
        choice.keyed = self.batch.keyed[usize::from(choice.keyed.missing == Missing::Lowest)];
    }

    #[inline(always)]
    pub(crate) fn keys(&self, choice: &Choice, n_samples: usize) -> &[i32] {
        self.batch.keys(&choice.keyed, n_samples)
    }
}
