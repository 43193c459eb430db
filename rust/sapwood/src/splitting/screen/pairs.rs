//! The screen for small nodes, which are most nodes: compare all pairs of keys in vector registers.
//!
//! Each sample is one word with three fields: 1 (a row), its weight, and its weighted target. The
//! masked sum of the words with lower keys is the whole left side of the split at a key. There is
//! no sort, no histogram and no branch on the data.

use fearless_simd::{Simd, f32x8, i32x8, i32x16, prelude::*};

use super::logarithm::entropy_error;
use super::pair_scores::{ROW_BITS, Totals, sum_padded};
use super::shortlist::{ROUNDING_ERROR, Scores, Shortlist};
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::keys::KeyBatch;
use crate::splitting::node::{NodeTarget, NodeView};

const MAX_ROWS: usize = 64;
/// Leaves at least 12 bits and a sign for the target.
pub(crate) const MAX_WEIGHT: f64 = 2047.0;

/// Up to this weight, a squared Gini score for two classes is a ratio of whole numbers so small that
/// different ratios round to different `f32`s: (28^2 / 4)^3 < 2^23.
const MAX_EXACT_WEIGHT: i32 = 28;
/// A squared Gini score for many classes is a difference of numbers below 1, good to 5e-7.
const MANY_CLASSES_ERROR: f32 = 7e-4;

pub(crate) struct Pairs {
    words: [i32; MAX_ROWS],
    /// The squared score of the split at each key of each keyed column.
    squares: Vec<f32>,
    totals: Totals,
    /// Whether squared scores order and tie exactly as gains do.
    is_exact: bool,
}

impl Default for Pairs {
    fn default() -> Self {
        Self {
            words: [0; MAX_ROWS],
            squares: Vec::new(),
            totals: Totals::default(),
            is_exact: false,
        }
    }
}

impl Pairs {
    #[inline(always)]
    pub(crate) fn suits(node: &NodeView<'_>) -> bool {
        node.samples.len <= MAX_ROWS && node.weight <= MAX_WEIGHT
    }

