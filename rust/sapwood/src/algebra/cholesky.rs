//! Cholesky factorisation that skips dependent columns.
//!
//! Columns are taken in their own order, as R takes them, so it is always the later one that is
//! called aliased. Libraries pivot by size instead.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView1};

use super::matrix::{cells, cells_mut, product, view, view_mut};
use crate::numeric::{add_scaled, dot};
use crate::runtime::{memory, parallel};
use crate::{Control, Result};

/// Columns are eliminated so many at a time, so that most of the work is in matrix products.
const PANEL: usize = 96;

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
        for panel in parallel::blocks(0..width, PANEL) {
            control.check()?;
            let rank = triangle.kept.len();
            // The panel's coordinates along the columns before it.
            let mut known = Array2::from_shape_fn((panel.len(), rank), |(column, other)| {
                products[[panel.start + column, triangle.kept[other]]]
            });
            let lower = triangle.root();
            solve_lower_triangular_in_place(lower, view_mut(&mut known).transpose_mut(), Par::Seq);
            let explained = product(view(&known), view(&known).transpose());
            let left = |column: usize, other: usize| {
                products[[column, other]] - explained[[column - panel.start, other - panel.start]]
            };
            for (column, known) in panel.clone().zip(known.rows()) {
                let mut row = known.to_vec();
                for (index, &other) in triangle.kept.iter().enumerate().skip(rank) {
                    let above = triangle.row(index);
                    row.push(
                        (left(column, other) - dot(&row[rank..], &above[rank..])) / above[index],
                    );
                }
                let unexplained = left(column, column) - dot(&row[rank..], &row[rank..]);
                if unexplained > floor(column) {
                    row.push(unexplained.sqrt());
                    triangle.push(column, &row);
                }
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

    /// `L`, with a row and a column for each column that was kept.
    pub(crate) fn root(&self) -> MatRef<'_, f64> {
        view(&self.lower).submatrix(0, 0, self.kept.len(), self.kept.len())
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
    pub(crate) fn whitener(&self, control: &Control) -> Result<Array2<f64>> {
        let rank = self.kept.len();
        let mut inverse = memory::matrix(rank, rank)?;
        // A row of the transposed inverse is zero before its diagonal, so only a corner of `L` bears on it.
        let invert = |(panel, cells): (usize, &mut [f64])| {
            let (first, n_rows) = (panel * PANEL, cells.len() / rank);
            let mut rows = MatMut::from_row_major_slice_mut(cells, n_rows, rank)
                .subcols_mut(first, rank - first);
            (0..n_rows).for_each(|row| rows[(row, row)] = 1.0);
            let corner = self.root().submatrix(first, first, rank - first, rank - first);
            solve_lower_triangular_in_place(corner, rows.transpose_mut(), Par::Seq);
            control.check()
        };
        parallel::map(cells_mut(&mut inverse).chunks_mut(PANEL * rank.max(1)).enumerate(), invert)?;
        if rank == self.width {
            return Ok(inverse);
        }
        let mut whitener = Array2::zeros((self.width, rank));
        self.kept
            .iter()
            .zip(inverse.rows())
            .for_each(|(&column, row)| whitener.row_mut(column).assign(&row));
        Ok(whitener)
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
