//! The linear algebra that linear and Gaussian models share.
//!
//! Threads divide the rows, in ranges that the data's shape alone decides. faer works inside one
//! thread, so results are the same on any number of them.

mod cholesky;
mod cross_products;
mod design;
mod least_squares;
mod qr;

use faer::linalg::{matmul::matmul, triangular_inverse::invert_upper_triangular};
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::Array2;

pub(crate) use self::cholesky::Triangle;
pub(crate) use self::cross_products::CrossProducts;
pub(crate) use self::design::{Design, Scratch, Term};
pub(crate) use self::least_squares::{Factor, MOST_INFLATION, WeightedRows};

/// Row-major `cells` as a matrix with `n_rows` rows.
pub(crate) fn by_rows(cells: &[f64], n_rows: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(cells, n_rows, cells.len().checked_div(n_rows).unwrap_or(0))
}

pub(crate) fn view(matrix: &Array2<f64>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(cells(matrix), matrix.nrows(), matrix.ncols())
}

pub(crate) fn view_mut(matrix: &mut Array2<f64>) -> MatMut<'_, f64> {
    let (n_rows, n_columns) = matrix.dim();
    MatMut::from_row_major_slice_mut(
        matrix.as_slice_mut().expect("our matrices are row-major"),
        n_rows,
        n_columns,
    )
}

pub(crate) fn cells(matrix: &Array2<f64>) -> &[f64] {
    matrix.as_slice().expect("our matrices are row-major")
}

/// Writes `left * right` into `product`, row-major.
pub(crate) fn multiply(product: &mut Vec<f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    product.resize(left.nrows() * right.ncols(), 0.0);
    let target = MatMut::from_row_major_slice_mut(product, left.nrows(), right.ncols());
    if left.nrows() > 0 {
        matmul(target, Accum::Replace, left, right, 1.0, Par::Seq);
    }
}

pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Array2<f64> {
    let mut product = Array2::zeros((left.nrows(), right.ncols()));
    add_product(&mut product, left, right);
    product
}

pub(crate) fn add_product(sum: &mut Array2<f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(view_mut(sum), Accum::Add, left, right, 1.0, Par::Seq);
}

fn invert_upper(upper: MatRef<'_, f64>) -> Array2<f64> {
    let mut inverse = Array2::zeros((upper.nrows(), upper.nrows()));
    invert_upper_triangular(view_mut(&mut inverse), upper, Par::Seq);
    inverse
}

/// The rows that one task sums on its own, for a table with `width` columns.
pub(crate) fn task_rows(n_rows: usize, width: usize) -> usize {
    (n_rows / 48).max(8 * width).max(4096)
}