    /// Packs the node.
    #[inline(always)]
    pub(crate) fn prepare<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        min_leaf: usize,
    ) -> Scores {
        let samples = node.samples;
        let weight = node.weight as i32;
        let target_shift = ROW_BITS + weight.ilog2() + 1;
        // No partial sum of residuals exceeds half of sqrt(weight * impurity).
        let scale = match node.target {
            NodeTarget::Regression(_) => {
                f64::from(1 << (31 - target_shift)) / (node.weight * node.impurity).sqrt()
            }
            _ => 1.0,
        };
        let mut sums = i32x8::splat(simd, 0);
        for at in vector::starts(samples.len) {
            let inside = vector::before(simd, at, samples.len);
            let counts = vector::keep(inside, vector::load(simd, samples.counts(), at));
            let targets = match node.target {
                NodeTarget::Regression(centre) => {
                    let residuals = centre.residuals(simd, samples, at).0;
                    vector::round(vector::to_f64(simd, counts) * residuals * scale)
                }
                NodeTarget::TwoClasses([_, second]) => {
                    let classes = vector::load(simd, samples.classes(), at);
                    vector::keep(classes.simd_eq(second.class as i32), counts)
                }
                NodeTarget::ManyClasses(_) => i32x8::splat(simd, 0),
            };
            sums += targets;
            let words = targets << target_shift | counts << ROW_BITS | 1;
            vector::store(vector::keep(inside, words), &mut self.words, at);
        }
        self.totals = Totals {
            rows: samples.len as i32,
            min_leaf: min_leaf as i32,
            weight,
            target_shift,
            sum: sums.reduce_sum(),
            whole: 0.0,
        };
        self.is_exact = false;
        if node.uses_entropy() {
            self.totals.whole = (node.impurity / node.weight) as f32;
            let error_in_square = entropy_error(node.target.runs().len());
            return Scores { error: 0.0, error_in_square, per_gain: node.weight.recip() };
        }
        let (error, per_gain) = match node.target {
            NodeTarget::Regression(_) => (ROUNDING_ERROR, scale * scale),
            NodeTarget::TwoClasses(_) => {
                self.is_exact = weight <= MAX_EXACT_WEIGHT;
                (0.0, 0.5)
            }
            NodeTarget::ManyClasses(runs) => {
                let squares: f64 = runs.iter().map(|run| run.weight * run.weight).sum();
                self.totals.whole = squares as f32 / weight as f32;
                (MANY_CLASSES_ERROR, 1.0)
            }
        };
        // Scores here are larger than elsewhere by a factor of the weight.
        Scores {
            error: error * weight as f32,
            error_in_square: 0.0,
            per_gain: per_gain * node.weight,
        }
    }

    #[inline(always)]
    pub(crate) fn screen<S: Simd>(
        &mut self,
        simd: S,
        node: &NodeView<'_>,
        batch: &KeyBatch,
        shortlist: &mut Shortlist,
    ) {
        let n = node.samples.len;
        let stride = n.next_multiple_of(WIDTH);
        if self.squares.len() < batch.keyed.len() * stride {
            self.squares.resize(batch.keyed.len() * stride, 0.0);
        }
        let totals = self.totals;
        let best = match (node.target, node.uses_entropy()) {
            (NodeTarget::ManyClasses(runs), false) => self.score_by_class(
                simd,
                batch,
                n,
                #[inline(always)]
                |keys, words, cuts| totals.gini_of_many(simd, runs, keys, words, cuts),
            ),
            (NodeTarget::ManyClasses(runs), true) => self.score_by_class(
                simd,
                batch,
                n,
                #[inline(always)]
                |keys, words, cuts| totals.entropy_of_many(simd, runs, keys, words, cuts),
            ),
            (_, false) => self.score_sums(
                simd,
                batch,
                n,
                #[inline(always)]
                |left| totals.quadratic(simd, left),
            ),
            (_, true) => self.score_sums(
                simd,
                batch,
                n,
                #[inline(always)]
                |left| totals.entropy_of_two(simd, left),
            ),
        };
        self.list_survivors(simd, batch, n, best.reduce_max(), shortlist);
    }

    /// Fills `squares` where one sum of words describes a side. Returns the best in each lane.
    #[inline(always)]
    fn score_sums<S: Simd>(
        &mut self,
        simd: S,
        batch: &KeyBatch,
        n: usize,
        square: impl Fn(i32x8<S>) -> f32x8<S>,
    ) -> f32x8<S> {
        let stride = n.next_multiple_of(WIDTH);
        let words = &self.words[..stride];
        let totals = self.totals;
        let mut best = f32x8::splat(simd, 0.0);
        for (keyed, squares) in batch.keyed.iter().zip(self.squares.chunks_exact_mut(stride)) {
            let keys = batch.keys(keyed, n);
            let mut start = 0;
            while start + WIDTH < stride {
                let cuts = i32x16::from_slice(simd, &keys[start..start + 2 * WIDTH]);
                let (first, second) = sum_padded(simd, keys, words, cuts).split();
                best = best.max(totals.keep(simd, first, square(first), &mut squares[start..]));
                start += WIDTH;
                best = best.max(totals.keep(simd, second, square(second), &mut squares[start..]));
                start += WIDTH;
            }
            if start < stride {
                let left = sum_padded(simd, keys, words, vector::load(simd, keys, start));
                best = best.max(totals.keep(simd, left, square(left), &mut squares[start..]));
            }
        }
        best
    }

    /// As [`Self::score_sums`], where `score(keys, words, cuts)` gives the left sides and their squares.
    #[inline(always)]
    fn score_by_class<S: Simd>(
        &mut self,
        simd: S,
        batch: &KeyBatch,
        n: usize,
        score: impl Fn(&[i32], &[i32], i32x8<S>) -> (i32x8<S>, f32x8<S>),
    ) -> f32x8<S> {
        let stride = n.next_multiple_of(WIDTH);
        let mut best = f32x8::splat(simd, 0.0);
        for (keyed, squares) in batch.keyed.iter().zip(self.squares.chunks_exact_mut(stride)) {
            let keys = batch.keys(keyed, n);
            for start in vector::starts(n) {
                let (left, square) =
                    score(keys, &self.words[..stride], vector::load(simd, keys, start));
                best = best.max(self.totals.keep(simd, left, square, &mut squares[start..]));
            }
        }
        best
    }

    #[inline(always)]
    fn list_survivors<S: Simd>(
        &self,
        simd: S,
        batch: &KeyBatch,
        n: usize,
        best: f32,
        shortlist: &mut Shortlist,
    ) {
        let stride = n.next_multiple_of(WIDTH);
        let everyone = u64::MAX >> (64 - n);
        shortlist.raise(best.sqrt());
        let cutoff = if self.is_exact { best } else { shortlist.cutoff() * shortlist.cutoff() };
        // The side with the first sample, of the last split listed. A later keyed column that makes the same
        // two groups is tied with it, and loses.
        let mut last_group = 0;
        for (index, keyed) in batch.keyed.iter().enumerate() {
            let keys = batch.keys(keyed, n);
            let squares = &self.squares[index * stride..][..stride];
            let mut survivors = 0;
            for (at, squares) in vector::starts(n).zip(squares.as_chunks::<WIDTH>().0) {
                survivors |=
                    f32x8::load_array_ref(simd, squares).simd_ge(cutoff).to_bitmask() << at;
            }
            survivors &= everyone;
            while survivors != 0 {
                let sample = survivors.trailing_zeros() as usize;
                let (mut below, mut equal) = (0, 0);
                for (at, chunk) in vector::starts(n).zip(keys.as_chunks::<WIDTH>().0) {
                    let chunk = i32x8::load_array_ref(simd, chunk);
                    below |= chunk.simd_lt(keys[sample]).to_bitmask() << at;
                    equal |= chunk.simd_eq(keys[sample]).to_bitmask() << at;
                }
                survivors &= if self.is_exact { below } else { !equal };
                let group = (below ^ (below & 1).wrapping_sub(1)) & everyone;
                if self.is_exact && survivors == 0 {
                    return shortlist.offer(index, keys[sample], squares[sample].sqrt());
                } else if !self.is_exact && std::mem::replace(&mut last_group, group) != group {
                    shortlist.offer(index, keys[sample], squares[sample].sqrt());
                }
            }
        }
    }
}
