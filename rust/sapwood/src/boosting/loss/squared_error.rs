use super::{LossFunction, Rows, WeightedRows};
use crate::training::{Response, value_scale};
use crate::{Dataset, Result};

pub(crate) struct SquaredError<'a> {
    values: &'a [f64],
    scale: f64,
}

impl<'a> SquaredError<'a> {
    pub(crate) fn new(data: &'a Dataset<'_>) -> Result<Self> {
        let values = data.values("squared error")?;
        Ok(Self { values, scale: value_scale(data, values)? })
    }
}

impl LossFunction for SquaredError<'_> {
    fn scale(&self) -> f64 {
        self.scale
    }

    fn baseline(&self, _: usize, rows: WeightedRows<'_>) -> f64 {
        // Measuring from a member keeps the mean of a constant target exact.
        let origin = self.target(0, rows.rows[0] as usize);
        origin + rows.mean(|row| self.target(0, row) - origin)
    }

    fn target(&self, _: usize, row: usize) -> f64 {
        self.values[row] * self.scale
    }

    #[inline(always)]
    fn respond(&self, _: usize, Rows { first, scores, .. }: Rows<'_>, responses: &mut [Response]) {
        for ((response, value), score) in
            responses.iter_mut().zip(&self.values[first..]).zip(scores)
        {
            *response = Response { value: value * self.scale - score, weight: 1.0 };
        }
    }

    fn value(&self, row: usize, scores: &[Vec<f64>], _: &[f64]) -> f64 {
        (self.target(0, row) - scores[0][row]).powi(2)
    }

    fn unscaled(&self, mean: f64) -> f64 {
        mean / self.scale / self.scale
    }
}
