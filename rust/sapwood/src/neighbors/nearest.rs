//! The nearest points that one query has met so far.

use super::duplicates::Duplicates;
use super::params::Metric;

/// Distances within this share of the k-th are tied with it, so that rounding does not decide a vote.
pub(super) const TIE: f64 = 1e-9;

/// Covers [`TIE`] for a measure that is a square, and the rounding of its root.
const MARGIN: f64 = 1.0 + 3.0 * TIE;
/// Past this many, to insert in order costs more than to select in batches.
const MAX_IN_ORDER: usize = 32;

#[derive(Clone)]
pub(super) struct Nearest {
    /// Measures with their points.
    found: Vec<(f64, u32)>,
    /// How many of them were left when the limit was last tightened.
    n_kept: usize,
    k: usize,
    /// The greatest measure that is a distance of zero.
    zero: f64,
    /// No point with a greater measure is among the k nearest or tied with them.
    pub(super) limit: f64,
}

impl Nearest {
    pub(super) fn new(k: usize, metric: Metric) -> Self {
        Self { found: Vec::new(), n_kept: 0, k, zero: metric.zero(), limit: f64::INFINITY }
    }

    pub(super) fn reset(&mut self) {
        self.found.clear();
        self.n_kept = 0;
        self.limit = f64::INFINITY;
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, measure: f64, point: u32, duplicates: &Duplicates) {
        if measure > self.limit {
            return;
        }
        // A short list is kept in order. A long one is thinned in batches, with no sort.
        if self.found.len() == self.n_kept && self.n_kept < MAX_IN_ORDER {
            self.insert((measure, point), duplicates);
        } else {
            self.found.push((measure, point));
            if 2 * self.found.len() >= 3 * self.n_kept.max(self.k) {
                self.thin();
            }
        }
    }

    fn insert(&mut self, new: (f64, u32), duplicates: &Duplicates) {
        let mut index = self.found.len();
        self.found.push(new);
        while index > 0 && new < self.found[index - 1] {
            self.found[index] = self.found[index - 1];
            index -= 1;
        }
        self.found[index] = new;
        self.trim(duplicates);
    }

    /// Tightens the limit from a sorted list, and drops what is beyond it.
    #[inline]
    fn trim(&mut self, duplicates: &Duplicates) {
        if let Some(last) = kth(&self.found, self.k, duplicates) {
            self.limit = (last * MARGIN).max(self.zero);
            while self.found.pop_if(|entry| entry.0 > self.limit).is_some() {}
        }
        self.n_kept = self.found.len();
    }

    fn thin(&mut self) {
        // The k-th point is no nearer than the k-th row.
        let last = self.found.select_nth_unstable_by_key(self.k - 1, sort_key).1.0;
        self.limit = self.limit.min(last * MARGIN).max(self.zero);
        self.found.retain(|entry| entry.0 <= self.limit);
        self.n_kept = self.found.len();
        if self.n_kept < MAX_IN_ORDER {
            self.found.sort_unstable_by_key(sort_key);
        }
    }

    /// The k nearest rows' points and any tied with them, in order.
    pub(super) fn finish(&mut self, duplicates: &Duplicates) -> &[(f64, u32)] {
        self.found.sort_unstable_by_key(sort_key);
        self.trim(duplicates);
        &self.found
    }
}

/// The bits of floats that are not negative sort as the floats do.
fn sort_key(&(measure, point): &(f64, u32)) -> (u64, u32) {
    (measure.to_bits(), point)
}

/// The measure of the k-th row, in a sorted list of points that holds so many.
#[inline]
fn kth(found: &[(f64, u32)], k: usize, duplicates: &Duplicates) -> Option<f64> {
    if duplicates.n_points().is_none() {
        return found.get(k - 1).map(|entry| entry.0);
    }
    let mut rows = 0;
    let reaches_k = |entry: &&(f64, u32)| {
        rows += duplicates.rows(&entry.1).len();
        rows >= k
    };
    found.iter().find(reaches_k).map(|entry| entry.0)
}
