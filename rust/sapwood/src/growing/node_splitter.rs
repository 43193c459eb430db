//! Splits one node: draws its columns, searches them, and partitions its samples.

use fearless_simd::{Simd, i32x8, prelude::*};

use super::applied::{AppliedSplit, Boundary, Question, is_heavier, missing_left};
use super::column_draw::ColumnDraw;
use super::plan::Plan;
use crate::runtime::parallel;
use crate::runtime::vector;
use crate::splitting::{
    Choice, Finalists, Missing, NodeView, Rivals, Search, SparseScreen, position,
};
use crate::training::{Samples, SparseRanks};

/// A smaller node is searched faster than its columns can be handed to other threads.
const MIN_FOR_PARALLEL_SEARCH: usize = 1 << 14;

/// The scratch space of one thread.
#[derive(Default)]
pub(super) struct NodeSplitter {
    search: Search,
    sparse: SparseScreen,
    pub(super) columns: ColumnDraw,
    right: Vec<i32>,
    /// The levels of the last [`Question::Levels`].
    pub(super) levels: Vec<u32>,
}

impl NodeSplitter {
    /// The best split, with its keys loaded.
    #[inline(always)]
    pub(super) fn choose<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan<'_>,
        node: &NodeView<'_>,
        seed: u64,
    ) -> Option<Choice> {
        if let Some(entries) = plan.training.ranks.sparse() {
            return self.choose_among_entries(plan, entries, *node, seed);
        }
        let is_top = plan.limits.max_features.is_none()
            && node.samples.len >= (plan.root_size / 3).max(MIN_FOR_PARALLEL_SEARCH);
        let mut choice = if is_top {
            search_in_parallel(plan, &{ *node })
        } else {
            self.draw_and_search(simd, plan, node, seed)
        }?;
        if is_top || !self.search.holds(&choice) {
            choice = self.search.load(*node, choice, &plan.settings());
        }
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
        let mut columns = self.columns.first(plan, seed);
        while !self.search.run(simd, node, columns, &plan.settings()) {
            columns = self.columns.another()?;
        }
        self.search.finalists.winner(node.impurity)
    }

    /// As [`Self::choose`], for a sparse table. The same columns are drawn.
    #[inline(never)]
    fn choose_among_entries(
        &mut self,
        plan: &Plan<'_>,
        entries: &SparseRanks,
        node: NodeView<'_>,
        seed: u64,
    ) -> Option<Choice> {
        let Self { search, sparse, columns, .. } = self;
        let settings = &plan.settings();
        let others_vary = sparse.run(entries, node, columns.first(plan, seed), settings.min_leaf);
        if !(search.run_apart(node, &sparse.contenders, settings, Rivals::None) | others_vary) {
            sparse.visit(entries, node);
            loop {
                let another = columns.another()?;
                if sparse.may_vary(entries, another[0])
                    && search.run_apart(node, another, settings, Rivals::None)
                {
                    break;
                }
            }
        }
        let choice = search.finalists.winner(node.impurity)?;
        Some(if search.holds(&choice) { choice } else { search.load(node, choice, settings) })
    }

    /// The chosen split in terms of values.
    #[inline(always)]
    pub(super) fn describe<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        choice: &Choice,
    ) -> AppliedSplit {
        let Choice { keyed, cut } = *choice;
        let n = node.samples.len;
        let keys = self.search.keys(choice, n);
        let mut low = i32x8::splat(simd, i32::MIN);
        let mut high = i32x8::splat(simd, i32::MAX);
        let mut counts = i32x8::splat(simd, 0);
        let mut n_left = 0;
        for at in vector::starts(n) {
            let chunk = vector::load(simd, keys, at);
            let is_left = chunk.simd_lt(cut);
            low = is_left.select(low.max(chunk), low);
            high = is_left.select(high, high.min(chunk));
            let is_left = is_left & vector::before(simd, at, n);
            n_left += is_left.to_bitmask().count_ones() as usize;
            counts += vector::keep(is_left, vector::load(simd, node.samples.counts(), at));
        }
        let weight_left = if node.samples.has_whole_weights() {
            f64::from(counts.reduce_sum())
        } else {
            node.samples.real_weight(
                simd,
                #[inline(always)]
                |at| vector::load(simd, keys, at).simd_lt(cut),
            )
        };
        let (low, high) = (low.reduce_max(), high.reduce_min());
        let boundary = match keyed.missing {
            Missing::Highest if high == keyed.max => Boundary::AboveAll,
            Missing::Lowest if low == keyed.min => Boundary::BelowAll,
            _ => Boundary::Between([low, high]),
        };
        let rows = node.samples.rows();
        let column = keyed.column as usize;
        let ranked = node.training.ranks.column(column);
        let question = boundary.question(
            keyed.kind,
            ranked,
            #[inline(always)]
            |[low, high]| [rows[position(simd, keys, low)], rows[position(simd, keys, high)]],
        );
        let heavier_left = is_heavier(weight_left, node.weight);
        let mut missing_left = missing_left(keyed.missing, heavier_left);
        if let Question::Levels = question {
            let level = |(&row, &key): (&i32, &i32)| {
                (ranked.rank(row as usize), (key < cut) != heavier_left)
            };
            distinct_sorted(rows[..n].iter().zip(keys).map(level), &mut self.levels);
            // Here missing is the last level, and it is listed if it goes to the lighter child.
            missing_left ^=
                self.levels.pop_if(|level| *level as usize == ranked.n_levels).is_some();
        }
        let impurity = node.tree_impurity();
        AppliedSplit { column, question, missing_left, heavier_left, n_left, impurity }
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

/// For the top of a single tree, where there are not yet subtrees to share out. The groups of
/// columns are fixed, so the result does not depend on the number of threads.
fn search_in_parallel(plan: &Plan<'_>, node: &NodeView<'_>) -> Option<Choice> {
    let groups = plan.columns.chunks(plan.columns.len().div_ceil(8).min(8));
    let groups = parallel::map_with(groups, Search::default, |search, columns| {
        search.run_apart(*node, columns, &plan.settings(), Rivals::Elsewhere);
        Ok(std::mem::take(&mut search.finalists))
    });
    let groups: Vec<Finalists> = groups.expect("no search fails");
    let mut all = Finalists::default();
    groups.iter().for_each(|group| all.merge(group, node.impurity));
    all.winner(node.impurity)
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
