//! Tries a column of text, from a format that has no types, as numbers and as dates.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::Array1;

use super::cell::{Cell, Content};
use super::dates::{COMMON_FORMATS, DateReader, Time, zone_name};
use super::series::Series;
use super::text::{TextReader, is_padded_code};
use crate::{Control, Result, Value};

type IsMissing<'f> = dyn Fn(&Cell<'_>) -> bool + Sync + 'f;

/// The column's numbers, if it has some and nothing else. "TRUE" stays text, as "yes" does.
pub(super) fn numbers(
    series: &Series<'_>,
    text: &TextReader,
    is_missing: &IsMissing<'_>,
    control: &Control,
) -> Result<Option<Array1<f64>>> {
    let number = |cell: &Cell<'_>| match &cell.0 {
        _ if is_missing(cell) => Some(f64::NAN),
        Content::Text(spelt) if !is_padded_code(spelt) => {
            text.number(spelt).filter(|number| !matches!(number, Value::Bool(_)))?.as_number()
        }
        Content::Number(number) => number.as_number(),
        _ => None,
    };
    match series.cells().find(|cell| !is_missing(cell)).and_then(|first| number(&first)) {
        Some(_) => Ok(series.map(control, &number)?.ok()),
        None => Ok(None),
    }
}

/// One way to read all the cells of a column as dates.
pub(super) struct Dates {
    /// `None` for ISO 8601.
    pub(super) format: Option<String>,
    pub(super) days: Array1<f64>,
    pub(super) zone: Option<String>,
    pub(super) lacks_century: bool,
}

impl Dates {
    pub(super) fn first_part(&self) -> Option<char> {
        first_part(self.format.as_deref()?)
    }
}

/// The letter of the part that a format begins with, if it gives the month by its number.
fn first_part(format: &str) -> Option<char> {
    format.contains("%m").then(|| format.chars().nth(1))?
}

/// The part that all of these formats begin with, if they agree.
pub(super) fn common_first_part<'f>(formats: impl Iterator<Item = &'f str>) -> Option<char> {
    let mut parts = formats.filter_map(first_part);
    parts.next().filter(|&first| parts.all(|part| part == first))
}

/// Each way to read the whole column as dates: by its notation, or else by the common formats.
pub(super) fn dates(
    series: &Series<'_>,
    is_missing: &IsMissing<'_>,
    control: &Control,
) -> Result<Vec<Dates>> {
    let is_text = |cell: &Cell<'_>| matches!(cell.0, Content::Text(_)) && !is_missing(cell);
    let Some(first) = series.cells().find(is_text).map(|cell| cell.to_string()) else {
        return Ok(Vec::new());
    };
    let mut readings = Vec::new();
    for (format, reader, time) in readers_of(&first, series) {
        readings.extend(read_all(series, is_missing, &reader, format, time, control)?);
    }
    Ok(readings)
}

/// The formats under which `text` is a date, each with its reader and that date.
pub(super) fn readers_of<'s>(
    text: &str,
    series: &'s Series<'_>,
) -> Vec<(Option<&'s str>, DateReader, Time)> {
    /// "1Jan20". Anything shorter is a number.
    const MIN_LENGTH: usize = 6;
    let text = text.trim();
    let notation = series.notation.as_deref();
    let given = notation.and_then(|notation| notation.date_format.as_deref());
    let reader = |format| DateReader::new(format, notation.and_then(|n| n.first_year));
    if text.len() < MIN_LENGTH || !text.contains(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    let own = reader(given);
    if let Some(time) = own.read(text) {
        return vec![(given, own, time)];
    }
    if given.is_some() || text.parse::<f64>().is_ok() {
        return Vec::new();
    }
    // "1.2.10" is more likely a version.
    let is_plausible = |format: &&str| *format != "%d.%m.%y" || text.len() >= "01.02.10".len();
    let reading = |format| {
        let reader = reader(Some(format));
        reader.read_by_format(text).map(|time| (Some(format), reader, time))
    };
    COMMON_FORMATS.into_iter().filter(is_plausible).filter_map(reading).collect()
}

/// `first` is the time of the first text. The others must have a zone if it has, and only then.
fn read_all(
    series: &Series<'_>,
    is_missing: &IsMissing<'_>,
    reader: &DateReader,
    format: Option<&str>,
    first: Time,
    control: &Control,
) -> Result<Option<Dates>> {
    let (lacks_century, offsets_differ) = (AtomicBool::new(false), AtomicBool::new(false));
    let days = |cell: &Cell<'_>| match &cell.0 {
        _ if is_missing(cell) => Some(f64::NAN),
        Content::Date { days, zoned } if *zoned == first.offset.is_some() => Some(*days),
        Content::Text(text) => {
            let time = reader.read(text)?;
            if time.lacks_century {
                lacks_century.store(true, Relaxed);
            }
            if time.offset != first.offset {
                offsets_differ.store(true, Relaxed);
            }
            (time.offset.is_some() == first.offset.is_some()).then_some(time.days)
        }
        _ => None,
    };
    Ok(series.map(control, &days)?.ok().map(|days| Dates {
        format: format.map(str::to_owned),
        days,
        zone: first.offset.map(|own| zone_name(if offsets_differ.into_inner() { 0 } else { own })),
        lacks_century: lacks_century.into_inner(),
    }))
}
