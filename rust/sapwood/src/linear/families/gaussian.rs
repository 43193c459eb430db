//! Numbers of one variance.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use super::distribution::{Batch, Distribution, Mean, Sample};
use super::link::Link;
use crate::InstructionSet;
use crate::runtime::simd::dispatch;

#[derive(Debug)]
pub(super) struct Gaussian;

impl Distribution for Gaussian {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        (f64::MIN..=f64::MAX, "a normal model needs finite numbers")
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Log, Link::Identity, Link::Sqrt, Link::Inverse]
    }

    fn variance(&self, _mean: Mean) -> f64 {
        1.0
    }

    fn half_deviance(&self, target: f64, mean: Mean) -> f64 {
        0.5 * (target - mean.value).powi(2)
    }

    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        let n_rows = sample.sum(|_, _| 1.0);
        0.5 * (sample.sum(|_, weight| weight.ln())
            - n_rows * ((TAU * deviance / n_rows).ln() + 1.0))
    }

    fn kernel_link(&self) -> Option<Link> {
        Some(Link::Identity)
    }

    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        dispatch!(set, _ => batch.fill(#[inline(always)] |target, _, predictor| {
            let error = predictor - target;
            [0.5 * error * error, error, 1.0]
        }));
    }
}
