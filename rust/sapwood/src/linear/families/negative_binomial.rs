//! Counts whose variance is `mean + mean² / theta`.

use std::ops::RangeInclusive;

use libm::lgamma;
use serde::{Deserialize, Serialize};

use super::distribution::{Batch, Distribution, Mean, Sample, excess};
use super::link::Link;
use crate::runtime::exponential::{exp, ln_1p};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, InstructionSet, Result};

#[derive(Debug)]
pub(super) struct NegativeBinomial {
    pub(super) theta: f64,
}

impl Distribution for NegativeBinomial {
    fn support(&self) -> (RangeInclusive<f64>, &'static str) {
        (0.0..=f64::MAX, "a negative binomial model needs counts, of at least 0")
    }

    fn links(&self) -> &'static [Link] {
        &[Link::Log, Link::Identity, Link::Sqrt]
    }

    fn variance(&self, mean: Mean) -> f64 {
        mean.value * (1.0 + mean.value / self.theta)
    }

    fn half_deviance(&self, count: f64, mean: Mean) -> f64 {
        let gap = (count - mean.value) / (mean.value + self.theta);
        excess(count, mean.value) - (count + self.theta) * gap.ln_1p()
    }

    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64 {
        let theta = self.theta;
        let of_perfect_fit = |count: f64| {
            if count == 0.0 {
                return 0.0;
            }
            lgamma(count + theta) - lgamma(theta) - lgamma(count + 1.0)
                + excess(count, count + theta)
                - theta * (count / theta).ln_1p()
        };
        sample.sum(|count, weight| weight * of_perfect_fit(count)) - deviance / 2.0
    }

    /// Its terms are as large as the counts, which a small theta leaves far above the scale.
    fn cancellation(&self) -> f64 {
        1e-13
    }

    fn kernel_link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    /// The loss of a perfect fit, in the kernel's terms.
    fn prepare(&self, counts: &[f64]) -> Option<Vec<f64>> {
        let theta = self.theta;
        let perfect =
            |count: f64| theta * (count / theta).ln_1p() + count * (theta / count).ln_1p();
        Some(counts.iter().map(|&count| if count > 0.0 { perfect(count) } else { 0.0 }).collect())
    }

    /// The loss is that of `count` successes and `theta` failures, at odds of `mean / theta`.
    fn derive(&self, batch: Batch<'_>, set: InstructionSet) {
        let (theta, log_theta) = (self.theta, self.theta.ln());
        let is_expected = batch.is_expected();
        dispatch!(set, _ => batch.fill(#[inline(always)] |count, perfect, predictor| {
            let log_odds = predictor - log_theta;
            let odds = exp(-log_odds.abs());
            let likelier = 1.0 / (1.0 + odds);
            let is_positive = log_odds > 0.0;
            let success = if is_positive { likelier } else { odds * likelier };
            let failure = if is_positive { odds * likelier } else { likelier };
            let unlikely = if is_positive { theta } else { count };
            let trials = count + theta;
            let loss = trials * ln_1p(odds) + unlikely * log_odds.abs() - perfect;
            let curvature = success * if is_expected { theta } else { trials * failure };
            [loss, theta * success - count * failure, curvature]
        }));
    }
}

/// An estimate of theta. It is infinite if the counts vary no more than Poisson ones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Theta {
    pub(crate) estimate: f64,
    pub(crate) std_error: f64,
}

/// Beyond this many times the largest count, theta adds less to a variance than its score resolves.
const MAX_THETA: f64 = 1e6;

/// Maximises the likelihood at the given `means`, as `theta.ml` in R's MASS does.
pub(crate) fn estimate_theta(
    sample: Sample<'_>,
    means: &[f64],
    start: f64,
    control: &Control,
) -> Result<Theta> {
    let total = |term: &(dyn Fn(f64, f64) -> [f64; 2] + Sync)| {
        let part = |rows: std::ops::Range<usize>| {
            control.check()?;
            let mut sums = [0.0; 2];
            for row in rows {
                let weight = sample.weights.map_or(1.0, |weights| weights[row]);
                if weight > 0.0 {
                    let terms = term(sample.targets[row], means[row]);
                    crate::numeric::add_scaled(&mut sums, weight, &terms);
                }
            }
            Ok(sums)
        };
        let add = |sums: &mut [f64; 2], other: [f64; 2]| parallel::add_to(sums, &other);
        control.across(|| parallel::sum_rows(0..means.len(), 1 << 14, &part, &add), add)
    };
    let poisson = Theta { estimate: f64::INFINITY, std_error: f64::NAN };
    let [overdispersion, squares] =
        total(&|count, mean| [(count - mean).powi(2) - count, mean * mean])?;
    if overdispersion <= 0.0 {
        return Ok(poisson);
    }
    let ceiling = MAX_THETA * control.max(|| sample.targets.iter().copied().fold(1.0, f64::max))?;
    let mut theta = if start.is_finite() { start } else { (squares / overdispersion).min(ceiling) };
    // Newton's method on the logarithm, kept within a bracket of the root.
    let (mut low, mut high, mut information) = (0.0, f64::INFINITY, f64::NAN);
    for _ in 0..200 {
        let score;
        [score, information] = total(&|count, mean| score_and_information(count, mean, theta))?;
        *(if score > 0.0 { &mut low } else { &mut high }) = theta;
        let curvature = theta * information - score;
        let step = if curvature > 0.0 { score / curvature } else { score.signum() };
        let next = theta * step.clamp(-2.0, 2.0).exp();
        let next = if (low..=high).contains(&next) { next } else { (low * high).sqrt() };
        let change = (next / std::mem::replace(&mut theta, next)).ln();
        if theta > ceiling {
            return Ok(poisson);
        } else if change.abs() < 1e-10 {
            break;
        }
    }
    Ok(Theta { estimate: theta, std_error: information.sqrt().recip() })
}

/// One row's first derivative of the log likelihood by theta, and minus its second.
fn score_and_information(count: f64, mean: f64, theta: f64) -> [f64; 2] {
    let (digamma, trigamma) = polygamma_gaps(theta, count);
    let sum = mean + theta;
    [
        digamma - (mean / theta).ln_1p() + (mean - count) / sum,
        trigamma - mean / (theta * sum) + (mean - count) / (sum * sum),
    ]
}

/// How far the digamma function rises, and the trigamma function falls, from `x` to `x + gap`.
fn polygamma_gaps(mut x: f64, gap: f64) -> (f64, f64) {
    if gap == 0.0 {
        return (0.0, 0.0);
    }
    // The recurrences carry both ends to where the asymptotic series hold.
    let (mut digamma, mut trigamma) = (0.0, 0.0);
    let fall = |x: f64| gap / (x * (x + gap));
    let fall_of_square = |x: f64| fall(x) * (1.0 / x + 1.0 / (x + gap));
    while x < 12.0 {
        digamma += fall(x);
        trigamma += fall_of_square(x);
        x += 1.0;
    }
    let tails = |x: f64| {
        let s = 1.0 / (x * x);
        let series = |terms: [f64; 5]| s * terms.iter().rev().fold(0.0, |sum, term| term + s * sum);
        (
            series([1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0]),
            series([1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0]) / x,
        )
    };
    let (near, far) = (tails(x), tails(x + gap));
    (
        digamma + (gap / x).ln_1p() + 0.5 * fall(x) + (near.0 - far.0),
        trigamma + fall(x) + 0.5 * fall_of_square(x) + (near.1 - far.1),
    )
}
