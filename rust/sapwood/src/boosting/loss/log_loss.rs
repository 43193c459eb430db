use super::{LinkKind, LossFunction, Observations};
use crate::InstructionSet;
use crate::Result;
use crate::numeric::softmax;
use crate::runtime::exponential::{exp, ln_1p, logistic, logistic_from};
use crate::runtime::simd::dispatch;

/// Keeps the Newton step of a row whose probability is near 0 or 1 within a million.
const MIN_HESSIAN: f64 = 1e-6;
/// Newton's step for rows that are confidently wrong would overshoot without limit.
const MAX_STEP: f64 = 20.0;
/// Steps of at most 1 in log odds, towards the baseline under an offset.
const MAX_BASELINE_STEPS: usize = 100;

/// The weights of the other classes and of the one. A side that these rows happen to lack counts as
/// half a row.
fn class_weights(rows: Observations<'_>) -> Result<[f64; 2]> {
    let [others, own, n_rows] =
        rows.sums(|row| [row.weight * (1.0 - row.target), row.weight * row.target, 1.0])?;
    Ok([others, own]
        .map(|weight| if weight > 0.0 { weight } else { 0.5 * (others + own) / n_rows }))
}

/// `others` is the probability of all other classes, which is more exact than `1 - own`.
#[inline(always)]
fn derivatives(target: f64, own: f64, others: f64) -> [f64; 2] {
    let hessian = own * others;
    [
        if target > 0.0 { -others } else { own },
        if hessian > MIN_HESSIAN { hessian } else { MIN_HESSIAN },
    ]
}

/// The one score is the log odds of the second class.
pub(super) struct BinaryLogLoss;

impl LossFunction for BinaryLogLoss {
    fn link(&self) -> LinkKind {
        LinkKind::LogOdds
    }

    #[inline(always)]
    fn predict(&self, scores: &[f64], outputs: &mut [f64]) {
        outputs.copy_from_slice(&logistic(scores[0]));
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        let [others, own] = class_weights(rows)?;
        let [offsets, sizes] = rows.weighted_sums(|row| [row.offset, row.offset.abs()])?;
        let mut baseline = libm::log(own / others) - offsets / (others + own);
        for _ in (0..MAX_BASELINE_STEPS).take_while(|_| sizes > 0.0) {
            let [gradient, hessian] =
                rows.weighted_sums(|row| self.derivatives(row.target, baseline + row.offset, 0.0))?;
            baseline -= (gradient / hessian).clamp(-1.0, 1.0);
            if gradient.abs() < 1e-10 * hessian {
                break;
            }
        }
        Ok(baseline)
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        let [of_first, of_second] = logistic(score);
        derivatives(target, of_second, of_first)
    }

    /// In two loops, since one would be too long a chain of steps for its turns to overlap.
    fn derive(
        &self,
        (targets, scores): (&[f64], &[f64]),
        _: f64,
        (gradients, hessians): (&mut [f64], &mut [f64]),
        set: InstructionSet,
    ) {
        dispatch!(set, _ => {
            for (odds, score) in hessians.iter_mut().zip(scores) {
                *odds = exp(-score.abs());
            }
            let rows = targets.iter().zip(scores);
            for ((gradient, hessian), (&target, &score)) in gradients.iter_mut().zip(hessians).zip(rows) {
                let [of_first, of_second] = logistic_from(score, *hessian);
                [*gradient, *hessian] = derivatives(target, of_second, of_first);
            }
        });
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        let against = if target > 0.0 { -score } else { score };
        ln_1p(exp(-against.abs())) + if against > 0.0 { against } else { 0.0 }
    }

    fn limit(&self, step: f64) -> f64 {
        step.clamp(-MAX_STEP, MAX_STEP)
    }
}

/// Each class has a score.
pub(super) struct MultinomialLogLoss;

impl LossFunction for MultinomialLogLoss {
    fn link(&self) -> LinkKind {
        LinkKind::LogOdds
    }

    fn predict(&self, scores: &[f64], outputs: &mut [f64]) {
        outputs.copy_from_slice(scores);
        softmax(outputs);
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        let [others, own] = class_weights(rows)?;
        Ok(libm::log(own / (others + own)))
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        let probability = exp(score);
        derivatives(target, probability, 1.0 - probability)
    }

    /// For the score of the row's own class.
    #[inline(always)]
    fn value(&self, _: f64, score: f64) -> f64 {
        -score
    }

    fn limit(&self, step: f64) -> f64 {
        step.clamp(-MAX_STEP, MAX_STEP)
    }
}
