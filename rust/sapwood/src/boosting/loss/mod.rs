//! The losses. Each is one small type that owns its link.

mod huber;
mod log_link;
mod log_loss;
mod quantile;
mod squared_error;

use self::huber::Huber;
use self::log_link::{Gamma, Poisson, Tweedie};
use self::log_loss::{BinaryLogLoss, MultinomialLogLoss};
use self::quantile::Quantile;
pub(super) use self::quantile::weighted_quantile;
use self::squared_error::SquaredError;
use super::observations::Observations;
use super::params::{BoostingParams, Loss};
use super::scores::convert_rows;
use crate::runtime::simd::dispatch;
use crate::{InstructionSet, Result};

/// How a score becomes a prediction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkKind {
    Identity,
    Log,
    LogOdds,
}

/// A loss of one *score*: a baseline plus a sum of trees.
///
/// With over two classes, it is asked about one class at a time. The target is then 1 for the row's
/// own class and otherwise 0, and the score is the logarithm of the class's probability.
pub(super) trait LossFunction: Send + Sync {
    fn link(&self) -> LinkKind;

    /// Writes a row's prediction or probabilities.
    fn predict(&self, scores: &[f64], outputs: &mut [f64]) {
        outputs[0] = scores[0];
    }

    /// Refuses a target that it cannot fit.
    fn check(&self, _rows: Observations<'_>) -> Result<()> {
        Ok(())
    }

    /// Takes from the training rows whatever defines it.
    fn adapt(&mut self, _rows: Observations<'_>) -> Result<()> {
        Ok(())
    }

    /// The best constant score.
    fn baseline(&self, rows: Observations<'_>) -> Result<f64>;

    /// The gradient and the Hessian. `mean_size` is that of the last round's gradients, or zero.
    fn derivatives(&self, target: f64, score: f64, mean_size: f64) -> [f64; 2];

    /// One row's loss, as it is reported.
    fn value(&self, target: f64, score: f64) -> f64;

    /// The power of the target's unit in [`Self::value`], where targets are rescaled.
    fn degree(&self) -> i32 {
        0
    }

    /// Keeps a leaf's Newton step from overshooting.
    fn limit(&self, step: f64) -> f64 {
        step
    }

    /// Set for a loss with no curvature, whose leaves take this quantile of their residuals.
    fn quantile(&self) -> Option<f64> {
        None
    }

    /// Whether Hessians grow with the target's unit, so that a default penalty must too.
    fn has_dispersion(&self) -> bool {
        false
    }

    /// [`Self::derivatives`] for many rows, in vector code.
    fn derive(
        &self,
        (targets, scores): (&[f64], &[f64]),
        mean_size: f64,
        (gradients, hessians): (&mut [f64], &mut [f64]),
        set: InstructionSet,
    ) {
        dispatch!(set, _ => {
            let rows = targets.iter().zip(scores);
            for ((gradient, hessian), (&target, &score)) in gradients.iter_mut().zip(hessians).zip(rows) {
                [*gradient, *hessian] = self.derivatives(target, score, mean_size);
            }
        });
    }

    /// [`Self::predict`] for many rows, whose `scores` are by output and then by row.
    fn predict_all(&self, scores: &[Vec<f64>], outputs: &mut [f64], set: InstructionSet) {
        let [only] = scores else {
            let rows = outputs.chunks_exact_mut(scores.len());
            return convert_rows(scores, rows, &|scores, outputs| self.predict(scores, outputs));
        };
        dispatch!(set, _ => {
            let width = if self.link() == LinkKind::LogOdds { 2 } else { 1 };
            for (outputs, &score) in outputs.chunks_exact_mut(width).zip(only) {
                self.predict(&[score], outputs);
            }
        });
    }

    /// Replaces each score by its [`Self::value`], in vector code.
    fn evaluate(&self, targets: &[f64], scores: &mut [f64], set: InstructionSet) {
        dispatch!(set, _ => {
            for (score, &target) in scores.iter_mut().zip(targets) {
                *score = self.value(target, *score);
            }
        });
    }
}

impl BoostingParams {
    pub(super) fn loss_function(&self, n_scores: usize) -> Box<dyn LossFunction> {
        match self.loss {
            Loss::SquaredError => Box::new(SquaredError),
            Loss::AbsoluteError => Box::new(Quantile::ABSOLUTE_ERROR),
            Loss::Huber => Box::new(Huber::default()),
            Loss::Quantile => Box::new(Quantile::new(self.quantile)),
            Loss::Poisson => Box::new(Poisson),
            Loss::Gamma => Box::new(Gamma),
            Loss::Tweedie => Box::new(Tweedie { power: self.power }),
            Loss::LogLoss if n_scores == 1 => Box::new(BinaryLogLoss),
            Loss::LogLoss => Box::new(MultinomialLogLoss),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gradient_is_the_slope_of_its_loss() {
        // Deviances and the squared error are twice the loss whose derivatives are taken.
        let cases = [(Loss::SquaredError, 2.0), (Loss::Poisson, 2.0), (Loss::Gamma, 2.0)];
        let more = [(Loss::Tweedie, 2.0), (Loss::Quantile, 1.0), (Loss::LogLoss, 1.0)];
        for (kind, factor) in cases.into_iter().chain(more).chain([(Loss::Huber, 1.0)]) {
            let loss = BoostingParams::regressor().loss(kind).loss_function(1);
            for score in [-2.0, 0.3, 1.7] {
                let slope = (loss.value(1.0, score + 1e-6) - loss.value(1.0, score - 1e-6)) / 2e-6;
                let [gradient, hessian] = loss.derivatives(1.0, score, 0.0);
                assert!((factor * gradient - slope).abs() < 1e-6 && hessian > 0.0, "{kind:?}");
            }
        }
    }
}
