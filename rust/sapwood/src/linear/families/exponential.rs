//! The exponential and the logarithm without branches or calls, so that loops over them become
//! vector code. Each is within a few units in the last place.

use std::f64::consts::LOG2_E;

/// ln 2 in two parts, of which the first times any exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
const LN_2_LOW: f64 = f64::from_bits(0x3dea_39ef_3579_3c76);
/// To add this rounds a number to an integer, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// 1 / k!, as far as matters within half of ln 2.
const TAYLOR: [f64; 14] = {
    let mut terms = [1.0; 14];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// 2 / (2k + 1), as far as matters for twice the inverse hyperbolic tangent of a third.
const ATANH: [f64; 16] = {
    let mut terms = [0.0; 16];
    let mut k = 0;
    while k < terms.len() {
        terms[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// Even and odd powers are summed apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let square = x * x;
    let mut even = terms[N - 2];
    let mut odd = terms[N - 1];
    for k in (0..N / 2 - 1).rev() {
        even = even * square + terms[2 * k];
        odd = odd * square + terms[2 * k + 1];
    }
    even + odd * x
}

/// Results outside the normal range become zero or infinity.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let rest = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    let in_range = polynomial(&TAYLOR, rest) * power;
    let not_tiny = if x > 709.0 { f64::INFINITY } else { in_range };
    if x < -708.0 { 0.0 } else { not_tiny }
}

/// ln(1 + x), for x from 0 to 1.
#[inline(always)]
pub(crate) fn ln_1p(x: f64) -> f64 {
    let ratio = x / (2.0 + x);
    // A square that is too small to matter would be slow to compute with.
    let floored = if ratio < 1e-20 { 0.0 } else { ratio };
    ratio * polynomial(&ATANH, floored * floored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_the_standard_library() {
        for x in (-70_000..70_000).map(|step| f64::from(step) * 0.0101) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            let small = (-x.abs()).exp();
            assert!((ln_1p(small) / small.ln_1p() - 1.0).abs() < 1e-14, "ln_1p({small})");
        }
        assert_eq!([exp(0.0), exp(f64::NEG_INFINITY), exp(1e300)], [1.0, 0.0, f64::INFINITY]);
        assert!(exp(f64::NAN).is_nan());
    }
}
