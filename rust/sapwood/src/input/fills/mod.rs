//! What stands in for missing values and unseen levels, in the models that cannot use them.

mod filled;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::filled::Filled;
use crate::data::MissingValues;
use crate::error::sound;
use crate::runtime::parallel;
use crate::{Column, ColumnKind, Control, Dataset, Features, Result, Schema, UNSEEN};

/// What a model that needs every value does about a missing one, or a level unseen in training.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// Both are errors.
    #[default]
    Error,
    /// A missing number becomes the training median, and has an indicator column if training had
    /// any. A missing level is a level. An unseen one gets the training rows' average effect.
    Impute,
}

/// Turns a table into one with no missing value: the same columns, and then the indicators.
///
/// Each categorical column gains a level for missing values if training had any, and a last one,
/// with no training rows, for all that training did not see.
#[derive(Clone, Debug)]
pub(crate) struct Imputer {
    /// Of the tables that it is given.
    schema: Arc<Schema>,
    /// For each column, the number or code that a missing value becomes.
    fills: Vec<f64>,
    /// The columns that had missing values in training, rising, less numeric ones that had no other.
    incomplete: Vec<u32>,
    /// The numeric ones among those.
    indicated: Vec<u32>,
}

/// What training found in one column.
struct Finding {
    median: f64,
    is_incomplete: bool,
}

impl Imputer {
    /// Learns from the rows of positive weight. `None` unless `missing` asks for it.
    pub(crate) fn learn(
        missing: Missing,
        data: &Dataset<'_>,
        control: &Control,
    ) -> Result<Option<Self>> {
        if missing == Missing::Error {
            return Ok(None);
        }
        data.features.check(&data.schema, MissingValues::Used, control)?;
        let total_weight = (0..data.n_rows()).map(|row| data.weight(row)).sum();
        let findings: Vec<Finding> = parallel::map(0..data.schema.columns.len(), |column| {
            control.check().and_then(|()| examine(data, column, total_weight))
        })?;
        let medians = findings.iter().map(|finding| finding.median).collect();
        let incomplete = (0..).zip(&findings).filter(|(_, finding)| finding.is_incomplete);
        Self::new(data.schema.clone(), medians, incomplete.map(|pair| pair.0).collect()).map(Some)
    }

    /// From what a file holds. The `medians` of categorical columns are ignored.
    pub(crate) fn new(schema: Schema, medians: Vec<f64>, incomplete: Vec<u32>) -> Result<Self> {
        let n_columns = schema.columns.len();
        let are_columns = incomplete.is_sorted_by(|a, b| a < b)
            && incomplete.last().is_none_or(|&column| (column as usize) < n_columns);
        let are_numbers = medians.len() == n_columns && medians.iter().all(|m| m.is_finite());
        sound(are_columns && are_numbers, "imputation")?;
        let mut fills = medians;
        for (fill, column) in fills.iter_mut().zip(&schema.columns) {
            if column.is_categorical() {
                *fill = column.levels.len() as f64;
            }
        }
        let is_numeric = |&column: &u32| !schema.columns[column as usize].is_categorical();
        let indicated = incomplete.iter().copied().filter(is_numeric).collect();
        Ok(Self { schema: Arc::new(schema), fills, incomplete, indicated })
    }

    /// The same fills, with no indicator columns.
    pub(crate) fn without_indicators(&self) -> Self {
        let is_categorical = |&column: &u32| self.schema.columns[column as usize].is_categorical();
        let incomplete = self.incomplete.iter().copied().filter(is_categorical).collect();
        Self { incomplete, indicated: Vec::new(), ..self.clone() }
    }

    /// The columns that the model's user gives.
    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(crate) fn fills(&self) -> &[f64] {
        &self.fills
    }

    pub(crate) fn incomplete(&self) -> &[u32] {
        &self.incomplete
    }

    /// The column of each indicator.
    pub(crate) fn indicated(&self) -> &[u32] {
        &self.indicated
    }

    fn is_incomplete(&self, column: usize) -> bool {
        self.incomplete.binary_search(&(column as u32)).is_ok()
    }

    /// The columns of the tables that it makes.
    pub(crate) fn filled_schema(&self) -> Schema {
        let mut schema = Schema::clone(&self.schema);
        for (position, column) in schema.columns.iter_mut().enumerate() {
            if column.is_categorical() {
                column.levels.extend(self.is_incomplete(position).then(|| "(missing)".into()));
                column.levels.push("(unseen)".into());
            }
        }
        let name = |&column: &u32| &self.schema.columns[column as usize].name;
        let indicator = |column| Column::number(format!("{} (missing)", name(column)));
        schema.columns.extend(self.indicated.iter().map(indicator));
        schema
    }

