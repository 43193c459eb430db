//! Growth under a limit on leaves: the leaf whose split gains most is split next, the oldest if tied.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::applied::AppliedSplit;
use super::grower::{Grower, Leaf, Pending};
use super::plan::Plan;
use crate::Result;
use crate::runtime::simd::baseline;
use crate::splitting::NodeView;
use crate::training::Samples;

/// The best split of a node that may yet stay a leaf.
struct Proposal {
    split: AppliedSplit,
    levels: Vec<u32>,
    /// The node's samples as the split orders them.
    samples: Samples,
    gain: f64,
}

struct Candidate {
    node: Pending,
    proposal: Option<Proposal>,
    /// Set once the proposal is taken. The right child follows the left.
    left_child: Option<usize>,
}

impl Grower {
    pub(super) fn best_first(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        root: Pending,
        max_leaves: usize,
    ) -> Result<()> {
        let mut nodes = Vec::<Candidate>::new();
        let mut queue = BinaryHeap::new();
        let mut fresh = vec![root];
        for n_leaves in 1.. {
            let has_room = n_leaves < max_leaves;
            for node in fresh.drain(..) {
                let proposal = if has_room { self.propose(plan, samples, &node) } else { None };
                if let Some(Proposal { gain, .. }) = proposal {
                    // The bits of floats that are not negative sort as the floats do.
                    queue.push((gain.max(0.0).abs().to_bits(), Reverse(nodes.len())));
                }
                plan.training.control.check()?;
                nodes.push(Candidate { node, proposal, left_child: None });
            }
            let Some((_, Reverse(best))) = queue.pop().filter(|_| has_room) else { break };
            nodes[best].left_child = Some(nodes.len());
            if let Candidate { node, proposal: Some(proposal), .. } = &mut nodes[best] {
                samples.overwrite(node.start, &std::mem::take(&mut proposal.samples));
                fresh.extend(node.children(proposal.split.n_left));
            }
        }
        self.record_in_preorder(plan, samples, &nodes);
        Ok(())
    }

    /// Works on a copy, because a node that stays a leaf must keep its classes sorted.
    fn propose(&mut self, plan: &Plan<'_>, samples: &Samples, node: &Pending) -> Option<Proposal> {
        let mut samples = samples.copy_of(node.start, node.len);
        let split =
            self.split_node(plan, &mut samples, &node.moved_to_start(), Leaf::LeftToCaller)?;
        let mut impurity = |start, len| {
            NodeView::new(baseline(), plan.training, samples.span(start, len), &mut self.runs)
                .tree_impurity()
        };
        let gain = split.impurity
            - impurity(0, split.n_left)
            - impurity(split.n_left, node.len - split.n_left);
        Some(Proposal { split, levels: self.splitter.levels.clone(), samples, gain })
    }

    fn record_in_preorder(&mut self, plan: &Plan<'_>, samples: &Samples, nodes: &[Candidate]) {
        let mut stack = vec![0];
        while let Some(index) = stack.pop() {
            let Candidate { node, proposal, left_child } = &nodes[index];
            if let (Some(proposal), Some(left)) = (proposal, left_child) {
                self.record.push_split(&proposal.split, &proposal.levels, plan.training.features);
                stack.extend([left + 1, *left]);
            } else {
                let span = samples.span(node.start, node.len);
                self.record.push_leaf(&NodeView::new(
                    baseline(),
                    plan.training,
                    span,
                    &mut self.runs,
                ));
            }
        }
    }
}
