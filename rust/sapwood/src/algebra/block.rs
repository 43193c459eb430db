//! Some rows of a design matrix: a dense part, and sparse entries for the rest.
//!
//! Coefficients are row-major, with a row for each column of the design and a column for each output.

use std::borrow::Cow;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, Par};

use super::layout::Layout;
use super::matrix::{by_rows, multiply};
use super::product::Entries;
use crate::InstructionSet;
use crate::numeric::{add_scaled, dot};
use crate::runtime::parallel::add_to;
use crate::runtime::simd::{dispatch, prefetch};

/// More numbers than this are not likely to be in the cache.
const CACHED: usize = 1 << 16;

pub(crate) struct Block<'a> {
    pub(super) layout: &'a Layout,
    pub(super) instruction_set: InstructionSet,
    pub(crate) n_rows: usize,

    /// Row-major, for the layout's dense columns.
    pub(super) dense: Vec<f64>,
    /// Where each row's entries begin, and then where the last row's end. Empty if the layout is all dense.
    pub(super) starts: Vec<usize>,
    pub(super) entries: Entries,
    /// Whether every row has one entry for each term that holds a factor, and no other.
    pub(super) is_regular: bool,
    /// Each row's offset; empty if the design has none.
    pub(crate) offsets: Vec<f64>,
    /// The rows that hold a level, or lie in a cell, with no training rows.
    pub(crate) averaged: Vec<usize>,
    /// Those in such a cell.
    pub(crate) in_empty_cells: Vec<usize>,
    /// The table's own cells, on their way.
    pub(super) cells: Vec<f64>,
    /// The same rows, before they were turned into a basis.
    pub(super) unturned: Option<Box<Block<'a>>>,
}

/// Calls a kernel with the number of outputs as a constant, if it is small enough to gain by that.
macro_rules! with_outputs {
    ($block:ident.$kernel:ident($input:ident, $n_outputs:ident, $output:ident)) => {
        dispatch!($block.instruction_set, _ => match $n_outputs {
            1 => $block.$kernel($input, 1, $output),
            2 => $block.$kernel($input, 2, $output),
            3 => $block.$kernel($input, 3, $output),
            4 => $block.$kernel($input, 4, $output),
            _ => $block.$kernel($input, $n_outputs, $output),
        })
    };
}

impl<'a> Block<'a> {
    pub(super) fn new(layout: &'a Layout, instruction_set: InstructionSet) -> Self {
        Self {
            layout,
            instruction_set,
            n_rows: 0,

            dense: Vec::new(),
            starts: Vec::new(),
            entries: Entries::default(),
            is_regular: false,
            offsets: Vec::new(),
            averaged: Vec::new(),
            in_empty_cells: Vec::new(),
            cells: Vec::new(),
            unturned: None,
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.layout.width
    }

    /// The design's columns that [`Self::dense_row`] holds.
    pub(crate) fn dense_columns(&self) -> &'a [usize] {
        &self.layout.dense
    }

    #[inline(always)]
    pub(crate) fn dense_row(&self, row: usize) -> &[f64] {
        let width = self.layout.dense.len();
        &self.dense[row * width..][..width]
    }

    #[inline(always)]
    pub(crate) fn dense_row_mut(&mut self, row: usize) -> &mut [f64] {
        let width = self.layout.dense.len();
        &mut self.dense[row * width..][..width]
    }

    /// The row's other columns, rising, and their values.
    #[inline(always)]
    pub(crate) fn sparse_row(&self, row: usize) -> (&[u32], &[f64]) {
        let entries = self.starts.get(row + 1).map_or(0..0, |&end| self.starts[row]..end);
        (&self.entries.columns[entries.clone()], &self.entries.values[entries])
    }

    /// Calls `visit(column, value)` for all of a row that may not be zero.
    #[inline(always)]
    pub(crate) fn for_each_entry(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        self.layout
            .dense
            .iter()
            .zip(self.dense_row(row))
            .for_each(|(&at, &value)| visit(at, value));
        let (columns, values) = self.sparse_row(row);
        columns.iter().zip(values).for_each(|(&at, &value)| visit(at as usize, value));
    }

