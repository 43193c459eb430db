//! Borrows a column that Python hands over.

use std::sync::Arc;

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pythonize::depythonize;
use sapwood::input::{Chunk, Declared, Meaning, Numbers, Series, Values};

use super::arrow::ArrowColumn;
use super::objects;

/// `sapwood._input.cells.Cells`.
#[derive(FromPyObject)]
pub struct Cells<'py> {
    name: String,
    data: Bound<'py, PyAny>,
    meaning: String,
    ticks_per_day: Option<i64>,
    validity: Option<Bound<'py, PyAny>>,
    dictionary: Option<Dictionary<'py>>,
    declared: Option<String>,
    zone: Option<String>,
    notation: Option<Bound<'py, PyAny>>,
    is_untyped: bool,
}

struct Dictionary<'py>(Box<Cells<'py>>);

impl<'py> FromPyObject<'_, 'py> for Dictionary<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(Box::new(object.extract()?)))
    }
}

/// `None` unless `object` is an aligned vector of this type.
fn view<'a, T: Element>(object: &'a Bound<'_, PyAny>) -> Option<ArrayView1<'a, T>> {
    let array = object.cast::<PyArray1<T>>().ok()?;
    // SAFETY: this extension never writes to an array that it is given. A checked borrow would take
    // time in proportion to the other borrowed columns of the same block.
    (array.is_aligned() && array.data().is_aligned()).then(|| unsafe { array.as_array() })
}

fn slice<'a, T: Element>(object: &'a Bound<'_, PyAny>) -> Option<&'a [T]> {
    view(object)?.to_slice()
}

fn numbers<'a>(object: &'a Bound<'_, PyAny>) -> Option<Numbers<'a>> {
    macro_rules! first_of {
        ($($type:ty),*) => {
            view::<f64>(object).map(Numbers::from)$(.or_else(|| slice::<$type>(object).map(Numbers::from)))*
        };
    }
    first_of!(i64, i8, u8, i16, i32, f32, u16, u32, u64)
}

fn misfit(what: &str) -> PyErr {
    PyTypeError::new_err(format!("the core cannot take this {what}"))
}

impl<'py> Cells<'py> {
    pub fn series(&self) -> PyResult<Series<'_>> {
        let mut series = match self.data.cast::<ArrowColumn>() {
            Ok(column) => column.get().series(),
            Err(_) => {
                let (chunk, zone) = self.chunk()?;
                let mut series = Series::new("", vec![chunk]);
                series.zone = zone.or_else(|| self.zone.clone());
                series
            }
        };
        series.name.clone_from(&self.name);
        series.declared = match (self.declared.as_deref(), series.declared) {
            (None, own) | (Some("categorical"), own @ Some(_)) => own,
            (Some("categorical"), None) => Some(Declared::Categorical),
            (Some("numeric"), _) => Some(Declared::Numeric),
            (Some("dictionary"), _) => Some(Declared::Dictionary),
            (Some("ordered"), _) => Some(Declared::Ordered),
            _ => return Err(misfit("declaration")),
        };
        series.notation = self.notation.as_ref().map(depythonize).transpose()?.map(Arc::new);
        series.is_untyped = self.is_untyped;
        Ok(series)
    }

    /// With the zone of any times among its objects.
    fn chunk(&self) -> PyResult<(Chunk<'_>, Option<String>)> {
        let (chunk, zone) = match view::<Py<PyAny>>(&self.data) {
            Some(objects) => {
                objects::chunk_of(self.data.py(), objects).map_err(|e| self.named(e))?
            }
            None => (self.numeric_chunk()?, None),
        };
        let Some(bits) = &self.validity else { return Ok((chunk, zone)) };
        Ok((chunk.with_validity(slice(bits).ok_or_else(|| misfit("mask"))?, 0), zone))
    }

    fn numeric_chunk(&self) -> PyResult<Chunk<'_>> {
        let meaning = match self.meaning.as_str() {
            "boolean" => Meaning::Boolean,
            "date" if self.zone.is_some() => Meaning::ZonedTime,
            "date" => Meaning::Date,
            "duration" => Meaning::Duration,
            _ => Meaning::Number,
        };
        let chunk = match (&self.dictionary, self.ticks_per_day) {
            (Some(Dictionary(entries)), _) => {
                let entries = entries.chunk()?.0;
                numbers(&self.data).map(|codes| Chunk::coded(codes, entries))
            }
            (None, Some(per_day)) => {
                slice(&self.data).map(|ticks| Chunk::ticks(ticks, per_day, meaning))
            }
            (None, None) => numbers(&self.data).map(|values| Chunk::numbers(values, meaning)),
        };
        chunk.ok_or_else(|| misfit("array"))
    }

    /// The error of one of its objects, with the column's name.
    fn named(&self, error: PyErr) -> PyErr {
        let py = self.data.py();
        let message = format!("in column '{}', {}", self.name, error.value(py));
        if error.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(message)
        } else if error.is_instance_of::<PyValueError>(py) {
            PyValueError::new_err(message)
        } else {
            error
        }
    }

    /// The numbers that the crate made of this column, with no copy.
    pub fn array(&self, values: Values<'_>) -> Bound<'py, PyAny> {
        let py = self.data.py();
        if !values.is_view() {
            return PyArray1::from_owned_array(py, values.into_owned()).into_any();
        }
        if !self.data.is_instance_of::<ArrowColumn>() {
            return self.data.clone();
        }
        // SAFETY: a view is of the column's own buffer, which never moves while the column lives.
        let array = unsafe { PyArray1::borrow_from_array(&values, self.data.clone()) };
        array.readwrite().make_nonwriteable();
        array.into_any()
    }
}
