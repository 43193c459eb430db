//! The meat of a sandwich, summed a cluster at a time.

use ndarray::Array2;

use crate::algebra::CrossProducts;
use crate::numeric::add_scaled;
use crate::runtime::simd::prefetch;

/// Sums the outer products of scores, in time that follows their entries.
pub(super) struct OuterProducts {
    /// The current cluster's score, and where that may not be zero.
    score: Vec<f64>,
    touched: Vec<usize>,
    is_touched: Vec<bool>,
    of_dense: CrossProducts,
    /// Only the lower triangle.
    of_sparse: Array2<f64>,
}

impl OuterProducts {
    pub(super) fn new(side: usize) -> Self {
        Self {
            score: vec![0.0; side],
            touched: Vec::new(),
            is_touched: vec![false; side],
            of_dense: CrossProducts::new(1, side),
            of_sparse: Array2::zeros((side, side)),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, place: usize, value: f64) {
        self.score[place] += value;
        if !std::mem::replace(&mut self.is_touched[place], true) {
            self.touched.push(place);
        }
    }

    /// The current cluster's.
    pub(super) fn score(&self) -> &[f64] {
        &self.score
    }

    pub(super) fn end_cluster(&mut self) {
        // A matrix product is some thirty times as quick for each pair.
        if 6 * self.touched.len() > self.score.len() {
            self.of_dense.add(0, 1.0, &self.score, None);
        } else {
            self.touched.sort_unstable();
            for (index, &first) in self.touched.iter().enumerate() {
                for &second in &self.touched[..=index] {
                    self.of_sparse[[first, second]] += self.score[first] * self.score[second];
                }
            }
        }
        for place in self.touched.drain(..) {
            self.score[place] = 0.0;
            self.is_touched[place] = false;
        }
    }

    pub(super) fn finish(self) -> Array2<f64> {
        let mut sums = self.of_dense.finish().swap_remove(0);
        for ((first, second), &sum) in self.of_sparse.indexed_iter().filter(|pair| *pair.1 != 0.0) {
            sums[[first, second]] += sum;
            sums[[second, first]] = sums[[first, second]];
        }
        sums
    }
}

/// For each level of an absorbed factor, the clusters' parts of it, summed over the clusters.
pub(super) struct LevelProducts {
    /// By level: its score times the other terms' scores, and then [`LevelTotals`].
    pub(super) sums: Array2<f64>,
    /// The current cluster's score and weight in each level, and the levels that it has.
    current: Vec<(f64, f64)>,
    touched: Vec<usize>,
}

/// The squares of a level's scores, and the squares and cubes of its weights.
pub(super) type LevelTotals = [f64; 3];

impl LevelProducts {
    pub(super) fn new(n_levels: usize, side: usize) -> Self {
        let sums = Array2::zeros((n_levels, side + LevelTotals::default().len()));
        Self { sums, current: vec![(0.0, 0.0); n_levels], touched: Vec::new() }
    }

    #[inline]
    pub(super) fn prefetch(&self, level: usize) {
        prefetch(&self.current[level]);
    }

    /// The `weight` is positive.
    #[inline]
    pub(super) fn add(&mut self, level: usize, score: f64, weight: f64) {
        let current = &mut self.current[level];
        if current.1 == 0.0 {
            self.touched.push(level);
        }
        *current = (current.0 + score, current.1 + weight);
    }

    /// `others` is the cluster's score for the other terms.
    pub(super) fn end_cluster(&mut self, others: &[f64]) {
        let width = self.sums.ncols();
        let all = crate::algebra::cells_mut(&mut self.sums);
        for (index, &level) in self.touched.iter().enumerate() {
            if let Some(ahead) = self.touched.get(index + 16) {
                prefetch(&all[ahead * width]);
                prefetch(&all[ahead * width + width - 1]);
            }
            let (score, weight) = std::mem::take(&mut self.current[level]);
            let (crossed, own) = all[level * width..][..width].split_at_mut(others.len());
            add_scaled(crossed, score, others);
            add_scaled(own, 1.0, &[score * score, weight * weight, weight.powi(3)]);
        }
        self.touched.clear();
    }
}
