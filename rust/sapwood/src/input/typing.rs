//! Finds what kind of values each column holds, and turns them into numbers.

use std::sync::Arc;

use super::cell::{Cell, Content};
use super::chunk::Meaning;
use super::inference::{self, Dates};
use super::levels::Coded;
use super::series::{Declared, Series, Values, map_items};
use super::text::TextReader;
use crate::error::ensure;
use crate::{Column, ColumnKind, Control, Error, Fault, Notation, Result, Value};

/// A column by its own kind and levels, before a model has a say.
///
/// Text that nobody declared categorical is [`ColumnKind::Text`], and has its distinct values for
/// levels until [`Review`](super::Review) settles what it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Typed<'a> {
    /// What the values mean.
    pub column: Column,
    /// Numbers, days or positions among the levels. NaN is a missing value.
    pub values: Values<'a>,
    /// The rows that hold each level.
    pub counts: Vec<usize>,
    /// Its cells are dates in more than one order of day, month and year.
    pub has_doubtful_dates: bool,
}

/// Reads each column by its own kind, in parallel.
pub fn read_columns<'a>(table: &[&Series<'a>], control: &Control) -> Result<Vec<Typed<'a>>> {
    let n_cells = table.iter().map(|series| series.n_rows()).sum();
    let mut typed = map_items(n_cells, table.iter(), |series| series.read(None, control))?;
    // A file spells its dates one way, so a column with no day past 12 follows the others.
    let formats = typed.iter().filter(|one| one.column.kind == ColumnKind::Date);
    let formats = formats.filter_map(|one| one.column.notation.as_ref()?.date_format.as_deref());
    if let Some(first_part) = inference::common_first_part(formats) {
        for (one, series) in typed.iter_mut().zip(table).filter(|(one, _)| one.has_doubtful_dates) {
            *one = series.read(Some(first_part), control)?;
        }
    }
    Ok(typed)
}

