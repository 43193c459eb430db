//! Linear functions of the coefficients: contrasts, their joint test, and marginal means.

use ndarray::{Array2, ArrayView2};
use serde::Serialize;

use super::grid::reference_grid;
use super::model::Analysis;
use super::reliability::Tail;
use super::uncertainty::{Test, Weights};
use crate::algebra::DesignMatrix;
use crate::data::ColumnRef;
use crate::error::ensure;
use crate::runtime::parallel::add_to;
use crate::{Control, Features, Result};

/// A linear function of the coefficients, on the scale of the link.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Its value.
    pub estimate: f64,
    /// NaN if it is withheld.
    pub std_error: f64,
    /// The distribution of its error.
    pub tail: Tail,
}

/// The mean linear predictor at one value of a column.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct MarginalMean {
    /// The code of a level, or a number.
    pub value: f64,
    /// All NaN if some combination of levels had no training rows.
    pub estimate: Estimate,
}

impl Analysis<'_> {
    /// A weighted sum of the coefficients for each row of `weights`, which has a column for each
    /// term of each equation.
    pub fn contrasts(self, weights: ArrayView2<'_, f64>) -> Result<Vec<Estimate>> {
        self.scaled_sums(weights)?.iter().map(|sum| self.estimate(sum, 0.0)).collect()
    }

    /// Wald's test that those sums all equal their `values`.
    pub fn test_contrasts(self, weights: ArrayView2<'_, f64>, values: &[f64]) -> Result<Test> {
        ensure!(values.len() == weights.nrows(), Parameter, "each contrast needs one value");
        self.by_wald(&self.scaled_sums(weights)?, values, &Control::new())
    }

    fn scaled_sums(self, weights: ArrayView2<'_, f64>) -> Result<Vec<Weights>> {
        self.check_estimates("a contrast")?;
        let predictor = self.predictor();
        let (design, width) = (&predictor.design, predictor.design.width());
        let side = width * self.n_equations();
        ensure!(
            weights.ncols() == side,
            Parameter,
            "a contrast needs {side} weights, not {}",
            weights.ncols()
        );
        let mut sums = Vec::new();
        for weights in weights.rows() {
            let mut scaled = vec![0.0; side];
            for (index, &weight) in weights.iter().enumerate().filter(|pair| *pair.1 != 0.0) {
                let column = index % width;
                ensure!(
                    predictor.aliased.binary_search(&column).is_err(),
                    Parameter,
                    "'{}' is aliased, so it has no estimate to put in a contrast",
                    predictor.terms()[column]
                );
                let weight = weight * design.scales[column];
                if column == 0 {
                    design.first_term().for_each(|(at, part)| scaled[index + at] += weight * part);
                } else {
                    scaled[index] += weight;
                }
            }
            sums.push(nonzeros(&scaled));
        }
        Ok(sums)
    }

    fn estimate(self, sum: &Weights, offset: f64) -> Result<Estimate> {
        let uncertainty = self.predictor().for_tests()?;
        let tail = uncertainty.tail(sum);
        let std_error = if tail.is_withheld() { f64::NAN } else { uncertainty.standard_error(sum) };
        Ok(Estimate { estimate: self.value_of(sum) + offset, std_error, tail })
    }

    /// The mean linear predictor at each level of a `column`, as R's emmeans gives it. The levels of
    /// the other factors count equally, as do the two values of a column that has no more. Other
    /// numbers are at their means in the complete rows of `x`. For two classes, it is the log odds
    /// of the one that is not the reference.
    pub fn marginal_means<'x>(
        self,
        x: impl Into<Features<'x>>,
        column: impl Into<ColumnRef>,
    ) -> Result<Vec<MarginalMean>> {
        self.marginal_means_with(&x.into(), &column.into(), &Control::new())
    }

    /// As [`Self::marginal_means`], with progress and cancellation.
    pub fn marginal_means_with(
        self,
        x: &Features<'_>,
        column: &ColumnRef,
        control: &Control,
    ) -> Result<Vec<MarginalMean>> {
        self.check_estimates("marginal_means")?;
        let predictor = self.predictor();
        ensure!(
            self.n_equations() == 1,
            Data,
            "marginal_means needs 2 classes, but the model has more"
        );
        ensure!(
            predictor.aliased.is_empty() || predictor.in_empty_cells.is_some(),
            Data,
            "marginal means are arbitrary while other terms determine '{}': drop it",
            predictor.labels()[predictor.aliased[0]]
        );
        let schema = predictor.schema();
        let column = column.find(schema, "column")?;
        let mut values = self.grid_values(x)?;
        let levels = std::mem::replace(&mut values[column], vec![0.0]);
        ensure!(
            levels.len() > 1 || schema.columns[column].is_categorical(),
            Parameter,
            "marginal_means needs a column of categories, but '{}' holds numbers: \
             declare it categorical, or use partial_dependence",
            schema.columns[column].name
        );
        let (mut grid, shares) = reference_grid(&values, &predictor.inputs.joined_columns())?;
        let mean = |value: f64| {
            grid.column_mut(column).fill(value);
            Ok(MarginalMean { value, estimate: self.mean_over(&grid, &shares, control)? })
        };
        levels.into_iter().map(mean).collect()
    }

    /// For each column, the values that the grid gives it.
    fn grid_values(self, x: &Features<'_>) -> Result<Vec<Vec<f64>>> {
        let schema = self.predictor().schema();
        x.check_width(schema)?;
        let used = self.predictor().inputs.used_columns(schema);
        let is_complete = |row: &usize| used.iter().all(|&column| x.get(*row, column).is_finite());
        let rows: Vec<usize> = (0..x.n_rows()).filter(is_complete).collect();
        ensure!(!rows.is_empty(), Data, "marginal_means needs a row with no missing value");
        let mut values = vec![vec![0.0]; x.n_columns()];
        for column in used {
            let mut cells: Vec<f64> = rows.iter().map(|&row| x.get(row, column)).collect();
            let mean = cells.iter().sum::<f64>() / cells.len() as f64;
            cells.sort_unstable_by(f64::total_cmp);
            cells.dedup();
            let is_factor = schema.columns[column].is_categorical() || cells.len() <= 2;
            values[column] = if is_factor { cells } else { vec![mean] };
        }
        Ok(values)
    }

    fn mean_over(self, grid: &Array2<f64>, shares: &[f64], control: &Control) -> Result<Estimate> {
        let predictor = self.predictor();
        let width = predictor.design.width();
        let sum = |matrix: DesignMatrix<'_>| {
            let part = |part| {
                // The columns' means, then the offset's, and the rows that were never fitted.
                let mut sums = vec![0.0; width + 2];
                matrix.for_blocks(part, |rows, block| {
                    block.add_transposed(&shares[rows.clone()], 1, &mut sums);
                    sums[width] += shares[rows]
                        .iter()
                        .zip(block.offsets.iter())
                        .map(|(share, own)| share * own)
                        .sum::<f64>();
                    sums[width + 1] += block.averaged.len() as f64;
                })?;
                Ok(sums)
            };
            matrix.sum(width / matrix.row_size(), part, |all, part| add_to(all, &part))
        };
        let sums = predictor.with_matrix(&grid.into(), control, sum)?;
        if sums[width + 1] > 0.0 {
            return Ok(Estimate { estimate: f64::NAN, std_error: f64::NAN, tail: Tail::WITHHELD });
        }
        self.estimate(&nonzeros(&sums[..width]), sums[width])
    }
}

pub(super) fn nonzeros(weights: &[f64]) -> Weights {
    weights.iter().copied().enumerate().filter(|pair| pair.1 != 0.0).collect()
}
