//! The weighted cross-product kernel: for each of some groups, the sum of `weight * row' * row`.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, Par};
use ndarray::Array2;

use super::matrix::by_rows;
use crate::Result;
use crate::runtime::memory;

/// Rows wait, weighted, until there are enough for an efficient product.
pub(crate) struct CrossProducts {
    width: usize,
    batch: usize,
    /// Only the upper triangles, until the end.
    sums: Vec<Array2<f64>>,
    waiting: Vec<Vec<f64>>,
}

impl CrossProducts {
    /// Checks that one task, and what is made from its result, has room. Returns how many of
    /// `n_tasks` may run at once.
    pub(crate) fn reserve(n_groups: usize, width: usize, n_tasks: usize) -> Result<usize> {
        let bytes = 8.0 * n_groups as f64 * width as f64 * (width + 64) as f64;
        memory::reserve(6.0 * bytes, || format!("the cross products of {width} columns"))?;
        let at_once = memory::affordable_tasks(n_tasks, 4.0 * bytes, 2.0 * bytes);
        Ok(if at_once == n_tasks { usize::MAX } else { at_once })
    }

    pub(crate) fn new(n_groups: usize, width: usize) -> Self {
        let batch = if n_groups > 4 { 64 } else { 256 };
        Self {
            width,
            batch,
            sums: vec![Array2::zeros((width, width)); n_groups],
            waiting: vec![Vec::new(); n_groups],
        }
    }

    /// Adds `row`, followed by `last` if there is one.
    #[inline]
    pub(crate) fn add(&mut self, group: usize, weight: f64, row: &[f64], last: Option<f64>) {
        if weight == 0.0 {
            return;
        }
        let (waiting, root) = (&mut self.waiting[group], weight.sqrt());
        waiting.extend(row.iter().map(|value| value * root));
        waiting.extend(last.map(|value| value * root));
        if waiting.len() >= self.batch * self.width {
            self.flush(group);
        }
    }

    fn flush(&mut self, group: usize) {
        let (waiting, width) = (&mut self.waiting[group], self.width);
        if waiting.is_empty() {
            return;
        }
        let (rows, full) = (by_rows(waiting, waiting.len() / width), BlockStructure::Rectangular);
        let sum = MatMut::from_column_major_slice_mut(
            self.sums[group].as_slice_mut().expect("a new matrix is contiguous"),
            width,
            width,
        );
        matmul(
            sum,
            BlockStructure::TriangularLower,
            Accum::Add,
            rows.transpose(),
            full,
            rows,
            full,
            1.0,
            Par::Seq,
        );
        waiting.clear();
    }

    /// The symmetric sum of each group.
    pub(crate) fn finish(mut self) -> Vec<Array2<f64>> {
        for group in 0..self.sums.len() {
            self.flush(group);
            for row in 0..self.width {
                (0..row).for_each(|column| {
                    self.sums[group][[row, column]] = self.sums[group][[column, row]]
                });
            }
        }
        self.sums
    }

    /// Adds the results of two ranges of rows.
    pub(crate) fn merge(sums: &mut [Array2<f64>], others: &[Array2<f64>]) {
        sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += other);
    }
}