    /// A row with all its zeros.
    #[inline]
    pub(crate) fn expand_row<'b>(&'b self, row: usize, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        if self.layout.sparse.is_empty() {
            return self.dense_row(row);
        }
        buffer.clear();
        buffer.resize(self.layout.width, 0.0);
        self.for_each_entry(row, |column, value| buffer[column] = value);
        buffer
    }

    /// Whether the dense columns are the design's first.
    fn dense_comes_first(&self) -> bool {
        self.layout.dense.last().is_none_or(|&last| last + 1 == self.layout.dense.len())
    }

    /// Writes the rows times `coefficients` into `outputs`, row-major. Offsets are not added.
    pub(crate) fn multiply(&self, coefficients: &[f64], n_outputs: usize, outputs: &mut Vec<f64>) {
        let n_dense = self.layout.dense.len();
        outputs.resize(self.n_rows * n_outputs, 0.0);
        let of_dense: Cow<'_, [f64]> = if self.dense_comes_first() {
            coefficients[..n_dense * n_outputs].into()
        } else {
            let row = |&column: &usize| &coefficients[column * n_outputs..][..n_outputs];
            self.layout.dense.iter().flat_map(row).copied().collect()
        };
        if n_dense == 0 || outputs.is_empty() {
            outputs.fill(0.0);
        } else if n_outputs == 1 {
            dispatch!(self.instruction_set, _ => self.dots(&of_dense, outputs));
        } else {
            multiply(outputs, by_rows(&self.dense, self.n_rows), by_rows(&of_dense, n_dense));
        }
        if !self.starts.is_empty() {
            with_outputs!(self.gather(coefficients, n_outputs, outputs));
        }
    }

    /// Adds the transposed rows times `factors`, which has `n_outputs` for each row, to `sums`.
    pub(crate) fn add_transposed(&self, factors: &[f64], n_outputs: usize, sums: &mut [f64]) {
        let n_dense = self.layout.dense.len();
        if self.dense_comes_first() {
            self.add_dense(factors, n_outputs, &mut sums[..n_dense * n_outputs]);
        } else {
            let mut of_dense = vec![0.0; n_dense * n_outputs];
            self.add_dense(factors, n_outputs, &mut of_dense);
            for (index, &column) in self.layout.dense.iter().enumerate() {
                add_to(
                    &mut sums[column * n_outputs..],
                    &of_dense[index * n_outputs..][..n_outputs],
                );
            }
        }
        if !self.starts.is_empty() {
            with_outputs!(self.scatter(factors, n_outputs, sums));
        }
    }

    fn add_dense(&self, factors: &[f64], n_outputs: usize, sums: &mut [f64]) {
        if sums.is_empty() || self.n_rows == 0 {
            return;
        }
        if n_outputs == 1 {
            return dispatch!(self.instruction_set, _ => self.add_rows(factors, sums));
        }
        let sums = MatMut::from_row_major_slice_mut(sums, self.layout.dense.len(), n_outputs);
        let (rows, factors) = (by_rows(&self.dense, self.n_rows), by_rows(factors, self.n_rows));
        matmul(sums, Accum::Add, rows.transpose(), factors, 1.0, Par::Seq);
    }

    #[inline(always)]
    fn dots(&self, coefficients: &[f64], outputs: &mut [f64]) {
        for (output, row) in outputs.iter_mut().zip(self.dense.chunks_exact(coefficients.len())) {
            *output = dot(row, coefficients);
        }
    }

    /// Four rows at a time, so that the sums are loaded and stored a quarter as often.
    #[inline(always)]
    fn add_rows(&self, factors: &[f64], sums: &mut [f64]) {
        let width = sums.len();
        let (fours, rest) = factors.as_chunks::<4>();
        for (factors, rows) in fours.iter().zip(self.dense.chunks_exact(4 * width)) {
            let (a, b) = (&rows[..width], &rows[width..][..width]);
            let (c, d) = (&rows[2 * width..][..width], &rows[3 * width..][..width]);
            for at in 0..width {
                sums[at] += (factors[0] * a[at] + factors[1] * b[at])
                    + (factors[2] * c[at] + factors[3] * d[at]);
            }
        }
        for (index, &factor) in rest.iter().enumerate() {
            add_scaled(sums, factor, self.dense_row(4 * fours.len() + index));
        }
    }

    #[inline(always)]
    fn gather(&self, coefficients: &[f64], n_outputs: usize, outputs: &mut [f64]) {
        if coefficients.len() > CACHED {
            let columns = self.entries.columns.iter();
            columns.for_each(|&column| prefetch(&coefficients[column as usize * n_outputs]));
        }
        for row in 0..self.n_rows {
            let outputs = &mut outputs[row * n_outputs..][..n_outputs];
            let (columns, values) = self.sparse_row(row);
            for (&column, &value) in columns.iter().zip(values) {
                add_scaled(
                    outputs,
                    value,
                    &coefficients[column as usize * n_outputs..][..n_outputs],
                );
            }
        }
    }

    #[inline(always)]
    fn scatter(&self, factors: &[f64], n_outputs: usize, sums: &mut [f64]) {
        for row in 0..self.n_rows {
            let factors = &factors[row * n_outputs..][..n_outputs];
            let (columns, values) = self.sparse_row(row);
            for (&column, &value) in columns.iter().zip(values) {
                add_scaled(&mut sums[column as usize * n_outputs..][..n_outputs], value, factors);
            }
        }
    }
}
