//! The one error type of the crate.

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
