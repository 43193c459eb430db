//! A tree's nodes, for people to read.

use serde::Serialize;

use super::model::DecisionTree;
use crate::Result;
use crate::predictor::{Link, Rule};
use crate::runtime::memory;

/// What a host language may need to hold one node's report, besides its outputs.
const BYTES_PER_REPORT: usize = 2048;

/// One node, for reports. Nodes are listed in preorder, so a left child follows its parent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeReport {
    /// Zero at the root.
    pub depth: usize,
    /// Training rows.
    pub rows: usize,
    /// Their total weight.
    pub weight: f64,
    /// Their residual sum of squares, or the weight misclassified.
    pub risk: f64,
    /// The mean, or the class probabilities.
    pub outputs: Vec<f64>,
    /// `None` for a leaf.
    pub split: Option<SplitReport>,
}

/// How a node divides its rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SplitReport {
    /// A position in [`Schema::columns`](crate::Schema::columns).
    pub column: usize,
    /// Values, or codes of ordered levels, below this go left. `None` for unordered categories.
    pub threshold: Option<f64>,
    /// The greatest training value below a threshold on numbers. Files of format 1 lack it.
    pub low: Option<f64>,
    /// The codes of the unordered levels that go to the lighter child; all others go to the heavier.
    pub levels: Vec<u32>,
    /// Whether missing values go left.
    pub missing_left: bool,
    /// Whether the left child is the heavier, which unseen levels follow.
    pub heavier_left: bool,
}

impl DecisionTree {
    /// The structure, in preorder.
    pub fn nodes(&self) -> Result<Vec<NodeReport>> {
        self.nodes_to_depth(usize::MAX)
    }

    /// Those of [`Self::nodes`] that are no deeper than `max_depth`.
    pub fn nodes_to_depth(&self, max_depth: usize) -> Result<Vec<NodeReport>> {
        let contents = self.fitted.contents()?;
        let shown = || {
            let nodes = self.fitted.tree.preorder(|_| true);
            nodes.filter(|&(_, depth)| depth <= max_depth)
        };
        let n_shown = shown().count();
        let bytes_each = BYTES_PER_REPORT + 48 * self.schema.n_outputs();
        memory::reserve(n_shown as f64 * bytes_each as f64, || {
            format!("a report of {n_shown} nodes")
        })?;
        let report = |(link, depth): (Link, usize)| {
            let node = &contents[link];
            let squares = self.fitted.impurities[link] / self.value_scale / self.value_scale;
            NodeReport {
                depth,
                rows: node.rows,
                weight: node.weight,
                risk: if node.classes.is_empty() { squares } else { node.errors() },
                outputs: node.outputs(),
                split: (!link.is_leaf()).then(|| self.split_report(link.index())),
            }
        };
        Ok(shown().map(report).collect())
    }

    fn split_report(&self, index: usize) -> SplitReport {
        let split = self.fitted.tree.split(index);
        let mut report = SplitReport {
            column: split.column,
            threshold: None,
            low: None,
            levels: Vec::new(),
            missing_left: split.missing_left,
            heavier_left: split.heavier_left,
        };
        match split.rule {
            Rule::Among(levels) => report.levels = levels.to_vec(),
            Rule::Below(cut) if cut.is_finite() => {
                report.threshold = Some(cut);
                report.low = self.fitted.lows.get(index).copied();
            }
            Rule::Below(cut) | Rule::BelowLevel(cut) | Rule::Before { cut, .. } => {
                report.threshold = Some(cut)
            }
        }
        report
    }
}
