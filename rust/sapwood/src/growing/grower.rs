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
use crate::splitting::{ClassRun, NodeView, max_count};
use crate::training::{Response, Samples};

/// A node that is yet to be split.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) start: usize,
    pub(super) len: usize,
    depth: usize,
    seed: u64,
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
    /// For a tree that is grown on responses.
    samples: Samples,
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
        let root = Pending { start: 0, len: samples.len(), depth: 0, seed };
        self.record.clear();
        self.splitter.columns.start_tree(&plan);
        match plan.limits.max_leaves {
            None => self.depth_first(&plan, samples, root)?,
            Some(max_leaves) => self.best_first(&plan, samples, root, max_leaves)?,
        }
        // A search that was cancelled may have left a leaf too early.
        plan.training.control.check()?;
        self.record.finish(&plan)
    }

    /// As [`Self::grow`], for `rows` and a target that is indexed by row.
    pub(crate) fn grow_on_responses(
        &mut self,
        plan: Plan<'_>,
        rows: &mut [u32],
        responses: &[Response],
        seed: u64,
    ) -> Result<Tree> {
        let mut samples = std::mem::take(&mut self.samples);
        plan.training.respond(rows, responses, &mut samples);
        let tree = self.grow(plan, &mut samples, seed);
        rows.copy_from_slice(bytemuck::cast_slice(&samples.all().rows()[..samples.len()]));
        self.samples = samples;
        tree
    }

    /// Forking only large pairs bounds the depth of this recursion, at 256.
    fn depth_first(&mut self, plan: &Plan<'_>, samples: &mut Samples, root: Pending) -> Result<()> {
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
                    self.fork(plan, samples, left, right)?;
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

    fn fork(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        left: Pending,
        right: Pending,
    ) -> Result<()> {
        let mut copy = samples.copy_of(right.start, right.len);
        let (on_left, on_right) = rayon::join(
            || self.depth_first(plan, samples, left),
            || {
                let mut other = Self::default();
                other.splitter.columns.start_tree(plan);
                other.depth_first(plan, &mut copy, right.moved_to_start()).map(|()| other.record)
            },
        );
        self.record.append(&on_left.and(on_right)?);
        samples.overwrite(right.start, &copy);
        Ok(())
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
            & (node.samples.len >= limits.min_split)
            & (pending.depth < limits.max_depth)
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
