//! The nearest groups that one query has met so far.

use super::Metric;
use super::groups::Groups;
use crate::numeric::sum_pairs;

/// Distances within this share of the k-th are tied with it, so that rounding does not decide a vote.
pub(super) const TIE: f64 = 1e-9;

impl Metric {
    /// The distance, but squared if it is Euclidean. Every algorithm's answers come from this.
    #[inline(always)]
    pub(super) fn measure(self, a: &[f64], b: &[f64]) -> f64 {
        match self {
            Self::Euclidean => sum_pairs(a, b, |a, b| (a - b) * (a - b)),
            Self::Manhattan => sum_pairs(a, b, |a, b| (a - b).abs()),
        }
    }

    #[inline]
    pub(super) fn distance(self, measure: f64) -> f64 {
        if self == Self::Euclidean { measure.sqrt() } else { measure }
    }
}

#[derive(Clone, Default)]
pub(super) struct Nearest {
    /// Measures with their groups, in order up to `n_sorted`.
    found: Vec<(f64, u32)>,
    n_sorted: usize,
    k: usize,
    /// No group with a greater measure is among the k nearest or tied with them.
    pub(super) limit: f64,
}

impl Nearest {
    pub(super) fn reset(&mut self, k: usize) {
        self.found.clear();
        (self.n_sorted, self.k, self.limit) = (0, k, f64::INFINITY);
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, measure: f64, group: u32, groups: &Groups) {
        if measure <= self.limit {
            self.found.push((measure, group));
            // Long lists are sorted in batches, which keeps a large k or a mass of ties cheap.
            if self.found.len() > self.n_sorted + self.n_sorted / 32 * 8 {
                self.settle(groups);
            }
        }
    }

    /// Sorts the list, tightens the limit, and drops what is beyond it.
    pub(super) fn settle(&mut self, groups: &Groups) -> &[(f64, u32)] {
        if self.found.len() == self.n_sorted + 1 {
            let (mut index, new) = (self.n_sorted, self.found[self.n_sorted]);
            while index > 0 && new < self.found[index - 1] {
                self.found[index] = self.found[index - 1];
                index -= 1;
            }
            self.found[index] = new;
        } else {
            self.found.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        }
        if let Some(last) = kth(&self.found, self.k, groups) {
            // A measure may be a square, and its root is rounded.
            self.limit = last * (1.0 + 3.0 * TIE);
            while self.found.pop_if(|entry| entry.0 > self.limit).is_some() {}
        }
        self.n_sorted = self.found.len();
        &self.found
    }
}

/// The measure of the k-th row, in a sorted list of groups that holds so many.
#[inline]
pub(super) fn kth(found: &[(f64, u32)], k: usize, groups: &Groups) -> Option<f64> {
    if groups.count().is_none() {
        return found.get(k - 1).map(|entry| entry.0);
    }
    let mut rows = 0;
    let reaches_k = |entry: &&(f64, u32)| {
        rows += groups.rows(&entry.1).len();
        rows >= k
    };
    found.iter().find(reaches_k).map(|entry| entry.0)
}
