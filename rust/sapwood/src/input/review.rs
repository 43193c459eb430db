//! Judges the levels of a text column: are they really categories, and are they distinct?

use std::sync::LazyLock;

use regex_lite::Regex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use super::cell::shown;
use super::inference;
use super::series::Series;
use super::text::{TextReader, folded, is_padded_code, parse_number, spells_missing};
use crate::{Column, ColumnKind, Control, FalseCategory, Holds, MAX_LEVELS, TextUse, Value};

/// With fewer rows, any column may differ in each.
const MIN_ROWS_FOR_ID: usize = 100;
/// The levels for each row that holds one, from which text is an id to any model.
const ID_SHARE: f64 = 0.95;
/// The levels for each row, from which a model that fits every level freely learns mostly noise.
/// Three rows for each level, as in a short panel, are still enough.
const NEAR_ID_SHARE: f64 = 0.35;
/// The levels for each row that holds one, from which words say more than levels can.
const FREE_TEXT_SHARE: f64 = 0.5;
/// "36 months" and "60 months" are categories. So many amounts in one unit are measurements.
const MIN_MEASURES: usize = 50;
/// So few numbers among other text may be codes, or the single values among bands.
const MAX_CODES: usize = 20;
/// Patterns are slow, so a column of more levels is judged by so many, evenly spread.
const MAX_JUDGED: usize = 2000;

const SPACE: &str = r"[\s\u{a0}\u{2009}\u{202f}]";
const SYMBOL: &str = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|USD|EUR|GBP|CHF|JPY|[%‰])";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our patterns are valid")
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = format!(r"[.,]?\d[\d.,'’]*(?:{SPACE}\d{{3}}[\d.,]*)*(?:[eE][+-]?\d+)?");
    pattern(&format!(r"^[(+−-]?(?:{SYMBOL}{SPACE}?)?[(+−-]?{digits}(?:{SPACE}?{SYMBOL})?[)-]?$"))
});
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?";
    let (day, year) = (r"\d\d?(?:st|nd|rd|th)?", r"\d\d(?:\d\d)?");
    let spellings = [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?".to_owned(),
        r"\d\d?\.\d\d?\.\d{4}".to_owned(),
        format!(r"\d\d?[-/]\d\d?[-/]{year}"),
        format!(r"{day}[-/.\s]*{month}[-/,\s]*{year}"),
        format!(r"{month}[-/\s]{day}[-/,\s]+{year}"),
    ];
    pattern(&format!(r"(?i)^(?:[a-z]{{3,9}},?\s)?(?:{})(?:[T\s,].*)?$", spellings.join("|")))
});
static MEASURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[+-]?\d[\d.,]*\s?([^\d\s]\D{0,11})$"));
static BAND: LazyLock<Regex> = LazyLock::new(|| {
    let words = "more|less|fewer|over|under|above|below|plus|up to|at least|at most|and up";
    pattern(&format!(r"(?i)\d\s*(?:[-–]|to)\s*\D?\d|\d\s*\+$|^[<>≤≥]|{words}"))
});
static HAS_SYMBOL: LazyLock<Regex> = LazyLock::new(|| pattern(SYMBOL));

/// What a model makes of a column that [`read_columns`](super::read_columns) gave.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// Its kind in the model.
    pub kind: ColumnKind,
    /// See [`Column::keeps_text`].
    pub keeps_text: bool,
    /// Why it cannot be used.
    pub fault: Option<FalseCategory>,
    /// Two of its levels that differ only in case, spacing or Unicode form.
    pub lookalikes: Option<(String, String)>,
}

impl Review {
    /// `counts` are the rows that hold each level, of `n_rows` in all.
    pub fn new(column: &Column, counts: &[usize], n_rows: usize, text_use: TextUse) -> Self {
        let texts = column.levels.iter().zip(counts).filter_map(|(level, &count)| match level {
            Value::Text(text) => Some((text.as_str(), count)),
            _ => None,
        });
        let texts: Vec<Level<'_>> = texts.collect();
        let mut review =
            Self { kind: column.kind, keeps_text: false, fault: None, lookalikes: None };
        if column.kind == ColumnKind::Text {
            let levels = Levels::new(&texts);
            let is_free_text = match text_use {
                TextUse::Words => levels.differ_in(FREE_TEXT_SHARE) || texts.len() > MAX_LEVELS,
                TextUse::Prose => levels.differ_in(ID_SHARE) && levels.are_prose(),
                _ => false,
            };
            let finding = (levels.dates(column))
                .or_else(|| levels.numbers(column))
                .or_else(|| levels.measures())
                .or_else(|| levels.ids(n_rows, text_use).filter(|_| !is_free_text));
            let fault =
                |(holds, evidence)| FalseCategory { column: column.name.clone(), holds, evidence };
            review.fault = finding.map(fault);
            if !is_free_text {
                review.kind = ColumnKind::Category;
            }
        }
        if review.kind != ColumnKind::Text && review.fault.is_none() {
            review.keeps_text =
                matches!(text_use, TextUse::Words | TextUse::Prose) && !texts.is_empty();
            review.lookalikes = lookalikes(texts.iter().map(|level| level.0));
        }
        review
    }
}

