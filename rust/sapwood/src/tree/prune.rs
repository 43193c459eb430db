//! Cost-complexity pruning.

use std::collections::BinaryHeap;

use crate::Result;
use crate::error::sound;
use crate::predictor::{ByNode, Link, Node, NodeStream, Tree};
use crate::runtime::memory;

/// Complexities within this share of each other are equal, so that equal links go together.
const TIE: f64 = 1e-9;

/// A tree with the statistics that pruning needs.
#[derive(Clone, Debug)]
pub(crate) struct Prunable {
    pub(crate) tree: Tree,
    pub(crate) n_classes: usize,
    /// In the user's weights, and the scaled target.
    pub(crate) impurities: ByNode<f64>,
    pub(crate) leaf_rows: Vec<u32>,
    /// For each split, the least `cp` that prunes it. It never rises along a path.
    pub(crate) complexities: Vec<f64>,
}

/// What a node holds.
#[derive(Clone, Default)]
pub(super) struct Contents {
    pub(super) rows: usize,
    pub(super) weight: f64,
    pub(super) mean: f64,
    /// The weight of each class; empty in a regression.
    pub(super) classes: Vec<f64>,
}

impl Contents {
    pub(super) fn errors(&self) -> f64 {
        let majority = crate::model::first_maximum(&self.classes);
        self.classes
            .iter()
            .enumerate()
            .filter(|&(class, _)| class != majority)
            .map(|(_, weight)| weight)
            .sum()
    }

    pub(super) fn outputs(&self) -> Vec<f64> {
        if self.classes.is_empty() {
            vec![self.mean]
        } else {
            self.classes.iter().map(|part| part / self.weight).collect()
        }
    }
}

/// Whether a split of this complexity outlasts pruning at `cp`.
pub(super) fn survives(complexity: f64, cp: f64) -> bool {
    complexity > cp * (1.0 + TIE)
}

impl Prunable {
    pub(super) fn contents(&self) -> Result<ByNode<Contents>> {
        let leaves = &self.tree.leaves;
        let bytes = 16.0 * self.tree.n_leaves() as f64 * (self.n_classes + 6) as f64;
        memory::reserve(bytes, || format!("a tree with {} classes", self.n_classes))?;
        let leaf = |(leaf, &rows): (usize, &u32)| {
            let weight = leaves.weights[leaf];
            let mut contents = Contents {
                rows: rows as usize,
                weight,
                mean: 0.0,
                classes: vec![0.0; self.n_classes],
            };
            leaves.for_each(leaf, |channel, value| {
                // Shares of whole weights give back whole weights, so that ties stay ties.
                let part = value * weight;
                let part = if (part - part.round()).abs() <= 4.0 * f64::EPSILON * part {
                    part.round()
                } else {
                    part
                };
                match &mut contents.classes[..] {
                    [] => contents.mean = value,
                    [first, second] => (*first, *second) = (weight - part, part),
                    classes => classes[channel] = part,
                }
            });
            contents
        };
        Ok(self.tree.bottom_up(
            self.leaf_rows.iter().enumerate().map(leaf).collect(),
            |_, left, right| {
                let weight = left.weight + right.weight;
                Contents {
                    rows: left.rows + right.rows,
                    weight,
                    mean: left.mean + (right.mean - left.mean) * (right.weight / weight),
                    classes: left
                        .classes
                        .iter()
                        .zip(&right.classes)
                        .map(|(left, right)| left + right)
                        .collect(),
                }
            },
        ))
    }

    pub(super) fn risks(&self, contents: &ByNode<Contents>, counts_errors: bool) -> ByNode<f64> {
        if counts_errors { contents.map(Contents::errors) } else { self.impurities.clone() }
    }

    /// What each split takes off the risk, as a share of the root's.
    pub(super) fn savings(&self, contents: &ByNode<Contents>, counts_errors: bool) -> Vec<f64> {
        let risks = self.risks(contents, counts_errors);
        let saving = |(index, node): (usize, &Node)| {
            let saving = risks.splits[index] - risks[node.children[0]] - risks[node.children[1]];
            let noise = if self.n_classes == 0 {
                1e-12 * risks.splits[index]
            } else {
                1e-13 * contents.splits[index].weight
            };
            if saving > noise { saving / risks.splits[0] } else { 0.0 }
        };
        self.tree.nodes().iter().enumerate().map(saving).collect()
    }

