//! The covariance of some coefficients, and what follows from it.

use ndarray::{Array2, s};
use serde::Serialize;

use super::reliability::{Reliability, Tail};
use crate::algebra::{Design, Triangle, cells, large_product, product, view};
use crate::linear::models::options::Covariance;
use crate::numeric::{add_scaled, dot};
use crate::runtime::memory;
use crate::{Control, Result};

#[derive(Clone, Debug)]
pub(crate) struct Uncertainty {
    /// Times its transpose and the square of `unit`, the covariance of the scaled coefficients. It has
    /// a row for each column of the design, equation after equation.
    pub(crate) root: Array2<f64>,
    pub(crate) levels: Option<LevelVariances>,
    pub(crate) unit: f64,
    /// Of R's tests by Student's t; infinite for the normal.
    pub(crate) df: f64,
    /// For each row of `root`, and then for each equation's first term in the user's units. Empty if
    /// R's tests hold for them all.
    pub(crate) reliabilities: Vec<Reliability>,
}

/// What an [absorbed](crate::linear::solvers::absorption) factor's coefficients vary by, beyond
/// what they share with the other terms.
#[derive(Clone, Debug)]
pub(crate) struct LevelVariances {
    /// The column of the first.
    pub(crate) start: usize,
    pub(crate) variances: Vec<f64>,
    /// If not, as under a sandwich, the covariance of one level with another is unknown.
    pub(crate) are_independent: bool,
}

/// A weight for each of some rows of [`Uncertainty::root`], rising.
pub(crate) type Weights = Vec<(usize, f64)>;

/// A test that some linear functions of the coefficients are all zero.
///
/// Under the classical covariance a test of terms compares deviances: by F if the dispersion is
/// estimated, and else by chi-square. Under any other, deviances would mislead, so it is Wald's test.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Test {
    /// The number of functions.
    pub df: usize,
    /// Of the F distribution's denominator; infinite if the statistic is a chi-square.
    pub residual_df: f64,
    /// NaN if there is nothing to test, or too few clusters to test it with.
    pub statistic: f64,
}

impl Uncertainty {
    /// With no absorbed factor, and R's tests.
    pub(crate) fn new(root: Array2<f64>, unit: f64, df: f64) -> Self {
        Self { root, levels: None, unit, df, reliabilities: Vec::new() }
    }

    /// Drops reliabilities that change no test.
    pub(crate) fn with_reliabilities(self, mut reliabilities: Vec<Reliability>) -> Self {
        if reliabilities.iter().all(|one| one.tail(self.df) == Tail::usual(self.df)) {
            reliabilities = Vec::new();
        }
        Self { reliabilities, ..self }
    }

    /// Withholds the errors of the estimates that `are_infinite`.
    pub(crate) fn without(mut self, are_infinite: &[bool]) -> Self {
        if !are_infinite.is_empty() {
            self.reliabilities.resize(are_infinite.len(), Reliability::FULL);
            let pairs = self.reliabilities.iter_mut().zip(are_infinite);
            pairs.filter(|pair| *pair.1).for_each(|pair| *pair.0 = Reliability::INFINITE);
        }
        self
    }

    fn row(&self, index: usize) -> &[f64] {
        &cells(&self.root)[index * self.root.ncols()..][..self.root.ncols()]
    }

    /// What a row of `root` leaves out of its variance.
    #[inline]
    pub(crate) fn level_variance(&self, index: usize) -> Option<f64> {
        let levels = self.levels.as_ref()?;
        levels.variances.get(index.checked_sub(levels.start)?).copied()
    }

    /// Whether the covariance of these estimates is known.
    fn relates(&self, indices: impl Iterator<Item = usize>) -> bool {
        let mut levels = indices.filter(|&index| self.level_variance(index).is_some());
        let first = levels.next();
        self.levels.as_ref().is_none_or(|levels| levels.are_independent)
            || levels.all(|other| Some(other) == first)
    }

