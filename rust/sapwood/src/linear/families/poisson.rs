//! Counts, whose variance is their mean.

use std::ops::RangeInclusive;

use libm::lgamma;

use super::distribution::{Batch, Distribution, Mean, Sample, excess, logarithms, whole};
use super::link::Link;
use crate::InstructionSet;
use crate::runtime::exponential::exp;
use crate::runtime::simd::dispatch;

#[derive(Debug)]
pub(super) struct Poisson;

impl Distribution for Poisson {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        (0.0..=f64::MAX, "a Poisson model needs counts or rates, of at least 0")
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Log, Link::Identity, Link::Sqrt]
    }

    fn variance(&self, mean: Mean) -> f64 {
        mean.value
    }

    fn half_deviance(&self, count: f64, mean: Mean) -> f64 {
        excess(count, mean.value) - (count - mean.value)
    }

    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        let of_perfect_fit = |count: f64| {
            if count == 0.0 || count == 1.0 {
                -count
            } else {
                count * count.ln() - count - lgamma(whole(count) + 1.0)
            }
        };
        sample.sum(|count, weight| weight * of_perfect_fit(count)) - deviance / 2.0
    }

    fn kernel_link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    fn prepare(&self, counts: &[f64]) -> Option<Vec<f64>> {
        Some(logarithms(counts))
    }

    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        dispatch!(set, _ => batch.fill(#[inline(always)] |count, log, predictor| {
            let excess = predictor - log;
            let mean = exp(excess) * if count > 0.0 { count } else { 1.0 };
            [(mean - count) - count * excess, mean - count, mean]
        }));
    }
}
