//! The one error type of the crate.

use std::fmt;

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
        if let Self::Cell(cell) = &mut self {
            cell.row += first_row;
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
            (_, Fault::Infinite | Fault::Negative | Fault::Unreadable { .. }) => {
                "replace or drop it"
            }
        }
    }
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
        /// The value, as text.
        found: String,
        /// What the column held, such as "numbers".
        expected: &'static str,
    },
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
            Self::Unreadable { found, expected } => {
                return write!(formatter, "held {expected} in training, but holds {found}");
            }
        })
    }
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
