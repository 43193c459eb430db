//! Proportions, with the numbers of trials as weights; or 0 and 1 for two classes.

use std::ops::RangeInclusive;

use libm::lgamma;

use super::distribution::{Batch, Distribution, Mean, Sample, excess, whole};
use super::link::Link;
use crate::InstructionSet;
use crate::runtime::exponential::{exp, ln_1p};
use crate::runtime::simd::dispatch;

#[derive(Debug)]
pub(super) struct Binomial;

impl Distribution for Binomial {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        (
            0.0..=1.0,
            "a binomial model needs proportions from 0 to 1, with the numbers of trials as weights",
        )
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Logit, Link::Probit, Link::Cloglog, Link::Cauchit, Link::Log, Link::Identity]
    }

    fn variance(&self, mean: Mean) -> f64 {
        mean.value * mean.complement
    }

    fn half_deviance(&self, share: f64, mean: Mean) -> f64 {
        // A tiny loss keeps its digits only in terms of the less likely outcome.
        if share == 0.0 && mean.value < 0.5 {
            -(-mean.value).ln_1p()
        } else if share == 1.0 && mean.complement < 0.5 {
            -(-mean.complement).ln_1p()
        } else {
            excess(share, mean.value) + excess(1.0 - share, mean.complement)
        }
    }

    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        let of_perfect_fit = |share: f64, weight: f64| {
            if share == 0.0 || share == 1.0 {
                return 0.0;
            }
            let (trials, successes) = (whole(weight), whole(weight * share));
            let orderings =
                lgamma(trials + 1.0) - lgamma(successes + 1.0) - lgamma(trials - successes + 1.0);
            orderings - weight * self.perfect_loss(share)
        };
        sample.sum(of_perfect_fit) - deviance / 2.0
    }

    fn perfect_loss(&self, share: f64) -> f64 {
        let is_mixed = share > 0.0 && share < 1.0;
        if is_mixed { -share * share.ln() - (1.0 - share) * (-share).ln_1p() } else { 0.0 }
    }

    fn scale(&self, _size: f64) -> f64 {
        1.0
    }

    fn cancellation(&self) -> f64 {
        0.0
    }

    fn kernel_link(&self) -> Option<Link> {
        Some(Link::Logit)
    }

    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        dispatch!(set, _ => batch.fill(#[inline(always)] |share, _, predictor| {
            // In terms of the less likely outcome, so that a tiny loss keeps its digits.
            let is_positive = predictor > 0.0;
            let observed = if is_positive { 1.0 - share } else { share };
            let odds = exp(-predictor.abs());
            let likelier = 1.0 / (1.0 + odds);
            let excess = odds * likelier - observed;
            let slope = if is_positive { -excess } else { excess };
            [ln_1p(odds) + observed * predictor.abs(), slope, odds * likelier * likelier]
        }));
    }
}
