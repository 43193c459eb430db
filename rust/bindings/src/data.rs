//! Borrows NumPy arrays as the crate's tables. `sapwood._input` has already put them in shape.

use numpy::PyArray2;
use numpy::ndarray::Ix2;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList};
use pythonize::depythonize;
use sapwood::{ColumnValues, Dataset, Error, Features, SparseIndex};

use crate::array::Aligned;
use crate::error::Result;
use crate::input::Texts;
use crate::spill::SpilledColumn;

pub type Floats<'py> = Bound<'py, PyArray2<f64>>;

/// Raises `MemoryError` where `PyBytes::new` would panic.
pub fn python_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}

pub enum Matrix<'py> {
    F64(Aligned<'py, f64, Ix2>),
    F32(Aligned<'py, f32, Ix2>),
    U8(Aligned<'py, u8, Ix2>),
    /// With the `texts` of a `sapwood._input.matrix.WithText`.
    Columns(Vec<Column<'py>>, Vec<Option<Bound<'py, Texts>>>),
    Sparse(Box<Sparse<'py>>),
    Picked(Box<Picked<'py>>),
    Derived(Box<Derived<'py>>),
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Held(Aligned<'py, f64>),
    Spilled(Bound<'py, SpilledColumn>),
}

fn features_of<'a>(columns: &'a [Column<'_>]) -> Result<Features<'a>> {
    let view = |column: &'a Column<'_>| match column {
        Column::Held(values) => Some(values.view()),
        Column::Spilled(_) => None,
    };
    if let Some(views) = columns.iter().map(view).collect() {
        return Ok(Features::from_columns(views)?);
    }
    let values = |column: &'a Column<'_>| match column {
        Column::Held(values) => Ok(ColumnValues::Held(values.slice()?.into())),
        Column::Spilled(column) => Ok(column.get().0.clone().into()),
    };
    Ok(Features::from_column_values(columns.iter().map(values).collect::<Result<_>>()?)?)
}

/// `sapwood._input.Derived`: a formula's frame, with the text of the table that it came from.
#[derive(FromPyObject)]
pub struct Derived<'py> {
    numbers: Aligned<'py, f64, Ix2>,
    source: Matrix<'py>,
    origins: Vec<Option<usize>>,
}

/// `sapwood._input.Picked`: some rows of a table.
#[derive(FromPyObject)]
pub struct Picked<'py> {
    table: Matrix<'py>,
    rows: Aligned<'py, u32>,
}

/// The attributes of a SciPy matrix in CSR or CSC form.
#[derive(FromPyObject)]
pub struct Sparse<'py> {
    format: String,
    shape: (usize, usize),
    indptr: Index<'py>,
    indices: Index<'py>,
    data: Aligned<'py, f64>,
}

#[derive(FromPyObject)]
enum Index<'py> {
    Narrow(Aligned<'py, i32>),
    Wide(Aligned<'py, i64>),
}

impl Sparse<'_> {
    fn features(&self) -> Result<Features<'_>> {
        match &self.indptr {
            Index::Narrow(starts) => self.with_starts(starts.slice()?),
            Index::Wide(starts) => self.with_starts(starts.slice()?),
        }
    }

    fn with_starts(&self, starts: &[impl SparseIndex]) -> Result<Features<'_>> {
        match &self.indices {
            Index::Narrow(indices) => self.with_index(starts, indices.slice()?),
            Index::Wide(indices) => self.with_index(starts, indices.slice()?),
        }
    }

    fn with_index<'a>(
        &'a self,
        starts: &[impl SparseIndex],
        indices: &'a [impl SparseIndex],
    ) -> Result<Features<'a>> {
        let values = self.data.slice()?;
        match self.format.as_str() {
            "csr" => Ok(Features::from_csr(self.shape, starts, indices, values)?),
            "csc" => Ok(Features::from_csc(self.shape, starts, indices, values)?),
            other => Err(PyValueError::new_err(format!("{other} is neither csr nor csc")).into()),
        }
    }
}

// A derived form would build an error for each variant that it tries, and hide a `MemoryError`.
impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(if let Some(matrix) = Aligned::cast(&object)? {
            Self::F64(matrix)
        } else if object.is_instance_of::<PyList>() {
            let texts = object.getattr_opt(intern!(object.py(), "texts"))?;
            Self::Columns(object.extract()?, texts.map_or(Ok(Vec::new()), |texts| texts.extract())?)
        } else if let Some(matrix) = Aligned::cast(&object)? {
            Self::F32(matrix)
        } else if let Some(matrix) = Aligned::cast(&object)? {
            Self::U8(matrix)
        } else if object.hasattr("rows")? {
            Self::Picked(Box::new(object.extract()?))
        } else if object.hasattr("origins")? {
            Self::Derived(Box::new(object.extract()?))
        } else {
            Self::Sparse(Box::new(object.extract()?))
        })
    }
}

impl Matrix<'_> {
    pub fn features(&self) -> Result<Features<'_>> {
        Ok(match self {
            Self::F64(matrix) => matrix.view().into(),
            Self::F32(matrix) => matrix.view().into(),
            Self::U8(matrix) => matrix.view().into(),
            Self::Sparse(sparse) => sparse.features()?,
            Self::Picked(picked) => picked.table.features()?.take_rows(picked.rows.slice()?)?,
            Self::Derived(derived) => Features::from(derived.numbers.view())
                .with_texts_of(&derived.source.features()?, &derived.origins)?,
            Self::Columns(columns, texts) => {
                let texts = texts.iter().map(|texts| Some(texts.as_ref()?.get().0.clone()));
                features_of(columns)?.with_texts(texts)?
            }
        })
    }
}

#[derive(FromPyObject)]
enum Target<'py> {
    Values(Aligned<'py, f64>),
    Codes(Aligned<'py, u32>),
}

/// `sapwood._input.Training`.
#[derive(FromPyObject)]
pub struct Training<'py> {
    matrix: Matrix<'py>,
    /// `named`, `classes` and `columns`, which for a bare matrix of numbers may be just its width.
    schema: Bound<'py, PyAny>,
    target: Target<'py>,
    weights: Option<Aligned<'py, f64>>,
    groups: Option<Aligned<'py, u32>>,
}

impl Training<'_> {
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let features = self.matrix.features()?;
        let mut data = match &self.target {
            Target::Values(values) => Dataset::regression(features, values.view())?,
            Target::Codes(codes) => {
                let classes = depythonize(&self.schema.get_item("classes")?)?;
                Dataset::from_class_codes(features, codes.view().to_vec(), classes)?
            }
        };
        let columns = self.schema.get_item("columns")?;
        if !columns.is_instance_of::<PyInt>() {
            data = data.with_columns(depythonize(&columns)?)?;
        }
        if !self.schema.get_item("named")?.is_truthy()? {
            data = data.unnamed();
        }
        if let Some(weights) = &self.weights {
            data = data.with_weights(weights.view()).map_err(|error| match error {
                Error::Data(message) => Error::Data(format!("in sample_weight, {message}")),
                other => other,
            })?;
        }
        if let Some(groups) = &self.groups {
            data = data.with_groups(groups.view().iter().copied())?;
        }
        Ok(data)
    }
}
