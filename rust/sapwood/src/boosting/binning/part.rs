//! The bins of one part's rows, by column.

use std::ops::Range;

use super::column::BinnedColumn;
use super::source::{BLOCK_ROWS, Part};
use crate::runtime::parallel;
use crate::runtime::simd::dispatch;
use crate::{Control, Result};

/// A block of so many columns stays in the cache while they are binned.
const COLUMNS_PER_PASS: usize = 32;
/// Every 16-bit row number is within a column of this length, so reading it needs no check.
const PADDED_ROWS: usize = 1 << 16;

/// The bin of each row of a part, and then some that mean nothing.
pub(in crate::boosting) type ColumnBins = [u8; PADDED_ROWS];

/// A bin of a sparse column, other than that of zero.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Among the binned columns.
    pub(super) index: u32,
    pub(super) row: u16,
    pub(super) bin: u8,
}

/// Dense columns come first among the binned columns, and sparse ones after them.
pub(in crate::boosting) struct PartBins {
    pub(super) n_rows: usize,
    dense: Vec<u8>,
    /// Sorted by column, and then by row.
    entries: Vec<Entry>,
}

impl PartBins {
    /// With room for the dense ones of `columns`.
    pub(in crate::boosting) fn blank(n_rows: usize, columns: &[BinnedColumn]) -> Self {
        let n_dense = columns.partition_point(|column| column.zero_bin.is_none());
        let length = if n_dense == 0 { 0 } else { (n_dense - 1) * n_rows + PADDED_ROWS };
        Self { n_rows, dense: vec![0; length], entries: Vec::new() }
    }

    pub(super) fn new(
        part: &Part<'_>,
        columns: &[BinnedColumn],
        control: &Control,
    ) -> Result<Self> {
        let mut bins = Self::blank(part.len(), columns);
        if part.source.features().sparse().is_some() {
            for (index, column) in columns.iter().enumerate() {
                control.check()?;
                bins.read_entries(part, index, column)?;
            }
            return Ok(bins);
        }
        let mut first = 0;
        while let Some(leader) = columns.get(first) {
            control.check()?;
            let span = leader.column..leader.column + COLUMNS_PER_PASS;
            let is_near = |other: &&BinnedColumn| {
                span.contains(&other.column)
                    && other.zero_bin.is_some() == leader.zero_bin.is_some()
            };
            let end = first + columns[first..].iter().take_while(is_near).count();
            dispatch!(control.instruction_set(), _ => bins.read_dense(part, first, &columns[first..end]));
            first = end;
        }
        Ok(bins)
    }

    /// Bins some neighbouring columns of a dense table, which are stored alike.
    #[inline(always)]
    fn read_dense(&mut self, part: &Part<'_>, first: usize, columns: &[BinnedColumn]) {
        let span = columns[0].column..columns[columns.len() - 1].column + 1;
        let mut scratch = Vec::new();
        let bins = if columns[0].zero_bin.is_some() {
            scratch.resize(columns.len() * self.n_rows, 0);
            &mut scratch[..]
        } else {
            &mut self.dense[first * self.n_rows..]
        };
        let (mut buffer, mut values) = (Vec::new(), [0.0; BLOCK_ROWS]);
        if part.source.features().is_by_column() {
            for (column, bins) in columns.iter().zip(bins.chunks_mut(self.n_rows)) {
                let values =
                    part.source.read_column(part.positions.clone(), column.column, &mut buffer);
                column.bin(values, part.source.row_use, bins);
            }
        } else {
            for block in parallel::blocks(part.positions.clone(), BLOCK_ROWS) {
                let cells = part.source.read(block.clone(), span.clone(), &mut buffer);
                for (index, column) in columns.iter().enumerate() {
                    for (value, row) in values.iter_mut().zip(cells.chunks_exact(span.len())) {
                        *value = row[column.column - span.start];
                    }
                    let start = index * self.n_rows + block.start - part.positions.start;
                    column.bin(&values[..block.len()], part.source.row_use, &mut bins[start..]);
                }
            }
        }
        for ((index, column), bins) in (first..).zip(columns).zip(scratch.chunks(self.n_rows)) {
            self.push_entries(index, column, bins.iter().copied().enumerate());
        }
    }

    fn read_entries(&mut self, part: &Part<'_>, index: usize, column: &BinnedColumn) -> Result<()> {
        let (positions, mut values): (Vec<usize>, Vec<f64>) =
            part.source.entries(part.positions.clone(), column.column)?.unzip();
        values.push(0.0);
        let mut bins = vec![0; values.len()];
        column.bin(&values, part.source.row_use, &mut bins);
        let rows = positions.iter().map(|position| position - part.positions.start);
        let entries = rows.zip(bins.iter().copied());
        if column.zero_bin.is_some() {
            self.push_entries(index, column, entries);
        } else {
            let dense = self.dense_mut(index);
            dense.fill(bins[positions.len()]);
            entries.for_each(|(row, bin)| dense[row] = bin);
        }
        Ok(())
    }

    fn push_entries(
        &mut self,
        index: usize,
        column: &BinnedColumn,
        bins: impl Iterator<Item = (usize, u8)>,
    ) {
        let stored = bins.filter(|&(_, bin)| Some(bin) != column.zero_bin);
        self.entries.extend(stored.map(|(row, bin)| Entry {
            index: index as u32,
            row: row as u16,
            bin,
        }));
    }

    /// Forgets the dense columns.
    pub(super) fn drop_dense(&mut self) {
        self.dense = Vec::new();
    }

    pub(super) fn holds_dense(&self) -> bool {
        !self.dense.is_empty()
    }

    pub(in crate::boosting) fn dense_mut(&mut self, index: usize) -> &mut [u8] {
        &mut self.dense[index * self.n_rows..][..self.n_rows]
    }

    pub(super) fn dense(&self, index: usize) -> &[u8] {
        &self.dense[index * self.n_rows..][..self.n_rows]
    }

    /// Those of some sparse columns.
    pub(super) fn entries(&self, indices: Range<usize>) -> &[Entry] {
        let first_from =
            |index| self.entries.partition_point(|entry| (entry.index as usize) < index);
        &self.entries[first_from(indices.start)..first_from(indices.end)]
    }

    pub(super) fn has_bin(&self, index: usize, column: &BinnedColumn, bin: u8) -> bool {
        match column.zero_bin {
            None => self.dense(index).contains(&bin),
            Some(_) => self.entries(index..index + 1).iter().any(|entry| entry.bin == bin),
        }
    }

    /// A sparse column is written out in `scratch`.
    pub(super) fn column<'a>(
        &'a self,
        index: usize,
        column: &BinnedColumn,
        scratch: &'a mut ColumnBins,
    ) -> &'a ColumnBins {
        let Some(zero_bin) = column.zero_bin else { return self.padded(index) };
        scratch[..self.n_rows].fill(zero_bin);
        let entries = self.entries(index..index + 1);
        entries.iter().for_each(|entry| scratch[entry.row as usize] = entry.bin);
        scratch
    }

    /// Of a dense column.
    pub(super) fn padded(&self, index: usize) -> &ColumnBins {
        self.dense[index * self.n_rows..].first_chunk().expect("the columns are padded")
    }
}
