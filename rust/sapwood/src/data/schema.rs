use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, Notation, Value};
use crate::Result;
use crate::error::{ensure, sound};

/// The code of a category that the schema does not list.
pub const UNSEEN: f64 = -1.0;

/// What the numbers in a column mean. In every kind, NaN is a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnKind {
    /// Plain numbers.
    Number,
    /// Days since 1970-01-01, UTC.
    Date,
    /// A length of time in days.
    Duration,
    /// Positions in [`Column::levels`], or [`UNSEEN`].
    Category,
    /// As `Category`, and the order of the levels has a meaning.
    Ordered,
    /// 0 for false and 1 for true. It has no levels, and most models read it as a number.
    Boolean,
    /// Free text or ids, for a model that reads words. It has no levels, and its number is 0:
    /// see [`Features::text`](crate::Features::text).
    Text,
}

/// The name and kind of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// How reports and messages refer to the column.
    pub name: String,
    /// What its numbers mean.
    pub kind: ColumnKind,
    /// The categories; empty for the other kinds.
    pub levels: Vec<Value>,
    /// Whether training is known to have had no missing value. Only then can a missing value stand
    /// for a level that spells one, such as "NA".
    #[serde(default)]
    pub complete: bool,
    /// Whether the training times had a time zone. `None` for plain dates, or if that is unknown.
    #[serde(default)]
    pub zoned: Option<bool>,
    /// That zone, if it is known: a name such as "Asia/Tokyo", or an offset such as "+09:00".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// How its text is written, unless that is plainly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notation: Option<Arc<Notation>>,
    /// Whether the model reads the text of levels that training did not see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_text: bool,
}

impl Column {
    /// A column of any kind, as yet with no levels.
    pub fn new(name: impl Into<String>, kind: ColumnKind) -> Self {
        Self {
            name: name.into(),
            kind,
            levels: Vec::new(),
            complete: false,
            zoned: None,
            zone: None,
            notation: None,
            keeps_text: false,
        }
    }

    /// A column of plain numbers.
    pub fn number(name: impl Into<String>) -> Self {
        Self::new(name, ColumnKind::Number)
    }

    /// A column whose numbers are positions in `levels`.
    pub fn category(
        name: impl Into<String>,
        levels: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self { levels, ..Self::new(name, ColumnKind::Category) }
    }

    /// Whether the column holds categories, ordered or not.
    pub fn is_categorical(&self) -> bool {
        matches!(self.kind, ColumnKind::Category | ColumnKind::Ordered)
    }
}

/// The columns and class labels of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns, in the order in which a matrix holds them.
    pub columns: Vec<Column>,
    /// False if the names were made up (`x0`, `x1`, ...) for a bare matrix.
    pub named: bool,
    /// The sorted class labels; empty for a regression.
    pub classes: Vec<Value>,
}

impl Schema {
    pub(crate) fn unnamed(n_columns: usize) -> Self {
        // Each name extends an earlier one by a digit. For a wide sparse table, to format them
        // would take a quarter as long as the quickest fit.
        let mut columns: Vec<Column> = Vec::with_capacity(n_columns);
        for index in 0..n_columns {
            let stem = if index < 10 { "x" } else { &columns[index / 10].name };
            let mut name = String::with_capacity(stem.len() + 1);
            name.push_str(stem);
            name.push(char::from(b'0' + (index % 10) as u8));
            columns.push(Column::number(name));
        }
        Self { columns, named: false, classes: Vec::new() }
    }

    /// Whether the target is a class.
    pub fn is_classifier(&self) -> bool {
        !self.classes.is_empty()
    }

    /// The numbers that a model gives for each row: one for each class, or a single value.
    pub fn n_outputs(&self) -> usize {
        self.classes.len().max(1)
    }

    pub(crate) fn check_limits(&self) -> Result<()> {
        let n_classes = self.classes.len();
        ensure!(
            n_classes <= MAX_CLASSES,
            Data,
            "the target has {n_classes} classes and the limit is {MAX_CLASSES}; \
             if it is a quantity, use a regressor"
        );
        for column in &self.columns {
            let (name, n_levels) = (&column.name, column.levels.len());
            ensure!(
                n_levels <= MAX_LEVELS,
                Data,
                "column '{name}' has {n_levels} levels and the limit is {MAX_LEVELS}"
            );
            ensure!(
                column.is_categorical() || n_levels == 0,
                Data,
                "column '{name}' has levels but is not categorical"
            );
        }
        Ok(())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let fits = (1..=MAX_COLUMNS).contains(&self.columns.len()) && self.check_limits().is_ok();
        sound(fits && !self.classes.iter().any(Value::is_missing), "schema")
    }
}
