//! Reads dates and times from text: ISO 8601, or a stated format.

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDate, NaiveTime, Timelike};

use super::cell::days_from_parts;

/// The spellings that are tried on a text file when no format is given. Any time may follow each.
pub(super) const COMMON_FORMATS: [&str; 22] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%y/%m/%d",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
    "%d.%m.%y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d %B %y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%B-%d-%Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];

/// A time that was read from text.
#[derive(Clone, Copy)]
pub(super) struct Time {
    /// Since 1970-01-01, in UTC if there was a zone.
    pub(super) days: f64,
    /// Seconds east of UTC.
    pub(super) offset: Option<i32>,
    /// Whether its year had two digits whose century is in doubt. Then `days` is only a guess.
    pub(super) lacks_century: bool,
}

/// A time of day.
#[derive(Default)]
struct Clock {
    time: NaiveTime,
    offset: Option<i32>,
}

#[derive(Debug)]
pub(super) struct DateReader {
    /// Empty for ISO 8601 alone.
    format: Vec<Item<'static>>,
    /// The length of the part of `format` that spells the date.
    n_date_items: usize,
    first_year: Option<i32>,
}

/// The parts of a strptime format, or `None` if it is none.
pub(super) fn format_items(format: &str) -> Option<Vec<Item<'static>>> {
    // chrono would skip a zone's name unread, and its plain `%f` counts nanoseconds.
    let format = format.replace("%Z", "").replace(".%f", "%.f");
    StrftimeItems::new(format.trim()).parse_to_owned().ok()
}

impl DateReader {
    pub(super) fn new(format: Option<&str>, first_year: Option<i32>) -> Self {
        use Numeric::{Day, Month, Ordinal, Year, YearMod100};
        let format = format.and_then(format_items).unwrap_or_default();
        let spells_date = |item: &Item<'_>| {
            matches!(
                item,
                Item::Numeric(Year | YearMod100 | Month | Day | Ordinal, _)
                    | Item::Fixed(Fixed::ShortMonthName | Fixed::LongMonthName)
            )
        };
        let n_date_items = format.iter().rposition(spells_date).map_or(0, |last| last + 1);
        Self { format, n_date_items, first_year }
    }

    /// The format serves with or without its time of day. ISO 8601 is read too, unless the format
    /// also begins with the year, and so could mean another order by the same text.
    pub(super) fn read(&self, text: &str) -> Option<Time> {
        let text = text.trim();
        if self.format.is_empty() {
            return read_iso(text);
        }
        let rivals_iso = matches!(
            self.format[..],
            [Item::Numeric(Numeric::Year, _), _, Item::Numeric(Numeric::Day, _), ..]
        );
        self.read_by_format(text).or_else(|| read_iso(text).filter(|_| !rivals_iso))
    }

    pub(super) fn read_by_format(&self, text: &str) -> Option<Time> {
        let text = text.trim();
        let date_items = &self.format[..self.n_date_items];
        self.read_items(text, &self.format).or_else(|| self.read_items(text, date_items))
    }

    fn read_items(&self, text: &str, items: &[Item<'_>]) -> Option<Time> {
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, text, items.iter()).ok()?;
        if let Some(seconds) = parsed.timestamp().filter(|_| rest.is_empty()) {
            let days = super::cell::days(seconds, 86_400);
            return Some(Time { days, offset: None, lacks_century: false });
        }
        // A part that the format leaves out is the first. Setting one that it has changes nothing.
        let clock = if parsed.hour_mod_12().is_some() {
            parsed.set_minute(0).ok();
            let offset = read_zone(rest)?.or(parsed.offset());
            Clock { time: parsed.to_naive_time().ok()?, offset }
        } else {
            read_clock(rest)?
        };
        if parsed.month().is_some() {
            parsed.set_day(1).ok();
        }
        let mut lacks_century = false;
        match (parsed.year(), parsed.year_mod_100()) {
            // chrono would take the "20" of "05/01/20" for the year 20.
            (Some(year), _) if !(1000..=9999).contains(&year) => return None,
            (None, Some(short)) if parsed.year_div_100().is_none() => {
                // Spreadsheets begin the century in 1930 and C in 1969; they agree on other years.
                lacks_century = self.first_year.is_none() && (30..69).contains(&short);
                let first = i64::from(self.first_year.unwrap_or(1969));
                parsed.set_year(first + (i64::from(short) - first).rem_euclid(100)).ok()?;
            }
            _ => {}
        }
        Some(Time { lacks_century, ..clock.on(parsed.to_naive_date().ok()?) })
    }
}

