//! When growth stops.

use crate::Result;
use crate::error::ensure;

/// When a node stays a leaf, and how many columns it looks at.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Columns drawn for each node. `None` is all of them in order, as in a single tree.
    pub(crate) max_features: Option<usize>,
    pub(super) min_split: usize,
    pub(super) min_leaf: usize,
    pub(super) max_depth: usize,
    pub(super) max_leaves: Option<usize>,
    /// A node with no more impurity than this cannot outlast pruning.
    pub(super) min_impurity: f64,
}

impl Limits {
    pub(crate) fn new(
        min_split: usize,
        min_leaf: usize,
        max_depth: Option<usize>,
        max_leaves: Option<usize>,
    ) -> Result<Self> {
        ensure!(min_split >= 2, Parameter, "min_samples_split must be at least 2, not {min_split}");
        ensure!(min_leaf >= 1, Parameter, "min_samples_leaf must be at least 1");
        ensure!(max_depth != Some(0), Parameter, "max_depth must be at least 1");
        ensure!(
            max_leaves.is_none_or(|max| max >= 2),
            Parameter,
            "max_leaf_nodes must be at least 2"
        );
        Ok(Self {
            max_features: None,
            min_split: min_split.max(min_leaf.saturating_mul(2)),
            min_leaf,
            max_depth: max_depth.unwrap_or(usize::MAX),
            max_leaves,
            min_impurity: f64::NEG_INFINITY,
        })
    }

    /// Whether a node is large and shallow enough to be split.
    #[inline(always)]
    pub(super) fn allow(&self, n_rows: usize, depth: usize) -> bool {
        (n_rows >= self.min_split) & (depth < self.max_depth)
    }

    /// Spares the splitting of nodes that are sure to be pruned. Under a limit on leaves, that would
    /// hand their leaves to other nodes, and the tree would depend on how it is to be pruned.
    pub(crate) fn skip_below(&mut self, impurity: f64) {
        if self.max_leaves.is_none() {
            self.min_impurity = impurity;
        }
    }
}
