//! Divides one node: draws its columns, searches them, and partitions its samples.

use fearless_simd::{Simd, i32x8, prelude::*};
use rayon::prelude::*;

use super::plan::Plan;
use crate::ColumnKind;
use crate::predictor::{Rule, Split};
use crate::runtime::random::Stream;
use crate::runtime::simd::dispatch;
use crate::runtime::vector;
use crate::splitting::{Choice, Finalists, KeyKind, Missing, NodeView, Search, position};
use crate::training::Samples;

/// A split that has been applied to the samples.
#[derive(Clone, Copy)]
pub(super) struct AppliedSplit {
    pub(super) split: Split<'static>,
    pub(super) n_left: usize,
    /// Of the node, in the tree's units.
    pub(super) impurity: f64,
    /// The rows whose values the threshold lies between, if it is yet to be read from them.
    pub(super) between: Option<[i32; 2]>,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(super) struct NodeSplitter {
    search: Search,
    /// The tree's columns. Draws shuffle it and are then undone, so that a node's columns depend
    /// on its seed alone, whichever nodes came before.
    shuffled_columns: Vec<u32>,
    swaps: Vec<u32>,
    right: Vec<i32>,
    /// The levels of the last [`Rule::Among`].
    pub(super) levels: Vec<u32>,
}

impl NodeSplitter {
    pub(super) fn start(&mut self, plan: &Plan<'_>) {
        self.shuffled_columns.clone_from(&plan.columns);
    }

    /// The best split, with its keys loaded.
    #[inline(always)]
    pub(super) fn choose<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan<'_>,
        node: &NodeView<'_>,
        seed: u64,
    ) -> Option<Choice> {
        let is_top = plan.limits.max_features.is_none()
            && node.samples.len >= (plan.root_size / 3).max(1 << 14);
        let mut choice = if is_top {
            search_in_parallel(plan, &{ *node })
        } else {
            self.draw_and_search(simd, plan, node, seed)
        }?;
        self.search.load(simd, node, &mut choice, &plan.settings(), !is_top);
        Some(choice)
    }

