//! Breaks ties between splits whose gains differ only by rounding.

use super::keys::KeyedColumn;
use super::node::NodeView;

/// A split: keys below `cut` go left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) keyed: KeyedColumn,
    pub(crate) cut: i32,
    /// NaN if the screen left no rival, so that it was not needed.
    pub(super) gain: f64,
}

/// Splits within rounding of the best so far, in the order that breaks ties.
#[derive(Default)]
pub(crate) struct Finalists {
    pub(super) choices: Vec<Choice>,
    pub(super) best: f64,
}

impl Finalists {
    /// Gains that differ by less than this share are tied. The second term ties gains that are
    /// all zero but for rounding.
    #[inline(always)]
    fn is_tied(gain: f64, best: f64, node: &NodeView<'_>) -> bool {
        gain >= best - 1e-9 * best - 1e-15 * node.impurity
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, choice: Choice, node: &NodeView<'_>) {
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
    pub(crate) fn merge(&mut self, later: &Self, node: &NodeView<'_>) {
        later.choices.iter().for_each(|&choice| self.offer(choice, node));
    }

    #[inline(always)]
    pub(crate) fn winner(&self, node: &NodeView<'_>) -> Option<Choice> {
        let wins =
            |choice: &&Choice| choice.gain.is_nan() || Self::is_tied(choice.gain, self.best, node);
        self.choices.iter().find(wins).copied()
    }
}
