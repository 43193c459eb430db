//! A sparse table, which models can read by row or by column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::compressed::Compressed;
use super::{MAX_COLUMNS, MAX_ROWS};
use crate::Result;
use crate::error::ensure;
use crate::runtime::memory;

/// An integer type in which a sparse matrix can give its index: `i32`, `i64`, `u32`, `u64` or `usize`.
pub trait SparseIndex: sealed::Index {}

mod sealed {
    use std::borrow::Cow;

    pub trait Index: Copy + TryInto<usize> + TryInto<u32> {
        /// One that does not fit becomes an index past the end of any table.
        fn narrowed(indices: &[Self]) -> Cow<'_, [u32]> {
            indices.iter().map(|&index| index.try_into().unwrap_or(u32::MAX)).collect()
        }
    }
}

macro_rules! index_types {
    (borrowed $($narrow:ty),*; copied $($wide:ty),*) => {
        $(impl SparseIndex for $narrow {}
        impl sealed::Index for $narrow {
            fn narrowed(indices: &[Self]) -> Cow<'_, [u32]> {
                Cow::Borrowed(bytemuck::cast_slice(indices))
            }
        })*
        $(impl SparseIndex for $wide {}
        impl sealed::Index for $wide {})*
    };
}
index_types!(borrowed i32, u32; copied i64, u64, usize);

/// The direction in which entries are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    ByRow,
    ByColumn,
}

/// An absent entry is zero. A stored one may be NaN, which is a missing value.
#[derive(Debug)]
pub(crate) struct Sparse<'a> {
    layout: Layout,
    given: Compressed<'a>,
    /// Made on first use.
    transposed: OnceLock<Compressed<'static>>,
}

impl<'a> Sparse<'a> {
    pub(super) fn new(
        layout: Layout,
        (n_rows, n_columns): (usize, usize),
        starts: &[impl SparseIndex],
        indices: &'a [impl SparseIndex],
        values: &'a [f64],
    ) -> Result<Self> {
        ensure!(n_rows <= MAX_ROWS, Data, "X has {n_rows} rows and the limit is {MAX_ROWS}");
        ensure!(
            n_columns <= MAX_COLUMNS,
            Data,
            "X has {n_columns} columns and the limit is {MAX_COLUMNS}"
        );
        let (n_lines, line_length, lines) = match layout {
            Layout::ByRow => (n_rows, n_columns, "rows"),
            Layout::ByColumn => (n_columns, n_rows, "columns"),
        };
        ensure!(
            starts.len() == n_lines + 1,
            Data,
            "the sparse matrix is broken: it has {} index pointers for {n_lines} {lines}",
            starts.len()
        );
        let copied = if size_of_val(indices) > 4 * indices.len() { indices.len() } else { 0 };
        let bytes = 8.0 * starts.len() as f64 + 4.0 * copied as f64;
        memory::reserve(bytes, || "the index of this sparse matrix".to_owned())?;
        let starts = starts.iter().map(|&start| start.try_into().unwrap_or(usize::MAX)).collect();
        let indices = sealed::Index::narrowed(indices);
        let given = Compressed::new(starts, indices, values.into(), line_length)?;
        Ok(Self { layout, given, transposed: OnceLock::new() })
    }

    pub(super) fn from_rows(given: Compressed<'a>) -> Self {
        Self { layout: Layout::ByRow, given, transposed: OnceLock::new() }
    }

    /// The entries as CSR: a line is a row. A table given as CSC is transposed once.
    pub(crate) fn by_row(&self) -> Result<&Compressed<'a>> {
        self.laid_out(Layout::ByRow)
    }

    /// The entries as CSC: a line is a column. A table given as CSR is transposed once.
    pub(crate) fn by_column(&self) -> Result<&Compressed<'a>> {
        self.laid_out(Layout::ByColumn)
    }

    fn laid_out(&self, layout: Layout) -> Result<&Compressed<'a>> {
        if layout == self.layout {
            return Ok(&self.given);
        }
        if self.transposed.get().is_none() {
            // A refusal of memory comes here, since an initialiser cannot fail.
            self.given.reserve_transpose()?;
        }
        Ok(self.transposed.get_or_init(|| self.given.transposed()))
    }

    pub(super) fn shape(&self) -> (usize, usize) {
        match self.layout {
            Layout::ByRow => (self.given.n_lines(), self.given.line_length()),
            Layout::ByColumn => (self.given.line_length(), self.given.n_lines()),
        }
    }

    /// Every stored value, in no promised order.
    pub(crate) fn values(&self) -> &[f64] {
        self.given.entries(0..self.given.n_lines()).1
    }

    pub(super) fn slice_rows(&self, rows: Range<usize>) -> Result<Sparse<'_>> {
        Ok(Sparse::from_rows(self.by_row()?.slice(rows)))
    }

    /// Kept out of line, so that reading a dense cell stays a few instructions.
    #[inline(never)]
    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        match self.layout {
            Layout::ByRow => self.given.get(row, column),
            Layout::ByColumn => self.given.get(column, row),
        }
    }

    /// Writes a rectangle of the table, row-major and with its zeros.
    pub(super) fn block(&self, rows: Range<usize>, columns: Range<usize>, cells: &mut [f64]) {
        cells.fill(0.0);
        let mut put = |row: usize, column: usize, value: f64| {
            cells[(row - rows.start) * columns.len() + column - columns.start] = value;
        };
        match self.layout {
            Layout::ByRow => {
                for row in rows.clone() {
                    let entries = self.given.line_within(row, columns.clone());
                    entries.for_each(|(column, value)| put(row, column, value));
                }
            }
            Layout::ByColumn => {
                for column in columns.clone() {
                    let entries = self.given.line_within(column, rows.clone());
                    entries.for_each(|(row, value)| put(row, column, value));
                }
            }
        }
    }
}
