//! The training rows in each leaf of one tree, which give its distribution.

use std::ops::Range;

use crate::predictor::Tree;
use crate::training::Samples;

/// Up to this mean count, listing a row once for each takes less room than a weight beside it.
const MAX_MEAN_REPEATS: f64 = 3.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct LeafRows {
    /// After [`Self::sort_by_target`], positions among the sorted targets, which rise within a leaf.
    pub(crate) rows: Vec<u32>,
    /// Where each leaf's rows begin, and where the last one's end.
    pub(crate) bounds: Vec<u32>,
    /// Beside `rows`. Empty if each entry counts once, and a row that counts twice is listed twice.
    pub(crate) weights: Vec<f64>,
    /// Within each leaf, the running sum of `weights`, once they are sorted.
    pub(crate) running_weights: Vec<f64>,
}

impl LeafRows {
    /// From samples that growth has left in the order of the leaves.
    pub(super) fn new(samples: &Samples, leaf_sizes: &[u32]) -> Self {
        let span = samples.all();
        let total: f64 = (0..span.len).map(|sample| span.weight(sample)).sum();
        let repeats = span.has_whole_weights() && total <= MAX_MEAN_REPEATS * span.len as f64;
        let mut listed = Self { bounds: vec![0], ..Self::default() };
        listed.rows.reserve_exact(if repeats { total as usize } else { span.len });
        let mut members = span.rows().iter().enumerate();
        for &size in leaf_sizes {
            for (sample, &row) in members.by_ref().take(size as usize) {
                if repeats {
                    listed
                        .rows
                        .extend(std::iter::repeat_n(row as u32, span.weight(sample) as usize));
                } else {
                    listed.rows.push(row as u32);
                    listed.weights.push(span.weight(sample));
                }
            }
            listed.bounds.push(listed.rows.len() as u32);
        }
        listed
    }

    /// Replaces each row by its `position`, and sorts the leaves. It must be [`Self::is_within`].
    pub(crate) fn sort_by_target(&mut self, position: impl Fn(u32) -> u32) {
        self.rows.iter_mut().for_each(|row| *row = position(*row));
        self.running_weights.clear();
        let mut members: Vec<(u32, f64)> = Vec::new();
        for leaf in 0..self.bounds.len() - 1 {
            let range = self.range(leaf);
            if self.weights.is_empty() {
                self.rows[range].sort_unstable();
                continue;
            }
            members.clear();
            members.extend(range.clone().map(|at| (self.rows[at], self.weights[at])));
            members.sort_by_key(|&(position, _)| position);
            let mut total = 0.0;
            for (at, &(position, weight)) in range.zip(&members) {
                (self.rows[at], self.weights[at]) = (position, weight);
                total += weight;
                self.running_weights.push(total);
            }
        }
    }

    #[inline]
    fn range(&self, leaf: usize) -> Range<usize> {
        self.bounds[leaf] as usize..self.bounds[leaf + 1] as usize
    }

    #[inline]
    pub(super) fn leaf(&self, leaf: usize) -> SortedLeaf<'_> {
        let range = self.range(leaf);
        let running_weights = self.running_weights.get(range.clone()).unwrap_or(&[]);
        SortedLeaf { positions: &self.rows[range], running_weights }
    }

    pub(super) fn is_within(&self, n_rows: usize, tree: &Tree) -> bool {
        self.bounds.len() == tree.n_leaves() + 1
            && self.bounds[0] == 0
            && self.bounds.is_sorted_by(|a, b| a < b)
            && self.bounds.last() == Some(&(self.rows.len() as u32))
            && self.rows.iter().all(|&row| (row as usize) < n_rows)
            && [0, self.rows.len()].contains(&self.weights.len())
    }

    pub(super) fn bytes(&self) -> usize {
        4 * (self.rows.len() + self.bounds.len()) + 16 * self.weights.len()
    }
}

/// The members of one leaf, in the order of their targets.
#[derive(Clone, Copy)]
pub(super) struct SortedLeaf<'a> {
    pub(super) positions: &'a [u32],
    running_weights: &'a [f64],
}

impl SortedLeaf<'_> {
    /// The share of the leaf's weight that its first `n` members have.
    #[inline]
    pub(super) fn share(&self, n: usize) -> f64 {
        match self.running_weights.last() {
            None => n as f64 / self.positions.len() as f64,
            Some(_) if n == 0 => 0.0,
            Some(total) => self.running_weights[n - 1] / total,
        }
    }

    /// The share of the leaf's weight that lies before `position`.
    pub(super) fn share_before(&self, position: u32) -> f64 {
        self.share(self.positions.partition_point(|&own| own < position))
    }
}
