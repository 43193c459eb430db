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
    /// As [`Self::ManyLevels`], and it reads words. Where prose differs in nearly every row, it becomes
    /// [`ColumnKind::Text`](crate::ColumnKind::Text).
    Prose,
    /// It reads words. Free text and ids become [`ColumnKind::Text`](crate::ColumnKind::Text).
    Words,
}

/// The text of some cells of one column.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    /// For each row, a position in `distinct` or [`Self::NONE`].
    pub(crate) codes: Vec<u32>,
    pub(crate) distinct: Vec<String>,
}

impl Texts {
    pub(crate) const NONE: u32 = u32::MAX;

    pub(super) fn is_sound(&self) -> bool {
        self.codes.iter().all(|&code| code == Self::NONE || (code as usize) < self.distinct.len())
    }
}

/// The text of one column of a [`Features`](crate::Features).
#[derive(Clone, Copy, Debug)]
pub struct TextColumn<'a> {
    codes: &'a [u32],
    /// The place of each row in `codes`, if the table is made of listed rows.
    picked: Option<&'a [u32]>,
    distinct: &'a [String],
}

impl<'a> TextColumn<'a> {
    /// Each text once. Some may be in none of this table's rows, if it is part of another.
    pub fn distinct(&self) -> &'a [String] {
        self.distinct
    }

    /// The position of a row's text in [`Self::distinct`], if it has any.
    pub fn code(&self, row: usize) -> Option<usize> {
        let row = self.picked.map_or(row, |picked| picked[row] as usize);
        Some(self.codes[row]).filter(|&code| code != Texts::NONE).map(|code| code as usize)
    }
}

/// The texts of a table's columns. Empty if it has none.
#[derive(Clone, Debug, Default)]
pub(super) struct TableTexts {
    /// By column.
    columns: Vec<Option<Arc<Texts>>>,
    /// The rows of theirs that the table is made of, if it lists them.
    picked: Option<Arc<[u32]>>,
    /// Where the table begins among those, or else among all their rows.
    first_row: usize,
}

impl TableTexts {
    pub(super) fn new(mut columns: Vec<Option<Arc<Texts>>>) -> Self {
        columns.truncate(columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Self { columns, picked: None, first_row: 0 }
    }

    pub(super) fn slice_rows(&self, rows: &Range<usize>) -> Self {
        Self { first_row: self.first_row + rows.start, ..self.clone() }
    }

    pub(super) fn take_rows(&self, rows: &[u32]) -> Self {
        let place = |&row: &u32| {
            let row = self.first_row + row as usize;
            self.picked.as_ref().map_or(row as u32, |picked| picked[row])
        };
        let picked = (!self.columns.is_empty()).then(|| rows.iter().map(place).collect());
        Self { columns: self.columns.clone(), picked, first_row: 0 }
    }

    pub(super) fn take_columns(&self, columns: &[Option<usize>]) -> Self {
        let texts = |column: &Option<usize>| self.columns.get((*column)?)?.clone();
        Self { columns: columns.iter().map(texts).collect(), ..self.clone() }
    }

    pub(super) fn column(&self, column: usize) -> Option<TextColumn<'_>> {
        let texts = self.columns.get(column)?.as_ref()?;
        let (codes, picked) = match &self.picked {
            Some(picked) => (&texts.codes[..], Some(&picked[self.first_row..])),
            None => (&texts.codes[self.first_row..], None),
        };
        Some(TextColumn { codes, picked, distinct: &texts.distinct })
    }
}