    #[inline(always)]
    fn draw_and_search<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan<'_>,
        node: &NodeView<'_>,
        seed: u64,
    ) -> Option<Choice> {
        let mut stream = Stream::short(seed);
        let (mut start, mut end) =
            (0, plan.limits.max_features.unwrap_or(self.shuffled_columns.len()));
        self.swaps.clear();
        // As in scikit-learn, if all the drawn columns are constant, draw on until one is not.
        loop {
            if plan.limits.max_features.is_some() {
                for position in start..end {
                    let other = position + stream.below(self.shuffled_columns.len() - position);
                    self.shuffled_columns.swap(position, other);
                    self.swaps.push(other as u32);
                }
            }
            let varies = self.search.run(
                simd,
                node,
                &self.shuffled_columns[start..end],
                &plan.settings(),
                false,
            );
            if varies || end == self.shuffled_columns.len() {
                break;
            }
            (start, end) = (end, end + 1);
        }
        for (position, &other) in self.swaps.iter().enumerate().rev() {
            self.shuffled_columns.swap(position, other as usize);
        }
        self.search.finalists.winner(node)
    }

    /// The chosen split in terms of values.
    #[inline(always)]
    pub(super) fn describe<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        choice: &Choice,
    ) -> AppliedSplit {
        let Choice { keyed, cut, .. } = *choice;
        let keys = self.search.keys(choice, node.samples.len);
        let (n, rows, column) = (node.samples.len, node.samples.rows(), keyed.column as usize);
        let (mut low, mut high) = (i32x8::splat(simd, i32::MIN), i32x8::splat(simd, i32::MAX));
        let (mut n_left, mut counts) = (0, i32x8::splat(simd, 0));
        for at in vector::starts(n) {
            let chunk = vector::load(simd, keys, at);
            let is_left = chunk.simd_lt(cut);
            (low, high) =
                (is_left.select(low.max(chunk), low), is_left.select(high, high.min(chunk)));
            let is_left = is_left & vector::before(simd, at, n);
            n_left += is_left.to_bitmask().count_ones() as usize;
            counts += vector::keep(is_left, vector::load(simd, node.samples.counts(), at));
        }
        let (low, high) = (low.reduce_max(), high.reduce_min());
        let weight_left = if node.samples.has_whole_weights() {
            f64::from(counts.reduce_sum())
        } else {
            node.samples.real_weight(
                simd,
                #[inline(always)]
                |at| vector::load(simd, keys, at).simd_lt(cut),
            )
        };
        let heavier_left = weight_left >= (0.5 - 1e-12) * node.weight;
        let mut missing_left = match keyed.missing {
            Missing::Absent => heavier_left,
            side => side == Missing::Lowest,
        };
        // A side that holds only gaps makes this a split on missingness.
        let fixed = match keyed.missing {
            Missing::Highest if high == keyed.highest => Some(f64::INFINITY),
            Missing::Lowest if low == keyed.lowest => Some(f64::NEG_INFINITY),
            _ => None,
        };
        let halfway = fixed.unwrap_or(f64::from(low + high) / 2.0);
        let (mut between, ranked) = (None, node.training.ranks.column(column));
        let rule = match keyed.keys {
            KeyKind::Ranks if ranked.kind == ColumnKind::Ordered => Rule::BelowLevel(halfway),
            KeyKind::Ranks if fixed.is_some() => Rule::Below(halfway),
            KeyKind::Ranks if ranked.values.is_empty() => {
                between = Some([rows[position(simd, keys, low)], rows[position(simd, keys, high)]]);
                Rule::Below(f64::NAN)
            }
            KeyKind::Ranks => {
                Rule::Below(threshold(ranked.values[low as usize], ranked.values[high as usize]))
            }
            KeyKind::TreeOrder => Rule::Before(halfway),
            KeyKind::NodeOrder => {
                let level = |(&row, &key): (&i32, &i32)| {
                    (ranked.rank(row as usize), (key < cut) != heavier_left)
                };
                distinct_sorted(rows[..n].iter().zip(keys).map(level), &mut self.levels);
                missing_left ^=
                    self.levels.pop_if(|level| *level as usize == ranked.n_levels).is_some();
                Rule::Among(&[])
            }
        };
        AppliedSplit {
            split: Split { column, rule, missing_left, heavier_left },
            n_left,
            impurity: node.tree_impurity(),
            between,
        }
    }

    #[inline(always)]
    pub(super) fn partition<S: Simd>(
        &mut self,
        simd: S,
        samples: &mut Samples,
        start: usize,
        len: usize,
        choice: &Choice,
    ) {
        let keys = self.search.keys(choice, len);
        samples.partition(simd, (start, len), keys, choice.cut, &mut self.right);
    }
}

/// Midway, with `low < threshold <= high`.
#[inline(always)]
pub(super) fn threshold(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    // Between neighbouring floats, the midpoint rounds to one of them.
    if middle > low { middle } else { high }
}

/// For the top of a single tree, where there are not yet subtrees to share out. The groups of
/// columns are fixed, so the result does not depend on the number of threads.
fn search_in_parallel(plan: &Plan<'_>, node: &NodeView<'_>) -> Option<Choice> {
    let groups: Vec<Finalists> = plan
        .columns
        .par_chunks(plan.columns.len().div_ceil(8).min(8))
        .map_init(Search::default, |search, columns| {
            dispatch!(plan.training.control.instruction_set(), simd => search.run(simd, node, columns, &plan.settings(), true));
            std::mem::take(&mut search.finalists)
        })
        .collect();
    let mut all = Finalists::default();
    groups.iter().for_each(|group| all.merge(group, node));
    all.winner(node)
}

/// Of the values that are marked. Equal values have equal marks.
fn distinct_sorted(values: impl Iterator<Item = (u32, bool)>, distinct: &mut Vec<u32>) {
    // Levels are few and repeat, so a small filter of recent ones spares nearly all of the sort.
    let mut recent = [u32::MAX; 256];
    distinct.clear();
    for (value, is_marked) in values {
        if recent[value as usize % 256] != value {
            recent[value as usize % 256] = value;
            distinct.extend(is_marked.then_some(value));
        }
    }
    distinct.sort_unstable();
    distinct.dedup();
}
