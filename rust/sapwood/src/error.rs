//! The one error type of the crate.

use std::fmt;

use serde::Serialize;

/// Why a call failed. The message names the parameter, column or class to fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is out of range, or does not suit the data.
    #[error("{0}")]
    Parameter(String),
    /// The data cannot be used as they are.
    #[error("{0}")]
    Data(String),
    /// One value cannot be used.
    #[error(transparent)]
    Cell(#[from] CellError),
    /// Columns of text that are really numbers, dates or ids.
    #[error("{}", all_faults(.0.iter().map(FalseCategory::to_string).collect()))]
    FalseCategories(Vec<FalseCategory>),
    /// A formula has no usable value in one row.
    #[error(transparent)]
    Formula(#[from] FormulaError),
    /// The request needs more memory than the process can have.
    #[error("{0}")]
    Memory(String),
    /// The bytes are not a model that this version can read.
    #[error("{0}")]
    ModelFile(String),
    /// [`Control::cancel`](crate::Control::cancel) was called.
    #[error("the work was cancelled")]
    Cancelled,
    /// Reading or writing a file failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn cell(place: Place, row: usize, fault: Fault) -> Self {
        Self::Cell(CellError { place, row, fault })
    }

    /// The error of a part of a table that begins at `first_row`, as the whole table's.
    pub(crate) fn counted_from(mut self, first_row: usize) -> Self {
        if let Self::Cell(CellError { row, .. }) | Self::Formula(FormulaError { row, .. }) =
            &mut self
        {
            *row += first_row;
        }
        self
    }
}

/// Where a value is, and what is wrong with it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{place} {fault} in row {row}: {}", self.remedy())]
#[non_exhaustive]
pub struct CellError {
    /// The column that holds the value.
    pub place: Place,
    /// Counted from zero.
    pub row: usize,
    /// Why it cannot be used.
    pub fault: Fault,
}

impl CellError {
    /// What to do about it.
    pub fn remedy(&self) -> &'static str {
        match (&self.place, &self.fault) {
            (Place::Target, _) => "drop that row",
            (Place::Weights, _) => "a weight must be finite and not negative",
            (_, Fault::Missing) => "fill it, or fit with Missing::Impute",
            (_, Fault::UnseenLevel) => "declare all levels, or fit with Missing::Impute",
            (_, Fault::InvalidCode) => "see Schema::encode",
            (_, Fault::Absent) => "give Value::Missing if it is unknown",
            (_, Fault::Repeated) => "give it once",
            (_, Fault::Unreadable { expected: "dates", .. }) => "write a date as 2020-01-31",
            (_, Fault::TimeZone { zoned: true, .. }) => "remove the zone, as training had it",
            (_, Fault::TimeZone { zoned: false, .. }) => "give the times their zone",
            (_, Fault::TwoDigitYear { .. }) => "write the year in full",
            (_, Fault::LostDigits { .. }) => "keep the column as integers",
            (_, Fault::Words) => "read the record with RecordReader::encode",
            (
                _,
                Fault::Infinite
                | Fault::Negative
                | Fault::Unreadable { .. }
                | Fault::NoNumber { .. },
            ) => "replace or drop it",
        }
    }
}

/// Where an expression in a formula has no usable value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fault} in row {row}{cause}")]
#[non_exhaustive]
pub struct FormulaError {
    /// Such as "log(dose) is infinite".
    pub fault: String,
    /// Counted from zero.
    pub row: usize,
    /// What follows the row in the message: the values of the columns, and the remedy.
    pub cause: String,
    /// The first column that the expression reads.
    pub column: Option<String>,
}

/// A column of the data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Place {
    /// The predictor with this name.
    Column(String),
    /// The values or labels to learn.
    Target,
    /// The weights of the rows.
    Weights,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => write!(formatter, "column '{name}'"),
            Self::Target => formatter.write_str("the target"),
            Self::Weights => formatter.write_str("the weight"),
        }
    }
}