impl Clock {
    fn on(&self, date: NaiveDate) -> Time {
        let seconds = i64::from(self.time.num_seconds_from_midnight());
        let nanoseconds = (seconds - i64::from(self.offset.unwrap_or(0))) * 1_000_000_000
            + i64::from(self.time.nanosecond());
        let days = days_from_parts(date.to_epoch_days().into(), nanoseconds);
        Time { days, offset: self.offset, lacks_century: false }
    }
}

/// Takes a number of `min` to `max` digits from the start of `text`.
fn take_digits(text: &mut &str, min: usize, max: usize) -> Option<u32> {
    let length = text.bytes().take(max).take_while(u8::is_ascii_digit).count();
    let (digits, rest) = text.split_at(length);
    let number = digits.parse().ok().filter(|_| length >= min)?;
    *text = rest;
    Some(number)
}

/// Takes one of `marks` from the start of `text`, if it is there.
fn take_mark(text: &mut &str, marks: &[char]) -> bool {
    text.strip_prefix(marks).map(|rest| *text = rest).is_some()
}

/// A date that begins with its whole year, the one spelling with no doubt about the month.
fn read_iso(mut text: &str) -> Option<Time> {
    let year = take_digits(&mut text, 4, 4)?;
    let mut next_part =
        || take_mark(&mut text, &['-', '/', '.']).then(|| take_digits(&mut text, 1, 2))?;
    let date = NaiveDate::from_ymd_opt(year as i32, next_part()?, next_part()?)?;
    Some(read_clock(text)?.on(date))
}

/// What follows a date: nothing, or as much as "T09:30:15.25 PM +02:00".
fn read_clock(text: &str) -> Option<Clock> {
    if text.is_empty() {
        return Some(Clock::default());
    }
    let mut text = text.strip_prefix(['T', 't', ' ', ','])?.trim_start();
    let mut hour = take_digits(&mut text, 1, 2)?;
    let mut next_part = || match take_mark(&mut text, &[':']) {
        true => take_digits(&mut text, 1, 2).map(Some),
        false => Some(take_digits(&mut text, 2, 2)),
    };
    let (minute, second) = (next_part()?.unwrap_or(0), next_part()?);
    let mut nanosecond = 0;
    // Only after seconds: "10.30" is not a fraction past ten.
    if second.is_some() && text.starts_with(['.', ',']) {
        let digits = &text[1..];
        text = digits;
        nanosecond = take_digits(&mut text, 1, 9)?;
        nanosecond *= 10u32.pow(9 - (digits.len() - text.len()) as u32);
    }
    text = text.trim_start();
    let is_half = |half: &&str| text.get(..2).is_some_and(|own| own.eq_ignore_ascii_case(half));
    if let Some(half) = ["am", "pm"].iter().position(is_half) {
        hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * half as u32)?;
        text = &text[2..];
    }
    let time = NaiveTime::from_hms_nano_opt(hour, minute, second.unwrap_or(0), nanosecond)?;
    Some(Clock { time, offset: read_zone(text)? })
}

/// The offset that ends a time, if there is one. A name other than UTC's is refused: "BST" is a
/// time in Britain, and in Bangladesh.
fn read_zone(text: &str) -> Option<Option<i32>> {
    let text = text.trim();
    if text.is_empty() {
        return Some(None);
    }
    let named = ["UTC", "GMT", "Z", "z"].iter().find_map(|name| text.strip_prefix(name));
    let mut text = named.unwrap_or(text);
    if text.is_empty() {
        return Some(Some(0));
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let hours = take_mark(&mut text, &['+', '-']).then(|| take_digits(&mut text, 1, 2))??;
    take_mark(&mut text, &[':']);
    let minutes = take_digits(&mut text, 2, 2).unwrap_or(0);
    let seconds = (hours * 3600 + minutes * 60) as i32;
    (text.is_empty() && hours < 24 && minutes < 60).then_some(Some(sign * seconds))
}

/// An offset as Arrow names its zone.
pub(super) fn zone_name(offset: i32) -> String {
    let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
    if offset == 0 {
        "UTC".to_owned()
    } else {
        format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}
