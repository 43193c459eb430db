//! The rows that boosting works on, and their division into parts.

use std::ops::Range;

use super::column::RowUse;
use crate::error::ensure;
use crate::{Control, Dataset, Features, MAX_ROWS, Result};

/// Floats are summed over blocks of so many rows. Parts are whole blocks, so their size, which
/// depends on the threads, changes no sum.
pub(in crate::boosting) const BLOCK_ROWS: usize = 256;
/// A part numbers its rows in 16 bits, and its scores stay in the second-level cache.
const MAX_PART_ROWS: usize = 1 << 15;
/// A pass over fewer rows is done sooner than it is handed to another thread.
const MIN_PART_ROWS: usize = 1 << 12;

/// A table without its rows of no weight. The others have consecutive *positions*.
pub(in crate::boosting) struct Source<'a> {
    pub(in crate::boosting) data: &'a Dataset<'a>,
    pub(in crate::boosting) row_use: RowUse,
    /// By row, with any class weights.
    pub(in crate::boosting) weights: Option<&'a [f64]>,
    /// The row at each position, unless all rows have weight.
    live_rows: Option<Vec<u32>>,
    /// What is added to a position to give that among the rows of all shares. It begins a block.
    pub(in crate::boosting) first: usize,
    /// The rows of all shares.
    pub(in crate::boosting) n_all_rows: usize,
}

/// Consecutive positions of one source, which one thread works on at a time.
#[derive(Clone)]
pub(in crate::boosting) struct Part<'a> {
    pub(in crate::boosting) source: &'a Source<'a>,
    pub(in crate::boosting) positions: Range<usize>,
}

impl<'a> Source<'a> {
    pub(in crate::boosting) fn new(
        data: &'a Dataset<'a>,
        weights: Option<&'a [f64]>,
        row_use: RowUse,
        control: &Control,
    ) -> Result<Self> {
        let live =
            |weights: &[f64]| (0..).zip(weights).filter(|r| *r.1 > 0.0).map(|r| r.0).collect();
        let live_rows = weights.filter(|weights| weights.contains(&0.0)).map(live);
        let own = Self { data, row_use, weights, live_rows, first: 0, n_all_rows: 0 };
        let sizes = control.across(|| Ok(vec![own.len()]), Vec::extend)?;
        let earlier = sizes.iter().take(control.share().unwrap_or(0) as usize);
        let first = earlier.map(|size| size.next_multiple_of(BLOCK_ROWS)).sum();
        let n_all_rows = sizes.iter().sum();
        ensure!(
            n_all_rows <= MAX_ROWS,
            Data,
            "X has {n_all_rows} rows and the limit is {MAX_ROWS}"
        );
        ensure!(
            !sizes.contains(&0),
            Data,
            "a share has no rows of positive weight: use fewer shares"
        );
        Ok(Self { first, n_all_rows, ..own })
    }

    pub(in crate::boosting) fn features(&self) -> &'a Features<'a> {
        &self.data.features
    }

    pub(in crate::boosting) fn len(&self) -> usize {
        self.live_rows.as_ref().map_or(self.data.n_rows(), Vec::len)
    }

    #[inline]
    pub(in crate::boosting) fn row(&self, position: usize) -> usize {
        self.live_rows.as_ref().map_or(position, |rows| rows[position] as usize)
    }

    #[inline]
    pub(in crate::boosting) fn position(&self, row: usize) -> Option<usize> {
        self.live_rows.as_ref().map_or(Some(row), |rows| rows.binary_search(&(row as u32)).ok())
    }

    /// About two for each thread.
    pub(in crate::boosting) fn parts(&'a self) -> impl Iterator<Item = Part<'a>> {
        let n_threads = rayon::current_num_threads();
        let n_parts = if n_threads == 1 { 1 } else { 2 * n_threads };
        let n_parts = self.len().div_ceil(MAX_PART_ROWS).next_multiple_of(n_parts);
        let size = self.len().div_ceil(n_parts).max(MIN_PART_ROWS).next_multiple_of(BLOCK_ROWS);
        crate::runtime::parallel::blocks(0..self.len(), size)
            .map(|positions| Part { source: self, positions })
    }

    /// A rectangle, row-major: the table's own memory if it is laid out so, else `buffer`.
    pub(super) fn read<'b>(
        &'b self,
        positions: Range<usize>,
        columns: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        match &self.live_rows {
            None if columns.len() == self.features().n_columns() => {
                return self.features().rows(positions, buffer);
            }
            None => self.features().block(positions, columns, buffer),
            Some(rows) => {
                buffer.resize(positions.len() * columns.len(), 0.0);
                self.features().gather(&rows[positions], columns, buffer);
            }
        }
        buffer
    }

    /// Some positions of one column: the table's own memory if it is laid out so, else `buffer`.
    pub(super) fn read_column<'b>(
        &'b self,
        positions: Range<usize>,
        column: usize,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        match self.live_rows {
            None => self.features().column(positions, column, buffer),
            Some(_) => self.read(positions, column..column + 1, buffer),
        }
    }

    /// The position and value of each entry that a sparse table stores in a column.
    pub(super) fn entries(
        &self,
        positions: Range<usize>,
        column: usize,
    ) -> Result<impl Iterator<Item = (usize, f64)>> {
        let by_column = self.features().sparse().expect("the table is sparse").by_column()?;
        let rows = self.row(positions.start)..self.row(positions.end - 1) + 1;
        let entries = by_column.line_within(column, rows);
        Ok(entries.filter_map(|(row, value)| Some((self.position(row)?, value))))
    }
}

impl Part<'_> {
    pub(in crate::boosting) fn len(&self) -> usize {
        self.positions.len()
    }

    /// The position of its first row among those of all shares.
    pub(in crate::boosting) fn first_of_all(&self) -> usize {
        self.source.first + self.positions.start
    }

    /// The table's own numbers for its rows.
    pub(in crate::boosting) fn rows(&self) -> impl Iterator<Item = usize> {
        self.positions.clone().map(|position| self.source.row(position))
    }

    pub(in crate::boosting) fn is_training(&self) -> bool {
        self.source.row_use == RowUse::Training
    }
}
