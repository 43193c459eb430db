//! The losses. Each is one small type, and the grower sees only the responses that it gives.

mod exponential;
mod log_loss;
mod poisson;
mod quantile;
mod squared_error;

pub(super) use self::exponential::{exp, logistic};
pub(super) use self::log_loss::{BinaryLogLoss, MultinomialLogLoss};
pub(super) use self::poisson::Poisson;
pub(super) use self::quantile::Quantile;
pub(super) use self::squared_error::SquaredError;
use crate::training::Response;

/// Some training rows, with weights that are indexed by row.
#[derive(Clone, Copy)]
pub(super) struct WeightedRows<'a> {
    pub(super) rows: &'a [u32],
    pub(super) weights: Option<&'a [f64]>,
}

impl<'a> WeightedRows<'a> {
    pub(super) fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        self.rows.iter().map(move |&row| {
            (row as usize, self.weights.map_or(1.0, |weights| weights[row as usize]))
        })
    }

    pub(super) fn total(self) -> f64 {
        self.weights.map_or(self.rows.len() as f64, |_| self.iter().map(|(_, weight)| weight).sum())
    }

    fn mean(self, value: impl Fn(usize) -> f64) -> f64 {
        let total = self.total();
        self.iter().map(|(row, weight)| weight / total * value(row)).sum()
    }
}

/// Consecutive rows of the table, with their scores for one output.
pub(super) struct Rows<'a> {
    pub(super) first: usize,
    pub(super) scores: &'a [f64],
    /// See [`LossFunction::share`].
    pub(super) shared: &'a [f64],
}

/// A leaf's rows, as they were before its tree was added.
pub(super) struct Leaf<'a> {
    pub(super) rows: WeightedRows<'a>,
    /// Indexed by row.
    pub(super) scores: &'a [f64],
    pub(super) newton_step: f64,
}

/// A loss of the *scores*, which are the sums of the trees. `scores` are by output and then by row.
pub(super) trait LossFunction: Sync {
    /// Whether the folds' runs may be part of the model.
    const MAY_BLEND: bool = true;

    /// The trees in one round.
    fn n_outputs(&self) -> usize {
        1
    }

    /// What the target was multiplied by. Scores have the same scale.
    fn scale(&self) -> f64 {
        1.0
    }

    /// The best constant score.
    fn baseline(&self, output: usize, rows: WeightedRows<'_>) -> f64;

    /// The number that stands for a row's target when levels are ordered.
    fn target(&self, output: usize, row: usize) -> f64;

    /// Fills `shared` with what all outputs need to know of each row, if anything.
    fn share(&self, _scores: &[Vec<f64>], _shared: &mut Vec<f64>) {}

    /// Writes each row's Newton step and Hessian.
    fn respond(&self, output: usize, rows: Rows<'_>, responses: &mut [Response]);

    /// The change in score that is best for a leaf, before any shrinkage.
    fn step(&self, leaf: &Leaf<'_>) -> f64 {
        leaf.newton_step
    }

    /// What to add to every score, judging by rows that were held out.
    fn correction(&self, _held_out: WeightedRows<'_>, _scores: impl FnOnce() -> Vec<f64>) -> f64 {
        0.0
    }

    /// One row's loss, as it is reported.
    fn value(&self, row: usize, scores: &[Vec<f64>], shared: &[f64]) -> f64;

    /// The mean of [`Self::value`] in the units of the user's target.
    fn unscaled(&self, mean: f64) -> f64 {
        mean
    }
}
