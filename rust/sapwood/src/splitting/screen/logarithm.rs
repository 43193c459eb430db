//! Logarithms in vectors of `f32`, for the screens of entropy.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

/// The most by which a gain in entropy over the node's weight is wrong, if it is summed from
/// [`share_term`]s. Each class adds a few terms below 1, good to a few roundings each.
#[inline(always)]
pub(super) fn entropy_error(n_classes: usize) -> f32 {
    2e-6 + 1e-6 * n_classes as f32
}

/// Good to a few roundings. It is finite at zero.
#[inline(always)]
pub(super) fn ln<S: Simd>(values: f32x8<S>) -> f32x8<S> {
    let bits: i32x8<S> = values.bitcast();
    // Leaves a fraction within a factor of root two from 1, where four terms of the series suffice.
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let fraction: f32x8<S> = (bits - (exponent << 23)).bitcast();
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let square = ratio * ratio;
    let series = ((square * (2.0 / 7.0) + 0.4) * square + 2.0 / 3.0) * square + 2.0;
    exponent.to_float::<f32x8<S>>() * LN_2 + ratio * series
}

/// `p ln p`.
#[inline(always)]
pub(super) fn share_term<S: Simd>(shares: f32x8<S>) -> f32x8<S> {
    shares * ln(shares)
}

/// The terms of both sides, where `left` of `total` goes left and a weight of 1 has the share `unit`.
#[inline(always)]
pub(super) fn split_terms<S: Simd>(simd: S, left: i32x8<S>, total: i32, unit: f32) -> f32x8<S> {
    let right = i32x8::splat(simd, total) - left;
    share_term(left.to_float::<f32x8<S>>() * unit) + share_term(right.to_float::<f32x8<S>>() * unit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd::baseline;

    #[test]
    fn a_term_is_within_its_stated_error() {
        for step in 0..=100_000 {
            let share = (f64::from(step) / 1e5).powi(3) as f32;
            let term = share_term(f32x8::splat(baseline(), share))[0];
            let error = f64::from(term) - crate::training::entropy_term(share.into());
            assert!(error.abs() < 1.5e-7, "{error} at {share}");
        }
    }
}