/// Two texts that differ only in case, spacing or Unicode form, if there are any.
fn lookalikes<'t>(texts: impl IntoIterator<Item = &'t str>) -> Option<(String, String)> {
    let mut seen = FxHashMap::default();
    texts.into_iter().find_map(|text| {
        let twin = *seen.entry(folded(text)).or_insert(text);
        (twin != text).then(|| (twin.to_owned(), text.to_owned()))
    })
}

/// A text, and the rows that hold it.
type Level<'t> = (&'t str, usize);
type Finding = Option<(Holds, String)>;

struct Levels<'t> {
    /// Those that do not spell a missing value, trimmed.
    present: Vec<Level<'t>>,
    /// One that does.
    missing: Option<&'t str>,
    n_present_rows: usize,
}

impl<'t> Levels<'t> {
    fn new(texts: &[Level<'t>]) -> Self {
        let present = texts.iter().filter(|(text, _)| !spells_missing(text));
        let present: Vec<_> = present.map(|&(text, count)| (text.trim(), count)).collect();
        Self {
            n_present_rows: present.iter().map(|level| level.1).sum(),
            missing: texts.iter().map(|level| level.0).find(|text| spells_missing(text)),
            present,
        }
    }

    fn texts(&self) -> impl Iterator<Item = &'t str> + Clone {
        self.present.iter().map(|level| level.0)
    }

