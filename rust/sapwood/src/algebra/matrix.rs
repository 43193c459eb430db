//! Row-major matrices as faer takes them, and their products.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::Array2;

use crate::runtime::memory;
use crate::runtime::parallel;
use crate::{Control, Result};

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

pub(crate) fn cells_mut(matrix: &mut Array2<f64>) -> &mut [f64] {
    matrix.as_slice_mut().expect("our matrices are row-major")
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

/// As [`product`], in parallel parts between which the work can stop.
pub(crate) fn large_product(
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    control: &Control,
) -> Result<Array2<f64>> {
    const PART_ROWS: usize = 96;
    let mut product = memory::matrix(left.nrows(), right.ncols())?;
    let width = right.ncols().max(1);
    parallel::map(
        cells_mut(&mut product).chunks_mut(PART_ROWS * width).enumerate(),
        |(part, cells)| {
            let n_rows = cells.len() / width;
            let target = MatMut::from_row_major_slice_mut(cells, n_rows, width);
            matmul(
                target,
                Accum::Replace,
                left.subrows(part * PART_ROWS, n_rows),
                right,
                1.0,
                Par::Seq,
            );
            control.check()
        },
    )?;
    Ok(product)
}

pub(crate) fn add_product(sum: &mut Array2<f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(view_mut(sum), Accum::Add, left, right, 1.0, Par::Seq);
}
