//! Hands Python's columns and records to the crate's input stage.

mod arrow;
mod cells;
mod objects;

use std::sync::Arc;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pythonize::{depythonize, pythonize};
use sapwood::input::{self, Review, Series, is_read_in_parallel};
use sapwood::{Column, Control, RecordReader, UNSEEN};

use self::cells::Cells;
use crate::data::Floats;
use crate::error::Result;
use crate::job::Job;

type Object<'py> = Bound<'py, PyAny>;

/// The text that a model reads of one column, beside its numbers.
#[pyclass(frozen, module = "sapwood._core")]
pub struct Texts(pub Arc<sapwood::Texts>);

#[pymethods]
impl Texts {
    #[new]
    fn new(state: &Object<'_>) -> Result<Self> {
        Ok(Self(Arc::new(pythonize::depythonize(state)?)))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Result<(Object<'py>,)> {
        Ok((pythonize::pythonize(py, &*self.0)?,))
    }
}

/// Runs the reading of a table, with no pool if waking one would take longer than the work.
fn run<T: Send>(
    py: Python<'_>,
    n_cells: usize,
    job: &Job,
    work: impl FnOnce(&Control) -> sapwood::Result<T> + Send,
) -> Result<T> {
    if is_read_in_parallel(n_cells) { job.run(py, work) } else { Ok(work(&Control::new())?) }
}

fn count_cells(table: &[Series<'_>]) -> usize {
    table.iter().map(Series::n_rows).sum()
}

/// A column's description, its numbers, the rows that hold each level, and whether its dates are
/// in doubt.
type Typed<'py> = (Object<'py>, Object<'py>, Bound<'py, PyArray1<usize>>, bool);

#[pyfunction]
fn read_columns<'py>(
    py: Python<'py>,
    columns: Vec<Cells<'py>>,
    job: Job,
) -> Result<Vec<Typed<'py>>> {
    let table = columns.iter().map(Cells::series).collect::<PyResult<Vec<_>>>()?;
    let typed = run(py, count_cells(&table), &job, |control| {
        input::read_columns(&Vec::from_iter(&table), control)
    })?;
    let each = typed.into_iter().zip(&columns).map(|(typed, cells)| {
        Ok((
            pythonize(py, &typed.column)?,
            cells.array(typed.values),
            typed.counts.into_pyarray(py),
            typed.has_doubtful_dates,
        ))
    });
    each.collect()
}

/// The crate's `Review` of a column, and the cure for its fault if it has one.
#[pyfunction]
fn review_column<'py>(
    column: &Object<'py>,
    counts: Vec<usize>,
    n_rows: usize,
    text_use: &Object<'py>,
) -> Result<(Object<'py>, Option<&'static str>)> {
    let py = column.py();
    let (column, text_use): (Column, _) = (depythonize(column)?, depythonize(text_use)?);
    let review = run(py, counts.len(), &Job::DEFAULT, |_| {
        Ok(Review::new(&column, &counts, n_rows, text_use))
    })?;
    Ok((pythonize(py, &review)?, review.fault.map(|fault| fault.holds.cure())))
}

/// Reads tables and records for one model.
#[pyclass(frozen, module = "sapwood._core")]
struct Reader {
    reader: RecordReader<'static>,
    /// Each column's name, and whether it holds categories.
    columns: Vec<(Py<PyString>, bool)>,
}

/// A level, its first row and its number of rows.
type Unseen<'py> = (Object<'py>, usize, usize);
/// A column's numbers, its text and its unseen levels.
type Encoded<'py> = (Object<'py>, Option<Texts>, Vec<Unseen<'py>>);

#[pymethods]
impl Reader {
    #[new]
    fn new(columns: &Object<'_>) -> Result<Self> {
        let described: Vec<Column> = depythonize(columns)?;
        let name = |column: &Column| PyString::intern(columns.py(), &column.name).unbind();
        let columns =
            described.iter().map(|column| (name(column), column.is_categorical())).collect();
        Ok(Self { reader: RecordReader::from_columns(described), columns })
    }

    /// Reads each column as the model's at its position.
    fn columns<'py>(
        &self,
        py: Python<'py>,
        positions: Vec<usize>,
        columns: Vec<Cells<'py>>,
        job: Job,
    ) -> Result<Vec<Encoded<'py>>> {
        let table = columns.iter().map(Cells::series).collect::<PyResult<Vec<_>>>()?;
        let placed: Vec<_> = positions.into_iter().zip(&table).collect();
        let encoded = run(py, count_cells(&table), &job, |control| {
            self.reader.read_columns(&placed, control)
        })?;
        let each = encoded.columns.into_iter().zip(&columns).map(|(column, cells)| {
            let unseen = column
                .unseen
                .iter()
                .map(|one| Ok((pythonize(py, &one.level)?, one.first_row, one.n_rows)));
            Ok((
                cells.array(column.values),
                column.texts.map(Texts),
                unseen.collect::<Result<_>>()?,
            ))
        });
        each.collect()
    }

    /// The matrix of one dict, or of a list of dicts, lists or tuples. It is `None` wherever there
    /// is more to say than numbers, and the caller then reads by column.
    fn rows<'py>(&self, rows: &Object<'py>) -> PyResult<Option<Floats<'py>>> {
        let (py, width) = (rows.py(), self.columns.len());
        let mut numbers = Vec::with_capacity(width);
        let mut n_rows = 1;
        if let Ok(rows) = rows.cast::<PyList>() {
            n_rows = 0;
            for row in rows {
                py.check_signals()?;
                n_rows += 1;
                if self.push_row(&row, &mut numbers).is_none() {
                    return Ok(None);
                }
            }
        } else if self.push_row(rows, &mut numbers).is_none() {
            return Ok(None);
        }
        Ok(Array2::from_shape_vec((n_rows, width), numbers).ok().map(|all| all.into_pyarray(py)))
    }
}

impl Reader {
    fn push_row(&self, row: &Object<'_>, numbers: &mut Vec<f64>) -> Option<()> {
        let record = row.cast_exact::<PyDict>().ok();
        let is_plain =
            || row.is_exact_instance_of::<PyList>() || row.is_exact_instance_of::<PyTuple>();
        if record.is_none() && !(is_plain() && row.len().ok()? == self.columns.len()) {
            return None;
        }
        for (position, (name, is_categorical)) in self.columns.iter().enumerate() {
            let object = match record {
                Some(record) => record.get_item(name).ok()??,
                None => row.get_item(position).ok()?,
            };
            let cell = objects::cell_of(&object, &mut None).ok()?;
            let number = self.reader.read_cell(position, &cell).ok()?;
            numbers.push(Some(number).filter(|&code| !is_categorical || code != UNSEEN)?);
        }
        Some(())
    }
}

/// The same for texts that differ only in case, spacing or Unicode form.
#[pyfunction]
fn folded(text: &str) -> String {
    input::folded(text)
}

/// The number or boolean that the text plainly is, or None.
#[pyfunction]
fn parse_number<'py>(py: Python<'py>, text: &str) -> Result<Object<'py>> {
    Ok(pythonize(py, &input::parse_number(text))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MISSING_SPELLINGS", input::MISSING_SPELLINGS)?;
    module.add_class::<arrow::ArrowColumn>()?;
    module.add_class::<Reader>()?;
    module.add_class::<Texts>()?;
    crate::functions!(module: arrow::arrow_column, arrow::arrow_table, read_columns, review_column)?;
    crate::functions!(module: folded, parse_number)
}
