//! The nearest groups that one query has met so far.

use super::Metric;
use super::groups::Groups;
use crate::numeric::sum_pairs;

/// Distances within this share of the k-th are tied with it, so that rounding does not decide a vote.
pub(super) const TIE: f64 = 1e-9;

/// Covers [`TIE`] for a measure that is a square, and the rounding of its root.
const MARGIN: f64 = 1.0 + 3.0 * TIE;
const MOST_IN_ORDER: usize = 32;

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
    /// Measures with their groups.
    found: Vec<(f64, u32)>,
    /// How many of them were left when the limit was last tightened.
    n_kept: usize,
    k: usize,
    /// No group with a greater measure is among the k nearest or tied with them.
    pub(super) limit: f64,
}

impl Nearest {
    pub(super) fn reset(&mut self, k: usize) {
        self.found.clear();
        (self.n_kept, self.k, self.limit) = (0, k, f64::INFINITY);
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, measure: f64, group: u32, groups: &Groups) {
        if measure > self.limit {
            return;
        }
        // A short list is kept in order. A long one is thinned in batches, with no sort.
        if self.found.len() == self.n_kept && self.n_kept < MOST_IN_ORDER {
            self.insert((measure, group), groups);
        } else {
            self.found.push((measure, group));
            if 2 * self.found.len() >= 3 * self.n_kept.max(self.k) {
                self.thin();
            }
        }
    }

    fn insert(&mut self, new: (f64, u32), groups: &Groups) {
        let mut index = self.found.len();
        self.found.push(new);
        while index > 0 && new < self.found[index - 1] {
            self.found[index] = self.found[index - 1];
            index -= 1;
        }
        self.found[index] = new;
        self.trim(groups);
    }

    /// Tightens the limit from a sorted list, and drops what is beyond it.
    #[inline]
    fn trim(&mut self, groups: &Groups) {
        if let Some(last) = kth(&self.found, self.k, groups) {
            self.limit = last * MARGIN;
            while self.found.pop_if(|entry| entry.0 > self.limit).is_some() {}
        }
        self.n_kept = self.found.len();
    }

    fn thin(&mut self) {
        // The k-th group is no nearer than the k-th row.
        self.limit = self
            .limit
            .min(self.found.select_nth_unstable_by_key(self.k - 1, sort_key).1.0 * MARGIN);
        self.found.retain(|entry| entry.0 <= self.limit);
        self.n_kept = self.found.len();
        if self.n_kept < MOST_IN_ORDER {
            self.found.sort_unstable_by_key(sort_key);
        }
    }

    /// The k nearest rows' groups and any tied with them, in order.
    pub(super) fn finish(&mut self, groups: &Groups) -> &[(f64, u32)] {
        self.found.sort_unstable_by_key(sort_key);
        self.trim(groups);
        &self.found
    }
}

/// The bits of floats that are not negative sort as the floats do.
fn sort_key(&(measure, group): &(f64, u32)) -> (u64, u32) {
    (measure.to_bits(), group)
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