    fn judged(&self) -> impl Iterator<Item = &Level<'t>> {
        self.present.iter().step_by(self.present.len().div_ceil(MAX_JUDGED).max(1))
    }

    /// Whether most have several words, as no id does. Some scripts do without spaces.
    fn are_prose(&self) -> bool {
        let is_prose = |text: &str| {
            text.unicode_words().nth(2).is_some() && (text.contains(' ') || !text.is_ascii())
        };
        2 * self.judged().filter(|level| is_prose(level.0)).count() > self.judged().count()
    }

    /// Whether most levels match, or more than `min_levels` do and hold most rows.
    fn are_mostly(&self, matches: impl Fn(&str) -> bool, min_levels: usize) -> bool {
        let (mut all, mut matching) = ((0, 0), (0, 0));
        for &(text, count) in self.judged() {
            all = (all.0 + 1, all.1 + count);
            if has_digit(text) && matches(text) {
                matching = (matching.0 + 1, matching.1 + count);
            }
        }
        2 * matching.0 > all.0 || (matching.0 > min_levels && 2 * matching.1 > all.1)
    }

    fn differ_in(&self, share: f64) -> bool {
        self.n_present_rows >= MIN_ROWS_FOR_ID
            && self.present.len() as f64 >= share * self.n_present_rows as f64
    }

    fn dates(&self, column: &Column) -> Finding {
        let series = column.notation.is_some().then(|| {
            let mut series = Series::from_cells("", self.texts());
            series.notation = column.notation.clone();
            series
        });
        if let Some(finding) = series.as_ref().and_then(|series| self.doubtful_dates(series)) {
            return Some(finding);
        }
        let is_read = |text: &str| {
            series.as_ref().is_some_and(|series| !inference::readers_of(text, series).is_empty())
        };
        let has_format = column.notation.as_ref().is_some_and(|n| n.date_format.is_some());
        let is_date = |text: &str| DATE.is_match(text) || (has_format && is_read(text));
        if !self.are_mostly(is_date, 0) {
            return None;
        }
        let example = self.texts().find(|text| is_date(text))?;
        let mut evidence = format!("holds dates (such as {})", shown(example));
        // The cell that kept a file's column from being read: by the first date's format, if any.
        if let Some(series) = &series {
            let readers = inference::readers_of(example, series);
            let is_odd =
                |text: &&str| readers.iter().all(|(_, reader, _)| reader.read(text).is_none());
            if let Some(odd) = self.texts().find(is_odd).filter(|_| !readers.is_empty()) {
                evidence += &format!(" and also {}", shown(odd));
            }
        }
        Some((Holds::Dates, evidence))
    }

    /// Why a file's column was left as text although all its cells are dates.
    fn doubtful_dates(&self, series: &Series<'_>) -> Finding {
        let example = shown(self.texts().next()?);
        let is_missing = |cell: &super::Cell<'_>| matches!(cell.0, super::cell::Content::Missing);
        let readings = inference::dates(series, &is_missing, &Control::new()).ok()?;
        let formats: Vec<_> = readings.iter().filter_map(|dates| dates.format.as_deref()).collect();
        if formats.len() > 1 {
            let formats = formats.join(" or ");
            let evidence = format!("holds dates that could be {formats} (such as {example})");
            return Some((Holds::AmbiguousDates, evidence));
        }
        let evidence = format!("holds dates whose century is unclear (such as {example})");
        readings.first()?.lacks_century.then_some((Holds::TwoDigitYears, evidence))
    }

    fn numbers(&self, column: &Column) -> Finding {
        let reader = TextReader::new(column.notation.as_deref());
        let is_plain = |text: &str| reader.number(text).is_some();
        let is_number = |text: &str| has_digit(text) && (is_plain(text) || NUMBER.is_match(text));
        if !self.are_mostly(is_number, MAX_CODES) || self.are_bands(&is_number) {
            return None;
        }
        let holding = |text| format!("is mostly numbers (it holds {})", shown(text));
        let unplain = self.texts().filter(|text| !is_plain(text) || !has_digit(text));
        if let Some(word) = unplain.clone().take(MAX_JUDGED).find(|text| !is_number(text)) {
            return Some((Holds::Numbers, holding(word)));
        }
        let code = self.texts().find(|text| column.notation.is_some() && is_padded_code(text));
        Some(match (unplain.clone().next(), code, self.missing) {
            (Some(odd), ..) if HAS_SYMBOL.is_match(odd) => (Holds::Amounts, holding(odd)),
            (Some(odd), ..) => (Holds::Numbers, holding(odd)),
            (_, Some(code), _) => {
                (Holds::Codes, format!("holds numbers with leading zeros ({})", shown(code)))
            }
            (.., Some(marker)) => (Holds::NumbersAndMissingValues, holding(marker)),
            _ => (Holds::Numbers, holding(self.texts().next()?)),
        })
    }

    /// Whether they are like "1", "2-10" and "Over 10": a few whole numbers, and ranges.
    fn are_bands(&self, is_number: &dyn Fn(&str) -> bool) -> bool {
        if self.present.len() > 2 * MAX_CODES {
            return false;
        }
        let (numbers, others): (Vec<_>, Vec<_>) = self.texts().partition(|text| is_number(text));
        numbers.len() <= MAX_CODES
            && numbers.iter().all(|text| matches!(parse_number(text), Some(Value::Int(_))))
            && others.iter().any(|text| BAND.is_match(text))
    }

    fn measures(&self) -> Finding {
        if self.present.len() < MIN_MEASURES {
            return None;
        }
        let mut by_unit: FxHashMap<&str, (usize, &str)> = FxHashMap::default();
        for &(text, _) in self.judged() {
            if let Some(unit) = MEASURE.captures(text).and_then(|parts| parts.get(1)) {
                by_unit.entry(unit.as_str()).or_insert((0, text)).0 += 1;
            }
        }
        let (n_measures, example) = by_unit.into_values().max()?;
        let is_common = n_measures >= MIN_MEASURES && 2 * n_measures >= self.judged().count();
        is_common
            .then(|| (Holds::Amounts, format!("holds numbers with a unit ({})", shown(example))))
    }

    fn ids(&self, n_rows: usize, text_use: TextUse) -> Finding {
        let (example, n_levels) = (shown(self.texts().next()?), self.present.len());
        let is_near_id =
            n_rows >= MIN_ROWS_FOR_ID && n_levels as f64 >= NEAR_ID_SHARE * n_rows as f64;
        let evidence = match text_use {
            TextUse::Words => return None,
            _ if self.differ_in(ID_SHARE) => {
                format!("differs in nearly every row, like an id ({example})")
            }
            TextUse::Levels if is_near_id => format!(
                "has {n_levels} levels in {n_rows} rows, like an id ({example}), which are too \
                 many for this model"
            ),
            _ => return None,
        };
        Some((Holds::Ids, evidence))
    }
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}
