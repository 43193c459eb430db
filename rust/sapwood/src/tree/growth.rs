//! The record of a tree while it grows.

use super::divide::{Division, threshold};
use super::draft::Draft;
use super::search::NodeView;
use super::structure::{ByNode, LevelOrder, Rule, Split, Tree};
use crate::{Features, Result};

/// Nodes in preorder, with the statistics that only the time of fitting needs.
#[derive(Default)]
pub(crate) struct Growth {
    draft: Draft,
    pub(crate) impurities: ByNode<f64>,
    /// The distinct rows in each leaf.
    pub(crate) leaf_rows: Vec<u32>,
    /// Splits whose thresholds are still to be read from two rows. They wait for a few
    /// nodes, while those rows are fetched.
    unread: Vec<(usize, [i32; 2])>,
}

impl Growth {
    pub(super) fn clear(&mut self) {
        self.draft.clear();
        self.impurities.splits.clear();
        self.impurities.leaves.clear();
        self.leaf_rows.clear();
        self.unread.clear();
    }

    #[inline(always)]
    pub(super) fn push_leaf(&mut self, node: &NodeView<'_>) {
        node.push_leaf(self.draft.push_leaf());
        self.impurities.leaves.push(node.tree_impurity());
        self.leaf_rows.push(node.samples.len as u32);
    }

    /// `levels` completes a [`Rule::Among`].
    #[inline(always)]
    pub(super) fn push_split(
        &mut self,
        division: &Division,
        levels: &[u32],
        features: &Features<'_>,
    ) {
        if let Some(rows) = division.between {
            if self.unread.len() >= 16 {
                self.read_thresholds(features);
            }
            rows.iter().for_each(|&row| features.prefetch(row as usize, division.split.column));
            self.unread.push((self.impurities.splits.len(), rows));
        }
        let rule = if let Rule::Among(_) = division.split.rule {
            Rule::Among(levels)
        } else {
            division.split.rule
        };
        self.draft.push_split(Split { rule, ..division.split });
        self.impurities.splits.push(division.impurity);
    }

    fn read_thresholds(&mut self, features: &Features<'_>) {
        for (split, rows) in self.unread.drain(..) {
            let column = self.draft.columns[split] as usize;
            let [low, high] = rows.map(|row| features.get(row as usize, column));
            self.draft.cuts[split] = threshold(low, high);
        }
    }

    pub(super) fn append(&mut self, subtree: &Self) {
        let offset = self.impurities.splits.len();
        self.unread.extend(subtree.unread.iter().map(|&(split, rows)| (offset + split, rows)));
        self.draft.append(&subtree.draft);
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
        self.draft.orders = orders;
        self.draft.finish()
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
