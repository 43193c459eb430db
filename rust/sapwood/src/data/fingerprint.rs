//! Tells the rows that a model was fitted to from others, without keeping them.

use serde::{Deserialize, Serialize};

use crate::Dataset;
use crate::data::Target;

/// Hashes of the rows of positive weight, in their order. Files hold them, so the method is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// Of every target and weight.
    pub(crate) target: u64,
    /// Of a few rows and columns of the predictors.
    pub(crate) features: u64,
}

/// The rows, and the columns, that stand for the predictors.
const N_SAMPLED: usize = 48;

impl Fingerprint {
    pub(crate) fn new(data: &Dataset<'_>) -> Self {
        let live = || (0..data.n_rows()).filter(|&row| data.weight(row) > 0.0);
        let target = |row: usize| match &data.target {
            Target::Values(values) => values[row],
            Target::Classes(codes) => codes[row].into(),
        };
        let n_columns = data.features.n_columns();
        let cells = |row: usize| {
            let columns = (0..n_columns).step_by(n_columns.div_ceil(N_SAMPLED));
            columns.map(move |column| data.features.get(row, column))
        };
        let sampled = live().step_by(data.n_live_rows().div_ceil(N_SAMPLED).max(1));
        Self {
            target: live().fold(0, |hash, row| mix(mix(hash, target(row)), data.weight(row))),
            features: sampled.flat_map(cells).fold(0, mix),
        }
    }
}

/// Values are rounded to eight digits, since two libraries' logarithms can differ in the last.
fn mix(hash: u64, value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = if value.is_nan() { 1 } else { ((value + 0.0).to_bits() + (1 << 25)) >> 26 };
    (hash.rotate_left(29) ^ bits).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