    /// Finds every split's complexity in one bottom-up pass.
    ///
    /// A branch is pruned in groups of splits, each at its saving per split. A new split absorbs the
    /// groups below it that would outlast it, since they cannot go later than it does.
    pub(super) fn find_complexities(&mut self, savings: &[f64]) {
        let nodes = self.tree.nodes();
        // Each group's saving per split, as bits, which sort as these floats do; and its size.
        let mut groups: Vec<BinaryHeap<(u64, u32)>> = vec![BinaryHeap::new(); nodes.len()];
        let mut complexities = vec![0.0; nodes.len()];
        for (index, node) in nodes.iter().enumerate().rev() {
            let mut below = BinaryHeap::new();
            for child in node.children.into_iter().filter(|child| !child.is_leaf()) {
                below.append(&mut std::mem::take(&mut groups[child.index()]));
            }
            let (mut saving, mut size) = (savings[index], 1);
            while let Some(&(rate, count)) =
                below.peek().filter(|group| f64::from_bits(group.0) > saving / f64::from(size))
            {
                (saving, size) = (saving + f64::from_bits(rate) * f64::from(count), size + count);
                below.pop();
            }
            complexities[index] = saving / f64::from(size);
            below.push((complexities[index].to_bits(), size));
            groups[index] = below;
        }
        for (index, node) in nodes.iter().enumerate() {
            for child in node.children.into_iter().filter(|child| !child.is_leaf()) {
                complexities[child.index()] = complexities[child.index()].min(complexities[index]);
            }
        }
        let mut level = f64::INFINITY;
        for index in falling(&complexities) {
            if survives(level, complexities[index]) {
                level = complexities[index];
            }
            complexities[index] = level;
        }
        self.complexities = complexities;
    }

    /// The subtree for `cp`.
    pub(super) fn pruned(&self, contents: &ByNode<Contents>, cp: f64) -> Result<Self> {
        let stays = |split: usize| survives(self.complexities[split], cp);
        let (mut stream, mut impurities) = (NodeStream::default(), ByNode::default());
        let (mut leaf_rows, mut complexities) = (Vec::new(), Vec::new());
        for (link, _) in self.tree.preorder(stays) {
            if !link.is_leaf() && stays(link.index()) {
                stream.push_split(self.tree.split(link.index()));
                impurities.splits.push(self.impurities[link]);
                complexities.push(self.complexities[link.index()]);
                continue;
            }
            let Contents { rows, weight, mean, classes } = &contents[link];
            if classes.is_empty() {
                stream.push_leaf().push_scalar(*weight, *mean);
            } else {
                let present = (0..).zip(classes.iter().copied()).filter(|&(_, part)| part > 0.0);
                stream.push_leaf().push_classes(self.n_classes, *weight, present);
            }
            impurities.leaves.push(self.impurities[link]);
            leaf_rows.push(*rows as u32);
        }
        Ok(Self {
            tree: stream.finish()?,
            n_classes: self.n_classes,
            impurities,
            leaf_rows,
            complexities,
        })
    }

    /// The complexity of the split that `link` leads to; a leaf's is below any `cp`.
    pub(super) fn complexity(&self, link: Link) -> f64 {
        if link.is_leaf() { -1.0 } else { self.complexities[link.index()] }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let n_leaves = self.tree.n_leaves();
        let splits = [self.impurities.splits.len(), self.complexities.len()] == [n_leaves - 1; 2];
        let leaves = [self.impurities.leaves.len(), self.leaf_rows.len()] == [n_leaves; 2];
        sound(splits && leaves && self.complexities.iter().all(|cp| *cp >= 0.0), "pruning path")
    }
}

/// The indices of `values`, largest first.
pub(super) fn falling(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
