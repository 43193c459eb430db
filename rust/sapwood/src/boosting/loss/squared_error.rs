use super::{LinkKind, LossFunction, Observations, weighted_sums};

pub(super) struct SquaredError;

impl LossFunction for SquaredError {
    fn link(&self) -> LinkKind {
        LinkKind::Identity
    }

    fn baseline(&self, rows: Observations<'_>) -> f64 {
        // Measuring from a member keeps the mean of a constant target exact.
        let mut origin = 0.0;
        rows(&mut |row| origin = row.target);
        let [sum, weight] = weighted_sums(rows, |row| [row.target - origin, 1.0]);
        origin + sum / weight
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
