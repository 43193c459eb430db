//! Reads one value as the kind that its column had in training, where that is unambiguous.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::OnceLock;

use super::text::{folded, parse_number, parse_time, spells_missing};
use super::{Column, ColumnKind, UNSEEN, Value};
use crate::Fault;

/// One value of a record, with its text borrowed. Make one with `.into()` from text, a number, a
/// boolean, a reference to a [`Value`], or an `Option` of those.
#[derive(Clone, Debug)]
pub struct Cell<'a>(Content<'a>);

#[derive(Clone, Debug)]
enum Content<'a> {
    Text(&'a str),
    /// Never text.
    Other(Value),
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self(Content::Text(text))
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self(Content::Text(text))
    }
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Text(text) => text.into(),
            other => Self(Content::Other(other.clone())),
        }
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Content::Other(Value::Missing)), Into::into)
    }
}

macro_rules! cells_from {
    ($($type:ty),*) => {$(
        impl From<$type> for Cell<'_> {
            fn from(value: $type) -> Self {
                Self(Content::Other(value.into()))
            }
        }
    )*};
}
cells_from!(bool, i32, i64, u64, f64);

/// A spreadsheet keeps no more digits of a number.
const MAX_CODE_DIGITS: usize = 15;

type Reading = Result<f64, Fault>;

/// Turns the cells of one column into its numbers.
#[derive(Debug)]
pub(super) struct ColumnReader<'a> {
    pub(super) column: &'a Column,
    /// The positions of the levels, in their sorted order.
    sorted: Vec<usize>,
    /// Made when a text is first no level as it stands. `None` where several levels fold alike.
    by_folded_text: OnceLock<HashMap<String, Option<usize>>>,
    /// The text levels that are numbers, sorted by those. Made on first use.
    by_number: OnceLock<Vec<(Value, usize)>>,
    /// What a missing value stands for. Found on first use.
    missing: OnceLock<f64>,
}

impl<'a> ColumnReader<'a> {
    pub(super) fn new(column: &'a Column) -> Self {
        let mut sorted: Vec<usize> = (0..column.levels.len()).collect();
        sorted.sort_by(|&a, &b| column.levels[a].compare(&column.levels[b]));
        Self {
            column,
            sorted,
            by_folded_text: OnceLock::new(),
            by_number: OnceLock::new(),
            missing: OnceLock::new(),
        }
    }

    pub(super) fn read(&self, cell: &Cell<'_>) -> Reading {
        match &cell.0 {
            Content::Other(value) if value.is_missing() => Ok(self.missing()),
            Content::Other(number) if self.column.is_categorical() => self.level_of_number(number),
            Content::Other(number) => Ok(number.as_number().unwrap_or(f64::NAN)),
            Content::Text(text) if self.column.is_categorical() => self.level_of_text(text),
            Content::Text(text) if spells_missing(text) => Ok(f64::NAN),
            Content::Text(text) => self.number_of_text(text),
        }
    }

    fn number_of_text(&self, text: &str) -> Reading {
        let refuse = |expected| unreadable(&text.into(), expected);
        match self.column.kind {
            ColumnKind::Date => {
                let time =
                    parse_time(text).ok_or_else(|| refuse("dates (written as 2020-01-31)"))?;
                match self.column.zoned {
                    Some(true) if !time.zoned => Err(refuse("times with a time zone")),
                    Some(false) if time.zoned => Err(refuse("times without a time zone")),
                    _ => Ok(time.days),
                }
            }
            ColumnKind::Duration => Err(refuse("durations (given as a number of days)")),
            _ => parse_number(text).and_then(|n| n.as_number()).ok_or_else(|| refuse("numbers")),
        }
    }

    fn level_of_text(&self, text: &str) -> Reading {
        let exact = self.find(|level| match level {
            Value::Text(level) => level.as_str().cmp(text),
            _ => Ordering::Less,
        });
        let similar = || self.by_folded_text().get(&folded(text)).copied().flatten();
        if let Some(code) = exact.or_else(similar) {
            return Ok(code as f64);
        }
        if spells_missing(text) {
            return Ok(self.missing());
        }
        // A spreadsheet saves "01234" as 1234.
        let may_lack_zeros = || {
            !text.starts_with('0')
                && (1..=MAX_CODE_DIGITS).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_digit())
                && !self.by_number().is_empty()
        };
        if self.column.levels.is_empty() || (self.holds_text() && !may_lack_zeros()) {
            return Ok(UNSEEN);
        }
        let number = parse_number(text).ok_or_else(|| unreadable(&text.into(), "numbers"))?;
        self.level_of_number(&number)
    }

    fn level_of_number(&self, number: &Value) -> Reading {
        if number.as_number().is_some_and(f64::is_infinite) {
            return Err(Fault::Infinite);
        }
        if !self.holds_text() {
            let code = self.find(|level| level.compare(number));
            return Ok(code.map_or(UNSEEN, |code| code as f64));
        }
        // Another reader of the same file may have taken "01" or "true" for a number.
        let numbers = self.by_number();
        if numbers.is_empty() {
            return Err(unreadable(number, "text"));
        }
        let first = numbers.partition_point(|(level, _)| level.compare(number).is_lt());
        let end = numbers.partition_point(|(level, _)| level.compare(number).is_le());
        Ok(match &numbers[first..end] {
            [(_, code)] => *code as f64,
            _ => {
                let text = Value::Text(number.to_string());
                self.find(|level| level.compare(&text)).map_or(UNSEEN, |code| code as f64)
            }
        })
    }

    /// A missing value stands for its spelling, if that is all that training saw of it.
    fn missing(&self) -> f64 {
        *self.missing.get_or_init(|| {
            let mut spelt = self.texts().filter(|(_, level)| spells_missing(level));
            match (spelt.next(), spelt.next()) {
                (Some((code, _)), None) if self.column.complete => code as f64,
                _ => f64::NAN,
            }
        })
    }

    fn holds_text(&self) -> bool {
        matches!(self.column.levels.first(), Some(Value::Text(_)))
    }

    fn find(&self, compare: impl Fn(&Value) -> Ordering) -> Option<usize> {
        let place = self.sorted.binary_search_by(|&code| compare(&self.column.levels[code]));
        Some(self.sorted[place.ok()?])
    }

    fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        self.column.levels.iter().enumerate().filter_map(|(code, level)| match level {
            Value::Text(text) => Some((code, text.as_str())),
            _ => None,
        })
    }

    fn by_folded_text(&self) -> &HashMap<String, Option<usize>> {
        self.by_folded_text.get_or_init(|| {
            let mut codes = HashMap::new();
            for (code, level) in self.texts() {
                codes.entry(folded(level)).and_modify(|only| *only = None).or_insert(Some(code));
            }
            codes
        })
    }

    fn by_number(&self) -> &[(Value, usize)] {
        self.by_number.get_or_init(|| {
            let parse = |(code, level)| Some((parse_number(level)?, code));
            let mut numbers: Vec<_> = self.texts().filter_map(parse).collect();
            numbers.sort_by(|a, b| a.0.compare(&b.0));
            numbers
        })
    }
}

fn unreadable(found: &Value, expected: &'static str) -> Fault {
    Fault::Unreadable { found: found.quoted(), expected }
}
