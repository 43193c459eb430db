//! Finds the best split of one node.
//!
//! [`keys`] turns each candidate column into integer keys. With a quadratic
//! criterion, a screen ([`pairs`] or [`buckets`]) rules out nearly every threshold, and float64
//! decides among the rest. Otherwise [`sweep`] scores them all. Both ways give the same split.

mod binary;
mod bins;
mod buckets;
mod counts;
mod keys;
mod levels;
mod moments;
mod node;
mod pairs;
mod radix;
mod rounded;
mod shortlist;
mod sweep;

use fearless_simd::Simd;

use self::binary::Binary;
use self::buckets::{Buckets, Histogram};
use self::counts::Counts;
use self::keys::Lanes;
pub(super) use self::keys::{Keys, Lane, Missing, position};
pub(super) use self::levels::LevelSorter;
use self::moments::Moments;
pub(super) use self::node::{NodeView, Run};
use self::pairs::Pairs;
use self::rounded::Rounded;
pub(super) use self::rounded::most_count;
use self::shortlist::{Scores, Shortlist};
use self::sweep::Sweep;
use super::structure::LevelOrder;
use super::training::Criterion;
use super::vector::WIDTH;
use crate::runtime::simd::dispatch;

/// Rounding each weighted residual by at most 1/2 moves any score by at most 1/2, since a gain is
/// a projection of the residuals. The rest covers `f32` subtraction of the rounded mean.
const ROUNDING_ERROR: f32 = 0.51;

/// With more survivors in a lane, one sweep over them is faster.
const MOST_TO_SCORE_SINGLY: usize = 12;

pub(super) struct Settings<'a> {
    pub(super) min_leaf: usize,
    /// The tree's own orders of levels. A column with none is ordered anew in every node.
    pub(super) orders: &'a [LevelOrder],
    pub(super) root_size: usize,
}

impl Settings<'_> {
    /// Whether a node has enough rows for each level to order them by its own means.
    #[inline(always)]
    fn reorders(&self, n_samples: usize, n_levels: usize) -> bool {
        const ROWS_PER_LEVEL: usize = 256;
        n_samples == self.root_size || n_samples >= ROWS_PER_LEVEL * n_levels
    }
}

/// A split: keys below `cut` go left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub(super) lane: Lane,
    pub(super) cut: i32,
    /// NaN if the screen left no rival, so that it was not needed.
    gain: f64,
}

/// Splits within rounding of the best so far, in the order that breaks ties.
#[derive(Default)]
pub(super) struct Finalists {
    choices: Vec<Choice>,
    best: f64,
}

impl Finalists {
    /// Gains that differ by less than this share are tied. The second term ties gains that are
    /// all zero but for rounding.
    #[inline(always)]
    fn is_tied(gain: f64, best: f64, node: &NodeView<'_>) -> bool {
        gain >= best - 1e-9 * best - 1e-15 * node.impurity
    }

    #[inline(always)]
    fn offer(&mut self, choice: Choice, node: &NodeView<'_>) {
        // A later split that is no better can never be the first of the tied.
        if self.choices.is_empty() || choice.gain > self.best {
            if !Self::is_tied(self.best, choice.gain, node) {
                self.choices.clear();
            }
            self.best = choice.gain;
            self.choices.push(choice);
        }
    }

    /// Adds the finalists of later columns.
    pub(super) fn merge(&mut self, later: &Self, node: &NodeView<'_>) {
        later.choices.iter().for_each(|&choice| self.offer(choice, node));
    }

    #[inline(always)]
    pub(super) fn winner(&self, node: &NodeView<'_>) -> Option<Choice> {
        let wins =
            |choice: &&Choice| choice.gain.is_nan() || Self::is_tied(choice.gain, self.best, node);
        self.choices.iter().find(wins).copied()
    }
}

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
pub(super) struct Search {
    lanes: Lanes,
    pairs: Pairs,
    buckets: Buckets,
    moments: Moments,
    binary: Binary,
    counts: Counts,
    shortlist: Shortlist,
    sweep: Sweep,
    rounded_runs: Vec<Run>,
    pub(super) finalists: Finalists,
}

