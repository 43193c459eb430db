//! The record of a tree while it grows.

use super::applied::{AppliedSplit, Question};
use super::plan::Plan;
use crate::predictor::{ByNode, NodeStream, Rule, Split, Tree, threshold_between};
use crate::splitting::NodeView;
use crate::{Features, Result};

/// Thresholds wait to be read in batches of this many, while their rows are fetched.
const MAX_UNREAD: usize = 16;

/// Nodes in preorder, with the statistics that only the time of fitting needs.
#[derive(Default)]
pub(crate) struct TreeRecord {
    stream: NodeStream,
    pub(crate) impurities: ByNode<f64>,
    /// The distinct rows in each leaf.
    pub(crate) leaf_rows: Vec<u32>,
    /// For each split on a number, the greatest value on its left; for others, zero.
    pub(crate) lows: Vec<f64>,
    /// Splits whose thresholds are still to be read from two rows.
    unread: Vec<(usize, [i32; 2])>,
}

impl TreeRecord {
    pub(super) fn clear(&mut self) {
        self.stream.clear();
        self.impurities.splits.clear();
        self.impurities.leaves.clear();
        self.leaf_rows.clear();
        self.lows.clear();
        self.unread.clear();
    }

    #[inline(always)]
    pub(super) fn push_leaf(&mut self, node: &NodeView<'_>) {
        node.push_leaf(self.stream.push_leaf());
        self.impurities.leaves.push(node.tree_impurity());
        self.leaf_rows.push(node.samples.len as u32);
    }

    /// `levels` completes a [`Question::Levels`].
    #[inline(always)]
    pub(super) fn push_split(
        &mut self,
        applied: &AppliedSplit,
        levels: &[u32],
        features: &Features<'_>,
    ) {
        let AppliedSplit { column, missing_left, heavier_left, .. } = *applied;
        let (rule, low) = match applied.question {
            Question::Values(values) => (Rule::Below(threshold_between(values)), values[0]),
            Question::Rows(rows) => {
                if self.unread.len() >= MAX_UNREAD {
                    self.read_thresholds(features);
                }
                rows.iter().for_each(|&row| features.prefetch(row as usize, column));
                self.unread.push((self.lows.len(), rows));
                (Rule::Below(0.0), 0.0)
            }
            Question::Codes(cut) => (Rule::BelowLevel(cut), 0.0),
            Question::Positions { order, cut } => (Rule::Before { order, cut }, 0.0),
            Question::Levels => (Rule::Among(levels), 0.0),
        };
        self.stream.push_split(Split { column, rule, missing_left, heavier_left });
        self.impurities.splits.push(applied.impurity);
        self.lows.push(low);
    }

    fn read_thresholds(&mut self, features: &Features<'_>) {
        for (split, rows) in self.unread.drain(..) {
            let column = self.stream.columns[split] as usize;
            let values = rows.map(|row| features.get(row as usize, column));
            self.stream.cuts[split] = threshold_between(values);
            self.lows[split] = values[0];
        }
    }

    pub(super) fn append(&mut self, subtree: &Self) {
        let offset = self.impurities.splits.len();
        self.unread.extend(subtree.unread.iter().map(|&(split, rows)| (offset + split, rows)));
        self.stream.append(&subtree.stream);
        self.impurities.splits.extend(&subtree.impurities.splits);
        self.impurities.leaves.extend(&subtree.impurities.leaves);
        self.leaf_rows.extend(&subtree.leaf_rows);
        self.lows.extend(&subtree.lows);
    }

    /// The tree, with those of the plan's orders whose columns it uses.
    pub(super) fn finish(&mut self, plan: &Plan<'_>) -> Result<Tree> {
        self.read_thresholds(plan.training.features);
        let mut tree = self.stream.finish()?;
        tree.share_orders(plan.orders.iter().map(|order| &order.levels));
        Ok(tree)
    }
}
