//! Rounds values and thresholds to `f32` so that comparing them is right or else a tie.

/// Keeps 21 bits of the fraction, and sets the next if any were lost. This keeps order, leaves the
/// codes of levels whole, and never makes a value equal to a threshold that lost no bits.
#[inline(always)]
pub(super) fn round(value: f64) -> f32 {
    const LOST: u64 = (1 << 31) - 1;
    let bits = value.to_bits();
    let any_lost = ((bits & LOST) + LOST) & !LOST;
    f64::from_bits(bits & !LOST | any_lost >> 1) as f32
}

/// Values that round below this are below `threshold`, and those that round above it are not.
pub(super) fn round_threshold(threshold: f64) -> f32 {
    let rounded = round(threshold);
    // Whole numbers often equal a threshold. A step down sends them right with no tie to settle.
    let is_exact = rounded.is_normal() && threshold.to_bits().trailing_zeros() >= 31;
    if is_exact { rounded.next_down() } else { rounded }
}

#[cfg(test)]
mod tests {
    use super::{round, round_threshold};

    #[test]
    fn rounding_never_contradicts_a_threshold() {
        let centres = [0.0, 0.3, 1.0, 5.0, 2.5, 4_194_305.0, 1e-300, 1e-40, 1e300];
        let edges = [f32::MIN_POSITIVE, f32::MAX, f32::from_bits(1)].map(f64::from);
        let steps = [0, 1, 1 << 28, 1 << 29, 1 << 30, (1 << 31) - 1, 1 << 31, 3 << 30];
        let near = |centre: f64| {
            steps.map(|step| [centre.to_bits() + step, centre.to_bits().saturating_sub(step)])
        };
        let positive =
            centres.into_iter().chain(edges).flat_map(near).flatten().map(f64::from_bits);
        let values: Vec<f64> = positive.flat_map(|value| [value, -value]).collect();
        for &threshold in values.iter().chain(&[f64::INFINITY, f64::NEG_INFINITY]) {
            for &value in values.iter().filter(|&&value| round(value) != round_threshold(threshold))
            {
                assert_eq!(
                    round(value) < round_threshold(threshold),
                    value < threshold,
                    "{value:e} at {threshold:e}"
                );
            }
        }
        assert!(round(5.0) > round_threshold(5.0));
    }
}
