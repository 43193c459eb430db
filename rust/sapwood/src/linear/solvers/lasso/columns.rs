//! A design matrix stored by column, as coordinate descent reads it.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, Axis};

use super::screen::{Probe, Screen};
use crate::Result;
use crate::algebra::{DesignMatrix, cells};
use crate::numeric::{add_scaled, dot};
use crate::runtime::memory;
use crate::runtime::parallel;

pub(super) struct Columns {
    /// A row for each dense column.
    dense: Array2<f64>,
    places: Vec<Place>,
    rows: Vec<u32>,
    values: Vec<f64>,
    /// The multiple of the intercept's column that was taken from each. Descent is slow on columns
    /// that resemble it, but to centre a sparse one would fill it.
    pub(super) centres: Vec<f64>,
    screen: Option<Screen>,
}

#[derive(Clone)]
enum Place {
    Dense(usize),
    Sparse(Range<usize>),
}

#[derive(Clone, Copy)]
pub(super) enum Column<'a> {
    Dense(&'a [f64]),
    Sparse(&'a [u32], &'a [f64]),
}

impl Columns {
    /// Only rows of positive weight keep their values.
    pub(super) fn new(matrix: &DesignMatrix<'_>, weights: Option<&[f64]>) -> Result<Self> {
        let dense_columns = matrix.block().dense_columns();
        let mut columns = Self::from_dense(transposed(matrix, dense_columns.len(), weights)?);
        if dense_columns.len() < matrix.width() {
            columns.add_sparse(matrix, weights)?;
            for (index, &column) in dense_columns.iter().enumerate() {
                columns.places[column] = Place::Dense(index);
            }
        }
        Ok(columns)
    }

    /// `dense` has a row for each column.
    pub(super) fn from_dense(dense: Array2<f64>) -> Self {
        let places = (0..dense.nrows()).map(Place::Dense).collect();
        Self {
            centres: vec![0.0; dense.nrows()],
            dense,
            places,
            rows: Vec::new(),
            values: Vec::new(),
            screen: None,
        }
    }

    /// A counting sort of the matrix's sparse entries.
    fn add_sparse(&mut self, matrix: &DesignMatrix<'_>, weights: Option<&[f64]>) -> Result<()> {
        let for_entries = |visit: &mut dyn FnMut(usize, usize, f64)| {
            matrix.for_blocks(0..matrix.n_rows(), |rows, block| {
                for (index, row) in rows
                    .enumerate()
                    .filter(|pair| weights.is_none_or(|weights| weights[pair.1] > 0.0))
                {
                    let (columns, values) = block.sparse_row(index);
                    columns
                        .iter()
                        .zip(values)
                        .filter(|entry| *entry.1 != 0.0)
                        .for_each(|(&column, &value)| visit(row, column as usize, value));
                }
            })
        };
        let mut starts = vec![0; matrix.width() + 1];
        for_entries(&mut |_, column, _| starts[column + 1] += 1)?;
        (0..matrix.width()).for_each(|column| starts[column + 1] += starts[column]);
        let n_entries = starts[matrix.width()];
        memory::reserve(12.0 * n_entries as f64, || format!("the lasso on {n_entries} entries"))?;
        self.places = starts.windows(2).map(|pair| Place::Sparse(pair[0]..pair[1])).collect();
        self.centres = vec![0.0; matrix.width()];
        self.rows = vec![0; n_entries];
        self.values = vec![0.0; n_entries];
        for_entries(&mut |row, column, value| {
            self.rows[starts[column]] = row as u32;
            self.values[starts[column]] = value;
            starts[column] += 1;
        })
    }

    /// Makes the dense columns orthogonal to the first, which must be the intercept's.
    pub(super) fn centre(&mut self, weights: Option<&[f64]>) {
        let n_rows = self.n_rows();
        let all = self.dense.as_slice_mut().expect("our matrices are row-major");
        let (ones, others) = all.split_at_mut(n_rows);
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let weighted: Vec<f64> =
            ones.iter().enumerate().map(|(row, one)| one * weight(row)).collect();
        let total = dot(&weighted, ones);
        let centre = |column: &mut [f64]| {
            let mean = dot(&weighted, column) / total;
            add_scaled(column, -mean, ones);
            mean
        };
        let means: Vec<f64> =
            parallel::map_groups(others.chunks_mut(n_rows), 1 + (1 << 16) / n_rows, |column| {
                Ok(centre(column))
            })
            .expect("centring cannot fail");
        for (centre, place) in self.centres.iter_mut().zip(&self.places) {
            if let Place::Dense(index @ 1..) = *place {
                *centre = means[index - 1];
            }
        }
    }