impl<'a> Series<'a> {
    /// `first_part` is that of the dates in the table's other columns.
    pub(super) fn read(&self, first_part: Option<char>, control: &Control) -> Result<Typed<'a>> {
        self.check()?;
        let text = TextReader::new(self.notation.as_deref());
        let is_missing = |cell: &Cell<'_>| match self.is_untyped {
            true => text.is_missing_in_file(cell),
            false => text.is_marked(cell),
        };
        let meaning = self.stored_meaning(&is_missing)?;
        match (self.declared, meaning) {
            (None, Some(meaning))
            | (Some(Declared::Numeric), Some(meaning @ (Meaning::Number | Meaning::Boolean))) => {
                let values = if self.meaning().is_some() && !text.marks_numbers() {
                    self.widened(control)?
                } else {
                    let number =
                        |cell: &Cell<'_>| if is_missing(cell) { f64::NAN } else { cell.number() };
                    self.map_in_order(control, &mut |cell| Some(number(cell)))?.into()
                };
                Ok(self.quantities(meaning, values))
            }
            (Some(Declared::Numeric), _) => {
                let number = |cell: &Cell<'_>| match &cell.0 {
                    _ if is_missing(cell) => Some(f64::NAN),
                    Content::Text(spelt) => text.number(spelt)?.as_number(),
                    Content::Number(number) => number.as_number(),
                    _ => None,
                };
                let refuse =
                    |row| self.error(row, Fault::NoNumber { found: self.cell(row).described() });
                Ok(self.quantities(
                    Meaning::Number,
                    self.map(control, &number)?.map_err(refuse)?.into(),
                ))
            }
            (
                Some(Declared::Categorical),
                Some(Meaning::Date | Meaning::ZonedTime | Meaning::Duration),
            ) => {
                let held = if meaning == Some(Meaning::Duration) { "durations" } else { "dates" };
                let name = &self.name;
                Err(Error::Data(format!(
                    "column '{name}' holds {held}: make it text to use it as categories"
                )))
            }
            (None, None) if self.is_untyped => {
                self.inferred(&text, &is_missing, first_part, control)
            }
            _ => self.categories(&is_missing, control),
        }
    }

    /// What its cells are, unless some are text or all are missing.
    fn stored_meaning(&self, is_missing: &dyn Fn(&Cell<'_>) -> bool) -> Result<Option<Meaning>> {
        if matches!(self.declared, Some(Declared::Dictionary | Declared::Ordered)) {
            return Ok(None);
        }
        if let meaning @ Some(_) = self.meaning() {
            return Ok(meaning);
        }
        let mut examples: Vec<(Meaning, Cell<'_>)> = Vec::new();
        for cell in self.cells().filter(|cell| !is_missing(cell)) {
            let meaning = match cell.0 {
                Content::Text(_) | Content::Missing => return Ok(None),
                Content::Number(Value::Bool(_)) => Meaning::Boolean,
                Content::Number(_) => Meaning::Number,
                Content::Date { zoned: false, .. } => Meaning::Date,
                Content::Date { zoned: true, .. } => Meaning::ZonedTime,
                Content::Duration(_) => Meaning::Duration,
            };
            if examples.iter().all(|(known, _)| *known != meaning) {
                examples.push((meaning, cell));
            }
        }
        let has = |meaning| examples.iter().any(|(known, _)| *known == meaning);
        let name = &self.name;
        let mixes_zones = has(Meaning::Date) && has(Meaning::ZonedTime);
        ensure!(!mixes_zones, Data, "column '{name}' mixes times with and without a time zone");
        match &examples[..] {
            [] => Ok(None),
            [(meaning, _)] => Ok(Some(*meaning)),
            [_, _] if has(Meaning::Number) && has(Meaning::Boolean) => Ok(Some(Meaning::Number)),
            _ => {
                let mut kinds: Vec<String> =
                    examples.iter().map(|pair| pair.1.described()).collect();
                kinds.sort();
                Err(Error::Data(format!("column '{name}' mixes {}", kinds.join(" and "))))
            }
        }
    }

    /// Text from a file: numbers or dates if all its cells are, and otherwise text.
    fn inferred(
        &self,
        text: &TextReader,
        is_missing: &(dyn Fn(&Cell<'_>) -> bool + Sync),
        first_part: Option<char>,
        control: &Control,
    ) -> Result<Typed<'a>> {
        let mut readings = inference::dates(self, is_missing, control)?;
        if readings.len() > 1 && first_part.is_some() {
            readings.retain(|dates| dates.first_part() == first_part);
        }
        if let [Dates { lacks_century: false, .. }] = readings[..] {
            let Dates { format, days, zone, .. } = readings.remove(0);
            let meaning = if zone.is_some() { Meaning::ZonedTime } else { Meaning::Date };
            let mut typed = self.quantities(meaning, days.into());
            let given = self.notation.as_deref().cloned().unwrap_or_default();
            typed.column.notation = Some(Arc::new(Notation { date_format: format, ..given }));
            typed.column.zone = zone;
            return Ok(typed);
        }
        if let Some(numbers) = inference::numbers(self, text, is_missing, control)? {
            return Ok(self.quantities(Meaning::Number, numbers.into()));
        }
        Ok(Typed {
            has_doubtful_dates: readings.len() > 1,
            ..self.categories(is_missing, control)?
        })
    }

    fn column(&self, kind: ColumnKind) -> Column {
        Column { notation: self.notation.clone(), ..Column::new(&self.name, kind) }
    }

    fn quantities(&self, meaning: Meaning, values: Values<'a>) -> Typed<'a> {
        let mut column = self.column(match meaning {
            Meaning::Number => ColumnKind::Number,
            Meaning::Boolean => ColumnKind::Boolean,
            Meaning::Date | Meaning::ZonedTime => ColumnKind::Date,
            Meaning::Duration => ColumnKind::Duration,
        });
        let is_zoned = meaning == Meaning::ZonedTime;
        column.zoned = (column.kind == ColumnKind::Date).then_some(is_zoned);
        column.zone = is_zoned.then(|| self.zone.as_deref().unwrap_or("UTC").to_owned());
        Typed { column, values, counts: Vec::new(), has_doubtful_dates: false }
    }

    fn categories(
        &self,
        is_missing: &dyn Fn(&Cell<'_>) -> bool,
        control: &Control,
    ) -> Result<Typed<'a>> {
        let mut coded = Coded::new(self, is_missing, control)?;
        if self.is_untyped && self.declared == Some(Declared::Categorical) {
            // Only where no spelling is lost: "007" and "1.10" stay text.
            let integer = |level: &Value| {
                let spelt = level.to_string();
                spelt.parse::<i64>().ok().filter(|n| n.to_string() == spelt).map(Value::Int)
            };
            if let Some(integers) = coded.levels.iter().map(integer).collect() {
                coded.levels = integers;
                coded.sort();
            }
        }
        let mut counts = vec![0; coded.levels.len()];
        coded
            .codes
            .iter()
            .filter(|code| !code.is_nan())
            .for_each(|&code| counts[code as usize] += 1);
        let kind = match self.declared {
            None => ColumnKind::Text,
            Some(Declared::Ordered) => ColumnKind::Ordered,
            Some(_) => ColumnKind::Category,
        };
        let complete = counts.iter().sum::<usize>() == coded.codes.len();
        let column = Column { levels: coded.levels, complete, ..self.column(kind) };
        Ok(Typed { column, values: coded.codes.into(), counts, has_doubtful_dates: false })
    }
}
