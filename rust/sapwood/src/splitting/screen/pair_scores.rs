//! The words of a small node, and the squared scores of the splits that their sums describe.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::logarithm::split_terms;
use super::shortlist::ILLEGAL;
use crate::runtime::vector::WIDTH;
use crate::splitting::node::{ClassRun, class_ranges};

/// The low bits of a word count rows. Its weight comes next, and its weighted target on top.
pub(super) const ROW_BITS: u32 = 7;

/// The totals of one node.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) rows: i32,
    pub(super) min_leaf: i32,
    pub(super) weight: i32,
    pub(super) target_shift: u32,
    pub(super) sum: i32,
    /// With classes: the sum of their squared weights over the weight, or else their entropy.
    pub(super) whole: f32,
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
pub(super) fn sum_padded<S: Simd, V: SimdInt<S, Element = i32, Mask: SimdMask<S, Ints = V>>>(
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
    /// Stores and returns the squared scores, less those of splits that leave a side too small.
    #[inline(always)]
    pub(super) fn keep<S: Simd>(
        self,
        simd: S,
        left: i32x8<S>,
        square: f32x8<S>,
        squares: &mut [f32],
    ) -> f32x8<S> {
        let rows = left & ((1 << ROW_BITS) - 1);
        let legal = rows.min(i32x8::splat(simd, self.rows) - rows).simd_gt(self.min_leaf - 1);
        let square = legal.select(square, f32x8::splat(simd, ILLEGAL));
        square.store_slice(&mut squares[..WIDTH]);
        square
    }

    #[inline(always)]
    fn left_weight<S: Simd>(self, left: i32x8<S>) -> i32x8<S> {
        (left & ((1 << self.target_shift) - 1)) >> ROW_BITS
    }

    /// The weights on the left and on the right.
    #[inline(always)]
    fn sides<S: Simd>(self, simd: S, left: i32x8<S>) -> (f32x8<S>, f32x8<S>) {
        let weight: f32x8<S> = self.left_weight(left).to_float();
        (weight, f32x8::splat(simd, self.weight as f32) - weight)
    }

    /// For squared error, or the Gini index of two classes.
    #[inline(always)]
    pub(super) fn quadratic<S: Simd>(self, simd: S, left: i32x8<S>) -> f32x8<S> {
        let (left_weight, right_weight) = self.sides(simd, left);
        // The weight times the deviation, which for two classes is a small whole number.
        let deviation = (left >> self.target_shift).to_float::<f32x8<S>>() * self.weight as f32
            - left_weight * self.sum as f32;
        deviation * deviation / (left_weight * right_weight)
    }

    #[inline(always)]
    pub(super) fn entropy_of_two<S: Simd>(self, simd: S, left: i32x8<S>) -> f32x8<S> {
        let unit = 1.0 / self.weight as f32;
        let weight = self.left_weight(left);
        let second = left >> self.target_shift;
        let classes = split_terms(simd, second, self.sum, unit)
            + split_terms(simd, weight - second, self.weight - self.sum, unit);
        (classes - split_terms(simd, weight, self.weight, unit) + self.whole).max(0.0)
    }

    /// The left sides and their squared scores.
    #[inline(always)]
    pub(super) fn gini_of_many<S: Simd>(
        self,
        simd: S,
        runs: &[ClassRun],
        keys: &[i32],
        words: &[i32],
        cuts: i32x8<S>,
    ) -> (i32x8<S>, f32x8<S>) {
        let mut left = i32x8::splat(simd, 0);
        // Whole numbers below 2^24, so these sums are exact.
        let mut left_squares = f32x8::splat(simd, 0.0);
        let mut right_squares = left_squares;
        for (run, range) in class_ranges(runs) {
            let part = sum_below(simd, &keys[range.clone()], &words[range], cuts);
            let on_left: f32x8<S> = (part >> ROW_BITS).to_float();
            let on_right = f32x8::splat(simd, run.weight as f32) - on_left;
            left += part;
            left_squares += on_left * on_left;
            right_squares += on_right * on_right;
        }
        let (left_weight, right_weight) = self.sides(simd, left);
        let gain = left_squares / left_weight + right_squares / right_weight - self.whole;
        (left, (gain * self.weight as f32).max(0.0))
    }

    /// The left sides and their squared scores.
    #[inline(always)]
    pub(super) fn entropy_of_many<S: Simd>(
        self,
        simd: S,
        runs: &[ClassRun],
        keys: &[i32],
        words: &[i32],
        cuts: i32x8<S>,
    ) -> (i32x8<S>, f32x8<S>) {
        let unit = 1.0 / self.weight as f32;
        let mut left = i32x8::splat(simd, 0);
        let mut gain = f32x8::splat(simd, self.whole);
        for (run, range) in class_ranges(runs) {
            let part = sum_below(simd, &keys[range.clone()], &words[range], cuts);
            left += part;
            gain += split_terms(simd, part >> ROW_BITS, run.weight as i32, unit);
        }
        (left, (gain - split_terms(simd, self.left_weight(left), self.weight, unit)).max(0.0))
    }
}