    /// Once they are centred.
    pub(super) fn add_screen(&mut self) {
        self.screen = Screen::new(&self.dense);
    }

    /// What [`Self::dot_unless_below`] needs of a vector.
    pub(super) fn probe(&self, values: &[f64]) -> Option<Probe> {
        self.screen.as_ref().map(|_| Probe::new(values))
    }

    /// A column's product with `values`. It may be rough if its size is below `limit`.
    #[inline(always)]
    pub(super) fn dot_unless_below(
        &self,
        column: usize,
        values: &[f64],
        probe: Option<&Probe>,
        limit: f64,
    ) -> f64 {
        if let (Some(screen), Some(probe), Place::Dense(index)) =
            (&self.screen, probe, &self.places[column])
            && let Some(rough) = screen.clear(*index, probe, limit)
        {
            return rough;
        }
        self.get(column).dot(values)
    }

    pub(super) fn n_rows(&self) -> usize {
        self.dense.ncols()
    }

    pub(super) fn width(&self) -> usize {
        self.places.len()
    }

    pub(super) fn n_entries(&self) -> usize {
        self.dense.len() + self.values.len()
    }

    #[inline(always)]
    pub(super) fn get(&self, column: usize) -> Column<'_> {
        match &self.places[column] {
            Place::Dense(index) => {
                Column::Dense(&cells(&self.dense)[index * self.n_rows()..][..self.n_rows()])
            }
            Place::Sparse(entries) => {
                Column::Sparse(&self.rows[entries.clone()], &self.values[entries.clone()])
            }
        }
    }
}

fn transposed(
    matrix: &DesignMatrix<'_>,
    n_dense: usize,
    weights: Option<&[f64]>,
) -> Result<Array2<f64>> {
    let mut dense = memory::matrix::<f64>(n_dense, matrix.n_rows())?;
    // Wide rows are taken a few cache lines' worth at a time.
    let size = (8192 / matrix.row_size()).clamp(16, 512);
    let parts: Vec<ArrayViewMut2<'_, f64>> = dense.axis_chunks_iter_mut(Axis(1), size).collect();
    let fill = |block: &mut _, (index, mut part): (usize, ArrayViewMut2<'_, f64>)| {
        let first = index * size;
        matrix.read(first..first + part.ncols(), block)?;
        let is_live = |row: &usize| weights.is_none_or(|weights| weights[first + row] > 0.0);
        let rows: Vec<_> =
            (0..part.ncols()).filter(is_live).map(|row| (row, block.dense_row(row))).collect();
        for (column, mut cells) in part.rows_mut().into_iter().enumerate() {
            rows.iter().for_each(|(row, values)| cells[*row] = values[column]);
        }
        Ok(())
    };
    parallel::map_with(parts.into_iter().enumerate(), || matrix.block(), fill)?;
    Ok(dense)
}

impl Column<'_> {
    /// The sum of `term(row, value)`, in an order that vector code can follow.
    #[inline(always)]
    pub(super) fn sum(self, term: impl Fn(usize, f64) -> f64) -> f64 {
        match self {
            Self::Dense(values) => {
                let (fours, rest) = values.as_chunks::<4>();
                let mut sums = [0.0; 4];
                for (index, values) in fours.iter().enumerate() {
                    (0..4).for_each(|at| sums[at] += term(4 * index + at, values[at]));
                }
                let last = rest.iter().zip(4 * fours.len()..).map(|(&value, row)| term(row, value));
                sums.into_iter().chain(last).sum()
            }
            Self::Sparse(rows, values) => {
                rows.iter().zip(values).map(|(&row, &value)| term(row as usize, value)).sum()
            }
        }
    }

    #[inline(always)]
    pub(super) fn dot(self, other: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => dot(values, other),
            Self::Sparse(..) => self.sum(|row, value| value * other[row]),
        }
    }

    /// Adds `factor` times the column to `sums`, and times each row's weight if there are any.
    #[inline(always)]
    pub(super) fn add_to(self, sums: &mut [f64], factor: f64, weights: Option<&[f64]>) {
        match (self, weights) {
            (Self::Dense(values), None) => add_scaled(sums, factor, values),
            (Self::Dense(values), Some(weights)) => {
                for ((sum, value), weight) in sums.iter_mut().zip(values).zip(weights) {
                    *sum += factor * value * weight;
                }
            }
            (Self::Sparse(rows, values), _) => {
                for (&row, value) in rows.iter().zip(values) {
                    sums[row as usize] +=
                        factor * value * weights.map_or(1.0, |weights| weights[row as usize]);
                }
            }
        }
    }
}
