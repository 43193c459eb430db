//! A table after imputation.

use std::borrow::Cow;

use ndarray::Array2;

use super::Imputer;
use crate::data::{Compressed, MissingValues};
use crate::runtime::{memory, parallel};
use crate::{Control, Features, Result};

pub(crate) enum Filled<'a> {
    Unchanged(&'a Features<'a>),
    Dense(Array2<f64>),
    Sparse(Features<'static>),
}

impl<'a> Filled<'a> {
    pub(super) fn new(imputer: &Imputer, x: &'a Features<'a>, control: &Control) -> Result<Self> {
        let schema = imputer.schema();
        x.check_width(schema)?;
        if imputer.indicated().is_empty()
            && x.check(schema, MissingValues::Refused, control).is_ok()
        {
            return Ok(Self::Unchanged(x));
        }
        if let Some(sparse) = x.sparse() {
            x.check(schema, MissingValues::Used, control)?;
            let by_row = fill_entries(imputer, sparse.by_row()?)?;
            return Ok(Self::Sparse(Features::from_compressed_rows(by_row)));
        }
        let n_columns = schema.columns.len();
        let width = n_columns + imputer.indicated().len();
        let fill = |buffer: &mut Vec<f64>, rows: std::ops::Range<usize>, filled: &mut [f64]| {
            let cells = x.rows(rows.clone(), buffer);
            schema.check_rows(cells, rows.start, MissingValues::Used)?;
            for (row, filled) in cells.chunks_exact(n_columns).zip(filled.chunks_exact_mut(width)) {
                let (filled, indicators) = filled.split_at_mut(n_columns);
                for (column, (cell, &value)) in filled.iter_mut().zip(row).enumerate() {
                    *cell = imputer.fill(column, value);
                }
                for (indicator, &column) in indicators.iter_mut().zip(imputer.indicated()) {
                    *indicator = f64::from(row[column as usize].is_nan());
                }
            }
            Ok(())
        };
        parallel::fill_rows((x.n_rows(), width), x.cached_rows(), control, fill).map(Self::Dense)
    }

    pub(crate) fn features(&self) -> Cow<'_, Features<'_>> {
        match self {
            Self::Unchanged(x) => Cow::Borrowed(x),
            Self::Dense(matrix) => Cow::Owned(matrix.into()),
            Self::Sparse(x) => Cow::Borrowed(x),
        }
    }
}

fn fill_entries(imputer: &Imputer, by_row: &Compressed<'_>) -> Result<Compressed<'static>> {
    memory::reserve(24.0 * by_row.n_entries() as f64, || "imputing this sparse matrix".to_owned())?;
    let (n_columns, indicated) = (by_row.line_length(), imputer.indicated());
    let (mut starts, mut indices, mut filled) = (vec![0], Vec::new(), Vec::new());
    for (columns, values) in by_row.lines() {
        for (&column, &value) in columns.iter().zip(values) {
            let value = imputer.fill(column as usize, value);
            if value != 0.0 {
                indices.push(column);
                filled.push(value);
            }
        }
        for (column, _) in columns.iter().zip(values).filter(|(_, value)| value.is_nan()) {
            if let Ok(indicator) = indicated.binary_search(column) {
                indices.push((n_columns + indicator) as u32);
                filled.push(1.0);
            }
        }
        starts.push(indices.len());
    }
    Compressed::new(starts, indices.into(), filled.into(), n_columns + indicated.len())
}
