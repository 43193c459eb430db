//! Lets the integer screens serve weights that are not whole.
//!
//! A node's weights are scaled and rounded up to counts. A unit of extra weight raises a split's
//! impurity by at least nothing, and by at most the squared range of the target. So under the counts,
//! the truly best split trails no other by more than the number of rows times that square.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::pairs;
use crate::runtime::vector;
use crate::splitting::node::{ClassRun, NodeTarget, NodeView};
use crate::training::MAX_COUNT;

/// What the counts of a node may add up to. The faster screen takes only a small total, which is
/// precise enough for a few rows.
pub(crate) fn max_count(n_samples: usize) -> usize {
    if n_samples <= 24 { pairs::MAX_WEIGHT as usize } else { MAX_COUNT - 1 }
}

/// A node under its counts.
pub(crate) struct Rounded<'a> {
    pub(crate) node: NodeView<'a>,
    /// The most gain that rounding can have cost the best split, against any other.
    pub(crate) slack: f64,
}

impl<'a> Rounded<'a> {
    #[inline(always)]
    pub(crate) fn new<S: Simd>(simd: S, exact: &NodeView<'a>, runs: &'a mut Vec<ClassRun>) -> Self {
        let node = NodeView::new(simd, exact.training, exact.samples.by_counts(), runs);
        let squared_range = if let NodeTarget::Regression(centre) = node.target {
            let mut min = f64x8::splat(simd, 0.0);
            let mut max = min;
            for at in vector::starts(node.samples.len) {
                let residuals = centre.residuals(simd, node.samples, at).0;
                (min, max) = (min.min(residuals), max.max(residuals));
            }
            (max.reduce_max() - min.reduce_min()).powi(2)
        } else {
            2.0
        };
        Self { node, slack: node.samples.len as f64 * squared_range }
    }

    /// Whether a screen could rule out enough to pay for itself. The slack does not hold for entropy.
    #[inline(always)]
    pub(crate) fn is_precise(&self) -> bool {
        self.slack < self.node.impurity / 8.0 && !self.node.uses_entropy()
    }
}
