//! A tree while it grows, in terms of bins, and the fitted tree that it becomes.

use super::binning::{BinnedColumn, Binning};
use super::sides::Sides;
use super::splitting::{BinSplit, Division};
use super::sums::Sums;
use super::tree_bins::TreeBins;
use crate::Result;
use crate::predictor::{NodeStream, Rule, Split, Tree};

/// The root is node 0, and a child's number is above its parent's.
pub(super) struct Shape {
    pub(super) nodes: Vec<ShapeNode>,
}

pub(super) struct ShapeNode {
    /// Over its drawn rows.
    pub(super) total: Sums,
    pub(super) branch: Option<Branch>,
}

pub(super) struct Branch {
    pub(super) split: BinSplit,
    pub(super) sides: Sides,
    /// The right child is the next node.
    pub(super) left: usize,
}

impl Shape {
    pub(super) fn new(total: Sums) -> Self {
        Self { nodes: vec![ShapeNode { total, branch: None }] }
    }

    pub(super) fn is_leaf(&self, node: usize) -> bool {
        self.nodes[node].branch.is_none()
    }

    pub(super) fn branch(&self, node: usize) -> &Branch {
        self.nodes[node].branch.as_ref().expect("the node has been split")
    }

    /// In preorder, since the numbers of the nodes depend on the threads.
    pub(super) fn branches(&self) -> Vec<&Branch> {
        self.preorder(0).filter_map(|node| self.nodes[node].branch.as_ref()).collect()
    }

    /// The leaves at or below a node.
    pub(super) fn leaves_below(&self, node: usize) -> Vec<usize> {
        self.preorder(node).filter(|&node| self.is_leaf(node)).collect()
    }

    fn preorder(&self, root: usize) -> impl Iterator<Item = usize> {
        let mut stack = vec![root];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(self.nodes[node].branch.iter().flat_map(|b| [b.left + 1, b.left]));
            Some(node)
        })
    }

    /// Gives a leaf two children, and returns the left one.
    pub(super) fn split(&mut self, node: usize, split: BinSplit, column: &BinnedColumn) -> usize {
        let left = self.nodes.len();
        let totals = [split.left, self.nodes[node].total - split.left];
        self.nodes.extend(totals.map(|total| ShapeNode { total, branch: None }));
        self.nodes[node].branch = Some(Branch { sides: Sides::new(&split, column), split, left });
        left
    }

    /// `values` and `weights` are by node.
    pub(super) fn to_tree(
        &self,
        tables: TreeBins<'_>,
        values: &[f64],
        weights: &[f64],
    ) -> Result<Tree> {
        let (mut stream, mut levels) = (NodeStream::default(), Vec::new());
        for node in self.preorder(0) {
            let Some(Branch { split, .. }) = &self.nodes[node].branch else {
                stream.push_leaf().push_scalar(weights[node], values[node]);
                continue;
            };
            let column = tables.column(split.column);
            let rule = match (&column.binning, &split.division) {
                (Binning::Numbers(cuts), &Division::UpTo(bin)) => {
                    Rule::Below(cuts.threshold_above(bin))
                }
                (Binning::Ordered(cuts), &Division::UpTo(bin)) => {
                    Rule::BelowLevel(cuts.threshold_above(bin))
                }
                (Binning::Levels(own), Division::Listed(bins)) => {
                    levels.clear();
                    levels.extend(bins.iter().map(|&bin| own.levels[usize::from(bin)]));
                    Rule::Among(&levels)
                }
                (_, &Division::UpTo(bin)) => Rule::Before { order: 0, cut: bin as f64 + 1.5 },
                (_, Division::Listed(_)) => unreachable!("only levels are listed"),
            };
            let BinSplit { missing_left, others_left: heavier_left, .. } = *split;
            stream.push_split(Split { column: column.column, rule, missing_left, heavier_left });
        }
        let mut tree = stream.finish()?;
        tree.share_orders(tables.tables[1].orders());
        Ok(tree)
    }
}
