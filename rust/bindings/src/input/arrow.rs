//! Takes over tables and columns through Arrow's C stream interface.

use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{ArrayReader, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, FieldRef};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use sapwood::input::{Series, index_columns};

/// One column, which keeps its library's memory alive.
#[pyclass(frozen, module = "sapwood._core")]
pub struct ArrowColumn {
    field: FieldRef,
    arrays: Vec<ArrayRef>,
}

impl ArrowColumn {
    pub fn series(&self) -> Series<'_> {
        Series::from_arrow(&self.field, self.arrays.iter().map(|array| &**array))
    }
}

fn stream_of(data: &Bound<'_, PyAny>) -> PyResult<FFI_ArrowArrayStream> {
    let capsule = data.call_method0(intern!(data.py(), "__arrow_c_stream__"))?;
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds a stream. Taking it leaves a released one in its place.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) })
}

fn unreadable(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("the Arrow data cannot be read: {error}"))
}

#[pyfunction]
pub fn arrow_column(data: &Bound<'_, PyAny>) -> PyResult<ArrowColumn> {
    let reader = ArrayStreamReader::try_new(stream_of(data)?).map_err(unreadable)?;
    let field = reader.field().clone();
    Ok(ArrowColumn { field, arrays: reader.collect::<Result<_, _>>().map_err(unreadable)? })
}

/// The columns, and the names of those that hold a pandas frame's index.
#[pyfunction]
pub fn arrow_table(data: &Bound<'_, PyAny>) -> PyResult<(Vec<ArrowColumn>, Vec<String>)> {
    let reader = RecordBatchStreamReader::try_new(stream_of(data)?).map_err(unreadable)?;
    let schema = reader.schema();
    let batches: Vec<RecordBatch> = reader.collect::<Result<_, _>>().map_err(unreadable)?;
    let column = |(position, field): (usize, &FieldRef)| ArrowColumn {
        field: field.clone(),
        arrays: batches.iter().map(|batch| batch.column(position).clone()).collect(),
    };
    Ok((schema.fields().iter().enumerate().map(column).collect(), index_columns(&schema)))
}