/// Why a value cannot be used.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// No model takes an infinity.
    Infinite,
    /// It is missing, and this model cannot do without it.
    Missing,
    /// It is a weight below zero.
    Negative,
    /// It is a category that training did not have, and this model cannot do without it.
    UnseenLevel,
    /// It is in a categorical column, but is no level's position.
    InvalidCode,
    /// A record does not name the column.
    Absent,
    /// A record names the column more than once.
    Repeated,
    /// It cannot be read as the kind of value that the column held in training.
    Unreadable {
        /// Its kind and its value, such as "text ('old')".
        found: String,
        /// What the column held, such as "numbers".
        expected: &'static str,
    },
    /// Its column is declared to hold numbers.
    NoNumber {
        /// Its kind and its value.
        found: String,
    },
    /// It has a time zone and the training times had none, or the reverse.
    TimeZone {
        /// The time, as text.
        found: String,
        /// Whether it has a zone.
        zoned: bool,
    },
    /// It is a date whose century is in doubt.
    TwoDigitYear {
        /// Its text.
        found: String,
    },
    /// It is a float too large to tell the column's integer levels apart.
    LostDigits {
        /// The float, as text.
        found: String,
    },
    /// It is text whose words the model reads, and only a number was asked for.
    Words,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Infinite => "has an infinite value",
            Self::Missing => "has a missing value (NaN)",
            Self::Negative => "is negative",
            Self::UnseenLevel => "has a category unseen in training",
            Self::InvalidCode => "has a code that is no level's position",
            Self::Absent => "is absent",
            Self::Repeated => "is named twice",
            Self::Words => "has text whose words the model reads",
            Self::Unreadable { found, expected } => {
                return write!(formatter, "held {expected} in training, but now holds {found}");
            }
            Self::NoNumber { found } => return write!(formatter, "must be numbers, but holds {found}"),
            Self::TimeZone { found, zoned } => {
                let (was, now) = if *zoned { ("without", "one") } else { ("with", "none") };
                return write!(
                    formatter,
                    "held times {was} a time zone in training, but now holds one with {now} ({found})"
                );
            }
            Self::TwoDigitYear { found } => {
                return write!(formatter, "has a date whose century is unclear ({found})");
            }
            Self::LostDigits { found } => {
                return write!(
                    formatter,
                    "held long integers in training, but now holds a float that has lost digits ({found})"
                );
            }
        })
    }
}

/// A column of text that is really something else.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("column '{column}' is text that {evidence}: {}, or declare it categorical", holds.cure())]
#[non_exhaustive]
pub struct FalseCategory {
    /// Its name.
    pub column: String,
    /// What it really is.
    pub holds: Holds,
    /// Completes "it is text that ...", with an example.
    pub evidence: String,
}

/// What a column of text really holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Holds {
    /// Dates.
    Dates,
    /// Dates of which the day and the month could be either way round.
    #[serde(rename = "ambiguous dates")]
    AmbiguousDates,
    /// Dates whose century is in doubt.
    #[serde(rename = "two-digit years")]
    TwoDigitYears,
    /// Numbers, perhaps with some other text.
    Numbers,
    /// Numbers, and a spelling of a missing value.
    #[serde(rename = "numbers and missing values")]
    NumbersAndMissingValues,
    /// Numbers with a symbol or a unit.
    Amounts,
    /// Integers with leading zeros.
    Codes,
    /// A different text in most rows.
    Ids,
}

impl Holds {
    /// What to do with such a column, if it is no category.
    pub fn cure(self) -> &'static str {
        match self {
            Self::Dates => "convert it to dates",
            Self::AmbiguousDates => "give its date format",
            Self::TwoDigitYears => "give the first year that two digits can mean",
            Self::Numbers | Self::Amounts => "convert it to numbers",
            Self::NumbersAndMissingValues => {
                "read that as a missing value and convert it to numbers"
            }
            Self::Codes => "declare it numeric",
            Self::Ids => "drop it",
        }
    }
}

/// One message for the faults of one or more columns.
pub(crate) fn all_faults(mut faults: Vec<String>) -> String {
    const MAX_SHOWN: usize = 20;
    let n_faults = faults.len();
    if n_faults == 1 {
        return faults.remove(0);
    }
    faults.truncate(MAX_SHOWN);
    faults.extend((n_faults > MAX_SHOWN).then(|| format!("and {} more", n_faults - MAX_SHOWN)));
    format!("{n_faults} columns cannot be used:\n- {}", faults.join("\n- "))
}

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns the given kind of error, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// The error for a loaded model whose `part` is inconsistent.
pub(crate) fn damaged(part: &str) -> Error {
    Error::ModelFile(format!("the model file is damaged: inconsistent {part}"))
}

#[inline]
pub(crate) fn sound(condition: bool, part: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(damaged(part)) }
}