    /// What a checked value of a column becomes.
    #[inline]
    pub(crate) fn fill(&self, column: usize, value: f64) -> f64 {
        if value.is_nan() {
            self.fills[column]
        } else if value == UNSEEN && self.schema.columns[column].is_categorical() {
            self.fills[column] + f64::from(self.is_incomplete(column))
        } else {
            value
        }
    }
}

/// A model's way in for tables: through its imputer, if it has one.
pub(crate) trait Imputing {
    /// The table as the model reads it. It is copied only if something must be filled or added.
    fn fill<'a>(&self, x: &'a Features<'_>, control: &Control) -> Result<Filled<'a>>;

    /// `data` with the features that [`Self::fill`] made of its own.
    fn dataset<'a>(&self, data: &'a Dataset<'a>, filled: &'a Filled<'_>) -> Cow<'a, Dataset<'a>>;

    /// The user's columns, for a model that itself reads those of `filled`.
    fn schema_or<'a>(&'a self, filled: &'a Schema) -> &'a Schema;
}

impl Imputing for Option<Imputer> {
    fn fill<'a>(&self, x: &'a Features<'_>, control: &Control) -> Result<Filled<'a>> {
        match self {
            Some(imputer) => Filled::new(imputer, x, control),
            None => Ok(Filled::Unchanged(x)),
        }
    }

    fn dataset<'a>(&self, data: &'a Dataset<'a>, filled: &'a Filled<'_>) -> Cow<'a, Dataset<'a>> {
        let Some(imputer) = self else { return Cow::Borrowed(data) };
        let schema = Schema { classes: data.schema.classes.clone(), ..imputer.filled_schema() };
        Cow::Owned(Dataset {
            features: filled.features().into_owned(),
            schema,
            target: data.target.clone(),
            weights: data.weights.clone(),
            groups: data.groups.clone(),
        })
    }

    fn schema_or<'a>(&'a self, filled: &'a Schema) -> &'a Schema {
        self.as_ref().map_or(filled, Imputer::schema)
    }
}

fn examine(data: &Dataset<'_>, column: usize, total_weight: f64) -> Result<Finding> {
    let mut cells: Vec<(f64, f64)> = match data.features.sparse() {
        Some(sparse) => {
            let (rows, values) = sparse.by_column()?.line(column);
            let weights = rows.iter().map(|&row| data.weight(row as usize));
            let mut cells: Vec<_> = values.iter().copied().zip(weights).collect();
            let zeros = total_weight - cells.iter().map(|cell| cell.1).sum::<f64>();
            cells.extend((zeros > ROUNDING * total_weight).then_some((0.0, zeros)));
            cells
        }
        None => {
            let cell = |row| (data.features.get(row, column), data.weight(row));
            (0..data.n_rows()).map(cell).collect()
        }
    };
    cells.retain(|&(_, weight)| weight > 0.0);
    let n_live = cells.len();
    cells.retain(|(value, _)| !value.is_nan());
    let described = &data.schema.columns[column];
    if described.is_categorical() {
        return Ok(Finding { median: 0.0, is_incomplete: cells.len() < n_live });
    }
    // An indicator that is always 1 would say nothing.
    let is_incomplete = (1..n_live).contains(&cells.len());
    let (low, high) = middle_values(&mut cells);
    let is_exact = low == high || described.kind == ColumnKind::Boolean;
    Ok(Finding { median: if is_exact { low } else { low.midpoint(high) }, is_incomplete })
}

/// Sums of weights within this share of their total are equal, so that scaling the weights does not
/// move the median.
const ROUNDING: f64 = 1e-12;

/// The values on either side of half the weight, or zeros if there are none.
fn middle_values(cells: &mut [(f64, f64)]) -> (f64, f64) {
    let by_value = |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0);
    let Some(&(_, first_weight)) = cells.first() else { return (0.0, 0.0) };
    if cells.iter().all(|&(_, weight)| weight == first_weight) {
        let (low, high) = ((cells.len() - 1) / 2, cells.len() / 2);
        let high = cells.select_nth_unstable_by(high, by_value).1.0;
        return (cells.select_nth_unstable_by(low, by_value).1.0, high);
    }
    cells.sort_unstable_by(by_value);
    let total: f64 = cells.iter().map(|cell| cell.1).sum();
    let first_past = |share: f64| {
        let mut below = 0.0;
        let position = cells.iter().position(|cell| {
            below += cell.1;
            below >= share * total
        });
        cells[position.unwrap_or(cells.len() - 1)].0
    };
    (first_past(0.5 - ROUNDING), first_past(0.5 + ROUNDING))
}
