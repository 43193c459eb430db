use super::{Leaf, LossFunction, Rows, WeightedRows};
use crate::training::{Response, value_scale};
use crate::{Dataset, Result};

/// The pinball loss. It has no curvature, so splits follow the gradient, and each leaf takes the
/// quantile of its own residuals.
pub(crate) struct Quantile<'a> {
    values: &'a [f64],
    scale: f64,
    level: f64,
}

impl<'a> Quantile<'a> {
    pub(crate) fn new(data: &'a Dataset<'_>, level: f64) -> Result<Self> {
        let values = data.values("the quantile loss")?;
        Ok(Self { values, scale: value_scale(data, values)?, level })
    }

    /// The value that minimises the loss of `rows`; the middle one, if a whole interval does.
    fn best_constant(&self, rows: WeightedRows<'_>, value: impl Fn(usize) -> f64) -> f64 {
        let mut weighted: Vec<(f64, f64)> =
            rows.iter().map(|(row, weight)| (value(row), weight)).collect();
        let needed = self.level * rows.total();
        // The margin is for the rounding of summed weights.
        let margin = 1e-12 * needed;
        select(&mut weighted, needed - margin).midpoint(select(&mut weighted, needed + margin))
    }
}

/// The least value at which the running weight reaches `needed`, in linear time.
fn select(mut weighted: &mut [(f64, f64)], mut needed: f64) -> f64 {
    while weighted.len() > 1 {
        let middle = weighted.len() / 2;
        weighted.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = weighted.split_at_mut(middle);
        let lower_weight: f64 = lower.iter().map(|(_, weight)| weight).sum();
        if lower_weight >= needed {
            weighted = lower;
        } else {
            weighted = upper;
            needed -= lower_weight;
        }
    }
    weighted[0].0
}

impl LossFunction for Quantile<'_> {
    /// The correction suits the errors of one run. A blend's are smaller, so it would cover too much.
    const MAY_BLEND: bool = false;

    fn scale(&self) -> f64 {
        self.scale
    }

    fn baseline(&self, _: usize, rows: WeightedRows<'_>) -> f64 {
        self.best_constant(rows, |row| self.target(0, row))
    }

    fn target(&self, _: usize, row: usize) -> f64 {
        self.values[row] * self.scale
    }

    #[inline(always)]
    fn respond(&self, _: usize, Rows { first, scores, .. }: Rows<'_>, responses: &mut [Response]) {
        for ((response, value), &score) in
            responses.iter_mut().zip(&self.values[first..]).zip(scores)
        {
            let value = value * self.scale;
            // A row that is fitted exactly pulls neither way, which sets it apart from both sides.
            let pull = f64::from(value > score) * self.level
                - f64::from(value < score) * (1.0 - self.level);
            *response = Response { value: pull, weight: 1.0 };
        }
    }

    fn step(&self, leaf: &Leaf<'_>) -> f64 {
        self.best_constant(leaf.rows, |row| self.target(0, row) - leaf.scores[row])
    }

    /// A quantile that covers its level on the training rows lies too near the middle for new ones.
    fn correction(&self, held_out: WeightedRows<'_>, scores: impl FnOnce() -> Vec<f64>) -> f64 {
        let scores = scores();
        self.best_constant(held_out, |row| self.target(0, row) - scores[row])
    }

    fn value(&self, row: usize, scores: &[Vec<f64>], _: &[f64]) -> f64 {
        let residual = self.target(0, row) - scores[0][row];
        (self.level * residual).max((self.level - 1.0) * residual)
    }

    fn unscaled(&self, mean: f64) -> f64 {
        mean / self.scale
    }
}
