use super::{Leaf, LossFunction, Rows, WeightedRows, exp};
use crate::error::ensure;
use crate::training::Response;
use crate::{Dataset, Error, Result};

/// Newton's step for a count far above its prediction is the ratio, where its logarithm is wanted.
const MAX_STEP: f64 = 3.0;
/// Keeps the response of a count whose prediction has vanished finite.
const MIN_MEAN: f64 = 1e-100;

pub(crate) struct Poisson<'a> {
    counts: &'a [f64],
    /// Makes the Hessians of small rates like those of counts, so that `l2` does not swamp them.
    unit: f64,
}

impl<'a> Poisson<'a> {
    pub(crate) fn new(data: &'a Dataset<'_>) -> Result<Self> {
        let counts = data.values("the Poisson loss")?;
        let live = (0..counts.len()).filter(|&row| data.weight(row) > 0.0);
        if let Some(row) = live.clone().find(|&row| !(0.0..1e100).contains(&counts[row])) {
            let count = counts[row];
            return Err(Error::Data(format!(
                "y holds {count}, but the Poisson loss needs counts or rates from 0 to 1e100"
            )));
        }
        let total_weight: f64 = live.clone().map(|row| data.weight(row)).sum();
        let max = live.map(|row| counts[row]).fold(0.0, f64::max);
        ensure!(max > 0.0, Data, "y is zero in every row, so the Poisson loss has no finite fit");
        ensure!(
            max * total_weight < 1e300,
            Data,
            "y times the sum of the weights overflows: scale the weights down"
        );
        Ok(Self { counts, unit: max.min(1.0) })
    }
}

impl LossFunction for Poisson<'_> {
    fn baseline(&self, _: usize, rows: WeightedRows<'_>) -> f64 {
        let mean = rows.mean(|row| self.counts[row]);
        // A fold may hold only zeros. It then counts as having seen half an event.
        libm::log(if mean > 0.0 { mean } else { 0.5 * self.unit / rows.rows.len() as f64 })
    }

    fn target(&self, _: usize, row: usize) -> f64 {
        self.counts[row] / self.unit
    }

    #[inline(always)]
    fn respond(&self, _: usize, Rows { first, scores, .. }: Rows<'_>, responses: &mut [Response]) {
        for ((response, count), &score) in
            responses.iter_mut().zip(&self.counts[first..]).zip(scores)
        {
            let mean = exp(score).max(MIN_MEAN * self.unit);
            *response = Response { value: count / mean - 1.0, weight: mean / self.unit };
        }
    }

    fn step(&self, leaf: &Leaf<'_>) -> f64 {
        leaf.newton_step.min(MAX_STEP)
    }

    /// The deviance.
    fn value(&self, row: usize, scores: &[Vec<f64>], _: &[f64]) -> f64 {
        let (count, score) = (self.counts[row], scores[0][row]);
        let log_ratio = if count > 0.0 { libm::log(count) - score } else { 0.0 };
        2.0 * (count * log_ratio - count + exp(score))
    }
}
