//! The cells that are not zero, by row, for a table in which every column is mostly zeros.

use super::ranking::RankedColumn;
use super::sparse::{Entry, SparseRanks};
use crate::runtime::memory;
use crate::{Features, Result, Schema};

/// At most one cell in so many of each column is not zero.
const MIN_ROWS_PER_ENTRY: usize = 4;
/// Listing a node's entries pays only while a row has few, for each column that a node searches.
const MAX_ENTRIES_PER_SEARCHED: usize = 3;

/// A column's zero: its rank, and a row that has it.
#[derive(Clone, Copy)]
pub(crate) struct Zero {
    pub(crate) rank: u32,
    pub(crate) row: u32,
}

pub(crate) struct MostlyZero {
    pub(crate) zeros: Vec<Zero>,
    row_starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl MostlyZero {
    /// `None` unless the table suits. The same values get the same answer, dense or `sparse`.
    pub(super) fn new(
        features: &Features<'_>,
        schema: &Schema,
        ranked: &[RankedColumn],
        sparse: Option<&SparseRanks>,
        n_searched: usize,
    ) -> Result<Option<Self>> {
        let n_rows = features.n_rows();
        let max_in_column = n_rows / MIN_ROWS_PER_ENTRY;
        let max_entries = n_rows * n_searched * MAX_ENTRIES_PER_SEARCHED;
        let mut zeros = Vec::new();
        let mut cells: Vec<(u32, Entry)> = Vec::new();
        for (index, (column, ranked)) in (0u32..).zip(schema.columns.iter().zip(ranked)) {
            let is_plain = !column.is_categorical() && ranked.missing.is_none();
            let zero_row =
                (0..=max_in_column).find(|&row| features.get(row, index as usize) == 0.0);
            let Some(zero_row) = zero_row.filter(|_| is_plain) else { return Ok(None) };
            if cells.capacity() - cells.len() < n_rows {
                memory::reserve(32.0 * (cells.len() + n_rows) as f64, || "ranking X".to_owned())?;
                cells.reserve(n_rows);
            }
            let before = cells.len();
            let cell = |row: u32, rank: u32| (row, Entry { index, rank });
            let rank = if let Some(sparse) = sparse {
                cells.extend(
                    sparse.of_column(index).iter().map(|entry| cell(entry.index, entry.rank)),
                );
                sparse.column(index).zero.unwrap_or(0)
            } else {
                let zero = ranked.rank(zero_row);
                let all = (0..n_rows).map(|row| cell(row as u32, ranked.rank(row)));
                cells.extend(all.filter(|(_, entry)| entry.rank != zero));
                zero
            };
            if cells.len() - before > max_in_column || cells.len() > max_entries {
                return Ok(None);
            }
            zeros.push(Zero { rank, row: zero_row as u32 });
        }
        let mut row_starts = vec![0; n_rows + 1];
        cells.iter().for_each(|&(row, _)| row_starts[row as usize + 1] += 1);
        (0..n_rows).for_each(|row| row_starts[row + 1] += row_starts[row]);
        let mut next = row_starts.clone();
        let mut entries = vec![Entry::default(); cells.len()];
        for (row, entry) in cells {
            entries[next[row as usize]] = entry;
            next[row as usize] += 1;
        }
        Ok(Some(Self { zeros, row_starts, entries }))
    }

    #[inline]
    pub(crate) fn of_row(&self, row: i32) -> &[Entry] {
        &self.entries[self.row_starts[row as usize]..self.row_starts[row as usize + 1]]
    }
}
