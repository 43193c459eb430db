//! Columns that a parameter names, and those that have a role other than predictor.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ColumnKind, Dataset, Features, Schema};
use crate::error::ensure;
use crate::{Error, Result};

/// A column as a parameter gives it. Make one with `.into()` from a name or a position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ColumnRef {
    /// Counted from zero.
    Position(usize),
    /// As in the schema.
    Name(String),
}

impl From<usize> for ColumnRef {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

impl From<&str> for ColumnRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl ColumnRef {
    /// The column's position. `parameter` is for the error.
    pub(crate) fn find(&self, schema: &Schema, parameter: &str) -> Result<usize> {
        let n_columns = schema.columns.len();
        match self {
            Self::Position(position) => {
                ensure!(
                    *position < n_columns,
                    Parameter,
                    "{parameter} names column {position}, but X has {n_columns} columns"
                );
                Ok(*position)
            }
            Self::Name(name) => {
                schema.columns.iter().position(|column| column.name == *name).ok_or_else(|| {
                    Error::Parameter(format!("{parameter} names '{name}', which is no column of X"))
                })
            }
        }
    }
}

/// The columns that are added on the link's scale. Neither is a predictor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Offset {
    /// Added as it is.
    pub(crate) offset: Option<usize>,
    /// Its logarithm is added.
    pub(crate) exposure: Option<usize>,
}

impl Offset {
    pub(crate) fn new(
        schema: &Schema,
        offset: Option<&ColumnRef>,
        exposure: Option<&ColumnRef>,
    ) -> Result<Self> {
        let find = |given: Option<&ColumnRef>, parameter: &str| {
            let Some(given) = given else { return Ok(None) };
            let position = given.find(schema, parameter)?;
            let column = &schema.columns[position];
            ensure!(
                matches!(column.kind, ColumnKind::Number | ColumnKind::Duration),
                Parameter,
                "{parameter} names column '{}', which does not hold numbers",
                column.name
            );
            Ok(Some(position))
        };
        Ok(Self { offset: find(offset, "offset")?, exposure: find(exposure, "exposure")? })
    }

    pub(crate) fn is_none(self) -> bool {
        self == Self::default()
    }

    pub(crate) fn uses(self, column: usize) -> bool {
        [self.offset, self.exposure].contains(&Some(column))
    }

    /// What is added for one row. An exposure of zero gives minus infinity, and so a prediction of zero.
    pub(crate) fn of_row(self, x: &Features<'_>, schema: &Schema, row: usize) -> Result<f64> {
        let read = |column: usize, role: &str, least: f64| {
            let (value, name) = (x.get(row, column), &schema.columns[column].name);
            ensure!(!value.is_nan(), Data, "the {role} '{name}' is missing in row {row}");
            ensure!(
                value.is_finite() && value >= least,
                Data,
                "the {role} '{name}' cannot be {value}, as it is in row {row}"
            );
            Ok(value)
        };
        let offset = self.offset.map_or(Ok(0.0), |column| read(column, "offset", f64::MIN))?;
        let exposure = self.exposure.map_or(Ok(1.0), |column| read(column, "exposure", 0.0))?;
        Ok(offset + libm::log(exposure))
    }

    pub(crate) fn of_rows(
        self,
        x: &Features<'_>,
        schema: &Schema,
        rows: Range<usize>,
    ) -> Result<Vec<f64>> {
        rows.map(|row| self.of_row(x, schema, row)).collect()
    }

    /// For each training row, and zero for those of no weight.
    pub(crate) fn of_training(self, data: &Dataset<'_>) -> Result<Vec<f64>> {
        let of_row = |row: usize| {
            if data.weight(row) == 0.0 {
                return Ok(0.0);
            }
            let offset = self.of_row(&data.features, &data.schema, row)?;
            ensure!(
                offset.is_finite(),
                Data,
                "the exposure is 0 in row {row}, from which nothing can be learnt: \
                 drop such rows, or give them a weight of 0"
            );
            Ok(offset)
        };
        (0..data.n_rows()).map(of_row).collect()
    }
}
