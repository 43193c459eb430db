//! Arithmetic that several models share.

/// The power of two that brings the largest of `values` near 1. Scaling by it is exact, and keeps
/// squares in range.
pub(crate) fn normaliser<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let largest = values.into_iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    libm::scalbn(1.0, -libm::frexp(largest).1.clamp(-1000, 1000))
}

/// An integer that sorts as the value does, and is quicker to compare.
#[inline(always)]
pub(crate) fn key_of(value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The inverse of [`key_of`].
pub(crate) fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
}

/// The partial sums of [`sum_pairs`]: as many as the widest vector holds.
pub(crate) const LANES: usize = 8;

/// The sum of `term` over pairs, in an order that is fixed and that vector code can follow.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (b, last_b) = b[..a.len()].as_chunks::<LANES>();
    let (a, last_a) = a.as_chunks::<LANES>();
    let mut total = 0.0;
    if !a.is_empty() {
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            (0..LANES).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
        }
        total = sum_lanes(sums);
    }
    last_a.iter().zip(last_b).fold(total, |total, (&a, &b)| total + term(a, b))
}

#[inline(always)]
pub(crate) fn sum_lanes(sums: [f64; LANES]) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Adds `factor` times `other` to `sums`.
#[inline(always)]
pub(crate) fn add_scaled(sums: &mut [f64], factor: f64, other: &[f64]) {
    sums.iter_mut().zip(other).for_each(|(sum, value)| *sum += factor * value);
}

/// Turns log odds into probabilities, and returns the logarithm of what they were divided by.
#[inline]
pub(crate) fn softmax(scores: &mut [f64]) -> f64 {
    let top = crate::model::first_maximum(&*scores);
    let (highest, mut rest) = (scores[top], 0.0);
    for (index, score) in scores.iter_mut().enumerate() {
        // Equal scores are tested for, since two infinite ones have no difference.
        *score = if *score == highest {
            1.0
        } else {
            crate::runtime::exponential::exp(*score - highest)
        };
        rest += if index == top { 0.0 } else { *score };
    }
    scores.iter_mut().for_each(|score| *score /= 1.0 + rest);
    highest + rest.ln_1p()
}

/// Each value's share of their sum, or zeros if that is zero.
pub(crate) fn shares(values: &[f64]) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    values.iter().map(|value| if total > 0.0 { value / total } else { 0.0 }).collect()
}
