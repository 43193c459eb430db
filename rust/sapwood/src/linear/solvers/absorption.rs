//! Least squares with one factor of many levels, in time and memory that follow their number.
//!
//! The factor's dummies are orthogonal to each other. So the other terms are fitted to what is left
//! of the rows once each level's means are taken out, and each level's coefficient follows from its
//! own means. A ridge penalty takes out only a part of them.

use std::ops::Range;

use ndarray::{Array2, s};

use super::least_squares::{LeastSquares, by_factorising};
use super::problem::Problem;
use crate::Result;
use crate::algebra::{
    ALIASED, Basis, Dummies, Multiplier, WeightedRows, cells, cells_mut, product, view,
};
use crate::linear::models::options::Covariance;
use crate::linear::models::predictor::Solution;
use crate::numeric::{add_scaled, dot};
use crate::runtime::simd::prefetch;
use crate::runtime::{memory, parallel};

/// The fewest levels that are worth absorbing. Robust errors then lack the covariances of one level
/// with another, so they wait until the alternative is slow.
const MIN_LEVELS: usize = 100;
const MIN_ROBUST_LEVELS: usize = 1_000;
/// Multiplications for the other terms' cross products, past which iterations are the better way.
const MAX_COST: f64 = 2e11;
/// Levels times other terms: 800 MB.
const MAX_MEANS: f64 = 1e8;

/// The factor that is taken out.
pub(crate) struct Absorbed {
    dummies: Dummies,
    /// Once it has been solved for: each row's dummy, or their number for the reference level.
    levels: Vec<u32>,
    /// Its columns in the design.
    pub(crate) span: Range<usize>,
    /// The weight of each of them, once it has been solved for.
    pub(crate) totals: Vec<f64>,
}

/// Weighted sums over each level's rows.
#[derive(serde::Serialize, serde::Deserialize)]
struct LevelSums {
    /// By level: of each other column, of the target, and of the weight.
    by_level: Array2<f64>,
    /// Of each other column's squares, over all rows.
    squares: Vec<f64>,
}

impl Absorbed {
    /// The largest factor, if to absorb it is quicker than the alternatives.
    pub(crate) fn choose(problem: &Problem<'_>) -> Result<Option<Self>> {
        let factors = problem.design.placed().filter_map(|(product, span)| match &product.0[..] {
            [Multiplier::Dummies(dummies)] => Some((dummies, span)),
            _ => None,
        });
        let Some((dummies, span)) = factors.max_by_key(|factor| factor.1.len()) else {
            return Ok(None);
        };
        let is_robust =
            problem.covariance != Covariance::Classical && problem.solution != Solution::Penalised;
        let width = problem.design.width() as f64;
        let n_others = width - span.len() as f64;
        let cost = (problem.n_rows + span.len()) as f64 * n_others * n_others;
        let budget = if problem.is_too_wide_to_factorise()? { MAX_COST } else { width.powi(3) };
        let is_worthwhile = span.len() >= if is_robust { MIN_ROBUST_LEVELS } else { MIN_LEVELS }
            && problem.solution != Solution::LeastNorm
            && (1.0..problem.n_rows as f64).contains(&n_others)
            && 2.0 * cost <= budget
            && n_others * span.len() as f64 <= MAX_MEANS;
        Ok(is_worthwhile.then(|| Self {
            dummies: dummies.clone(),
            levels: Vec::new(),
            span,
            totals: Vec::new(),
        }))
    }

    /// The position of a training row's dummy; `None` for the reference level.
    #[inline]
    pub(crate) fn level(&self, row: usize) -> Option<usize> {
        Some(self.levels[row] as usize).filter(|&level| level < self.span.len())
    }

    /// The design's column for a position among the other columns.
    pub(crate) fn other_column(&self, position: usize) -> usize {
        position + if position < self.span.start { 0 } else { self.span.len() }
    }