    /// Of a weighted sum of the scaled coefficients.
    pub(crate) fn tail(&self, weights: &[(usize, f64)]) -> Tail {
        if !self.relates(weights.iter().map(|pair| pair.0)) {
            return Tail::WITHHELD;
        } else if self.reliabilities.is_empty() {
            return Tail::usual(self.df);
        }
        let parts = weights.iter().map(|&(index, weight)| (weight, self.reliabilities[index]));
        Reliability::mix(parts).tail(self.df)
    }

    /// Of each of the user's coefficients, equation after equation.
    pub(crate) fn tails(&self, width: usize) -> Vec<Tail> {
        let side = self.root.nrows();
        let tail = |index: usize| {
            let at = if index.is_multiple_of(width) { side + index / width } else { index };
            self.reliabilities.get(at).map_or(Tail::usual(self.df), |one| one.tail(self.df))
        };
        (0..side).map(tail).collect()
    }

    fn root_of(&self, weights: &[(usize, f64)]) -> Vec<f64> {
        let mut root = vec![0.0; self.root.ncols()];
        weights.iter().for_each(|&(index, weight)| add_scaled(&mut root, weight, self.row(index)));
        root
    }

    /// What absorbed levels add to the covariance of two weighted sums.
    pub(crate) fn of_levels(&self, first: &[(usize, f64)], second: &[(usize, f64)]) -> f64 {
        let shared = |&(index, weight): &(usize, f64)| {
            let variance = self.level_variance(index)?;
            let other = second[second.binary_search_by_key(&index, |pair| pair.0).ok()?].1;
            Some(weight * other * variance)
        };
        first.iter().filter_map(shared).sum()
    }

    /// Of a weighted sum of the scaled coefficients, whether or not it can be trusted.
    pub(crate) fn standard_error(&self, weights: &[(usize, f64)]) -> f64 {
        let root = self.root_of(weights);
        self.unit * (dot(&root, &root) + self.of_levels(weights, weights)).sqrt()
    }

    /// Of the user's coefficients. They are NaN where withheld, and for those with no variance.
    pub(crate) fn standard_errors(&self, design: &Design) -> Vec<f64> {
        let width = design.width();
        let error = |(index, tail): (usize, Tail)| {
            let error = if index.is_multiple_of(width) {
                let weights = design.first_term().map(|(column, weight)| (index + column, weight));
                self.standard_error(&weights.collect::<Weights>())
            } else {
                let row = self.row(index);
                self.unit * (dot(row, row) + self.level_variance(index).unwrap_or(0.0)).sqrt()
            };
            let is_aliased = self.level_variance(index).is_none()
                && self.row(index).iter().all(|&one| one == 0.0);
            let is_known = !(tail.is_withheld() || is_aliased);
            if is_known { error * design.scales[index % width] } else { f64::NAN }
        };
        self.tails(width).into_iter().enumerate().map(error).collect()
    }

    /// In the user's units, with NaN for what is aliased, withheld or unknown.
    pub(crate) fn covariance(&self, design: &Design, aliased: &[usize]) -> Result<Array2<f64>> {
        let (side, width) = (self.root.nrows(), design.width());
        memory::reserve(24.0 * (side as f64).powi(2), || {
            format!("the covariance of {side} terms")
        })?;
        let mut root = &self.root * self.unit;
        for mut equation in root.axis_chunks_iter_mut(ndarray::Axis(0), width) {
            let unscaled = design.unscale_columns(equation.view());
            equation.assign(&unscaled);
        }
        let mut covariance = product(view(&root), view(&root).transpose());
        if let Some(LevelVariances { start, variances, are_independent }) = &self.levels {
            let span = *start..start + variances.len();
            let mut block = covariance.slice_mut(s![span.clone(), span]);
            let mut diagonal = block.diag().to_owned();
            diagonal.scaled_add(self.unit * self.unit, &ndarray::aview1(variances));
            if !are_independent {
                block.fill(f64::NAN);
            }
            block.diag_mut().assign(&diagonal);
        }
        for (index, tail) in self.tails(width).into_iter().enumerate() {
            if tail.is_withheld() || aliased.binary_search(&(index % width)).is_ok() {
                covariance.row_mut(index).fill(f64::NAN);
                covariance.column_mut(index).fill(f64::NAN);
            }
        }
        Ok(covariance)
    }

