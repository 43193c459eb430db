//! The text that a table holds beside its numbers, for the models that read words.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a model can make of a text column that has many levels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TextUse {
    /// It fits each level freely, so a column with only a few rows for each is refused.
    Levels,
    /// It is not misled by rare levels, so only a column that differs in nearly every row is refused.
    ManyLevels,
    /// It reads words. Free text and ids become [`ColumnKind::Text`](crate::ColumnKind::Text).
    Words,
}

/// The text of some cells of one column.
#[derive(Debug, PartialEq)]
pub struct Texts {
    /// For each row, a position in `distinct` or [`Self::NONE`].
    pub(crate) codes: Vec<u32>,
    pub(crate) distinct: Vec<String>,
}

impl Texts {
    pub(crate) const NONE: u32 = u32::MAX;
}

/// The text of one column of a [`Features`](crate::Features).
#[derive(Clone, Copy, Debug)]
pub struct TextColumn<'a> {
    codes: &'a [u32],
    distinct: &'a [String],
}

impl<'a> TextColumn<'a> {
    /// Each text once. Some may be in none of this table's rows, if it is part of another.
    pub fn distinct(&self) -> &'a [String] {
        self.distinct
    }

    /// The position of a row's text in [`Self::distinct`], if it has any.
    pub fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != Texts::NONE).map(|code| code as usize)
    }
}

/// The texts of a table's columns. Empty if it has none.
#[derive(Clone, Debug, Default)]
pub(super) struct TableTexts {
    /// By column.
    columns: Vec<Option<Arc<Texts>>>,
    /// Where the table begins among their rows.
    first_row: usize,
}

impl TableTexts {
    pub(super) fn new(mut columns: Vec<Option<Arc<Texts>>>) -> Self {
        columns.truncate(columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Self { columns, first_row: 0 }
    }

    pub(super) fn slice_rows(&self, rows: &Range<usize>) -> Self {
        Self { columns: self.columns.clone(), first_row: self.first_row + rows.start }
    }

    pub(super) fn column(&self, column: usize) -> Option<TextColumn<'_>> {
        let texts = self.columns.get(column)?.as_ref()?;
        Some(TextColumn { codes: &texts.codes[self.first_row..], distinct: &texts.distinct })
    }
}