    /// `penalties` has an entry for each column.
    pub(super) fn solve(
        mut self,
        rows: &WeightedRows<'_>,
        penalties: &[f64],
    ) -> Result<LeastSquares> {
        let (width, n_levels) = (rows.width(), self.span.len());
        let n_others = width - n_levels;
        memory::reserve(56.0 * width as f64 * (n_others + 2) as f64, || {
            format!("the means of {n_others} terms in {n_levels} levels")
        })?;
        let (x, column) = (&rows.data.features, self.dummies.column);
        let find = |(): &mut (), rows: Range<usize>, levels: &mut [u32]| {
            for (row, level) in rows.zip(levels) {
                *level =
                    self.dummies.position(x.get(row, column) as u32 as usize).unwrap_or(n_levels)
                        as u32;
            }
            Ok(())
        };
        self.levels = parallel::fill_rows((x.n_rows(), 1), 1 << 14, rows.control, find)?
            .into_raw_vec_and_offset()
            .0;
        let LevelSums { by_level: sums, squares } = self.sums(rows)?;
        self.totals = sums.column(n_others + 1).to_vec();

        let mut combinations = Array2::zeros((width, n_others));
        (0..n_others).for_each(|other| combinations[[self.other_column(other), other]] = 1.0);
        let mut target_shifts = vec![0.0; n_levels + 1];
        let of_levels = &mut cells_mut(&mut combinations)[self.span.start * n_others..];
        let each_level =
            || cells(&sums).chunks_exact(n_others + 2).zip(&penalties[self.span.clone()]);
        for (((sums, penalty), shifts), target_shift) in
            each_level().zip(of_levels.chunks_exact_mut(n_others)).zip(&mut target_shifts)
        {
            // What is left then has the cross products of the Schur complement.
            let total = sums[n_others + 1];
            let taken = 1.0 / ((total + penalty) * (1.0 + (penalty / (total + penalty)).sqrt()));
            add_scaled(shifts, -taken, sums);
            *target_shift = taken * sums[n_others];
        }
        let mut basis = Basis::new(combinations);
        basis.floors = squares.iter().map(|square| ALIASED * square.sqrt()).collect();
        let target = |row: usize| (rows.target)(row) - target_shifts[self.levels[row] as usize];
        let own_penalties: Vec<f64> =
            (0..n_others).map(|other| penalties[self.other_column(other)]).collect();
        if penalties[self.span.clone()].iter().any(|&penalty| penalty > 0.0) {
            basis.floors.clear();
        }
        let left = WeightedRows { basis: Some(&basis), target: &target, ..*rows };
        let within = by_factorising(&left, &own_penalties)?;

        let mut coefficients = vec![0.0; width];
        for (other, &value) in within.coefficients.iter().enumerate() {
            coefficients[self.other_column(other)] = value;
        }
        let mut residual = within.residual;
        for ((sums, penalty), value) in each_level().zip(&mut coefficients[self.span.clone()]) {
            *value =
                (sums[n_others] - dot(&within.coefficients, sums)) / (sums[n_others + 1] + penalty);
            residual -= penalty * *value * *value;
        }
        Ok(LeastSquares {
            coefficients,
            aliased: within.aliased.iter().map(|&other| self.other_column(other)).collect(),
            whitener: within.whitener.map(|own| product(view(&basis.combinations), view(&own))),
            residual: residual.max(0.0),
            total: super::least_squares::about_the_mean(rows)?.1,
            converged: true,
            absorbed: Some(self),
        })
    }

    fn sums(&self, rows: &WeightedRows<'_>) -> Result<LevelSums> {
        let matrix = rows.matrix()?;
        let n_others = matrix.width() - self.span.len();
        let part = |part| {
            // The last row takes the reference level's.
            let mut by_level = Array2::zeros((self.span.len() + 1, n_others + 2));
            let mut squares = vec![0.0; n_others];
            let all = cells_mut(&mut by_level);
            matrix.for_blocks(part, |range, block| {
                for &level in &self.levels[range.clone()] {
                    let sums = &all[level as usize * (n_others + 2)..][..n_others + 2];
                    prefetch(&sums[0]);
                    prefetch(&sums[n_others + 1]);
                }
                for (index, row) in range.enumerate().filter(|pair| rows.weight(pair.1) > 0.0) {
                    let level = self.levels[row] as usize;
                    let sums = &mut all[level * (n_others + 2)..][..n_others + 2];
                    let weight = rows.weight(row);
                    block.for_each_entry(index, |column, value| {
                        if !self.span.contains(&column) {
                            let other = if column < self.span.start {
                                column
                            } else {
                                column - self.span.len()
                            };
                            sums[other] += weight * value;
                            squares[other] += weight * value * value;
                        }
                    });
                    sums[n_others] += weight * (rows.target)(row);
                    sums[n_others + 1] += weight;
                }
            })?;
            Ok(LevelSums { by_level, squares })
        };
        let mut sums = matrix.sum(self.span.len(), part, |all, part| {
            all.by_level += &part.by_level;
            parallel::add_to(&mut all.squares, &part.squares);
        })?;
        sums.by_level.slice_collapse(s![..-1, ..]);
        Ok(sums)
    }
}
