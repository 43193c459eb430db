//! Maps the crate's errors to the Python exceptions that users expect.

use std::io;
use std::path::Path;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use sapwood::{CellError, Error, Fault, FormulaError, Place};

mod python {
    pyo3::import_exception!(sapwood._input.errors, CellError);
}

pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// As `open` does, gives an `OSError` its `errno` and `filename`.
    pub fn with_path(py: Python<'_>, error: Error, path: &Path) -> Self {
        match error {
            Error::Io(error) => Self(os_error(py, error, path).unwrap_or_else(|error| error)),
            other => other.into(),
        }
    }
}

fn os_error(py: Python<'_>, error: io::Error, path: &Path) -> PyResult<PyErr> {
    let filename = path.as_os_str().to_owned();
    let named = |name: &str| py.import("errno")?.getattr(name)?.extract::<i32>();
    let errno = match (error.raw_os_error(), error.kind()) {
        // Python derives `errno` from a Windows code, which is the fourth argument.
        (Some(code), _) if cfg!(windows) => {
            return Ok(PyOSError::new_err((0, error.to_string(), filename, code)));
        }
        (Some(errno), _) => errno,
        (None, io::ErrorKind::PermissionDenied) => named("EACCES")?,
        (None, io::ErrorKind::InvalidInput) => named("EINVAL")?,
        (None, _) => named("EIO")?,
    };
    let reason = py.import("os")?.call_method1("strerror", (errno,))?.unbind();
    Ok(PyOSError::new_err((errno, reason, filename)))
}

/// The error in Python's words, with its column and row for a caller that renumbers the rows.
fn cell_error(error: CellError) -> PyErr {
    let remedy = match (&error.place, &error.fault) {
        (Place::Column(_), Fault::Missing) => {
            r#"set missing="impute", or missing="drop" to leave such rows out of a fit, or use a tree, a forest or naive Bayes"#
        }
        (Place::Column(_), Fault::UnseenLevel) => {
            r#"set missing="impute", or declare all levels before fitting"#
        }
        _ => error.remedy(),
    };
    let (column, subject) = match (&error.place, &error.fault) {
        (Place::Column(name), fault) => (Some(name.clone()), format!("column '{name}' {fault}")),
        (Place::Target, Fault::Missing) => (None, "y is missing (NaN)".to_owned()),
        (Place::Target, fault) => (None, format!("y {fault}")),
        (_, fault) => (None, format!("sample_weight {fault}")),
    };
    python::CellError::new_err((column, error.row, format!("{subject} in row {{row}}: {remedy}")))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::Io(error) => error.into(),
            Error::Cell(error) => cell_error(error),
            Error::Formula(FormulaError { fault, row, cause, column, .. }) => {
                python::CellError::new_err((column, row, format!("{fault} in row {{row}}{cause}")))
            }
            Error::Memory(message) => PyMemoryError::new_err(message),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            other => PyValueError::new_err(other.to_string()),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<pythonize::PythonizeError> for Failure {
    fn from(error: pythonize::PythonizeError) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
