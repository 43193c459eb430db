//! The deviances of counts and amounts, whose score is the logarithm of the mean.

use super::{LinkKind, LossFunction, Observations};
use crate::Result;
use crate::error::ensure;
use crate::runtime::exponential::{exp, ln};

/// Newton's step for a target far above its prediction is the ratio, where its logarithm is wanted.
const MAX_STEP: f64 = 3.0;
const MAX_TARGET: f64 = 1e100;
/// Keeps every power of a mean finite and above zero.
const MAX_SCORE: f64 = 300.0;

#[inline(always)]
fn power_of_mean(score: f64, power: f64) -> f64 {
    let score = if score > MAX_SCORE { MAX_SCORE } else { score };
    exp(power * if score < -MAX_SCORE { -MAX_SCORE } else { score })
}

/// Finite for a target of zero.
#[inline(always)]
fn ln_target(target: f64) -> f64 {
    ln(if target > f64::MIN_POSITIVE { target } else { f64::MIN_POSITIVE })
}

fn check_range(rows: Observations<'_>, name: &str, least: f64, wanted: &str) -> Result<()> {
    let [min, max] = rows.range()?;
    let bad = [min, max].into_iter().find(|target| !(least..MAX_TARGET).contains(target));
    ensure!(
        bad.is_none(),
        Data,
        "y holds {}, but the {name} loss needs {wanted}",
        bad.unwrap_or(0.0)
    );
    ensure!(max > 0.0, Data, "y is zero in every row, so the {name} loss has no finite fit");
    Ok(())
}

/// For a variance that is this power of the mean.
fn baseline(rows: Observations<'_>, power: f64) -> Result<f64> {
    let [targets, means] = rows.weighted_sums(|row| {
        [
            row.target * power_of_mean(row.offset, 1.0 - power),
            power_of_mean(row.offset, 2.0 - power),
        ]
    })?;
    // A fold may hold only zeros. It then counts as having seen half an event.
    Ok(libm::log(if targets > 0.0 { targets } else { 0.5 } / means))
}

/// What the three have in common.
macro_rules! log_link {
    () => {
        fn link(&self) -> LinkKind {
            LinkKind::Log
        }

        #[inline(always)]
        fn predict(&self, scores: &[f64], outputs: &mut [f64]) {
            outputs[0] = exp(scores[0].min(708.0));
        }

        fn limit(&self, step: f64) -> f64 {
            step.clamp(-MAX_STEP, MAX_STEP)
        }
    };
}

pub(super) struct Poisson;

impl LossFunction for Poisson {
    log_link!();

    fn check(&self, rows: Observations<'_>) -> Result<()> {
        check_range(rows, "Poisson", 0.0, "counts or rates from 0 to 1e100")
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        baseline(rows, 1.0)
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        let mean = power_of_mean(score, 1.0);
        [mean - target, mean]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        2.0 * (target * (ln_target(target) - score) - target + power_of_mean(score, 1.0))
    }

    fn has_dispersion(&self) -> bool {
        true
    }
}

pub(super) struct Gamma;

impl LossFunction for Gamma {
    log_link!();

    fn check(&self, rows: Observations<'_>) -> Result<()> {
        check_range(rows, "gamma", 1.0 / MAX_TARGET, "amounts above 0; \"tweedie\" takes zeros")
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        baseline(rows, 2.0)
    }

    /// The Hessian is the expected one, since the observed one vanishes for small targets.
    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        [1.0 - target * power_of_mean(score, -1.0), 1.0]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        2.0 * (target * power_of_mean(score, -1.0) - 1.0 - ln_target(target) + score)
    }
}

pub(super) struct Tweedie {
    /// Between 1 and 2.
    pub(super) power: f64,
}

impl LossFunction for Tweedie {
    log_link!();

    fn check(&self, rows: Observations<'_>) -> Result<()> {
        check_range(rows, "Tweedie", 0.0, "amounts from 0 to 1e100")
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        baseline(rows, self.power)
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        let (low, high) = (1.0 - self.power, 2.0 - self.power);
        let (observed, expected) = (target * power_of_mean(score, low), power_of_mean(score, high));
        [expected - observed, high * expected - low * observed]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        let (low, high) = (1.0 - self.power, 2.0 - self.power);
        let saturated = if target > 0.0 { exp(high * ln_target(target)) } else { 0.0 };
        let fitted = power_of_mean(score, high) / high - target * power_of_mean(score, low) / low;
        2.0 * (saturated / (low * high) + fitted)
    }

    fn has_dispersion(&self) -> bool {
        true
    }
}
