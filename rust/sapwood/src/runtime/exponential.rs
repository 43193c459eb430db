//! The exponential and the logarithm without branches or calls, so that loops over them become
//! vector code. Each is within a few roundings, and has the same bits on every platform.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// `ln 2` in two parts. The first has few enough bits for its multiples to be exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding 1.5 * 2^52 rounds to a whole number, and leaves that in the low bits.
pub(crate) const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// Results outside the range of normal floats become zero or infinity.
#[inline(always)]
pub(crate) fn exp(power: f64) -> f64 {
    let (least, most) = (-708.0, 709.0);
    let shifted = power * LOG2_E + ROUNDER;
    let doublings = shifted - ROUNDER;
    let rest = power - doublings * LN_2_HIGH - doublings * LN_2_LOW;
    // Taylor's series to the twelfth power, in pairs of terms that do not wait for each other.
    let square = rest * rest;
    let pair = |factorial: f64, next: f64| 1.0 / factorial + rest * (1.0 / (factorial * next));
    let fourth = square * square;
    let low = pair(2.0, 3.0) + square * pair(24.0, 5.0);
    let middle = pair(720.0, 7.0) + square * pair(40_320.0, 9.0);
    let high = pair(3_628_800.0, 11.0) + square * (1.0 / 479_001_600.0);
    let series = 1.0 + (rest + square * (low + fourth * (middle + fourth * high)));
    let in_range = series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let not_tiny = if power > most { f64::INFINITY } else { in_range };
    if power < least { 0.0 } else { not_tiny }
}

/// `ln((1 + ratio) / (1 - ratio))` by `N` terms of its series. Even and odd terms are summed apart,
/// which halves the chain of dependent steps.
#[inline(always)]
fn twice_atanh<const N: usize>(ratio: f64) -> f64 {
    // A square that is too small to matter would be slow to compute with.
    let floored = if ratio.abs() < 1e-20 { 0.0 } else { ratio };
    let square = floored * floored;
    let fourth = square * square;
    let term = |k: usize| 2.0 / (2 * k + 1) as f64;
    let (mut even, mut odd) = (term(N - 2), term(N - 1));
    for k in (0..N / 2 - 1).rev() {
        even = even * fourth + term(2 * k);
        odd = odd * fourth + term(2 * k + 1);
    }
    ratio * (even + odd * square)
}

/// `ln(1 + x)`, for `x` from 0 to 1.
#[inline(always)]
pub(crate) fn ln_1p(x: f64) -> f64 {
    twice_atanh::<16>(x / (2.0 + x))
}

/// For a positive, normal `x`.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    // The fraction is brought within a factor of the root of 2 from 1.
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let fraction = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let doublings = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let rest = twice_atanh::<10>((fraction - 1.0) / (fraction + 1.0));
    doublings * LN_2_HIGH + (rest + doublings * LN_2_LOW)
}

/// The probabilities of the first and of the second class, from the log odds of the second.
#[inline(always)]
pub(crate) fn logistic(log_odds: f64) -> [f64; 2] {
    logistic_from(log_odds, exp(-log_odds.abs()))
}

/// The same, given the `odds` of the less likely class.
#[inline(always)]
pub(crate) fn logistic_from(log_odds: f64, odds: f64) -> [f64; 2] {
    let greater = 1.0 / (1.0 + odds);
    let lesser = odds * greater;
    if log_odds < 0.0 { [greater, lesser] } else { [lesser, greater] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_agree_with_a_library() {
        for power in (-70_000..=70_000).map(|step| f64::from(step) * 0.010_07) {
            let (value, small) = (libm::exp(power), libm::exp(-power.abs()));
            assert!((exp(power) / value - 1.0).abs() < 1e-15, "exp({power})");
            assert!((ln(value) - libm::log(value)).abs() <= 1e-15 * power.abs(), "ln({value})");
            assert!((ln_1p(small) / libm::log1p(small) - 1.0).abs() < 1e-14, "ln_1p({small})");
        }
        assert_eq!([exp(0.0), exp(f64::NEG_INFINITY), exp(1e300)], [1.0, 0.0, f64::INFINITY]);
        assert!(exp(f64::NAN).is_nan());
    }
}
