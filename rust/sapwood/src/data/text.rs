//! What a piece of text stands for. The Python package reads tables by the same rules.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use unicode_normalization::UnicodeNormalization;

use super::Value;

/// What pandas, R and spreadsheets write for a missing value. Case counts: "none" is a real level.
const MISSING_SPELLINGS: [&str; 11] =
    ["", "NA", "N/A", "n/a", "NaN", "nan", "None", "NULL", "null", "#N/A", "<NA>"];

pub(super) fn spells_missing(text: &str) -> bool {
    MISSING_SPELLINGS.contains(&text.trim())
}

/// The same for texts that differ only in case, spacing or Unicode form.
pub(super) fn folded(text: &str) -> String {
    let normal: String = text.nfkc().collect();
    normal.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The number or boolean that the text plainly is. "1,200" is not plain: it could be 1.2.
pub(super) fn parse_number(text: &str) -> Option<Value> {
    let text = text.trim();
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    (text.parse().map(Value::Int).ok())
        .or_else(|| text.parse().map(Value::UInt).ok())
        .or_else(|| text.parse().ok().filter(|number: &f64| !number.is_nan()).map(Value::Float))
        .or_else(|| (is("true") || is("false")).then(|| Value::Bool(is("true"))))
}

/// A time that was read from text.
pub(super) struct Time {
    /// Since 1970-01-01, in UTC if there was a zone.
    pub(super) days: f64,
    pub(super) zoned: bool,
}

/// The time that the text is in ISO 8601, the one spelling with no doubt about the month.
pub(super) fn parse_time(text: &str) -> Option<Time> {
    const FORMATS: [(&str, &str); 4] = [
        ("%FT%T%.f", "%FT%T%.f%#z"),
        ("%F %T%.f", "%F %T%.f%#z"),
        ("%FT%R", "%FT%R%#z"),
        ("%F %R", "%F %R%#z"),
    ];
    let text = text.trim();
    // chrono would also take "20-01-05", as a day in the year 20.
    if text.find('-') != Some(4) {
        return None;
    }
    let time = |moment: NaiveDateTime, zoned| Time { days: days(moment), zoned };
    if let Ok(date) = NaiveDate::parse_from_str(text, "%F") {
        return Some(time(date.and_time(NaiveTime::MIN), false));
    }
    FORMATS.iter().find_map(|(naive, zoned)| {
        NaiveDateTime::parse_from_str(text, naive)
            .map(|moment| time(moment, false))
            .or_else(|_| DateTime::parse_from_str(text, zoned).map(|at| time(at.naive_utc(), true)))
            .ok()
    })
}

/// Whole days and the rest apart, which rounds as the Python package does.
fn days(moment: NaiveDateTime) -> f64 {
    let whole = moment.and_utc().timestamp().div_euclid(86_400);
    let seconds = f64::from(moment.num_seconds_from_midnight());
    whole as f64 + (seconds * 1e9 + f64::from(moment.nanosecond())) / 86_400e9
}
