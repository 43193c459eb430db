use super::{LinkKind, LossFunction, Observations};
use crate::Result;

/// 1.345 standard deviations, in median absolute deviations. It keeps 95% of the efficiency of
/// least squares under normal noise.
const DELTA_IN_MADS: f64 = 2.0;
/// About the same, in mean sizes of the clipped residuals.
const DELTA_IN_MEAN_SIZES: f64 = 2.0;
/// Where most rows are fitted exactly, the others would otherwise stop being fitted at all.
const MIN_SHARE_OF_FIRST_DELTA: f64 = 0.01;

/// Squared within `delta` of the target, and linear beyond.
///
/// While it is fitted, `delta` shrinks with the residuals. The reported loss keeps the first, so
/// that rounds can be compared.
pub(super) struct Huber {
    first_delta: f64,
}

impl Default for Huber {
    fn default() -> Self {
        Self { first_delta: 1.0 }
    }
}

impl LossFunction for Huber {
    fn link(&self) -> LinkKind {
        LinkKind::Identity
    }

    fn adapt(&mut self, rows: Observations<'_>) -> Result<()> {
        let median = self.baseline(rows)?;
        let typical = rows.quantile(0.5, |row| ((row.target - median).abs(), row.weight))?;
        // Where most targets are equal, the mean deviation stands in.
        let [sum, weight] = rows.weighted_sums(|row| [(row.target - median).abs(), 1.0])?;
        let deviation = [typical, sum / weight].into_iter().find(|&deviation| deviation > 0.0);
        self.first_delta = DELTA_IN_MADS * deviation.unwrap_or(1.0);
        Ok(())
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        rows.quantile(0.5, |row| (row.target, row.weight))
    }

    /// The Hessian is the weight of reweighted least squares, with which no step overshoots.
    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, mean_size: f64) -> [f64; 2] {
        let least = MIN_SHARE_OF_FIRST_DELTA * self.first_delta;
        let delta = if mean_size > 0.0 {
            (DELTA_IN_MEAN_SIZES * mean_size).max(least)
        } else {
            self.first_delta
        };
        let size = (score - target).abs();
        let weight = if size > delta { delta / size } else { 1.0 };
        [weight * (score - target), weight]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        let size = (score - target).abs();
        let clipped = if size > self.first_delta { self.first_delta } else { size };
        clipped * (size - clipped / 2.0)
    }

    fn degree(&self) -> i32 {
        2
    }
}
