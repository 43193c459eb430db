//! Reads one value as the kind that its column had in training, where that is unambiguous.
//!
//! Every cell that a model predicts from is read here, whether a table or a record held it.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::cell::{Cell, Content, EXACT_INTEGERS, shown};
use super::text::{TextReader, folded, parse_number, spells_missing, tidied};
use crate::{Column, ColumnKind, Fault, Notation, UNSEEN, Value};

/// A spreadsheet keeps no more digits of a number.
const MAX_CODE_DIGITS: usize = 15;

type Reading = Result<f64, Fault>;

/// Turns the cells of one column into its numbers.
#[derive(Debug)]
pub(super) struct ColumnReader<'a> {
    pub(super) column: Cow<'a, Column>,
    pub(super) text: TextReader,
    index: OnceLock<Box<LevelIndex>>,
}

/// The ways to find a level.
#[derive(Debug)]
struct LevelIndex {
    by_text: FxHashMap<Box<str>, usize>,
    /// Made when a text is first no level as it stands. `None` where several levels fold alike.
    by_folded_text: OnceLock<FxHashMap<String, Option<usize>>>,
    /// The levels that are numbers, or text that spells one, sorted by those.
    by_number: Vec<(Value, usize)>,
    has_long_integers: bool,
    /// What a missing value stands for: its spelling, if that is all that training saw of it.
    missing: f64,
}

impl<'a> ColumnReader<'a> {
    pub(super) fn new(column: Cow<'a, Column>) -> Self {
        Self { text: TextReader::new(column.notation.as_deref()), column, index: OnceLock::new() }
    }

    /// The same column, with what `notation` says in place of what training had.
    pub(super) fn overridden(&self, notation: &Notation) -> ColumnReader<'_> {
        let merged = notation.over(self.column.notation.as_deref());
        let column = Cow::Borrowed(&*self.column);
        ColumnReader { column, text: TextReader::new(Some(&merged)), index: OnceLock::new() }
    }

    pub(super) fn read(&self, cell: &Cell<'_>) -> Reading {
        if self.column.is_categorical() {
            return self.level(cell);
        }
        if self.text.is_marked(cell) {
            return Ok(f64::NAN);
        }
        match (self.column.kind, &cell.0) {
            (ColumnKind::Number | ColumnKind::Boolean, Content::Number(_))
            | (ColumnKind::Duration, Content::Duration(_)) => Ok(cell.number()),
            (_, Content::Text(text)) if spells_missing(text) => Ok(f64::NAN),
            (ColumnKind::Number | ColumnKind::Boolean, Content::Text(text)) => {
                let number = self.text.number(text).and_then(|number| number.as_number());
                number.ok_or_else(|| self.unreadable(cell))
            }
            (ColumnKind::Text, _) => Ok(0.0),
            (ColumnKind::Date, &Content::Date { days, zoned }) => self.date(cell, days, zoned),
            (ColumnKind::Date, Content::Text(text)) => match self.text.dates.read(text) {
                Some(time) if time.lacks_century => Err(Fault::TwoDigitYear { found: shown(text) }),
                Some(time) => self.date(cell, time.days, time.offset.is_some()),
                None => Err(self.unreadable(cell)),
            },
            _ => Err(self.unreadable(cell)),
        }
    }

    fn date(&self, cell: &Cell<'_>, days: f64, zoned: bool) -> Reading {
        if self.column.zoned == Some(!zoned) {
            return Err(Fault::TimeZone { found: cell.to_string(), zoned });
        }
        Ok(days)
    }

    fn unreadable(&self, cell: &Cell<'_>) -> Fault {
        let expected = match self.column.kind {
            ColumnKind::Boolean => "booleans",
            ColumnKind::Date => "dates",
            ColumnKind::Duration => "durations",
            _ if self.holds_text() => "text",
            _ => "numbers",
        };
        Fault::Unreadable { found: cell.described(), expected }
    }

    fn level(&self, cell: &Cell<'_>) -> Reading {
        let index = self.index.get_or_init(|| Box::new(LevelIndex::new(&self.column)));
        let code = match &cell.0 {
            _ if self.text.is_marked(cell) => return Ok(index.missing),
            Content::Text(text) => match self.level_of_text(index, text) {
                None if spells_missing(text) => return Ok(index.missing),
                None if !self.holds_text() && !self.column.levels.is_empty() => {
                    let number = self.text.number(text).ok_or_else(|| self.unreadable(cell))?;
                    index.level_of_number(&number)?
                }
                code => code,
            },
            _ if self.column.levels.is_empty() => None,
            // Another reader of the same file may have taken "01" or "true" for a number.
            Content::Number(number) if !index.by_number.is_empty() => {
                let as_spelt = || index.by_text.get(&*cell.level().to_string()).copied();
                index.level_of_number(number)?.or_else(as_spelt)
            }
            // Training spelt it, if it stood among text.
            _ => {
                let spelt = cell.to_string();
                let spellings = [&spelt, spelt.trim_end_matches(" 00:00:00")];
                let code = spellings.into_iter().find_map(|text| index.by_text.get(text));
                Some(*code.ok_or_else(|| self.unreadable(cell))?)
            }
        };
        Ok(code.map_or(UNSEEN, |code| code as f64))
    }

    /// The text level that `text` is, or alone resembles.
    fn level_of_text(&self, index: &LevelIndex, text: &str) -> Option<usize> {
        if let code @ Some(_) = index.by_text.get(text).copied() {
            return code;
        }
        if !self.holds_text() {
            return None;
        }
        if let Some(&code) = index.by_folded_text().get(&folded(text)) {
            return code.or_else(|| index.by_text.get(&*tidied(text)).copied());
        }
        // "1.10" is not the level "1.1". But a spreadsheet saves "01234" as 1234, and TRUE as 1.
        let (text, number) = (text.trim(), self.text.number(text)?);
        let (level, code) = index.only_level_at(&number)?;
        let is_bare_code = text.len() <= MAX_CODE_DIGITS
            && (text == "0" || !text.starts_with('0'))
            && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_boolean = |value: &Value| matches!(value, Value::Bool(_));
        (is_bare_code || is_boolean(level) || is_boolean(&number)).then_some(*code)
    }

    fn holds_text(&self) -> bool {
        matches!(self.column.levels.first(), Some(Value::Text(_)))
    }
}

