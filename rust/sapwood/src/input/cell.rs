//! One value as a user gives it, before a column says what it stands for.

use std::borrow::Cow;
use std::fmt;

use chrono::DateTime;

use crate::Value;

/// From here on, float64 cannot tell neighbouring integers apart.
pub(super) const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// One value of a record or a table. Make one with `.into()` from text, a number, a boolean, a
/// reference to a [`Value`], or an `Option` of those.
#[derive(Clone, Debug)]
pub struct Cell<'a>(pub(super) Content<'a>);

#[derive(Clone, Debug)]
pub(super) enum Content<'a> {
    Missing,
    /// Or a boolean. Never NaN.
    Number(Value),
    Text(Cow<'a, str>),
    Date {
        days: f64,
        zoned: bool,
    },
    Duration(f64),
}

impl Cell<'_> {
    /// A value that is unknown.
    pub const MISSING: Self = Self(Content::Missing);

    /// A date, or a time with no zone, as days since 1970-01-01.
    pub fn date(days: f64) -> Self {
        Self::unless_nan(days, Content::Date { days, zoned: false })
    }

    /// A time that has a zone, as days since 1970-01-01 in UTC.
    pub fn zoned_time(days: f64) -> Self {
        Self::unless_nan(days, Content::Date { days, zoned: true })
    }

    /// A length of time in days.
    pub fn duration(days: f64) -> Self {
        Self::unless_nan(days, Content::Duration(days))
    }

    fn unless_nan(number: f64, content: Content<'static>) -> Self {
        if number.is_nan() { Self::MISSING } else { Self(content) }
    }

    pub(super) fn borrowed(&self) -> Cell<'_> {
        if let Content::Text(text) = &self.0 { Cell::from(&**text) } else { self.clone() }
    }

    /// The number, or the days. NaN for a missing value and for text.
    pub(super) fn number(&self) -> f64 {
        match &self.0 {
            Content::Number(number) => number.as_number().unwrap_or(f64::NAN),
            Content::Date { days, .. } | Content::Duration(days) => *days,
            Content::Missing | Content::Text(_) => f64::NAN,
        }
    }

    /// The level that it would be. A number is the same level in any type, and a time is its text.
    pub(super) fn level(&self) -> Value {
        match &self.0 {
            Content::Missing => Value::Missing,
            Content::Number(Value::Float(x)) if x.fract() == 0.0 && x.abs() < EXACT_INTEGERS => {
                Value::Int(*x as i64)
            }
            Content::Number(number) => number.clone(),
            _ => Value::Text(self.to_string()),
        }
    }

    /// Its kind and its value, for a message: "text ('old')".
    pub(super) fn described(&self) -> String {
        let kind = match &self.0 {
            Content::Text(text) => return format!("text ({})", shown(text)),
            Content::Number(Value::Bool(_)) => "booleans",
            Content::Number(_) | Content::Missing => "numbers",
            Content::Date { .. } => "dates",
            Content::Duration(_) => "durations",
        };
        format!("{kind} ({self})")
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Content::Missing => Value::Missing.fmt(formatter),
            Content::Number(number) => number.fmt(formatter),
            Content::Text(text) => text.fmt(formatter),
            Content::Duration(days) => write!(formatter, "{days} days"),
            Content::Date { days, zoned } => {
                let zone = if *zoned { "+00:00" } else { "" };
                match DateTime::from_timestamp_millis((days * 86_400e3).round() as i64) {
                    Some(moment) => write!(formatter, "{}{zone}", moment.naive_utc()),
                    None => write!(formatter, "day {days}"),
                }
            }
        }
    }
}

/// A user's text for a message: in quotes, with nothing invisible, and cut short if it is long.
pub(super) fn shown(text: &str) -> String {
    const MAX_SHOWN: usize = 56;
    let mut shown = String::from("'");
    for (index, letter) in text.chars().enumerate() {
        match letter {
            _ if index == MAX_SHOWN => return shown + "...'",
            '\'' | '"' => shown.push(letter),
            _ => shown.extend(letter.escape_debug()),
        }
    }
    shown + "'"
}

/// The days in `ticks`. Whole days and the rest are taken apart, so that the unit cannot change
/// the rounding.
#[inline]
pub(super) fn days(ticks: i64, per_day: i64) -> f64 {
    ticks.div_euclid(per_day) as f64 + ticks.rem_euclid(per_day) as f64 / per_day as f64
}

/// The number that stands for a time, from its whole days and the nanoseconds of the last.
pub fn days_from_parts(whole_days: i64, nanoseconds: i64) -> f64 {
    const PER_DAY: i64 = 86_400_000_000_000;
    (whole_days + nanoseconds.div_euclid(PER_DAY)) as f64
        + days(nanoseconds.rem_euclid(PER_DAY), PER_DAY)
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self(Content::Text(text.into()))
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self(Content::Text(text.into()))
    }
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Text(text) => text.into(),
            other if other.is_missing() => Self::MISSING,
            other => Self(Content::Number(other.clone())),
        }
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::MISSING, Into::into)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::unless_nan(number, Content::Number(number.into()))
    }
}

macro_rules! cells_from {
    ($($type:ty),*) => {$(
        impl From<$type> for Cell<'_> {
            fn from(value: $type) -> Self {
                Self(Content::Number(value.into()))
            }
        }
    )*};
}
cells_from!(bool, i32, i64, u64);
