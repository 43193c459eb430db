//! Finds the first cell that a model cannot use.

use std::ops::Range;

use super::{Column, Compressed, Features, Schema, Sparse, UNSEEN};
use crate::error::ensure;
use crate::runtime::exponential::ROUNDER;
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Error, Fault, InstructionSet, Place, Result};

/// Whether a model can use missing values and unseen categories.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingValues {
    Used,
    Refused,
}

impl Features<'_> {
    pub(crate) fn check_width(&self, schema: &Schema) -> Result<()> {
        let (given, expected) = (self.n_columns(), schema.columns.len());
        ensure!(given == expected, Data, "X has {given} columns, but the model has {expected}");
        Ok(())
    }

    /// Checks every cell, and reports the first that the model cannot use.
    pub(crate) fn check(
        &self,
        schema: &Schema,
        missing: MissingValues,
        control: &Control,
    ) -> Result<()> {
        self.check_width(schema)?;
        if let Some(sparse) = self.sparse() {
            return schema.check_sparse(sparse, missing);
        }
        let check_part = |part: Range<usize>| {
            control.check()?;
            let mut buffer = Vec::new();
            if self.is_by_column()
                && missing == MissingValues::Used
                && schema.accepts_columns(self, part.clone(), &mut buffer)
            {
                return Ok(());
            }
            parallel::blocks(part, self.cached_rows()).try_for_each(|rows| {
                schema.check_rows(self.rows(rows.clone(), &mut buffer), rows.start, missing)
            })
        };
        parallel::sum_rows(0..self.n_rows(), 16 * self.cached_rows(), &check_part, &|(), ()| ())
    }
}

impl Schema {
    /// Takes time in proportion to the stored entries and the columns.
    fn check_sparse(&self, sparse: &Sparse<'_>, missing: MissingValues) -> Result<()> {
        if !self.columns.iter().any(Column::is_categorical) && all_finite(sparse.values(), missing)
        {
            return Ok(());
        }
        let n_rows = sparse.shape().0;
        // Zero is no code in a column with no levels, so each of its cells must be stored.
        for (position, column) in self.columns.iter().enumerate() {
            if column.fault(0.0, missing).is_some() {
                let by_column = sparse.by_column()?;
                (0..n_rows)
                    .try_for_each(|row| column.check(by_column.get(position, row), row, missing))?;
            }
        }
        self.check_entries(sparse.by_row()?, missing)
    }

    fn check_entries(&self, by_row: &Compressed<'_>, missing: MissingValues) -> Result<()> {
        for (row, (columns, values)) in by_row.lines().enumerate() {
            for (&column, &value) in columns.iter().zip(values) {
                self.columns[column as usize].check(value, row, missing)?;
            }
        }
        Ok(())
    }

    /// Whether a model that uses missing values can use some rows, which it reads column by column.
    #[inline(always)]
    pub(crate) fn accepts_columns(
        &self,
        x: &Features<'_>,
        rows: Range<usize>,
        buffer: &mut Vec<f64>,
    ) -> bool {
        let mut columns = self.columns.iter().enumerate();
        columns.all(|(index, own)| {
            own.accepts(x.column(rows.clone(), index, buffer), 1, MissingValues::Used)
        })
    }

    /// Checks row-major `cells`, which begin at row `first_row` of their table.
    pub(crate) fn check_rows(
        &self,
        cells: &[f64],
        first_row: usize,
        missing: MissingValues,
    ) -> Result<()> {
        let width = self.columns.len();
        let mut categorical = self.columns.iter().enumerate().filter(|(_, c)| c.is_categorical());
        let all_usable = all_finite(cells, missing)
            && categorical.all(|(index, column)| {
                column.accepts(&cells[index.min(cells.len())..], width, missing)
            });
        if all_usable {
            return Ok(());
        }
        cells.iter().enumerate().try_for_each(|(index, &value)| {
            self.columns[index % width].check(value, first_row + index / width, missing)
        })
    }
}

/// Has no early exit, so that it is vectorised.
fn all_finite(cells: &[f64], missing: MissingValues) -> bool {
    let n_bad: u64 = dispatch!(InstructionSet::default(), _ => match missing {
        MissingValues::Used => cells.iter().fold(0, |n, value| n + u64::from(value.abs() == f64::INFINITY)),
        MissingValues::Refused => cells.iter().fold(0, |n, value| n + u64::from(!value.is_finite())),
    });
    n_bad == 0
}

impl Column {
    /// Whether every `step`-th of `cells` is a usable value of this column.
    pub(crate) fn accepts(&self, cells: &[f64], step: usize, missing: MissingValues) -> bool {
        if step == 1 && !self.is_categorical() {
            return all_finite(cells, missing);
        }
        if step == 1 && missing == MissingValues::Used {
            // As `fault`, in a form that is vectorised.
            let n_levels = self.levels.len() as f64;
            let is_code = |value: f64| {
                (value + ROUNDER - ROUNDER == value) & (UNSEEN..n_levels).contains(&value)
            };
            return cells.iter().fold(true, |all, &value| all & (is_code(value) | value.is_nan()));
        }
        cells.iter().step_by(step).all(|&value| self.fault(value, missing).is_none())
    }

    pub(crate) fn check(&self, value: f64, row: usize, missing: MissingValues) -> Result<()> {
        let error = |fault| Err(Error::cell(Place::Column(self.name.clone()), row, fault));
        self.fault(value, missing).map_or(Ok(()), error)
    }

    #[inline]
    fn fault(&self, value: f64, missing: MissingValues) -> Option<Fault> {
        if value.is_infinite() {
            Some(Fault::Infinite)
        } else if value.is_nan() {
            (missing == MissingValues::Refused).then_some(Fault::Missing)
        } else if !self.is_categorical() {
            None
        } else if value == UNSEEN {
            (missing == MissingValues::Refused).then_some(Fault::UnseenLevel)
        } else {
            let is_level = f64::from(value as u32) == value && (value as usize) < self.levels.len();
            (!is_level).then_some(Fault::InvalidCode)
        }
    }
}
