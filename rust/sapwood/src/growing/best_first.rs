//! Growth under a limit on leaves: the leaf whose split gains most is split next, the oldest if tied.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::grower::{Grower, Pending};
use super::node_splitter::AppliedSplit;
use super::plan::Plan;
use crate::Result;
use crate::runtime::simd::baseline;
use crate::splitting::NodeView;
use crate::training::Samples;

struct Candidate {
    node: Pending,
    /// The node's best split, its levels, and its samples as that split orders them.
    trial: Option<(AppliedSplit, Vec<u32>, Samples)>,
    first_child: Option<usize>,
}

impl Grower {
    pub(super) fn best_first(
        &mut self,
        plan: &Plan<'_>,
        samples: &mut Samples,
        root: Pending,
        max_leaves: usize,
    ) -> Result<()> {
        let (mut nodes, mut queue, mut fresh) =
            (Vec::<Candidate>::new(), BinaryHeap::new(), vec![root]);
        for n_leaves in 1.. {
            for node in fresh.drain(..) {
                let mut trial = None;
                // On a copy, because a node that stays a leaf must keep its classes sorted.
                let mut copy = samples.copy_of(node.start, node.len);
                if n_leaves < max_leaves
                    && let Some(applied) =
                        self.split_node(plan, &mut copy, &node.moved_to_start(), false)
                {
                    let mut impurity = |start, len| {
                        NodeView::new(
                            baseline(),
                            plan.training,
                            copy.span(start, len),
                            &mut self.runs,
                        )
                        .tree_impurity()
                    };
                    let gain = applied.impurity
                        - impurity(0, applied.n_left)
                        - impurity(applied.n_left, node.len - applied.n_left);
                    // The bits of floats that are not negative sort as the floats do.
                    queue.push((gain.max(0.0).abs().to_bits(), Reverse(nodes.len())));
                    trial = Some((applied, self.splitter.levels.clone(), copy));
                }
                plan.training.control.check()?;
                nodes.push(Candidate { node, trial, first_child: None });
            }
            let Some((_, Reverse(best))) = queue.pop().filter(|_| n_leaves < max_leaves) else {
                break;
            };
            nodes[best].first_child = Some(nodes.len());
            if let Candidate { node, trial: Some((applied, _, ordered)), .. } = &mut nodes[best] {
                samples.overwrite(node.start, &std::mem::take(ordered));
                fresh.extend(node.children(applied.n_left));
            }
        }
        let mut stack = vec![0];
        while let Some(index) = stack.pop() {
            if let Candidate {
                trial: Some((applied, levels, _)), first_child: Some(child), ..
            } = &nodes[index]
            {
                self.record.push_split(applied, levels, plan.training.features);
                stack.extend([child + 1, *child]);
            } else {
                let span = samples.span(nodes[index].node.start, nodes[index].node.len);
                self.record.push_leaf(&NodeView::new(
                    baseline(),
                    plan.training,
                    span,
                    &mut self.runs,
                ));
            }
        }
        Ok(())
    }
}
