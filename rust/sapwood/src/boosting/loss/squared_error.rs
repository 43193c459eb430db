use super::{LinkKind, LossFunction, Observations};
use crate::Result;

pub(super) struct SquaredError;

impl LossFunction for SquaredError {
    fn link(&self) -> LinkKind {
        LinkKind::Identity
    }

    fn baseline(&self, rows: Observations<'_>) -> Result<f64> {
        let ([sum, weight], [low, high]) =
            (rows.weighted_sums(|row| [row.target, 1.0])?, rows.range()?);
        // The limits keep the mean of a constant target exact.
        Ok((sum / weight).clamp(low, high))
    }

    #[inline(always)]
    fn derivatives(&self, target: f64, score: f64, _: f64) -> [f64; 2] {
        [score - target, 1.0]
    }

    #[inline(always)]
    fn value(&self, target: f64, score: f64) -> f64 {
        (score - target) * (score - target)
    }

    fn degree(&self) -> i32 {
        2
    }
}
