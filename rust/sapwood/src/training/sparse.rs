//! The ranks of a sparse table's stored entries, by column and by row.

use super::ranking::{Packed, RankedColumn, Ranker};
use super::samples::Span;
use crate::data::Compressed;
use crate::runtime::memory;
use crate::runtime::parallel;
use crate::runtime::vector::WIDTH;
use crate::{Column, Control, Result, Schema};

/// Finding one cell in its row takes about as long as reading so many entries of its column.
const ENTRIES_PER_LOOKUP: usize = 16;

/// A cell that is not zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    /// Its row in a column, or its column in a row.
    pub(crate) index: u32,
    pub(crate) rank: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct SparseColumn {
    start: usize,
    pub(crate) n_entries: u32,
    /// The rank of zero, if its entries alone tell its splits: they are numbers and none is missing.
    pub(crate) zero: Option<u32>,
}

/// Categorical columns have no entries here, since their ranks are kept by row.
pub(crate) struct SparseRanks {
    columns: Vec<SparseColumn>,
    /// Sorted by rank within each column.
    by_column: Vec<Entry>,
    row_starts: Vec<usize>,
    /// Sorted by column within each row.
    by_row: Vec<Entry>,
}

/// Finds rows among the samples of one node.
#[derive(Default)]
pub(crate) struct Places(Vec<u32>);

impl Places {
    /// Returns a function that gives a row's sample, and whether it has one. Nothing is cleared from
    /// node to node, since a stale place holds another row.
    #[inline(always)]
    pub(crate) fn index<'a>(
        &'a mut self,
        samples: Span<'a>,
        n_rows: usize,
    ) -> impl Fn(u32) -> (usize, bool) + 'a {
        let rows = &samples.rows()[..samples.len];
        self.0.resize(n_rows, 0);
        let places = &mut self.0[..];
        (0..).zip(rows).for_each(|(place, &row)| places[row as usize] = place);
        move |row| {
            let place = (places[row as usize] as usize).min(rows.len() - 1);
            (place, rows[place] as u32 == row)
        }
    }
}

impl SparseRanks {
    pub(super) fn new(
        table: &Compressed<'_>,
        schema: &Schema,
        control: &Control,
    ) -> Result<(Vec<RankedColumn>, Self)> {
        let n_rows = table.line_length();
        let n_categorical = schema.columns.iter().filter(|column| column.is_categorical()).count();
        let bytes =
            24 * table.n_entries() + 200 * table.n_lines() + (16 + 4 * n_categorical) * n_rows;
        memory::reserve(bytes as f64, || "ranking X".to_owned())?;
        let n_entries = |index: usize| {
            if schema.columns[index].is_categorical() { 0 } else { table.line(index).0.len() }
        };
        let mut by_column = vec![Entry::default(); (0..table.n_lines()).map(n_entries).sum()];
        let mut rest = &mut by_column[..];
        let parts: Vec<&mut [Entry]> = (0..table.n_lines())
            .filter_map(|index| rest.split_off_mut(..n_entries(index)))
            .collect();
        let rank = |(index, (entries, column)): (usize, (&mut [Entry], &Column))| {
            control.check()?;
            let (rows, values) = table.line(index);
            if !column.is_categorical() {
                return Ok(rank_entries(rows, values, column, entries));
            }
            let mut codes = vec![0.0; n_rows];
            rows.iter().zip(values).for_each(|(&row, &code)| codes[row as usize] = code);
            Ok(Ranker::default().rank(&codes, column))
        };
        let ranked: Vec<RankedColumn> =
            parallel::map_groups(parts.into_iter().zip(&schema.columns).enumerate(), 16, rank)?;

        let mut end = 0;
        let describe = |(index, column): (usize, &RankedColumn)| {
            let is_plain = !schema.columns[index].is_categorical() && column.missing.is_none();
            let start = end;
            end += n_entries(index);
            SparseColumn {
                start,
                n_entries: (end - start) as u32,
                zero: is_plain.then(|| rank_of_zero(column)),
            }
        };
        let columns = ranked.iter().enumerate().map(describe).collect();
        let mut entries = Self { columns, by_column, row_starts: Vec::new(), by_row: Vec::new() };
        entries.transpose(n_rows);
        Ok((ranked, entries))
    }

