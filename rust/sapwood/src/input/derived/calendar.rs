//! The calendar parts of dates.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Column, Error, Result};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// A number that a date gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DatePart {
    /// From 0 up to 24, with the whole minutes as a fraction.
    Hour,
    /// From 0 for Monday to 6.
    Weekday,
    /// Of the month, from 1.
    Day,
    /// From 1 to 12.
    Month,
    /// From 1 to 366.
    DayOfYear,
}

impl DatePart {
    pub(crate) const ALL: [Self; 5] =
        [Self::Hour, Self::Weekday, Self::Day, Self::Month, Self::DayOfYear];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Weekday => "weekday",
            Self::Day => "day",
            Self::Month => "month",
            Self::DayOfYear => "day_of_year",
        }
    }

    /// Of each of a column's `days`. A date beyond the year 9999 has no parts.
    pub(super) fn of(self, days: impl Iterator<Item = f64>, column: &Column) -> Result<Vec<f64>> {
        let unknown = |name: &str| {
            Error::Data(format!("column '{}' has the unknown time zone '{name}'", column.name))
        };
        let parse =
            |name: &str| DateTimeParser::new().parse_time_zone(name).map_err(|_| unknown(name));
        let zone = column.zone.as_deref().map_or(Ok(TimeZone::UTC), parse)?;
        let part = |days: f64| {
            let seconds =
                Some((days * SECONDS_PER_DAY).round()).filter(|seconds| seconds.is_finite())?;
            let local = zone.to_datetime(Timestamp::from_second(seconds as i64).ok()?);
            Some(match self {
                Self::Hour => f64::from(local.hour()) + f64::from(local.minute()) / 60.0,
                Self::Weekday => local.weekday().to_monday_zero_offset().into(),
                Self::Day => local.day().into(),
                Self::Month => local.month().into(),
                Self::DayOfYear => local.day_of_year().into(),
            })
        };
        Ok(days.map(|days| part(days).unwrap_or(f64::NAN)).collect())
    }
}
