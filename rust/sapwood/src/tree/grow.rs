//! Grows one tree, for a forest or on its own.
//!
//! A node's random draws come from a seed that is a hash of its path. So depth-first, best-first and
//! parallel growth all make the same splits.

use fearless_simd::Simd;

use super::divide::{Divider, Division};
use super::growth::Growth;
use super::samples::Samples;
use super::search::{LevelSorter, NodeView, Run, Settings, most_count};
use super::structure::{LevelOrder, Tree};
use super::training::Training;
use super::vector::WIDTH;
use crate::error::ensure;
use crate::runtime::random::derive;
use crate::runtime::simd::{self, dispatch};
use crate::{ColumnKind, Result};

/// When a node stays a leaf, and how many columns it looks at.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Columns drawn for each node. `None` is all of them in order, as in a single tree.
    pub(crate) max_features: Option<usize>,
    min_split: usize,
    min_leaf: usize,
    max_depth: usize,
    max_leaves: Option<usize>,
    /// A node with no more impurity than this cannot outlast pruning.
    pub(crate) least_impurity: f64,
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
            max_leaves.is_none_or(|most| most >= 2),
            Parameter,
            "max_leaf_nodes must be at least 2"
        );
        Ok(Self {
            max_features: None,
            min_split: min_split.max(min_leaf.saturating_mul(2)),
            min_leaf,
            max_depth: max_depth.unwrap_or(usize::MAX),
            max_leaves,
            least_impurity: f64::NEG_INFINITY,
        })
    }
}

/// What is fixed for the whole of one tree.
pub(crate) struct Plan<'a> {
    pub(super) training: &'a Training<'a>,
    pub(super) limits: Limits,
    pub(super) columns: Vec<u32>,
    pub(super) root_size: usize,
    /// Whether subtrees are shared among threads.
    pub(crate) forks: bool,
    /// Whether each sample that reaches its leaf counts as a step of progress.
    pub(crate) reports: bool,
    orders: Vec<LevelOrder>,
}

impl<'a> Plan<'a> {
    /// `columns` are those that the tree may use, sorted.
    pub(crate) fn new(
        training: &'a Training<'a>,
        limits: Limits,
        columns: Vec<u32>,
        samples: &Samples,
    ) -> Self {
        Self {
            training,
            limits,
            columns,
            root_size: samples.len(),
            forks: false,
            reports: false,
            orders: Vec::new(),
        }
    }

    /// Orders the levels of each categorical column once, from the whole sample, for use in small nodes.
    pub(crate) fn order_levels(&mut self, samples: &Samples) {
        let (ranks, mut runs) = (&self.training.ranks, Vec::new());
        let mut unordered = self
            .columns
            .iter()
            .filter(|&&c| ranks.column(c as usize).kind == ColumnKind::Category)
            .peekable();
        if unordered.peek().is_some() {
            let root = NodeView::new(
                simd::baseline(),
                self.training,
                samples.span(0, samples.len()),
                &mut runs,
            );
            let order = |&column: &u32| {
                let rows = &root.samples.rows()[..samples.len()];
                let codes: Vec<i32> =
                    rows.iter().map(|&row| ranks.get(row, column as usize) as i32).collect();
                let n_levels = ranks.column(column as usize).n_levels;
                LevelOrder {
                    column,
                    positions: LevelSorter::default().positions(&root, &codes, n_levels),
                }
            };
            self.orders = unordered.map(order).collect();
        }
    }

    #[inline(always)]
    pub(super) fn settings(&self) -> Settings<'_> {
        Settings { min_leaf: self.limits.min_leaf, orders: &self.orders, root_size: self.root_size }
    }
}

/// A node that is yet to be divided.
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

/// The scratch space of one thread, reused from tree to tree.
#[derive(Default)]
pub(crate) struct Grower {
    pub(super) divider: Divider,
    pub(super) runs: Vec<Run>,
    /// The last tree that was grown.
    pub(crate) growth: Growth,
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
        self.growth.clear();
        self.divider.start(&plan);
        match plan.limits.max_leaves {
            None => self.depth_first(&plan, samples, root)?,
            Some(max_leaves) => self.best_first(&plan, samples, root, max_leaves)?,
        }
        // A search that was cancelled may have left a leaf too early.
        plan.training.control.check()?;
        self.growth.finish(plan.training.features, plan.orders)
    }

    /// Forking only large pairs bounds the depth of this recursion, at 256.
    fn depth_first(&mut self, plan: &Plan<'_>, samples: &mut Samples, root: Pending) -> Result<()> {
        let control = plan.training.control;
        let least_to_fork = if plan.forks { (plan.root_size / 256).max(256) } else { usize::MAX };
        let (mut stack, mut unreported) = (vec![root], 0);
        while let Some(node) = stack.pop() {
            control.check()?;
            if let Some(division) = self.divide(plan, samples, &node, true) {
                self.growth.push_split(&division, &self.divider.levels, plan.training.features);
                let [left, right] = node.children(division.n_left);
                if left.len.min(right.len) < least_to_fork {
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
                other.divider.start(plan);
                other.depth_first(plan, &mut copy, right.moved_to_start()).map(|()| other.growth)
            },
        );
        self.growth.append(&on_left.and(on_right)?);
        samples.overwrite(right.start, &copy);
        Ok(())
    }

    /// Splits a node and partitions its samples. If it stays a leaf, `records_leaf` adds it to the tree.
    pub(super) fn divide(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        node: &Pending,
        records_leaf: bool,
    ) -> Option<Division> {
        let set = plan.training.control.instruction_set();
        // Most nodes fit in one vector. In a copy compiled for them alone, the loops vanish.
        if node.len <= WIDTH {
            return dispatch!(set, simd => self.divide_on(simd, plan, samples, &Pending { len: node.len.clamp(1, WIDTH), ..*node }, records_leaf));
        }
        dispatch!(set, simd => self.divide_on(simd, plan, samples, node, records_leaf))
    }

    #[inline(always)]
    fn divide_on<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan<'_>,
        samples: &mut Samples,
        pending: &Pending,
        records_leaf: bool,
    ) -> Option<Division> {
        samples.round_weights(simd, pending.start, pending.len, most_count(pending.len));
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
            & (node.tree_impurity() > limits.least_impurity);
        let choice =
            if may_split { self.divider.choose(simd, plan, &node, pending.seed) } else { None };
        let Some(choice) = choice else {
            if records_leaf {
                self.growth.push_leaf(&node);
            }
            return None;
        };
        let division = self.divider.describe(simd, &node, &choice);
        self.divider.partition(simd, samples, pending.start, pending.len, &choice);
        Some(division)
    }
}
