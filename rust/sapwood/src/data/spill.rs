//! Columns that lie in a temporary file, for a table that is larger than memory.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use positioned_io::ReadAt;

use crate::Result;

/// A single cell is read with its neighbours, so many in all.
const PAGE_ROWS: usize = 512;
/// Each thread keeps a page of so many neighbouring columns.
const N_PAGES: usize = 64;

/// A temporary file of columns, in the system's folder for those. It has no name, and its room is
/// given back when the last of its columns is dropped.
///
/// ```
/// use sapwood::{Dataset, Features, Fit, Spill, boosting::BoostingParams};
///
/// let mut spill = Spill::new()?;
/// let columns = vec![spill.write(&[1.0, 2.0, 3.0])?.into(), vec![0.0, 1.0, 0.0].into()];
/// let x = Features::from_column_values(columns)?;
/// BoostingParams::regressor().n_estimators(5).fit(&Dataset::regression(&x, &[2.0, 4.0, 6.0])?)?;
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Debug)]
pub struct Spill {
    file: Arc<File>,
    n_bytes: u64,
}

/// A column in a [`Spill`]. Whatever reads it panics if the disk fails.
#[derive(Clone, Debug)]
pub struct SpilledColumn {
    file: Arc<File>,
    /// No other column of this process has it.
    id: usize,
    /// Of the whole column, in bytes.
    start: u64,
    /// Those that are in view.
    rows: Range<usize>,
}

/// One column's numbers, wherever they are.
#[derive(Clone, Debug)]
pub enum ColumnValues<'a> {
    /// In memory.
    Held(Cow<'a, [f64]>),
    /// In a temporary file.
    Spilled(SpilledColumn),
}

#[derive(Default)]
struct Page {
    id: usize,
    /// Among those of the whole column.
    rows: Range<usize>,
    values: Vec<f64>,
}

impl Spill {
    /// Makes the file.
    pub fn new() -> Result<Self> {
        Ok(Self { file: Arc::new(tempfile::tempfile()?), n_bytes: 0 })
    }

    /// Adds a column.
    pub fn write(&mut self, values: &[f64]) -> Result<SpilledColumn> {
        static N_COLUMNS: AtomicUsize = AtomicUsize::new(0);
        let (mut file, start) = (&*self.file, self.n_bytes);
        // On Windows, reading moves the file's position.
        file.seek(SeekFrom::Start(start))?;
        file.write_all(bytemuck::cast_slice(values))?;
        self.n_bytes += size_of_val(values) as u64;
        let id = N_COLUMNS.fetch_add(1, Ordering::Relaxed);
        Ok(SpilledColumn { file: self.file.clone(), id, start, rows: 0..values.len() })
    }
}

impl SpilledColumn {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    /// Fills `values` with those of the rows from `first` on, which must exist.
    pub fn read(&self, first: usize, values: &mut [f64]) {
        assert!(first + values.len() <= self.n_rows(), "the rows are past the column's end");
        let position = self.start + (size_of::<f64>() * (self.rows.start + first)) as u64;
        self.file
            .read_exact_at(position, bytemuck::cast_slice_mut(values))
            .expect("a temporary file could not be read");
    }

    fn get(&self, row: usize) -> f64 {
        thread_local! {
            static PAGES: RefCell<Vec<Page>> = RefCell::default();
        }
        PAGES.with_borrow_mut(|pages| {
            pages.resize_with(N_PAGES, Page::default);
            let (page, in_whole) = (&mut pages[self.id % N_PAGES], self.rows.start + row);
            if page.id != self.id || !page.rows.contains(&in_whole) {
                page.values.resize(PAGE_ROWS.min(self.n_rows() - row), 0.0);
                self.read(row, &mut page.values);
                (page.id, page.rows) = (self.id, in_whole..in_whole + page.values.len());
            }
            page.values[in_whole - page.rows.start]
        })
    }
}

impl From<Vec<f64>> for ColumnValues<'_> {
    fn from(values: Vec<f64>) -> Self {
        Self::Held(values.into())
    }
}

impl From<SpilledColumn> for ColumnValues<'_> {
    fn from(column: SpilledColumn) -> Self {
        Self::Spilled(column)
    }
}

impl ColumnValues<'_> {
    pub(super) fn n_rows(&self) -> usize {
        match self {
            Self::Held(values) => values.len(),
            Self::Spilled(column) => column.n_rows(),
        }
    }

    pub(super) fn held(&self) -> Option<&[f64]> {
        if let Self::Held(values) = self { Some(values) } else { None }
    }

    /// Some rows, with no copy of them.
    pub(super) fn slice(&self, rows: Range<usize>) -> ColumnValues<'_> {
        match self {
            Self::Held(values) => ColumnValues::Held(values[rows].into()),
            Self::Spilled(column) => {
                let first = column.rows.start;
                SpilledColumn { rows: first + rows.start..first + rows.end, ..column.clone() }
                    .into()
            }
        }
    }

    /// Kept out of line, so that reading a cell of any other table stays a few instructions.
    #[inline(never)]
    pub(super) fn get(&self, row: usize) -> f64 {
        match self {
            Self::Held(values) => values[row],
            Self::Spilled(column) => column.get(row),
        }
    }

    /// Its own memory if it is held, else `buffer`.
    pub(super) fn read<'b>(&'b self, rows: Range<usize>, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        match self {
            Self::Held(values) => &values[rows],
            Self::Spilled(column) => {
                buffer.resize(rows.len(), 0.0);
                column.read(rows.start, buffer);
                buffer
            }
        }
    }
}
