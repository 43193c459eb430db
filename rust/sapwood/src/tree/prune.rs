//! Cost-complexity pruning.

use std::collections::BinaryHeap;

use crate::Result;
use crate::error::sound;
use crate::predictor::{ByNode, Link, NodeStream, Tree};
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
    /// For each split on a number, the greatest training value on its left. Empty if unknown.
    pub(crate) lows: Vec<f64>,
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
        // The contents themselves, and as much again for what is derived from them.
        let bytes_per_leaf = 4 * size_of::<Contents>() + 16 * self.n_classes + 128;
        let n_leaves = self.tree.n_leaves();
        memory::reserve(n_leaves as f64 * bytes_per_leaf as f64, || {
            format!("a tree of {n_leaves} leaves")
        })?;
        let leaf = |(leaf, &rows): (usize, &u32)| {
            let weight = leaves.weight(leaf);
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
        let saving = |index: usize| {
            let [left, right] = self.tree.children(index);
            let saving = risks.splits[index] - risks[left] - risks[right];
            // What rounding can leave of a difference that is truly zero.
            let noise = if self.n_classes == 0 {
                1e-12 * risks.splits[index]
            } else {
                1e-13 * contents.splits[index].weight
            };
            if saving > noise { saving / risks.splits[0] } else { 0.0 }
        };
        (0..self.tree.nodes().len()).map(saving).collect()
    }

    /// Finds every split's complexity in one bottom-up pass.
    ///
    /// A branch is pruned in groups of splits, each at its saving per split. A new split absorbs the
    /// groups below it that would outlast it, since they cannot go later than it does.
    pub(super) fn find_complexities(&mut self, savings: &[f64]) {
        let n_splits = self.tree.nodes().len();
        let splits_below =
            |index| self.tree.children(index).into_iter().filter(|child| !child.is_leaf());
        // Each group's saving per split, as bits, which sort as these floats do; and its size.
        let mut groups: Vec<BinaryHeap<(u64, u32)>> = vec![BinaryHeap::new(); n_splits];
        let mut complexities = vec![0.0; n_splits];
        for index in (0..n_splits).rev() {
            let mut below = BinaryHeap::new();
            for child in splits_below(index) {
                below.append(&mut std::mem::take(&mut groups[child.index()]));
            }
            let (mut saving, mut size) = (savings[index], 1);
            while let Some(&(rate, count)) =
                below.peek().filter(|group| f64::from_bits(group.0) > saving / f64::from(size))
            {
                saving += f64::from_bits(rate) * f64::from(count);
                size += count;
                below.pop();
            }
            complexities[index] = saving / f64::from(size);
            below.push((complexities[index].to_bits(), size));
            groups[index] = below;
        }
        for index in 0..n_splits {
            for child in splits_below(index) {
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
        let mut stream = NodeStream::default();
        let mut impurities = ByNode::default();
        let mut leaf_rows = Vec::new();
        let mut lows = Vec::new();
        let mut complexities = Vec::new();
        for (link, _) in self.tree.preorder(stays) {
            if !link.is_leaf() && stays(link.index()) {
                stream.push_split(self.tree.split(link.index()));
                impurities.splits.push(self.impurities[link]);
                lows.extend(self.lows.get(link.index()));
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
            lows,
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
        let lows = [0, n_leaves - 1].contains(&self.lows.len());
        sound(
            splits && leaves && lows && self.complexities.iter().all(|cp| *cp >= 0.0),
            "pruning path",
        )
    }
}

/// The indices of `values`, largest first.
pub(super) fn falling(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