    /// Wald's chi-square for the hypothesis that some weighted `sums`, whose estimates are `values`,
    /// are all zero. NaN if their covariance is unknown, or singular as it is with few clusters.
    pub(crate) fn wald(&self, sums: &[Weights], values: &[f64], control: &Control) -> Result<f64> {
        let n_sums = sums.len();
        let is_known = self.relates(sums.iter().flatten().map(|pair| pair.0));
        if !is_known || n_sums == 0 {
            return Ok(f64::NAN);
        }
        memory::reserve(8.0 * n_sums as f64 * (2 * n_sums + self.root.ncols()) as f64, || {
            format!("a test of {n_sums} coefficients")
        })?;
        let roots: Vec<f64> = sums.iter().flat_map(|weights| self.root_of(weights)).collect();
        let roots = faer::MatRef::from_row_major_slice(&roots, n_sums, self.root.ncols());
        let mut covariance = large_product(roots, roots.transpose(), control)?;
        if self.levels.is_some() {
            for ((first, second), cell) in covariance.indexed_iter_mut() {
                *cell += self.of_levels(&sums[first], &sums[second]);
            }
        }
        // Above what the sandwich adds to keep its root defined.
        let floor = |index: usize| 1e-9 * covariance[[index, index]];
        let triangle = Triangle::cholesky(&covariance, n_sums, floor, control)?;
        let values: Vec<f64> = values.iter().map(|value| value / self.unit).collect();
        let is_singular = triangle.kept.len() < n_sums;
        Ok(if is_singular { f64::NAN } else { dot(&values, &triangle.solve(&values)) })
    }

    /// The test of Wald's `chi_square` for estimates with these `tails`.
    pub(crate) fn test(&self, chi_square: f64, tails: &[Tail], covariance: Covariance) -> Test {
        let (df, n) = (tails.len(), tails.len() as f64);
        let is_usual = tails.iter().all(|&tail| tail == Tail::usual(self.df));
        if is_usual && covariance != Covariance::Cluster {
            let statistic = if self.df.is_finite() { chi_square / n } else { chi_square };
            return Test { df, residual_df: self.df, statistic };
        }
        // A covariance from few clusters is as rough as Hotelling's. Its degrees of freedom match the
        // total variance of its cells, but leave the test no more than its roughest estimate has.
        let roughness =
            tails.iter().map(|tail| 2.0 / tail.df).sum::<f64>() + n * (n - 1.0) / self.df;
        let roughest = tails.iter().map(|tail| tail.df).fold(f64::INFINITY, f64::min);
        let hotelling_df =
            if is_usual { self.df } else { (n * (n + 1.0) / roughness).min(roughest + n - 1.0) };
        let residual_df = hotelling_df - n + 1.0;
        let inflation = tails.iter().map(|tail| tail.stretch.powi(2)).sum::<f64>() / n;
        if inflation.is_nan() || residual_df < 1.0 {
            return Test { df, residual_df: 0.0, statistic: f64::NAN };
        } else if residual_df.is_infinite() {
            return Test { df, residual_df, statistic: chi_square / inflation };
        }
        Test {
            df,
            residual_df,
            statistic: chi_square / inflation / n * (residual_df / hotelling_df),
        }
    }

    /// Whether it could belong to so many equations of such a design.
    pub(crate) fn fits(&self, n_equations: usize, width: usize) -> bool {
        let side = n_equations * width;
        let has_levels = |levels: &LevelVariances| {
            n_equations == 1 && levels.start.saturating_add(levels.variances.len()) <= side
        };
        self.root.nrows() == side
            && self.root.ncols() > 0
            && self.levels.as_ref().is_none_or(has_levels)
            && [0, side + n_equations].contains(&self.reliabilities.len())
    }
}
