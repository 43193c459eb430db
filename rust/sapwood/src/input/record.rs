//! Turns values that are given by column name into the numbers that a model predicts from.

use std::borrow::Cow;
use std::sync::OnceLock;

use ndarray::Array2;
use rustc_hash::FxHashMap;

use super::cell::Cell;
use super::encoding::Encoded;
use super::reader::ColumnReader;
use super::series::Series;
use crate::error::ensure;
use crate::runtime::memory;
use crate::{Column, ColumnKind, Control, Error, Fault, Place, Result, Schema, UNSEEN, Value};

/// Reads records for one model. Make it once and share it: it indexes the names and the levels, so
/// that a record takes one allocation, however many cells it has.
///
/// The fields of a record may come in any order, and extra ones are ignored. A value is read as its
/// column's kind where that is unambiguous: "36" for a number, ISO 8601 text for a date, "red " for
/// the only level "Red", and "NA" or "" for a missing value. Text is read by the [`Notation`] that
/// training had.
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
///
/// [`Notation`]: crate::Notation
#[derive(Debug)]
pub struct RecordReader<'a> {
    columns: Vec<ColumnReader<'a>>,
    positions: OnceLock<FxHashMap<Box<str>, usize>>,
}

impl<'a> RecordReader<'a> {
    /// A reader for the columns of `schema`.
    pub fn new(schema: &'a Schema) -> Self {
        Self::of(schema.columns.iter().map(Cow::Borrowed))
    }

    /// A reader that owns its columns, and so can be kept beside its model.
    pub fn from_columns(columns: Vec<Column>) -> Self {
        Self::of(columns.into_iter().map(Cow::Owned))
    }

    fn of(columns: impl Iterator<Item = Cow<'a, Column>>) -> Self {
        Self { columns: columns.map(ColumnReader::new).collect(), positions: OnceLock::new() }
    }

    /// The row for [`predict_row`](crate::Predict::predict_row). An absent column is an error, and
    /// so is text whose words the model reads, since numbers cannot hold it: see [`Self::encode`].
    pub fn read<'c>(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Cell<'c>>)>,
    ) -> Result<Vec<f64>> {
        let mut row = vec![0.0; self.columns.len()];
        self.read_into(record, &mut row)?;
        Ok(row)
    }

    /// A table of this one record, with any text that the model reads. It serves every model.
    pub fn encode<'c>(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Cell<'c>>)>,
    ) -> Result<Encoded<'c>> {
        let mut table = vec![None; self.columns.len()];
        for (name, cell) in record {
            let Some(position) = self.position(name.as_ref()) else { continue };
            if table[position].replace(Series::from_cells("", [cell])).is_some() {
                return Err(self.error(position, Fault::Repeated));
            }
        }
        let each = table.iter().enumerate().map(|(position, series)| {
            series
                .as_ref()
                .map(|series| (position, series))
                .ok_or_else(|| self.error(position, Fault::Absent))
        });
        self.read_columns(&each.collect::<Result<Vec<_>>>()?, &Control::new())
    }

    /// The number that a cell stands for in the column at `position`.
    pub fn read_cell(&self, position: usize, cell: &Cell<'_>) -> Result<f64> {
        let reader = self.column(position)?;
        let fault = match reader.read(cell) {
            Ok(number) if number.is_infinite() => Fault::Infinite,
            Ok(0.0) if reader.column.kind == ColumnKind::Text => Fault::Words,
            Ok(UNSEEN) if reader.column.keeps_text => Fault::Words,
            Ok(number) => return Ok(number),
            Err(fault) => fault,
        };
        Err(self.error(position, fault))
    }

    /// Reads each series as the column at its position, in parallel.
    pub fn read_columns<'s>(
        &self,
        table: &[(usize, &Series<'s>)],
        control: &Control,
    ) -> Result<Encoded<'s>> {
        let same_length = table.windows(2).all(|pair| pair[0].1.n_rows() == pair[1].1.n_rows());
        ensure!(same_length, Data, "the columns differ in length");
        let pairs = table.iter().map(|&(position, series)| Ok((self.column(position)?, series)));
        Encoded::new(&pairs.collect::<Result<Vec<_>>>()?, control)
    }

    fn read_into<'c>(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Cell<'c>>)>,
        row: &mut [f64],
    ) -> Result<()> {
        // No model takes an infinity, so it can mark the cells that are still to come.
        const UNREAD: f64 = f64::INFINITY;
        row.fill(UNREAD);
        for (name, cell) in record {
            let Some(position) = self.position(name.as_ref()) else { continue };
            if row[position] != UNREAD {
                return Err(self.error(position, Fault::Repeated));
            }
            row[position] = self.read_cell(position, &cell.into())?;
        }
        let absent = row.iter().position(|&number| number == UNREAD);
        absent.map_or(Ok(()), |position| Err(self.error(position, Fault::Absent)))
    }

    fn column(&self, position: usize) -> Result<&ColumnReader<'a>> {
        let absent = || Error::Parameter(format!("the model has no column at position {position}"));
        self.columns.get(position).ok_or_else(absent)
    }

    fn position(&self, name: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|reader| reader.column.name.as_str().into());
        self.positions.get_or_init(|| names().zip(0..).collect()).get(name).copied()
    }

    fn error(&self, position: usize, fault: Fault) -> Error {
        cell_error(&self.columns[position].column, fault)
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
        ColumnReader::new(Cow::Borrowed(self))
            .read(&value.into())
            .map_err(|fault| cell_error(self, fault))
    }
}
