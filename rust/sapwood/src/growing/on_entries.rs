//! Grows a tree on a mostly-zero table. Large nodes are peeled, and their samples move once at the end.

use super::applied::{AppliedSplit, Boundary, is_heavier};
use super::grower::{Grower, Pending};
use super::plan::Plan;
use crate::Result;
use crate::runtime::simd::baseline;
use crate::splitting::{IN_CORE, KeyKind, NodeView, Peel};
use crate::training::{MostlyZero, Samples};

/// A smaller node is searched faster in vector registers.
const MIN_TO_PEEL: usize = 24;
/// Listing a node's entries takes time for each column too, so a node has a row for so many.
const COLUMNS_PER_ROW: usize = 8;

/// What is yet to be recorded.
enum Task {
    Split(AppliedSplit),
    Subtree(Pending),
}

impl Grower {
    /// The weights must be whole.
    pub(super) fn grow_on_entries(
        &mut self,
        plan: &Plan<'_>,
        table: &MostlyZero,
        samples: &mut Samples,
        root: Pending,
    ) -> Result<()> {
        let mut stack = vec![Task::Subtree(root)];
        while let Some(task) = stack.pop() {
            match task {
                Task::Split(split) => self.record.push_split(&split, &[], plan.training.features),
                Task::Subtree(node) => {
                    let is_large = node.len >= MIN_TO_PEEL.max(table.zeros.len() / COLUMNS_PER_ROW);
                    let tasks =
                        if is_large { self.peel(plan, table, samples, node)? } else { Vec::new() };
                    if tasks.is_empty() {
                        self.depth_first(plan, samples, node)?;
                    }
                    stack.extend(tasks.into_iter().rev());
                }
            }
        }
        Ok(())
    }

    /// Splits a node's core for as long as that can be done. Returns the splits and the subtrees
    /// between them in preorder, or nothing if there was no split.
    fn peel(
        &mut self,
        plan: &Plan<'_>,
        table: &MostlyZero,
        samples: &mut Samples,
        first: Pending,
    ) -> Result<Vec<Task>> {
        let mut runs = std::mem::take(&mut self.runs);
        let node = NodeView::new(
            baseline(),
            plan.training,
            samples.span(first.start, first.len),
            &mut runs,
        );
        let mut tasks = Vec::new();
        let mut after_core = Vec::new();
        // By label, where the peeled samples go.
        let mut starts = Vec::new();
        let mut core = first;
        if !node.is_pure {
            self.peeler.start(table, &node);
        }
        while !node.is_pure
            && core.len >= MIN_TO_PEEL
            && plan.limits.allow(core.len, core.depth)
            && self.peeler.is_precise(&node)
        {
            plan.training.control.check()?;
            let Some(peel) = self.best_peel(plan, table, &node, core.seed) else { break };
            let split = self.describe_peel(plan, &peel);
            let [left, right] = core.children(split.n_left);
            self.peeler.apply(&node, &peel, starts.len() as u32);
            tasks.push(Task::Split(split));
            let peeled;
            (peeled, core) = if peel.goes_left { (left, right) } else { (right, left) };
            starts.push(peeled.start);
            (if peel.goes_left { &mut tasks } else { &mut after_core }).push(Task::Subtree(peeled));
        }
        self.runs = runs;
        if !tasks.is_empty() {
            tasks.push(Task::Subtree(core));
            tasks.extend(after_core.into_iter().rev());
            starts.push(core.start);
            const _: () = assert!(IN_CORE == u32::MAX);
            for label in &mut self.peeler.labels {
                let last = starts.len() - 1;
                let next = &mut starts[(*label as usize).min(last)];
                *label = std::mem::replace(next, *next + 1) as u32;
            }
            samples.scatter(first.start, &self.peeler.labels);
        }
        Ok(tasks)
    }

    fn best_peel(
        &mut self,
        plan: &Plan<'_>,
        table: &MostlyZero,
        node: &NodeView<'_>,
        seed: u64,
    ) -> Option<Peel> {
        let mut columns = self.splitter.columns.first(plan, seed);
        loop {
            match self.peeler.search(table, node, columns, plan.limits.min_leaf) {
                (peel, true) => return peel,
                (_, false) => columns = self.splitter.columns.another()?,
            }
        }
    }

    fn describe_peel(&self, plan: &Plan<'_>, peel: &Peel) -> AppliedSplit {
        let core = &self.peeler.core;
        let (n_left, left_weight) = match peel.goes_left {
            true => (peel.n_rows(), peel.weight),
            false => (core.n_rows - peel.n_rows(), core.weight - peel.weight),
        };
        let column = peel.column as usize;
        let question = Boundary::Between(peel.keys).question(
            KeyKind::Ranks,
            plan.training.ranks.column(column),
            |_| peel.rows,
        );
        let heavier_left = is_heavier(left_weight, core.weight);
        AppliedSplit {
            column,
            question,
            missing_left: heavier_left,
            heavier_left,
            n_left,
            impurity: core.impurity,
        }
    }
}
