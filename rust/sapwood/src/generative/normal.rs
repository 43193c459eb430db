//! What the Gaussian models share.

/// What a generative model's `evaluate` gives for each row and class.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Quantity {
    /// The logarithm of the class's density at the row.
    LogDensity,
    /// The squared Mahalanobis distance from the class's mean.
    Mahalanobis,
}

pub(super) const LN_TAU: f64 = 1.837_877_066_409_345_5;

/// Values within this share of each other differ only by the rounding of a few operations.
pub(super) const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// R's `n - 1` for `n_rows` rows of total `weight`. Whole weights count as repeats; lighter rows
/// count as one each, so that the divisor stays positive.
pub(super) fn divisor(weight: f64, n_rows: f64) -> f64 {
    weight - (weight / n_rows).min(1.0)
}
