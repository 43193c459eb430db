//! How far an estimate's standard error can be trusted, and the test that follows from that.
//!
//! A sandwich learns a coefficient's variance from the clusters that decide it. Where those are few,
//! it is too small and varies a lot, however many other clusters there are. Following Bell and
//! McCaffrey, both are measured on errors that obey the model's own variances.

use serde::Serialize;

/// Below this share of the true variance, a sandwich has seen too little to be corrected.
const MIN_SHARE: f64 = 0.3;
/// R's test is kept if its critical value is at least this share of the right one. It then rejects
/// at most about 6.5% of the time at a level of 5%.
const NEAR_ENOUGH: f64 = 0.94;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reliability {
    /// The estimate's variance under the model, in any unit that all estimates share. It is infinite
    /// for one that grows without limit.
    pub(crate) variance: f64,
    /// The share of that which the squared standard error is, on average.
    pub(crate) share: f64,
    /// Satterthwaite's, of the squared standard error.
    pub(crate) df: f64,
}

/// An estimate's error, in standard errors, is `stretch` times Student's t on `df`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tail {
    /// Infinite for the normal.
    pub df: f64,
    /// At least 1. It is NaN if the standard error is withheld.
    pub stretch: f64,
}

impl Tail {
    pub(crate) const WITHHELD: Self = Self { df: f64::NAN, stretch: f64::NAN };

    pub(crate) fn usual(df: f64) -> Self {
        Self { df, stretch: 1.0 }
    }

    pub(crate) fn is_withheld(self) -> bool {
        self.stretch.is_nan()
    }
}

impl Reliability {
    pub(crate) const FULL: Self = Self { variance: 1.0, share: 1.0, df: f64::INFINITY };
    pub(crate) const INFINITE: Self = Self { variance: f64::INFINITY, share: 0.0, df: 1.0 };

    /// Of a weighted sum of estimates. Each counts by the variance that it brings.
    pub(crate) fn mix(parts: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let (mut variance, mut seen, mut roughness) = (0.0, 0.0, 0.0);
        for (weight, part) in parts.into_iter().filter(|pair| pair.0 != 0.0) {
            let brought = weight * weight * part.variance;
            variance += brought;
            seen += brought * part.share;
            roughness += brought / part.df;
        }
        if variance == 0.0 {
            return Self { variance, ..Self::FULL };
        }
        Self { variance, share: seen / variance, df: variance / roughness }
    }

    /// `usual_df` are those of R's test.
    pub(crate) fn tail(self, usual_df: f64) -> Tail {
        if self.share.is_nan() || self.share < MIN_SHARE {
            return Tail::WITHHELD;
        }
        // More digits would mean nothing, and many levels then share a few quantiles.
        let df = ((100.0 * self.df).round() / 100.0).min(usual_df);
        if critical_value(usual_df) * self.share.sqrt() >= NEAR_ENOUGH * critical_value(df) {
            return Tail::usual(usual_df);
        }
        Tail { df, stretch: self.share.min(1.0).sqrt().recip() }
    }
}

/// Student's 97.5% quantile, by the expansion of Cornish and Fisher.
fn critical_value(df: f64) -> f64 {
    [1.590, 2.556, 2.823, 2.372, 1.960].iter().fold(0.0, |sum, term| sum / df + term)
}