    fn transpose(&mut self, n_rows: usize) {
        let mut starts = vec![0; n_rows + 1];
        self.by_column.iter().for_each(|entry| starts[entry.index as usize + 1] += 1);
        (0..n_rows).for_each(|row| starts[row + 1] += starts[row]);
        let mut next = starts.clone();
        let mut by_row = vec![Entry::default(); self.by_column.len()];
        for column in 0..self.columns.len() as u32 {
            for entry in self.of_column(column) {
                let place = &mut next[entry.index as usize];
                by_row[*place] = Entry { index: column, rank: entry.rank };
                *place += 1;
            }
        }
        (self.row_starts, self.by_row) = (starts, by_row);
    }

    pub(crate) fn n_rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// Rounded up.
    pub(crate) fn entries_per_row(&self) -> usize {
        self.by_row.len().div_ceil(self.n_rows())
    }

    #[inline(always)]
    pub(crate) fn column(&self, column: u32) -> SparseColumn {
        self.columns[column as usize]
    }

    #[inline(always)]
    pub(crate) fn of_column(&self, column: u32) -> &[Entry] {
        let SparseColumn { start, n_entries, .. } = self.column(column);
        &self.by_column[start..][..n_entries as usize]
    }

    #[inline(always)]
    pub(crate) fn of_row(&self, row: i32) -> &[Entry] {
        &self.by_row[self.row_starts[row as usize]..self.row_starts[row as usize + 1]]
    }

    /// As [`Ranks::gather`](super::ranks::Ranks::gather).
    #[inline(never)]
    pub(super) fn gather(
        &self,
        ranked: &[RankedColumn],
        samples: Span<'_>,
        columns: &[u32],
        keys: &mut [i32],
        places: &mut Places,
    ) {
        let rows = &samples.rows()[..samples.len];
        let place_of = places.index(samples, self.n_rows());
        for (&column, keys) in
            columns.iter().zip(keys.chunks_mut(rows.len().next_multiple_of(WIDTH)))
        {
            let ranked = &ranked[column as usize];
            let zero = rank_of_zero(ranked);
            let (keys, padding) = keys.split_at_mut(rows.len());
            // Only a categorical column has no values, and it has a rank for every row.
            if ranked.values.is_empty() {
                keys.iter_mut()
                    .zip(rows)
                    .for_each(|(key, &row)| *key = ranked.rank(row as usize) as i32);
            } else if self.of_column(column).len() > ENTRIES_PER_LOOKUP * rows.len() {
                for (key, entries) in keys.iter_mut().zip(rows.iter().map(|&row| self.of_row(row)))
                {
                    let found = entries.binary_search_by_key(&column, |entry| entry.index);
                    *key = found.map_or(zero, |at| entries[at].rank) as i32;
                }
            } else {
                keys.fill(zero as i32);
                for entry in self.of_column(column) {
                    let (place, is_here) = place_of(entry.index);
                    keys[place] =
                        std::hint::select_unpredictable(is_here, entry.rank as i32, keys[place]);
                }
            }
            padding.fill(keys[0]);
        }
    }
}

fn rank_of_zero(column: &RankedColumn) -> u32 {
    column.values.partition_point(|&value| value < 0.0) as u32
}

/// Ranks a column of numbers, among which zero always has a rank, and writes its `entries`.
fn rank_entries(
    rows: &[u32],
    values: &[f64],
    column: &Column,
    entries: &mut [Entry],
) -> RankedColumn {
    let mut distinct: Vec<f64> =
        values.iter().copied().filter(|value| !value.is_nan()).chain([0.0]).collect();
    let has_missing = distinct.len() <= values.len();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    distinct.shrink_to_fit();
    for ((entry, &row), &value) in entries.iter_mut().zip(rows).zip(values) {
        let rank = distinct.partition_point(|&other| other < value || value.is_nan());
        *entry = Entry { index: row, rank: rank as u32 };
    }
    entries.sort_unstable_by_key(|entry| (entry.rank, entry.index));
    RankedColumn {
        ranks: Packed::U8(Vec::new()),
        bits: (distinct.len() + 1).next_power_of_two().ilog2(),
        missing: has_missing.then_some(distinct.len() as i32),
        n_values: distinct.len(),
        values: distinct,
        kind: column.kind,
        n_levels: 0,
    }
}
