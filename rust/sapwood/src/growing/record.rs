//! The record of a tree while it grows.

use super::node_splitter::{AppliedSplit, threshold};
use crate::predictor::{ByNode, LevelOrder, NodeStream, Rule, Split, Tree};
use crate::splitting::NodeView;
use crate::{Features, Result};

/// Nodes in preorder, with the statistics that only the time of fitting needs.
#[derive(Default)]
pub(crate) struct TreeRecord {
    stream: NodeStream,
    pub(crate) impurities: ByNode<f64>,
    /// The distinct rows in each leaf.
    pub(crate) leaf_rows: Vec<u32>,
    /// Splits whose thresholds are still to be read from two rows. They wait for a few
    /// nodes, while those rows are fetched.
    unread: Vec<(usize, [i32; 2])>,
}

impl TreeRecord {
    pub(super) fn clear(&mut self) {
        self.stream.clear();
        self.impurities.splits.clear();
        self.impurities.leaves.clear();
        self.leaf_rows.clear();
        self.unread.clear();
    }

    #[inline(always)]
    pub(super) fn push_leaf(&mut self, node: &NodeView<'_>) {
        node.push_leaf(self.stream.push_leaf());
        self.impurities.leaves.push(node.tree_impurity());
        self.leaf_rows.push(node.samples.len as u32);
    }

    /// `levels` completes a [`Rule::Among`].
    #[inline(always)]
    pub(super) fn push_split(
        &mut self,
        applied: &AppliedSplit,
        levels: &[u32],
        features: &Features<'_>,
    ) {
        if let Some(rows) = applied.between {
            if self.unread.len() >= 16 {
                self.read_thresholds(features);
            }
            rows.iter().for_each(|&row| features.prefetch(row as usize, applied.split.column));
            self.unread.push((self.impurities.splits.len(), rows));
        }
        let rule = if let Rule::Among(_) = applied.split.rule {
            Rule::Among(levels)
        } else {
            applied.split.rule
        };
        self.stream.push_split(Split { rule, ..applied.split });
        self.impurities.splits.push(applied.impurity);
    }

    fn read_thresholds(&mut self, features: &Features<'_>) {
        for (split, rows) in self.unread.drain(..) {
            let column = self.stream.columns[split] as usize;
            let [low, high] = rows.map(|row| features.get(row as usize, column));
            self.stream.cuts[split] = threshold(low, high);
        }
    }

    pub(super) fn append(&mut self, subtree: &Self) {
        let offset = self.impurities.splits.len();
        self.unread.extend(subtree.unread.iter().map(|&(split, rows)| (offset + split, rows)));
        self.stream.append(&subtree.stream);
        self.impurities.splits.extend(&subtree.impurities.splits);
        self.impurities.leaves.extend(&subtree.impurities.leaves);
        self.leaf_rows.extend(&subtree.leaf_rows);
    }

    pub(super) fn finish(
        &mut self,
        features: &Features<'_>,
        orders: Vec<LevelOrder>,
    ) -> Result<Tree> {
        self.read_thresholds(features);
        self.stream.orders = orders;
        self.stream.finish()
    }
}

impl Tree {
    /// Calls `visit(column, gain)` for each split, given the impurity of every node.
    pub(crate) fn for_each_gain(
        &self,
        impurities: &ByNode<f64>,
        mut visit: impl FnMut(usize, f64),
    ) {
        for (node, impurity) in self.nodes().iter().zip(&impurities.splits) {
            let [left, right] = node.children;
            visit(node.column as usize, (impurity - impurities[left] - impurities[right]).max(0.0));
        }
    }
}
