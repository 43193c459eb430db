//! What pandas notes in an Arrow schema, and so in a Parquet file.

use arrow_schema::{Field, Schema};
use chrono::NaiveDate;
use serde_json::Value as Json;

use super::chunk::{Chunk, Meaning};

fn json(text: Option<&String>) -> Json {
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// The columns that hold a pandas frame's index. Those of a sorted frame give its target away.
pub fn index_columns(schema: &Schema) -> Vec<String> {
    let noted = json(schema.metadata().get("pandas"));
    let noted = noted["index_columns"].as_array().map_or(&[][..], Vec::as_slice);
    // Other libraries drop the note, and keep pandas' name for an index that had none.
    let is_index =
        |name: &&String| name.starts_with("__index_level_") || noted.iter().any(|n| n == *name);
    schema.fields().iter().map(|field| field.name()).filter(is_index).cloned().collect()
}

/// The unit that a column of periods counts from 1970.
#[derive(Clone)]
pub(super) enum Period {
    /// So many in a day.
    Ticks(i64),
    /// Period `n` begins on day `7 * n + shift`.
    Weeks { shift: i64 },
    /// Period `n` begins with month `length * n + shift`.
    Months { length: i64, shift: i64 },
}

impl Period {
    /// `None` unless the field holds periods. The error completes "column 'x' ...".
    pub(super) fn of(field: &Field) -> Option<Result<Self, String>> {
        let metadata = field.metadata();
        metadata.get("ARROW:extension:name").filter(|name| *name == "pandas.period")?;
        let noted = json(metadata.get("ARROW:extension:metadata"));
        let frequency = noted["freq"].as_str().unwrap_or_default();
        let defect = || format!("holds periods of frequency '{frequency}': convert them to dates");
        Some(Self::parse(frequency).ok_or_else(defect))
    }

    fn parse(frequency: &str) -> Option<Self> {
        const WEEKDAYS: &str = "SUN MON TUE WED THU FRI SAT";
        const MONTHS: &str = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC";
        let frequency = frequency.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, ""));
        let end_among =
            |names: &str| names.split(' ').position(|name| name == end).map(|at| at as i64);
        Some(match unit {
            "Y" | "A" => Self::Months { length: 12, shift: end_among(MONTHS)? - 11 },
            "Q" => Self::Months { length: 3, shift: end_among(MONTHS)? - 11 },
            "M" => Self::Months { length: 1, shift: 0 },
            "W" => Self::Weeks { shift: end_among(WEEKDAYS)? - 10 },
            "D" => Self::Ticks(1),
            "h" | "H" => Self::Ticks(24),
            "min" | "T" => Self::Ticks(1440),
            "s" | "S" => Self::Ticks(86_400),
            _ => return None,
        })
    }

    /// A period is its first moment.
    pub(super) fn first_days(self, ordinals: &[i64]) -> Chunk<'_> {
        let first_of_month = |month: i64| {
            let year = i32::try_from(1970 + month.div_euclid(12)).ok()?;
            let date = NaiveDate::from_ymd_opt(year, month.rem_euclid(12) as u32 + 1, 1)?;
            Some(i64::from(date.to_epoch_days()))
        };
        let days = |first_day: &dyn Fn(i64) -> Option<i64>| {
            let day = |&n: &i64| i32::try_from(n).ok().and_then(|n| first_day(n.into()));
            let days = ordinals.iter().map(|n| day(n).map_or(f64::NAN, |day| day as f64));
            Chunk::numbers(Vec::from_iter(days), Meaning::Date)
        };
        match self {
            Self::Ticks(per_day) => Chunk::ticks(ordinals, per_day, Meaning::Date),
            Self::Weeks { shift } => days(&|n| Some(7 * n + shift)),
            Self::Months { length, shift } => days(&|n| first_of_month(length * n + shift)),
        }
    }
}
