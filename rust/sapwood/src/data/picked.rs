//! Some rows of a table, read where they lie.

use std::ops::Range;
use std::sync::Arc;

use super::dataset::Target;
use super::{Compressed, Dataset, Features};
use crate::error::ensure;
use crate::runtime::{memory, parallel};
use crate::{Control, Result};

/// The listed rows of a dense table.
#[derive(Clone, Debug)]
pub(super) struct Picked<'a> {
    pub(super) table: Features<'a>,
    pub(super) rows: Arc<[u32]>,
    /// The part of `rows` that is in view.
    pub(super) span: Range<usize>,
}

impl Picked<'_> {
    #[inline]
    pub(super) fn rows(&self) -> &[u32] {
        &self.rows[self.span.clone()]
    }

    /// Kept out of line, so that reading a dense cell stays a few instructions.
    #[inline(never)]
    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        self.table.get(self.rows()[row] as usize, column)
    }

    #[inline(never)]
    pub(super) fn prefetch(&self, row: usize, column: usize) {
        self.table.prefetch(self.rows()[row] as usize, column);
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        Self { span: self.span.start + rows.start..self.span.start + rows.end, ..self.clone() }
    }
}

/// A copy, since models read a sparse table's entries as they are stored.
pub(super) fn picked_entries(by_row: &Compressed<'_>, rows: &[u32]) -> Result<Compressed<'static>> {
    let lines = || rows.iter().map(|&row| by_row.line(row as usize));
    let n_entries: usize = lines().map(|line| line.0.len()).sum();
    memory::reserve(12.0 * n_entries as f64, || "some rows of this sparse matrix".to_owned())?;
    let mut starts = vec![0];
    let (mut indices, mut values) = (Vec::with_capacity(n_entries), Vec::with_capacity(n_entries));
    for line in lines() {
        indices.extend(line.0);
        values.extend(line.1);
        starts.push(indices.len());
    }
    Compressed::new(starts, indices.into(), values.into(), by_row.line_length())
}

impl Features<'_> {
    /// The rows that have no missing value in any of `columns`, rising. `None` stands for all columns.
    pub fn complete_rows(&self, columns: Option<&[usize]>, control: &Control) -> Result<Vec<u32>> {
        let width = self.n_columns();
        let mut is_read = vec![columns.is_none(); width];
        for &column in columns.unwrap_or_default() {
            ensure!(column < width, Parameter, "there is no column {column}, since X has {width}");
            is_read[column] = true;
        }
        let is_gap = |(column, value): (usize, &f64)| value.is_nan() && is_read[column];
        if let Some(sparse) = self.sparse() {
            let is_complete = |(columns, values): &(&[u32], &[f64])| {
                !columns.iter().map(|&column| column as usize).zip(*values).any(is_gap)
            };
            let lines = (0..).zip(sparse.by_row()?.lines());
            return Ok(lines.filter(|(_, line)| is_complete(line)).map(|(row, _)| row).collect());
        }
        let in_part = |part: Range<usize>| {
            control.check()?;
            let (mut buffer, mut complete) = (Vec::new(), Vec::new());
            for rows in parallel::blocks(part, self.cached_rows()) {
                let cells = self.rows(rows.clone(), &mut buffer).chunks_exact(width.max(1));
                let whole =
                    rows.zip(cells).filter(|(_, cells)| !cells.iter().enumerate().any(is_gap));
                complete.extend(whole.map(|(row, _)| row as u32));
            }
            Ok(complete)
        };
        let join = |first: &mut Vec<u32>, second| first.extend(second);
        parallel::sum_rows(0..self.n_rows(), 64 * self.cached_rows(), &in_part, &join)
    }
}

impl Dataset<'_> {
    /// The listed rows, in that order, with their targets, weights and groups. The classes and
    /// levels all stay declared. See [`Features::take_rows`].
    pub fn take_rows(&self, rows: &[u32]) -> Result<Self> {
        fn take<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let features = self.features.take_rows(rows)?;
        let has_weight = rows.iter().any(|&row| self.weight(row as usize) > 0.0);
        ensure!(has_weight, Data, "no row of positive weight is left");
        Ok(Self {
            features,
            target: match &self.target {
                Target::Values(values) => Target::Values(take(values, rows).into()),
                Target::Classes(codes) => Target::Classes(take(codes, rows).into()),
            },
            weights: self.weights.as_deref().map(|weights| take(weights, rows)),
            groups: self.groups.as_deref().map(|groups| take(groups, rows)),
            schema: self.schema.clone(),
        })
    }

    /// Without the rows that have a missing value in any of `columns`, as R's `na.omit` leaves them.
    /// `None` stands for all columns; [`Formula::used_columns`](crate::formula::Formula::used_columns)
    /// gives those of a formula.
    ///
    /// ```
    /// use sapwood::{Dataset, Fit, linear::LinearParams, ndarray::array};
    ///
    /// let x = array![[1.0], [f64::NAN], [3.0], [4.0]];
    /// let data = Dataset::regression(&x, &[2.0, 0.0, 6.0, 8.5])?.drop_missing(None)?;
    /// assert_eq!(data.n_rows(), 3);
    /// LinearParams::new().fit(&data)?;
    /// # Ok::<(), sapwood::Error>(())
    /// ```
    pub fn drop_missing(&self, columns: Option<&[usize]>) -> Result<Self> {
        self.take_rows(&self.features.complete_rows(columns, &Control::new())?)
    }
}
