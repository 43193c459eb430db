//! What a family's type tells of its target.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::link::Link;
use crate::InstructionSet;
use crate::numeric::sum_pairs;
use crate::runtime::parallel;

/// The distribution of a target about its mean, for a row of weight 1 and a dispersion of 1.
pub(crate) trait Distribution: Debug + Send + Sync {
    /// The targets that it can hold, and the end of a sentence that says so.
    fn support(&self) -> (RangeInclusive<f64>, &'static str);

    /// The links that suit it.
    fn links(&self) -> &'static [Link];

    fn variance(&self, mean: Mean) -> f64;

    fn half_deviance(&self, target: f64, mean: Mean) -> f64;

    /// As R's `logLik`, for a fit with this `deviance`.
    fn log_likelihood(&self, sample: Sample<'_>, deviance: f64) -> f64;

    /// The loss is half the deviance plus this, where that makes it cheaper to compute.
    fn perfect_loss(&self, _target: f64) -> f64 {
        0.0
    }

    /// The order of a row's curvature by the logarithm of a mean of this size.
    fn scale(&self, size: f64) -> f64 {
        size * (size / self.variance(Mean::new(size)))
    }

    /// The share of the [scale](Self::scale) that a loss loses to rounding, since it is a small
    /// difference of large terms.
    fn cancellation(&self) -> f64 {
        1e-15
    }

    /// The link under which [`Self::derive`] holds. The loss is convex under it.
    fn kernel_link(&self) -> Option<Link>;

    /// What the kernel needs of a target at every pass, if anything.
    fn prepare(&self, _targets: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// The kernel: the loss and its derivatives, in vector code.
    fn derive(&self, batch: Batch<'_>, set: InstructionSet);
}

/// A mean with its distance from 1, of which a probability near 1 keeps no digits.
#[derive(Clone, Copy)]
pub(crate) struct Mean {
    pub(super) value: f64,
    pub(super) complement: f64,
}

impl Mean {
    pub(super) fn new(value: f64) -> Self {
        Self { value, complement: 1.0 - value }
    }
}

/// Targets with their weights.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub(crate) targets: &'a [f64],
    pub(crate) weights: Option<&'a [f64]>,
}

impl Sample<'_> {
    /// The sum of `term(target, weight)` over the rows of positive weight.
    pub(super) fn sum(self, term: impl Fn(f64, f64) -> f64 + Sync) -> f64 {
        weighted_total(self.targets.len(), self.weights, |row, weight| {
            term(self.targets[row], weight)
        })
    }
}

/// The sum of `term(row, weight)` over the rows of positive weight.
pub(super) fn weighted_total(
    n_rows: usize,
    weights: Option<&[f64]>,
    term: impl Fn(usize, f64) -> f64 + Sync,
) -> f64 {
    parallel::total(n_rows, |row| match weights.map_or(1.0, |weights| weights[row]) {
        0.0 => 0.0,
        weight => term(row, weight),
    })
}

/// Which second derivatives a pass finds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Curvatures {
    /// Those of the loss, where it is convex.
    Observed,
    /// Their expectations, from which R takes standard errors.
    Expected,
}

/// Of some rows, row-major.
#[derive(Default)]
pub(crate) struct Derivatives {
    /// Half the deviance, plus any [constant](Distribution::perfect_loss).
    pub(crate) losses: Vec<f64>,
    /// By each linear predictor.
    pub(crate) slopes: Vec<f64>,
    /// The second derivative; for several classes, the probabilities from which it follows.
    pub(crate) curvatures: Vec<f64>,
}

impl Derivatives {
    /// Multiplies the slopes by the rows' weights, and returns the weighted loss. A row of no weight
    /// is left with zeros, whatever it held.
    #[inline(always)]
    pub(crate) fn weigh(&mut self, weights: Option<&[f64]>) -> f64 {
        let Some(weights) = weights else {
            return sum_pairs(&self.losses, &self.losses, |loss, _| loss);
        };
        let n_outputs = self.slopes.len() / weights.len();
        if n_outputs == 1 {
            for ((slope, curvature), &weight) in
                self.slopes.iter_mut().zip(&mut self.curvatures).zip(weights)
            {
                *slope = if weight == 0.0 { 0.0 } else { *slope * weight };
                *curvature = if weight == 0.0 { 0.0 } else { *curvature };
            }
        } else {
            let rows = self
                .slopes
                .chunks_exact_mut(n_outputs)
                .zip(self.curvatures.chunks_exact_mut(n_outputs));
            for ((slopes, curvatures), &weight) in rows.zip(weights) {
                if weight == 0.0 {
                    slopes.fill(0.0);
                    curvatures.fill(0.0);
                }
                slopes.iter_mut().for_each(|slope| *slope *= weight);
            }
        }
        sum_pairs(
            &self.losses,
            weights,
            |loss, weight| if weight == 0.0 { 0.0 } else { weight * loss },
        )
    }
}

/// Some rows on their way through a kernel.
pub(crate) struct Batch<'a> {
    pub(super) targets: &'a [f64],
    /// From [`Distribution::prepare`], or else the targets again.
    pub(super) prepared: &'a [f64],
    pub(super) predictors: &'a [f64],
    pub(super) curvatures: Curvatures,
    pub(super) found: &'a mut Derivatives,
}

impl Batch<'_> {
    pub(super) fn is_expected(&self) -> bool {
        self.curvatures == Curvatures::Expected
    }

    /// `row(target, prepared, predictor)` gives the loss, its slope and its curvature.
    #[inline(always)]
    pub(super) fn fill(self, row: impl Fn(f64, f64, f64) -> [f64; 3]) {
        let n = self.predictors.len();
        let (targets, prepared) = (&self.targets[..n], &self.prepared[..n]);
        let Derivatives { losses, slopes, curvatures } = self.found;
        let (losses, slopes, curvatures) =
            (&mut losses[..n], &mut slopes[..n], &mut curvatures[..n]);
        for i in 0..n {
            [losses[i], slopes[i], curvatures[i]] =
                row(targets[i], prepared[i], self.predictors[i]);
        }
    }
}

/// The logarithm of each target, with zero for a zero.
pub(super) fn logarithms(targets: &[f64]) -> Vec<f64> {
    parallel::tabulate(
        targets.len(),
        |row| if targets[row] > 0.0 { targets[row].ln() } else { 0.0 },
    )
}

/// `observed * ln(observed / expected)`, which is zero for a zero.
pub(super) fn excess(observed: f64, expected: f64) -> f64 {
    if observed > 0.0 { observed * (observed / expected).ln() } else { 0.0 }
}

/// A count that was rounded in a file still stands for a whole number. Any other is NaN.
pub(super) fn whole(count: f64) -> f64 {
    if (count - count.round()).abs() < 1e-3 { count.round() } else { f64::NAN }
}