impl Search {
    /// Searches `columns`, leaving the result in `finalists`. Returns whether any column varies.
    /// `has_rivals` says that the result will be merged with that of other columns.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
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
        for batch in
            columns.chunks(batch_size).take_while(|_| node.training.control.check().is_ok())
        {
            self.lanes.load(simd, node, batch, settings);
            if self.lanes.lanes.is_empty() {
                continue;
            }
            if method.is_none() {
                method = Some(self.prepare(simd, node, rounded, min_leaf));
            }
            let Self { lanes, shortlist, buckets, .. } = self;
            shortlist.survivors.clear();
            match method {
                Some(Method::Pairs) => self.pairs.screen(simd, whole, lanes, shortlist),
                Some(Method::Moments) => {
                    buckets.screen(simd, &mut self.moments, whole, lanes, min_leaf, shortlist)
                }
                Some(Method::Binary) => {
                    buckets.screen(simd, &mut self.binary, whole, lanes, min_leaf, shortlist)
                }
                Some(Method::Counts) => {
                    buckets.screen(simd, &mut self.counts, whole, lanes, min_leaf, shortlist)
                }
                _ => {
                    for index in 0..lanes.lanes.len() {
                        self.sweep_lane(*node, index, i32::MIN..=i32::MAX, min_leaf);
                    }
                    continue;
                }
            }
            shortlist.settle();
            match shortlist.survivors[..] {
                [only] if columns.len() <= batch_size && !has_rivals => {
                    let lane = lanes.lanes[only.lane as usize];
                    self.finalists.choices.push(Choice { lane, cut: only.cut, gain: f64::NAN });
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
            1..=counts::MOST_CLASSES => (Method::Counts, self.counts.prepare(simd, node, min_leaf)),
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
        for group in survivors.chunk_by(|a, b| a.lane == b.lane) {
            // Nothing beats a split that leaves no impurity, as most in tiny nodes do.
            if !self.finalists.choices.is_empty()
                && self.finalists.best >= node.impurity * (1.0 - 1e-13)
            {
                break;
            }
            let index = group[0].lane as usize;
            if group.len() > MOST_TO_SCORE_SINGLY || !node.samples.has_whole_weights() {
                if !std::mem::replace(&mut is_prepared, true) {
                    self.sweep.prepare(*node);
                }
                self.sweep_lane(
                    *node,
                    index,
                    group[0].cut - 1..=group[group.len() - 1].cut,
                    min_leaf,
                );
                continue;
            }
            let lane = self.lanes.lanes[index];
            for survivor in group {
                let gain = node.gain(simd, self.lanes.keys(&lane, node.samples.len), survivor.cut);
                self.finalists.offer(Choice { lane, cut: survivor.cut, gain }, node);
            }
        }
        self.shortlist.survivors = survivors;
    }

    fn sweep_lane(
        &mut self,
        node: NodeView<'_>,
        index: usize,
        window: std::ops::RangeInclusive<i32>,
        min_leaf: usize,
    ) {
        let (node, lane) = (&node, self.lanes.lanes[index]);
        let window = lane.lowest.max(*window.start())..=lane.highest.min(*window.end());
        let keys = self.lanes.keys(&lane, node.samples.len);
        self.sweep.run(node, keys, window, min_leaf, |cut, gain| {
            self.finalists.offer(Choice { lane, cut, gain }, node)
        });
    }

    /// Makes sure that the chosen lane is loaded, and updates `choice` to where it is.
    /// `is_current` says that the last [`Self::run`] was on this node.
    #[inline(always)]
    pub(super) fn load<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        choice: &mut Choice,
        settings: &Settings<'_>,
        is_current: bool,
    ) {
        if is_current && self.lanes.holds(&choice.lane) {
            return;
        }
        let (lanes, node, column) = (&mut self.lanes, *node, choice.lane.column);
        simd.vectorize(
            #[inline(always)]
            move || lanes.load(simd, &node, &[column], settings),
        );
        choice.lane = self.lanes.lanes[usize::from(choice.lane.missing == Missing::Lowest)];
    }

    #[inline(always)]
    pub(super) fn keys(&self, choice: &Choice, n_samples: usize) -> &[i32] {
        self.lanes.keys(&choice.lane, n_samples)
    }
}
