//! The mean Newton step of each level, from sums of integers that have no order.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::observations::{Observation, Observations};
use super::problem::Problem;
use crate::level_means::{Analysis, MIN_EVIDENCE, N_FOLDS, Total};
use crate::numeric::normaliser;
use crate::runtime::parallel;
use crate::{Control, Result};

/// For one row, or summed over some: the Hessian, the Newton step from the baseline times that, and
/// the squared step times that. Each has its own unit.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    pub(super) n_rows: u32,
    moments: [i64; 3],
}

impl AddAssign for Moments {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.n_rows += other.n_rows;
        self.moments.iter_mut().zip(other.moments).for_each(|(sum, own)| *sum += own);
    }
}

/// Those of the rows that one run trains on. The others' are zero.
pub(super) struct RowMoments {
    by_part: Vec<Vec<Moments>>,
    /// What the moments were multiplied by.
    scales: [f64; 3],
}

impl RowMoments {
    pub(super) fn new(
        problem: &Problem<'_>,
        rows: Observations<'_>,
        baseline: f64,
    ) -> Result<Self> {
        let moments = |row: Observation| {
            let [gradient, hessian] =
                problem.loss.derivatives(row.target, baseline + row.offset, 0.0);
            [hessian, -gradient, gradient * gradient / hessian].map(|own| row.weight * own)
        };
        let sizes = rows.sums(|row| moments(row).map(f64::abs))?;
        let scales = sizes.map(|size| (normaliser(&[size]) * (1u64 << 61) as f64).min(1e300));
        let of_part = |part: usize| {
            let row_at = rows.of_part(part);
            let whole = |own: [f64; 3]| Moments {
                n_rows: 1,
                moments: [0, 1, 2].map(|at| (own[at] * scales[at]) as i64),
            };
            (0..problem.parts[part].len())
                .map(|row| row_at(row).map(moments).map_or_else(Moments::default, whole))
                .collect()
        };
        Ok(Self {
            by_part: parallel::map_if(true, (0..rows.parts.len()).collect(), of_part),
            scales,
        })
    }

    pub(super) fn of_part(&self, part: usize) -> &[Moments] {
        &self.by_part[part]
    }
}

/// By level, and then by fold.
pub(super) struct LevelSums(Vec<Moments>);

/// By level. Each is shrunk towards the overall mean, which is zero.
pub(super) struct Means {
    pub(super) whole: Vec<f64>,
    /// By fold, the mean of the other folds' rows, and the number of its own.
    pub(super) outside_folds: Vec<[(f64, usize); N_FOLDS]>,
}

impl LevelSums {
    /// From each row's level, fold and moments.
    pub(super) fn new(
        rows: impl Iterator<Item = (usize, usize, Moments)>,
        n_levels: usize,
        control: &Control,
    ) -> Result<Self> {
        let mut sums = vec![Moments::default(); n_levels * N_FOLDS];
        rows.for_each(|(level, fold, own)| sums[level * N_FOLDS + fold] += own);
        control.added(sums).map(Self)
    }

    /// `None` unless the levels clearly differ.
    pub(super) fn means(&self, by_row: &RowMoments) -> Option<Means> {
        let sum = |some: &[Moments]| {
            let mut sum = Moments::default();
            some.iter().for_each(|&own| sum += own);
            sum
        };
        let floats = |own: Moments| [0, 1, 2].map(|at| own.moments[at] as f64 / by_row.scales[at]);
        let all = sum(&self.0);
        let (n_rows, [weight, steps, squares]) = (f64::from(all.n_rows), floats(all));
        let (per_weight, mean) = (n_rows / weight, steps / weight);
        let centred = |own: Moments| {
            let [weight, steps, _] = floats(own);
            Total { weight: per_weight * weight, sum: per_weight * (steps - weight * mean) }
        };
        let by_level = self.0.as_chunks::<N_FOLDS>().0;
        let totals: Vec<Total> = by_level.iter().map(|own| centred(sum(own))).collect();
        let Analysis { shrinkage, evidence } =
            Analysis::new(&totals, n_rows, per_weight * (squares - steps * mean));
        let outside = |(folds, all): (&[Moments; N_FOLDS], &Total)| {
            folds.map(|fold| {
                let own = centred(fold);
                let others = Total { weight: all.weight - own.weight, sum: all.sum - own.sum };
                (others.shrunk_mean(shrinkage), fold.n_rows as usize)
            })
        };
        (evidence >= MIN_EVIDENCE).then(|| Means {
            whole: totals.iter().map(|total| total.shrunk_mean(shrinkage)).collect(),
            outside_folds: by_level.iter().zip(&totals).map(outside).collect(),
        })
    }
}
