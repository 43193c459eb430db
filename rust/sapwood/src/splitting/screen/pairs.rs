//! The screen for small nodes, which are most nodes: compare all pairs of keys in vector registers.
//!
//! Each sample is one word with three fields: 1 (a row), its weight, and its weighted target. The
//! masked sum of the words with lower keys is the whole left side of the split at a key. There is
//! no sort, no histogram and no branch on the data.

use fearless_simd::{Simd, f32x8, i32x8, i32x16, prelude::*};

use super::shortlist::{ROUNDING_ERROR, Scores, Shortlist};
use crate::runtime::vector::{self, WIDTH};
use crate::splitting::keys::KeyBatch;
use crate::splitting::node::NodeView;

const MAX_ROWS: usize = 64;
const ROW_BITS: u32 = 7;
/// Leaves at least 12 bits and a sign for the target.
pub(crate) const MAX_WEIGHT: f64 = 2047.0;

/// Up to this weight, a squared score for two classes is a ratio of whole numbers so small that
/// different ratios round to different `f32`s: (28^2 / 4)^3 < 2^23.
const MAX_EXACT_WEIGHT: i32 = 28;

pub(crate) struct Pairs {
    words: [i32; MAX_ROWS],
    /// The squared score of the split at each key of each keyed column.
    squares: Vec<f32>,
    totals: Totals,
    /// Whether squared scores order and tie exactly as gains do.
    is_exact: bool,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    rows: i32,
    min_leaf: i32,
    weight: i32,
    target_shift: u32,
    sum: f32,
    /// The sum of squared class weights.
    class_squares: f32,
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
        let (rows, weight) = (node.samples.len as i32, node.weight as i32);
        let target_shift = ROW_BITS + weight.ilog2() + 1;
        // No partial sum of residuals exceeds half of sqrt(weight * impurity).
        let scale = if node.runs.is_empty() {
            f64::from(1 << (31 - target_shift)) / (node.weight * node.impurity).sqrt()
        } else {
            0.0
        };
        let mut sums = i32x8::splat(simd, 0);
        for at in vector::starts(node.samples.len) {
            let inside = vector::before(simd, at, node.samples.len);
            let counts = vector::keep(inside, vector::load(simd, node.samples.counts(), at));
            let targets = match node.runs {
                [] => {
                    vector::round(vector::to_f64(simd, counts) * node.residuals(simd, at).0 * scale)
                }
                [_, second] => vector::keep(
                    vector::load(simd, node.samples.classes(), at).simd_eq(second.class as i32),
                    counts,
                ),
                _ => i32x8::splat(simd, 0),
            };
            sums += targets;
            let words = targets << target_shift | counts << ROW_BITS | 1;
            vector::store(vector::keep(inside, words), &mut self.words, at);
        }
        let (error, per_gain, class_squares) = match node.runs {
            [] => (ROUNDING_ERROR, scale * scale, 0.0),
            [_, _] => (0.0, 0.5, 0.0),
            // The squared score is a difference of numbers below 1, good to 5e-7.
            runs => (7e-4, 1.0, runs.iter().map(|run| run.weight * run.weight).sum::<f64>() as f32),
        };
        self.is_exact = node.runs.len() == 2 && weight <= MAX_EXACT_WEIGHT;
        self.totals = Totals {
            rows,
            min_leaf: min_leaf as i32,
            weight,
            target_shift,
            sum: sums.reduce_sum() as f32,
            class_squares,
        };
        // Scores here are larger than elsewhere by a factor of the weight.
        Scores { error: error * weight as f32, per_gain: per_gain * node.weight }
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
        let (words, totals) = (&self.words[..stride], self.totals);
        let mut best = f32x8::splat(simd, 0.0);
        for (keyed, squares) in batch.keyed.iter().zip(self.squares.chunks_exact_mut(stride)) {
            let keys = batch.keys(keyed, n);
            let mut start = 0;
            while start < stride {
                let at = &mut squares[start..];
                if node.runs.len() > 2 {
                    let cuts = i32x8::from_slice(simd, &keys[start..start + WIDTH]);
                    let (left, square) = totals.by_class(simd, node, keys, words, cuts);
                    best = best.max(totals.keep(simd, left, square, at));
                    start += WIDTH;
                } else if start + WIDTH == stride {
                    let left =
                        sum_padded(simd, keys, words, i32x8::from_slice(simd, &keys[start..]));
                    best = best.max(totals.keep(simd, left, totals.square(simd, left), at));
                    start += WIDTH;
                } else {
                    let cuts = i32x16::from_slice(simd, &keys[start..start + 2 * WIDTH]);
                    let (first, second) = sum_padded(simd, keys, words, cuts).split();
                    best = best.max(totals.keep(simd, first, totals.square(simd, first), at));
                    best = best.max(totals.keep(
                        simd,
                        second,
                        totals.square(simd, second),
                        &mut at[WIDTH..],
                    ));
                    start += 2 * WIDTH;
                }
            }
        }
        self.list_survivors(simd, batch, n, best.reduce_max(), shortlist);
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
        let (stride, everyone) = (n.next_multiple_of(WIDTH), u64::MAX >> (64 - n));
        shortlist.raise(best.sqrt());
        let cutoff = if self.is_exact { best } else { shortlist.cutoff() * shortlist.cutoff() };
        // The side with the first sample, of the last split listed. A later keyed column that makes the same
        // two groups is tied with it, and loses.
        let mut last_group = 0;
        for (index, keyed) in batch.keyed.iter().enumerate() {
            let (keys, squares) = (batch.keys(keyed, n), &self.squares[index * stride..][..stride]);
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

/// For each cut, the sum of the words whose keys are below it.
#[inline(always)]
fn sum_below<S: Simd, V: SimdInt<S, Element = i32, Mask: SimdMask<S, Ints = V>>>(
    simd: S,
    keys: &[i32],
    words: &[i32],
    cuts: V,
) -> V {
    let mut sum = V::splat(simd, 0);
    for (&key, &word) in keys.iter().zip(words) {
        sum += cuts.simd_gt(key).to_vector() & word;
    }
    sum
}

/// As [`sum_below`], for words that are padded with zeros to whole vectors. The loop is then as long
/// as the node's other loops, so that its end is predicted.
#[inline(always)]
fn sum_padded<S: Simd, V: SimdInt<S, Element = i32, Mask: SimdMask<S, Ints = V>>>(
    simd: S,
    keys: &[i32],
    words: &[i32],
    cuts: V,
) -> V {
    let mut sum = V::splat(simd, 0);
    for (keys, words) in keys.as_chunks::<WIDTH>().0.iter().zip(words.as_chunks::<WIDTH>().0) {
        sum += sum_below(simd, keys, words, cuts);
    }
    sum
}

impl Totals {
    /// Stores and returns the squared scores, with -1 for splits that leave a side too small.
    #[inline(always)]
    fn keep<S: Simd>(
        self,
        simd: S,
        left: i32x8<S>,
        square: f32x8<S>,
        squares: &mut [f32],
    ) -> f32x8<S> {
        let rows = left & ((1 << ROW_BITS) - 1);
        let legal = rows.min(i32x8::splat(simd, self.rows) - rows).simd_gt(self.min_leaf - 1);
        let square = legal.select(square, f32x8::splat(simd, -1.0));
        square.store_slice(&mut squares[..WIDTH]);
        square
    }

    /// The weights on the left and on the right.
    #[inline(always)]
    fn sides<S: Simd>(self, simd: S, left: i32x8<S>) -> (f32x8<S>, f32x8<S>) {
        let weight: f32x8<S> = ((left & ((1 << self.target_shift) - 1)) >> ROW_BITS).to_float();
        (weight, f32x8::splat(simd, self.weight as f32) - weight)
    }

    #[inline(always)]
    fn square<S: Simd>(self, simd: S, left: i32x8<S>) -> f32x8<S> {
        let (left_weight, right_weight) = self.sides(simd, left);
        // The weight times the deviation, which for two classes is a small whole number.
        let deviation = (left >> self.target_shift).to_float::<f32x8<S>>() * self.weight as f32
            - left_weight * self.sum;
        deviation * deviation / (left_weight * right_weight)
    }

    /// The left sides and the squared scores for three or more classes.
    #[inline(always)]
    fn by_class<S: Simd>(
        self,
        simd: S,
        node: &NodeView<'_>,
        keys: &[i32],
        words: &[i32],
        cuts: i32x8<S>,
    ) -> (i32x8<S>, f32x8<S>) {
        let mut left = i32x8::splat(simd, 0);
        // Whole numbers below 2^24, so these sums are exact.
        let (mut left_squares, mut right_squares) =
            (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
        for (run, range) in node.class_ranges() {
            let part = sum_below(simd, &keys[range.clone()], &words[range], cuts);
            let on_left: f32x8<S> = (part >> ROW_BITS).to_float();
            let on_right = f32x8::splat(simd, run.weight as f32) - on_left;
            left += part;
            left_squares += on_left * on_left;
            right_squares += on_right * on_right;
        }
        let (left_weight, right_weight) = self.sides(simd, left);
        let weight = self.weight as f32;
        let gain =
            left_squares / left_weight + right_squares / right_weight - self.class_squares / weight;
        (left, (gain * weight).max(0.0))
    }
}
