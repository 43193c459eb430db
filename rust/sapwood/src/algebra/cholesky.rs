//! Cholesky factorisation that skips dependent columns.
//!
//! Columns are taken in their own order, as R takes them, so it is always the later one that is
//! called aliased. Libraries pivot by size instead.

use ndarray::{Array2, ArrayView1};

use super::{cells, invert_upper, view};
use crate::numeric::{add_scaled, dot};
use crate::runtime::simd::dispatch;
use crate::{Control, Result};

/// A triangular root of the cross products of the columns that were kept.
pub(crate) struct Triangle {
    pub(crate) kept: Vec<usize>,
    /// Its leading square of side `kept.len()` is `L`, with `L L'` the cross products.
    pub(super) lower: Array2<f64>,
    pub(super) width: usize,
}

impl Triangle {
    /// Of the first `width` columns, keeps each whose unexplained sum of squares exceeds `floor(column)`.
    pub(crate) fn cholesky(
        products: &Array2<f64>,
        width: usize,
        floor: impl Fn(usize) -> f64,
        control: &Control,
    ) -> Result<Self> {
        let mut triangle = Self { kept: Vec::new(), lower: Array2::zeros((width, width)), width };
        for column in 0..width {
            control.check()?;
            let mut row: Vec<f64> =
                triangle.kept.iter().map(|&other| products[[column, other]]).collect();
            dispatch!(control.instruction_set(), _ => triangle.forward(&mut row));
            let unexplained = products[[column, column]] - dot(&row, &row);
            if unexplained > floor(column) {
                row.push(unexplained.sqrt());
                triangle.push(column, &row);
            }
        }
        Ok(triangle)
    }

    pub(super) fn push(&mut self, column: usize, row: &[f64]) {
        self.lower.row_mut(self.kept.len()).iter_mut().zip(row).for_each(|(to, from)| *to = *from);
        self.kept.push(column);
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &[f64] {
        &cells(&self.lower)[index * self.lower.ncols()..][..=index]
    }

    pub(crate) fn diagonal(&self) -> impl Iterator<Item = f64> {
        (0..self.kept.len()).map(|index| self.lower[[index, index]])
    }

    /// Solves `L x = values` in place.
    #[inline(always)]
    pub(super) fn forward(&self, values: &mut [f64]) {
        for index in 0..self.kept.len() {
            let row = self.row(index);
            values[index] = (values[index] - dot(&row[..index], values)) / row[index];
        }
    }

    /// Solves `L' x = values`, and spreads `x` over all columns with zeros for those skipped.
    pub(crate) fn backward(&self, mut values: Vec<f64>) -> Vec<f64> {
        let mut solution = vec![0.0; self.width];
        for (index, &column) in self.kept.iter().enumerate().rev() {
            let row = self.row(index);
            solution[column] = values[index] / row[index];
            add_scaled(&mut values, -solution[column], &row[..index]);
        }
        solution
    }

    /// Solves the normal equations for a right-hand side over all columns.
    pub(crate) fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut values: Vec<f64> = self.kept.iter().map(|&column| right[column]).collect();
        self.forward(&mut values);
        self.backward(values)
    }

    /// `W` with a row for each column (zero if skipped), such that `W W'` inverts the cross products.
    pub(crate) fn whitener(&self) -> Array2<f64> {
        let rank = self.kept.len();
        let inverse = invert_upper(view(&self.lower).submatrix(0, 0, rank, rank).transpose());
        if rank == self.width {
            return inverse;
        }
        let mut whitener = Array2::zeros((self.width, rank));
        self.kept
            .iter()
            .zip(inverse.rows())
            .for_each(|(&column, row)| whitener.row_mut(column).assign(&row));
        whitener
    }

    /// The first column whose variance the others inflate more than `most` times. `squares` is the
    /// diagonal of the cross products. Rounding can hide a dependence from the pivots, but not from this.
    pub(crate) fn inflated(
        whitener: &Array2<f64>,
        squares: ArrayView1<'_, f64>,
        most: f64,
    ) -> Option<usize> {
        whitener
            .rows()
            .into_iter()
            .zip(squares)
            .position(|(row, square)| row.dot(&row) * square > most)
    }

    /// The columns that were skipped.
    pub(crate) fn skipped(&self) -> Vec<usize> {
        (0..self.width).filter(|column| self.kept.binary_search(column).is_err()).collect()
    }
}