impl LevelIndex {
    fn new(column: &Column) -> Self {
        let (mut by_text, mut by_number) = (FxHashMap::default(), Vec::new());
        let mut spelt_missing = Vec::new();
        for (code, level) in column.levels.iter().enumerate() {
            if let Value::Text(text) = level {
                by_text.insert(text.as_str().into(), code);
                by_number.extend(parse_number(text).map(|number| (number, code)));
                spelt_missing.extend(spells_missing(text).then_some(code));
            } else {
                by_number.push((level.clone(), code));
            }
        }
        by_number.sort_by(|a, b| a.0.compare(&b.0));
        let is_long = |(level, _): &(Value, usize)| {
            !matches!(level, Value::Float(_)) && Cell::from(level).number().abs() >= EXACT_INTEGERS
        };
        Self {
            by_text,
            by_folded_text: OnceLock::new(),
            has_long_integers: by_number.iter().any(is_long),
            by_number,
            missing: match spelt_missing[..] {
                [code] if column.complete => code as f64,
                _ => f64::NAN,
            },
        }
    }

    fn by_folded_text(&self) -> &FxHashMap<String, Option<usize>> {
        self.by_folded_text.get_or_init(|| {
            let mut codes = FxHashMap::default();
            for (level, &code) in &self.by_text {
                codes.entry(folded(level)).and_modify(|only| *only = None).or_insert(Some(code));
            }
            codes
        })
    }

    fn level_of_number(&self, number: &Value) -> Result<Option<usize>, Fault> {
        match *number {
            Value::Float(number) if number.is_infinite() => Err(Fault::Infinite),
            Value::Float(number) if self.has_long_integers && number.abs() >= EXACT_INTEGERS => {
                Err(Fault::LostDigits { found: format!("{number:?}") })
            }
            _ => Ok(self.only_level_at(number).map(|(_, code)| *code)),
        }
    }

    fn only_level_at(&self, number: &Value) -> Option<&(Value, usize)> {
        let first = self.by_number.partition_point(|(level, _)| level.compare(number).is_lt());
        let mut equal =
            self.by_number[first..].iter().take_while(|(l, _)| l.compare(number).is_eq());
        equal.next().filter(|_| equal.next().is_none())
    }
}
