//! Positive amounts, whose spread is in proportion to their mean.

use std::ops::RangeInclusive;

use libm::lgamma;

use super::distribution::{Batch, Distribution, Mean, Sample, logarithms};
use super::link::Link;
use crate::InstructionSet;
use crate::runtime::exponential::exp;
use crate::runtime::simd::dispatch;

#[derive(Debug)]
pub(super) struct Gamma;

impl Distribution for Gamma {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        (
            f64::MIN_POSITIVE..=f64::MAX,
            "a gamma model needs amounts above 0; the Tweedie and quasi-Poisson families take zeros too",
        )
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Log, Link::Inverse, Link::Identity, Link::Sqrt]
    }

    fn variance(&self, mean: Mean) -> f64 {
        mean.value * mean.value
    }

    fn half_deviance(&self, amount: f64, mean: Mean) -> f64 {
        (amount - mean.value) / mean.value - (amount / mean.value).ln()
    }

    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        // R takes the dispersion here from the deviance.
        let total_weight = sample.sum(|_, weight| weight);
        let shape = total_weight / deviance;
        let per_weight = shape * shape.ln() - shape - lgamma(shape) - 0.5;
        total_weight * per_weight - sample.sum(|amount, weight| weight * amount.ln())
    }

    fn scale(&self, _size: f64) -> f64 {
        1.0
    }

    fn kernel_link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    fn prepare(&self, amounts: &[f64]) -> Option<Vec<f64>> {
        Some(logarithms(amounts))
    }

    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        let is_expected = batch.is_expected();
        dispatch!(set, _ => batch.fill(#[inline(always)] |_, log, predictor| {
            let shortfall = log - predictor;
            let ratio = exp(shortfall);
            [(ratio - 1.0) - shortfall, 1.0 - ratio, if is_expected { 1.0 } else { ratio }]
        }));
    }
}
