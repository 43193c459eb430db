//! Amounts whose variance is a power of their mean. Below a power of 2 they may be zero.

use std::ops::RangeInclusive;

use super::distribution::{Batch, Distribution, Mean, Sample};
use super::link::Link;
use crate::InstructionSet;
use crate::runtime::exponential::exp;
use crate::runtime::simd::dispatch;

/// The power is above 1, and is not 2. Those two have their own types.
#[derive(Debug)]
pub(super) struct Tweedie {
    pub(super) power: f64,
}

impl Tweedie {
    /// The part of half the deviance that the mean does not change.
    fn constant(&self, amount: f64) -> f64 {
        let (down, up) = (1.0 - self.power, 2.0 - self.power);
        if amount > 0.0 { amount.powf(up) / (down * up) } else { 0.0 }
    }
}

impl Distribution for Tweedie {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        if self.power < 2.0 {
            (0.0..=f64::MAX, "a Tweedie model needs amounts of at least 0")
        } else {
            (f64::MIN_POSITIVE..=f64::MAX, "a Tweedie power of 2 or more needs amounts above 0")
        }
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Log, Link::Identity, Link::Sqrt, Link::Inverse, Link::InverseSquare]
    }

    fn variance(&self, mean: Mean) -> f64 {
        mean.value.powf(self.power)
    }

    fn half_deviance(&self, amount: f64, mean: Mean) -> f64 {
        let (down, up) = (1.0 - self.power, 2.0 - self.power);
        let crossed = if amount > 0.0 { amount * mean.value.powf(down) / down } else { 0.0 };
        self.constant(amount) - crossed + mean.value.powf(up) / up
    }

    /// The density is an infinite series, and R's statmod gives none either.
    fn log_likelihood(&self, _sample: Sample<'_>, _deviance: f64) -> f64 {
        f64::NAN
    }

    fn scale(&self, size: f64) -> f64 {
        size.powf(2.0 - self.power)
    }

    fn cancellation(&self) -> f64 {
        1e-15 * (1.0 + 1.0 / ((self.power - 1.0) * (2.0 - self.power)).abs())
    }

    fn kernel_link(&self) -> Option<Link> {
        (self.power < 2.0).then_some(Link::Log)
    }

    fn prepare(&self, amounts: &[f64]) -> Option<Vec<f64>> {
        Some(amounts.iter().map(|&amount| self.constant(amount)).collect())
    }

    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        let (down, up) = (1.0 - self.power, 2.0 - self.power);
        let (per_down, per_up) = (1.0 / down, 1.0 / up);
        let is_expected = batch.is_expected();
        dispatch!(set, _ => batch.fill(#[inline(always)] |amount, constant, predictor| {
            let expected = exp(up * predictor);
            let crossed = amount * exp(down * predictor);
            let observed = if amount > 0.0 { crossed } else { 0.0 };
            let curvature = if is_expected { expected } else { up * expected - down * observed };
            [constant - observed * per_down + expected * per_up, expected - observed, curvature]
        }));
    }
}
