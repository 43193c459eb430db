//! Grows one tree, for a forest or on its own.
//!
//! A node's random draws come from a seed that is a hash of its path. So depth-first, best-first and
//! parallel growth all make the same splits.

use fearless_simd::Simd;

use super::applied::AppliedSplit;
use super::node_splitter::NodeSplitter;
use super::plan::Plan;
use super::record::TreeRecord;
use crate::Result;
use crate::predictor::Tree;
use crate::runtime::random::derive;
use crate::runtime::simd::dispatch;
use crate::runtime::vector::WIDTH;
use crate::splitting::{ClassRun, NodeView, Peeler, max_count};
use crate::training::Samples;

const MAX_DEPTH_TO_KEEP_HELPERS: usize = 8;

/// A node that is yet to be split.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) depth: usize,
    pub(super) seed: u64,
}

impl Pending {
    /// The same node, in a copy that holds its samples alone.
    pub(super) fn moved_to_start(&self) -> Self {
        Self { start: 0, ..*self }
    }

    /// The same node, with a length that the compiler can see to fit in one vector.
    #[inline(always)]
    fn tiny(&self) -> Self {
        Self { len: self.len.clamp(1, WIDTH), ..*self }
    }

    #[inline(always)]
    pub(super) fn children(&self, n_left: usize) -> [Self; 2] {
        let child = |start, len, side| Self {
            start,
            len,
            depth: self.depth + 1,
            seed: derive(self.seed, side),
        };
        [child(self.start, n_left, 0), child(self.start + n_left, self.len - n_left, 1)]
    }
}

/// What becomes of a node that is not split.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaf {
    Recorded,
    LeftToCaller,
}

/// The scratch space of one thread, reused from tree to tree.
#[derive(Default)]
pub(crate) struct Grower {
    pub(super) splitter: NodeSplitter,
    pub(super) runs: Vec<ClassRun>,
    pub(super) peeler: Peeler,
    /// For subtrees on other threads.
    helpers: Vec<Self>,
    /// The last tree that was grown.
    pub(crate) record: TreeRecord,
}

impl Grower {
    /// Reorders the samples so that each leaf owns a run of them, from left to right.
    pub(crate) fn grow(
        &mut self,
        plan: Plan<'_>,
        samples: &mut Samples,
        seed: u64,
    ) -> Result<Tree> {
        let root = self.start(&plan, samples.len(), seed);
        self.grow_below(&plan, samples, root)?;
        self.finish(&plan)
    }

    /// Returns the root.
    pub(super) fn start(&mut self, plan: &Plan<'_>, n_samples: usize, seed: u64) -> Pending {
        self.record.clear();
        self.splitter.columns.start_tree(plan);
        Pending { start: 0, len: n_samples, depth: 0, seed }
    }

    pub(super) fn grow_below(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        node: Pending,
    ) -> Result<()> {
        let mostly_zero = plan.mostly_zero.filter(|_| samples.all().has_whole_weights());
        match (plan.limits.max_leaves, mostly_zero) {
            (Some(max_leaves), _) => self.best_first(plan, samples, node, max_leaves),
            (None, Some(table)) => self.grow_on_entries(plan, table, samples, node),
            (None, None) => self.depth_first(plan, samples, node),
        }
    }

    pub(super) fn finish(&mut self, plan: &Plan<'_>) -> Result<Tree> {
        // A search that was cancelled may have left a leaf too early.
        plan.training.control.check()?;
        self.record.finish(plan)
    }

    /// Forking only large pairs bounds the depth of this recursion, at 256.
    pub(super) fn depth_first(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        root: Pending,
    ) -> Result<()> {
        let control = plan.training.control;
        let min_to_fork = if plan.forks { (plan.root_size / 256).max(256) } else { usize::MAX };
        let mut stack = vec![root];
        let mut unreported = 0;
        while let Some(node) = stack.pop() {
            control.check()?;
            if let Some(applied) = self.split_node(plan, samples, &node, Leaf::Recorded) {
                self.record.push_split(&applied, &self.splitter.levels, plan.training.features);
                let [left, right] = node.children(applied.n_left);
                if left.len.min(right.len) < min_to_fork {
                    stack.extend([right, left]);
                } else {
                    let mut copy = samples.copy_of(right.start, right.len);
                    self.fork(
                        plan,
                        |grower| grower.depth_first(plan, samples, left),
                        |grower| grower.depth_first(plan, &mut copy, right.moved_to_start()),
                    )?;
                    samples.overwrite(right.start, &copy);
                }
            } else if plan.reports {
                unreported += node.len;
            }
            if unreported > 0 && (unreported > 1024 || stack.is_empty()) {
                control.advance(std::mem::take(&mut unreported))?;
            }
        }
        Ok(())
    }

    /// Grows two subtrees side by side, and records them in order.
    pub(super) fn fork(
        &mut self,
        plan: &Plan<'_>,
        grow_left: impl FnOnce(&mut Self) -> Result<()> + Send,
        grow_right: impl FnOnce(&mut Self) -> Result<()> + Send,
    ) -> Result<()> {
        let mut helper = self.helpers.pop().unwrap_or_default();
        let (on_left, on_right) = crate::runtime::parallel::join(
            true,
            || grow_left(self),
            || {
                helper.start(plan, 0, 0);
                grow_right(&mut helper)
            },
        );
        self.record.append(&helper.record);
        // Deep trees fork too often for all their helpers to be kept.
        if plan.limits.max_depth <= MAX_DEPTH_TO_KEEP_HELPERS {
            self.helpers.push(helper);
        }
        on_left.and(on_right)
    }

    /// Splits a node and partitions its samples, unless it is to stay a leaf.
    pub(super) fn split_node(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        node: &Pending,
        leaf: Leaf,
    ) -> Option<AppliedSplit> {
        let set = plan.training.control.instruction_set();
        // Most nodes fit in one vector. In a copy compiled for them alone, the loops vanish.
        if node.len <= WIDTH {
            return dispatch!(set, simd => self.split_node_on(simd, plan, samples, &node.tiny(), leaf));
        }
        dispatch!(set, simd => self.split_node_on(simd, plan, samples, node, leaf))
    }

    #[inline(always)]
    fn split_node_on<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan<'_>,
        samples: &mut Samples,
        pending: &Pending,
        leaf: Leaf,
    ) -> Option<AppliedSplit> {
        samples.round_weights(simd, pending.start, pending.len, max_count(pending.len));
        let node = NodeView::new(
            simd,
            plan.training,
            samples.span(pending.start, pending.len),
            &mut self.runs,
        );
        let limits = &plan.limits;
        let may_split = !node.is_pure
            & limits.allow(node.samples.len, pending.depth)
            & (node.tree_impurity() > limits.min_impurity);
        let choice =
            if may_split { self.splitter.choose(simd, plan, &node, pending.seed) } else { None };
        let Some(choice) = choice else {
            if leaf == Leaf::Recorded {
                self.record.push_leaf(&node);
            }
            return None;
        };
        let applied = self.splitter.describe(simd, &node, &choice);
        self.splitter.partition(simd, samples, pending.start, pending.len, &choice);
        Some(applied)
    }
}
