//! An exponential that has the same bits on every platform, and that loops can vectorise.

use std::f64::consts::LOG2_E;

/// `ln 2` in two parts. The first has few enough bits for its multiples to be exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding 1.5 * 2^52 rounds to a whole number, and leaves that in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// Within these, the result is a normal float.
const MAX_POWER: f64 = 708.0;

/// Good to a few roundings. It is zero below -708, and stops growing at 708.
#[inline(always)]
pub(crate) fn exp(power: f64) -> f64 {
    let clamped = power.clamp(-MAX_POWER, MAX_POWER);
    let shifted = clamped * LOG2_E + ROUNDER;
    let doublings = shifted - ROUNDER;
    let rest = clamped - doublings * LN_2_HIGH - doublings * LN_2_LOW;
    // Taylor's series to the twelfth power, in pairs of terms that do not wait for each other.
    let square = rest * rest;
    let pair = |factorial: f64, next: f64| 1.0 / factorial + rest * (1.0 / (factorial * next));
    let fourth = square * square;
    let low = pair(2.0, 3.0) + square * pair(24.0, 5.0);
    let middle = pair(720.0, 7.0) + square * pair(40_320.0, 9.0);
    let high = pair(3_628_800.0, 11.0) + square * (1.0 / 479_001_600.0);
    let series = 1.0 + (rest + square * (low + fourth * (middle + fourth * high)));
    let power_of_two = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if power < -MAX_POWER { 0.0 } else { series * power_of_two }
}

/// The probabilities of the first and of the second class, from the log odds of the second.
#[inline(always)]
pub(crate) fn logistic(log_odds: f64) -> [f64; 2] {
    let odds = exp(-log_odds.abs());
    let greater = 1.0 / (1.0 + odds);
    let lesser = odds * greater;
    if log_odds < 0.0 { [greater, lesser] } else { [lesser, greater] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_within_a_few_roundings() {
        for step in -70_000..=70_000 {
            let power = f64::from(step) * 0.010_07;
            assert!((exp(power) / libm::exp(power) - 1.0).abs() < 1e-15, "{power}");
        }
        assert_eq!([exp(0.0), exp(-1000.0)], [1.0, 0.0]);
    }
}
