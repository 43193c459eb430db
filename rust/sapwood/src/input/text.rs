//! What a piece of text stands for: nothing, a number or a date.

use unicode_normalization::UnicodeNormalization;

use super::cell::{Cell, Content};
use super::dates::DateReader;
use crate::{Notation, Value};

/// What pandas, R and spreadsheets write for a missing value. Case counts: "none" is a real level.
pub const MISSING_SPELLINGS: [&str; 11] =
    ["", "NA", "N/A", "n/a", "NaN", "nan", "None", "NULL", "null", "#N/A", "<NA>"];

pub(super) fn spells_missing(text: &str) -> bool {
    MISSING_SPELLINGS.contains(&text.trim())
}

/// The same for texts that differ only in case, spacing or Unicode form.
pub fn folded(text: &str) -> String {
    let fold = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if text.is_ascii() { fold(text) } else { fold(&text.nfkc().collect::<String>()) }
}

/// The text without the differences that cannot be seen in a file.
pub(super) fn tidied(text: &str) -> String {
    text.trim().nfc().collect()
}

/// The number or boolean that the text plainly is. "1,200" is not plain: it could be 1.2.
pub fn parse_number(text: &str) -> Option<Value> {
    let text = text.trim();
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    (text.parse().map(Value::Int).ok())
        .or_else(|| text.parse().map(Value::UInt).ok())
        .or_else(|| text.parse().ok().filter(|number: &f64| !number.is_nan()).map(Value::Float))
        .or_else(|| (is("true") || is("false")).then(|| Value::Bool(is("true"))))
}

/// Whether it is an integer whose leading zeros may matter, as in a postcode. Those of two digits
/// are hours, days and months.
pub(super) fn is_padded_code(text: &str) -> bool {
    let text = text.trim();
    text.len() > 2 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A [`Notation`], ready for many cells.
#[derive(Debug)]
pub(super) struct TextReader {
    decimal: char,
    thousands: Option<char>,
    /// `None` if the user has named none.
    markers: Option<Vec<String>>,
    /// The markers that are numbers, which match in any spelling.
    marked_numbers: Vec<f64>,
    pub(super) dates: DateReader,
}

impl TextReader {
    pub(super) fn new(notation: Option<&Notation>) -> Self {
        let plain = Notation::default();
        let notation = notation.unwrap_or(&plain);
        let mut reader = Self {
            decimal: notation.decimal.unwrap_or('.'),
            thousands: notation.thousands,
            markers: notation.missing.clone(),
            marked_numbers: Vec::new(),
            dates: DateReader::new(notation.date_format.as_deref(), notation.first_year),
        };
        let numbers = reader.markers.iter().flatten().filter_map(|marker| reader.number(marker));
        let numbers = numbers.filter(|number| !matches!(number, Value::Bool(_)));
        reader.marked_numbers = numbers.filter_map(|number| number.as_number()).collect();
        reader
    }

    pub(super) fn marks_numbers(&self) -> bool {
        !self.marked_numbers.is_empty()
    }

    /// Whether the cell is missing, or is one of the markers that the user named.
    pub(super) fn is_marked(&self, cell: &Cell<'_>) -> bool {
        let is_marker = |n: &Value| n.as_number().is_some_and(|n| self.marked_numbers.contains(&n));
        match (&cell.0, &self.markers) {
            (Content::Missing, _) => true,
            (Content::Number(number), _) => is_marker(number),
            (Content::Text(text), Some(markers)) => {
                let text = text.trim();
                text.is_empty()
                    || markers.iter().any(|marker| marker.trim() == text)
                    || (self.marks_numbers() && self.number(text).is_some_and(|n| is_marker(&n)))
            }
            _ => false,
        }
    }

    /// Whether a cell of a text file is missing. "None" is more often a real level there, and no
    /// common program writes it for a missing number.
    pub(super) fn is_missing_in_file(&self, cell: &Cell<'_>) -> bool {
        match (&cell.0, &self.markers) {
            (Content::Text(text), None) => spells_missing(text) && text.trim() != "None",
            _ => self.is_marked(cell),
        }
    }

    /// The number or boolean that the text is, with this notation's marks.
    pub(super) fn number(&self, text: &str) -> Option<Value> {
        let is_mark = |letter| letter == '.' || letter == self.decimal || self.groups(letter);
        let text = text.trim();
        if (self.decimal == '.' && self.thousands.is_none()) || !text.contains(is_mark) {
            return parse_number(text);
        }
        let (whole, fraction) = match text.split_once(self.decimal) {
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (text, None),
        };
        let mut plain = self.without_thousands(whole).filter(|whole| !whole.contains('.'))?;
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        parse_number(&plain)
    }

    fn groups(&self, letter: char) -> bool {
        self.thousands
            .is_some_and(|mark| mark == letter || (mark.is_whitespace() && letter.is_whitespace()))
    }

    /// `None` unless the marks stand between groups of digits, so that "2.5" never becomes 25.
    /// India groups by two above the first thousand.
    fn without_thousands(&self, whole: &str) -> Option<String> {
        let groups: Vec<&str> = whole.split(|letter| self.groups(letter)).collect();
        let is_sound = match groups[..] {
            [first, ref middle @ .., last] => {
                let first = first.trim_start_matches(['+', '-']);
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
                    && last.len() == 3
            }
            _ => true,
        };
        is_sound.then(|| groups.concat())
    }
}
