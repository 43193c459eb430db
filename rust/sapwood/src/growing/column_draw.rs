//! The columns that one node searches.

use rand_xoshiro::SplitMix64;

use super::plan::Plan;
use crate::runtime::random::Stream;

/// Draws without replacement. Each node's draws are undone afterwards, so that its columns depend
/// on its seed alone, whichever nodes came before.
pub(super) struct ColumnDraw {
    shuffled: Vec<u32>,
    /// For each draw so far, the position that it came from.
    swaps: Vec<u32>,
    stream: Stream<SplitMix64>,
}

impl Default for ColumnDraw {
    fn default() -> Self {
        Self { shuffled: Vec::new(), swaps: Vec::new(), stream: Stream::short(0) }
    }
}

impl ColumnDraw {
    pub(super) fn start_tree(&mut self, plan: &Plan<'_>) {
        self.shuffled.clear();
        self.shuffled.extend(plan.columns);
        self.swaps.clear();
    }

    /// The columns of the node with this seed.
    #[inline(always)]
    pub(super) fn first(&mut self, plan: &Plan<'_>, seed: u64) -> &[u32] {
        for (position, &other) in self.swaps.iter().enumerate().rev() {
            self.shuffled.swap(position, other as usize);
        }
        self.swaps.clear();
        let Some(n_columns) = plan.limits.max_features else { return &self.shuffled };
        self.stream = Stream::short(seed);
        (0..n_columns).for_each(|position| self.draw(position));
        &self.shuffled[..n_columns]
    }

    /// One more column, for a node in which all so far were constant, as in scikit-learn.
    #[inline(always)]
    pub(super) fn another(&mut self) -> Option<&[u32]> {
        let position = self.swaps.len();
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
