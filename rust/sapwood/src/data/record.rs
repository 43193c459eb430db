//! Turns values that are given by column name into the numbers that a model predicts from.

use std::collections::HashMap;

use ndarray::Array2;

use super::cell::{Cell, ColumnReader};
use super::{Column, Schema, Value};
use crate::runtime::memory;
use crate::{Error, Fault, Place, Result};

/// Reads records for one model. Make it once and share it: it indexes the names and the levels, so
/// that a record takes one allocation, however many cells it has.
///
/// The fields of a record may come in any order, and extra ones are ignored. A value is read as its
/// column's kind where that is unambiguous: "36" for a number, ISO 8601 text for a date, "red " for
/// the only level "Red", and "NA" or "" for a missing value. A date or a duration may also be a
/// number of days.
///
/// ```
/// use sapwood::{Cell, Column, Dataset, Fit, Predict, Prediction, RecordReader};
/// use sapwood::{ndarray::array, tree::TreeParams};
///
/// let x = array![[0.0, 1.5], [1.0, 1.5]];
/// let columns = vec![Column::category("colour", ["Red", "Blue"]), Column::number("size")];
/// let data = Dataset::regression(&x, &[10.0, 20.0])?.with_columns(columns)?;
/// let tree = TreeParams::regressor().min_samples_split(2).fit(&data)?;
///
/// let reader = RecordReader::new(tree.schema());
/// let row = reader.read([("size", Cell::from(2.0)), ("colour", Cell::from("blue "))])?;
/// assert_eq!(tree.predict_row(&row)?, Prediction::Value(20.0));
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Debug)]
pub struct RecordReader<'a> {
    columns: Vec<ColumnReader<'a>>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> RecordReader<'a> {
    /// A reader for the columns of `schema`.
    pub fn new(schema: &'a Schema) -> Self {
        let names = schema.columns.iter().map(|column| column.name.as_str());
        Self {
            columns: schema.columns.iter().map(ColumnReader::new).collect(),
            positions: names.zip(0..).collect(),
        }
    }

    /// The row for [`predict_row`](crate::Predict::predict_row). An absent column is an error.
    pub fn read<'c>(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Cell<'c>>)>,
    ) -> Result<Vec<f64>> {
        let mut row = vec![0.0; self.columns.len()];
        self.read_into(record, &mut row)?;
        Ok(row)
    }

    fn read_into<'c>(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Cell<'c>>)>,
        row: &mut [f64],
    ) -> Result<()> {
        // No model takes an infinity, so it can mark the cells that are still to come.
        const UNREAD: f64 = f64::INFINITY;
        row.fill(UNREAD);
        let error = |position: usize, fault| cell_error(self.columns[position].column, fault);
        for (name, cell) in record {
            let Some(&position) = self.positions.get(name.as_ref()) else { continue };
            if row[position] != UNREAD {
                return Err(error(position, Fault::Repeated));
            }
            row[position] = match self.columns[position].read(&cell.into()) {
                Ok(number) if number.is_infinite() => return Err(error(position, Fault::Infinite)),
                Ok(number) => number,
                Err(fault) => return Err(error(position, fault)),
            };
        }
        let absent = row.iter().position(|&number| number == UNREAD);
        absent.map_or(Ok(()), |position| Err(error(position, Fault::Absent)))
    }
}

fn cell_error(column: &Column, fault: Fault) -> Error {
    Error::cell(Place::Column(column.name.clone()), 0, fault)
}

impl Schema {
    /// Turns rows of `(column name, value)` pairs into the matrix that a model predicts from, by the
    /// rules of [`RecordReader`]. Pass [`Value::Missing`] for a value that is unknown.
    pub fn encode<Name: AsRef<str>>(
        &self,
        rows: &[impl AsRef<[(Name, Value)]>],
    ) -> Result<Array2<f64>> {
        let reader = RecordReader::new(self);
        let mut matrix = memory::matrix(rows.len(), self.columns.len())?;
        for (index, (row, mut cells)) in rows.iter().zip(matrix.rows_mut()).enumerate() {
            let record = row.as_ref().iter().map(|(name, value)| (name, value));
            let cells = cells.as_slice_mut().expect("a new matrix is row-major");
            reader.read_into(record, cells).map_err(|error| error.counted_from(index))?;
        }
        Ok(matrix)
    }
}

impl Column {
    /// The number that stands for `value` in this column. For many values, use a [`RecordReader`].
    pub fn encode(&self, value: &Value) -> Result<f64> {
        ColumnReader::new(self).read(&value.into()).map_err(|fault| cell_error(self, fault))
    }
}
