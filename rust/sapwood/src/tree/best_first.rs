//! Growth under a limit on leaves: the leaf whose split gains most is split next, the oldest if tied.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::divide::Division;
use super::grow::{Grower, Pending, Plan};
use super::samples::Samples;
use super::search::NodeView;
use crate::Result;
use crate::runtime::simd::baseline;

struct Candidate {
    node: Pending,
    /// The node's best split, its levels, and its samples as that split orders them.
    trial: Option<(Division, Vec<u32>, Samples)>,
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
                    && let Some(division) =
                        self.divide(plan, &mut copy, &node.moved_to_start(), false)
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
                    let gain = division.impurity
                        - impurity(0, division.n_left)
                        - impurity(division.n_left, node.len - division.n_left);
                    // The bits of floats that are not negative sort as the floats do.
                    queue.push((gain.max(0.0).abs().to_bits(), Reverse(nodes.len())));
                    trial = Some((division, self.divider.levels.clone(), copy));
                }
                plan.training.control.check()?;
                nodes.push(Candidate { node, trial, first_child: None });
            }
            let Some((_, Reverse(best))) = queue.pop().filter(|_| n_leaves < max_leaves) else {
                break;
            };
            nodes[best].first_child = Some(nodes.len());
            if let Candidate { node, trial: Some((division, _, ordered)), .. } = &mut nodes[best] {
                samples.overwrite(node.start, &std::mem::take(ordered));
                fresh.extend(node.children(division.n_left));
            }
        }
        let mut stack = vec![0];
        while let Some(index) = stack.pop() {
            if let Candidate {
                trial: Some((division, levels, _)), first_child: Some(child), ..
            } = &nodes[index]
            {
                self.growth.push_split(division, levels, plan.training.features);
                stack.extend([child + 1, *child]);
            } else {
                let span = samples.span(nodes[index].node.start, nodes[index].node.len);
                self.growth.push_leaf(&NodeView::new(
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
