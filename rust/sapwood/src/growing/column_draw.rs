//! The columns that one node searches.

use rand_xoshiro::SplitMix64;

use super::plan::Plan;
use crate::runtime::random::Stream;
use crate::splitting::ColumnOrder;

/// Draws without replacement. Each node's draws are undone afterwards, so that its columns depend
/// on its seed alone, whichever nodes came before.
pub(super) struct ColumnDraw {
    shuffled: Vec<u32>,
    /// So many columns stay at the front, and every node searches them besides those it draws.
    n_fixed: usize,
    /// For each draw so far, the position that it came from.
    swaps: Vec<u32>,
    stream: Stream<SplitMix64>,
}

impl Default for ColumnDraw {
    fn default() -> Self {
        Self { shuffled: Vec::new(), n_fixed: 0, swaps: Vec::new(), stream: Stream::short(0) }
    }
}

impl ColumnDraw {
    pub(super) fn start_tree(&mut self, plan: &Plan<'_>) {
        self.shuffled.clear();
        // Each order of levels serves as a column would. If one column has most of them, nearly
        // any draw from them all would include it.
        let is_fixed = |column: &&u32| {
            plan.limits.max_features.is_some()
                && ColumnOrder::find(plan.orders, **column).len() >= 2 * plan.columns.len()
        };
        self.shuffled.extend(plan.columns.iter().filter(is_fixed));
        self.n_fixed = self.shuffled.len();
        self.shuffled.extend(plan.columns.iter().filter(|column| !is_fixed(column)));
        self.swaps.clear();
    }

    /// The columns of the node with this seed.
    #[inline(always)]
    pub(super) fn first(&mut self, plan: &Plan<'_>, seed: u64) -> &[u32] {
        for (draw, &other) in self.swaps.iter().enumerate().rev() {
            self.shuffled.swap(self.n_fixed + draw, other as usize);
        }
        self.swaps.clear();
        let Some(n_columns) = plan.limits.max_features else { return &self.shuffled };
        self.stream = Stream::short(seed);
        let end = (self.n_fixed + n_columns).min(self.shuffled.len());
        (self.n_fixed..end).for_each(|position| self.draw(position));
        &self.shuffled[..end]
    }

    /// One more column, for a node in which all so far were constant, as in scikit-learn.
    #[inline(always)]
    pub(super) fn another(&mut self) -> Option<&[u32]> {
        let position = self.n_fixed + self.swaps.len();
        (1..self.shuffled.len()).contains(&position).then(|| {
            self.draw(position);
            &self.shuffled[position..=position]
        })
    }

    #[inline(always)]
    fn draw(&mut self, position: usize) {
        let other = position + self.stream.below(self.shuffled.len() - position);
        self.shuffled.swap(position, other);
        self.swaps.push(other as u32);
    }
}
