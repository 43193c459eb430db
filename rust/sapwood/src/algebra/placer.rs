//! Turns rows of a table into a block of the design matrix.

use super::block::Block;
use super::column_placer::{self, Cells};
use super::design::Design;
use super::layout::Layout;
use super::product::Entries;
use crate::Result;
use crate::data::Compressed;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;

pub(super) struct Placer<'a> {
    pub(super) design: &'a Design,
    pub(super) layout: &'a Layout,
    /// Of the table.
    pub(super) n_columns: usize,
}

impl Placer<'_> {
    /// From a dense table's `cells`, row-major. `check` reports what is wrong with them, if anything is.
    pub(super) fn place(
        &self,
        cells: &[f64],
        block: &mut Block<'_>,
        check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let n_columns = self.n_columns;
        block.n_rows = cells.len() / n_columns;
        self.make_room(block)?;
        if self.design.is_plain(n_columns) {
            let are_finite =
                dispatch!(block.instruction_set, _ => self.place_plain(cells, &mut block.dense));
            return if are_finite { Ok(()) } else { check() };
        }
        let column =
            |column: usize| Cells { values: &cells[column.min(cells.len())..], step: n_columns };
        if self.design.is_simple() && column_placer::place(self.design, block.n_rows, column, block)
        {
            return Ok(());
        }
        check()?;
        let rows = || cells.chunks_exact(n_columns);
        block.offsets.clear();
        if let Some(column) = self.design.offset() {
            block.offsets.extend(rows().map(|row| row[column]));
        }
        self.place_dense(cells, &mut block.dense);
        self.place_coded(cells, block);
        Ok(())
    }

    /// Crossed splines can make a few rows far larger than the table.
    fn make_room(&self, block: &mut Block<'_>) -> Result<()> {
        let n_dense = block.n_rows * self.layout.dense.len();
        let n_coded = block.n_rows * self.layout.n_coded_entries;
        if n_dense > block.dense.capacity() || n_coded > block.entries.values.capacity() {
            let bytes = 8.0 * n_dense as f64 + 12.0 * n_coded as f64;
            memory::reserve(bytes, || format!("a model of {} terms", self.layout.width))?;
            block.dense.reserve_exact(n_dense.saturating_sub(block.dense.len()));
            block.entries.truncate(0);
            block.entries.columns.reserve_exact(n_coded);
            block.entries.values.reserve_exact(n_coded);
        }
        block.dense.resize(n_dense, 0.0);
        Ok(())
    }

    /// The usual case, in which the columns are the table's. Returns whether all values are finite.
    #[inline(always)]
    fn place_plain(&self, cells: &[f64], dense: &mut [f64]) -> bool {
        let Design { shifts, scales, .. } = self.design;
        let n_columns = self.n_columns;
        let first = usize::from(self.design.has_intercept());
        let (shifts, scales) = (&shifts[first..][..n_columns], &scales[first..][..n_columns]);
        let mut faults = 0;
        for (row, placed) in
            cells.chunks_exact(n_columns).zip(dense.chunks_exact_mut(first + n_columns))
        {
            placed[0] = 1.0;
            let placed = &mut placed[first..][..n_columns];
            for index in 0..n_columns {
                placed[index] = (row[index] - shifts[index]) * scales[index];
                // Only an exponent of all ones carries into the top bit.
                faults |= row[index].abs().to_bits() + (1 << 52);
            }
        }
        faults >> 63 == 0
    }

    fn place_dense(&self, cells: &[f64], dense: &mut [f64]) {
        let (n_columns, n_dense) = (self.n_columns, self.layout.dense.len());
        let mut first = usize::from(self.design.has_intercept());
        if self.design.has_intercept() {
            dense.iter_mut().step_by(n_dense).for_each(|one| *one = 1.0);
        }
        let mut entries = Entries::default();
        for (product, columns) in self.design.placed().filter(|pair| !pair.0.has_factor()) {
            let (shifts, scales) =
                (&self.design.shifts[columns.clone()], &self.design.scales[columns.clone()]);
            let plain = product.plain_columns();
            for (row, placed) in cells.chunks_exact(n_columns).zip(dense.chunks_exact_mut(n_dense))
            {
                let values = if let Some(plain) = &plain {
                    &row[plain.clone()]
                } else {
                    entries.truncate(0);
                    product.append(row, 0, &mut entries);
                    &entries.values
                };
                for ((placed, value), (shift, scale)) in
                    placed[first..].iter_mut().zip(values).zip(shifts.iter().zip(scales))
                {
                    *placed = (value - shift) * scale;
                }
            }
            first += columns.len();
        }
    }

    fn place_coded(&self, cells: &[f64], block: &mut Block<'_>) {
        let coded: Vec<_> = self.design.placed().filter(|pair| pair.0.has_factor()).collect();
        block.is_regular = false;
        block.averaged.clear();
        block.in_empty_cells.clear();
        block.entries.truncate(0);
        block.starts.clear();
        block.starts.push(0);
        for (index, row) in cells.chunks_exact(self.n_columns).enumerate() {
            let mut is_averaged =
                self.design.occupied.iter().any(|cells| cells.lacks(|at| row[at]));
            block.in_empty_cells.extend(is_averaged.then_some(index));
            for (product, columns) in &coded {
                is_averaged |= product.append(row, columns.start as u32, &mut block.entries);
            }
            block.averaged.extend(is_averaged.then_some(index));
            block.starts.push(block.entries.columns.len());
        }
        for (value, &column) in block.entries.values.iter_mut().zip(&block.entries.columns) {
            *value *= self.design.scales[column as usize];
        }
    }

    /// From some rows of a sparse table. Returns whether all values are finite.
    pub(super) fn place_stored(
        &self,
        stored: &Compressed<'_>,
        rows: impl Iterator<Item = usize>,
        block: &mut Block<'_>,
    ) -> bool {
        let Design { shifts, scales, .. } = self.design;
        let dense_columns = &self.layout.dense;
        let first = u32::from(self.design.has_intercept());
        let of_zero = |&column: &usize| {
            if shifts[column] == 0.0 { 1.0 } else { -shifts[column] * scales[column] }
        };
        let zeros: Vec<f64> = dense_columns.iter().map(of_zero).collect();
        let Block { dense, starts, entries, .. } = block;
        dense.clear();
        entries.truncate(0);
        starts.clear();
        starts.push(0);
        let mut are_finite = true;
        for row in rows {
            let (mut columns, mut values) = stored.line(row);
            are_finite &= values.iter().fold(true, |all, value| all & value.is_finite());
            let start = dense.len();
            dense.extend(&zeros);
            // Runs of sparse entries lie between those of the dense columns.
            let mut next_dense = first as usize;
            loop {
                let limit =
                    dense_columns.get(next_dense).map_or(u32::MAX, |&column| column as u32 - first);
                let run = if limit == u32::MAX {
                    columns.len()
                } else {
                    columns.iter().take_while(|&&column| column < limit).count()
                };
                entries.columns.extend(columns[..run].iter().map(|column| column + first));
                let scaled =
                    |(column, value): (&u32, &f64)| value * scales[(column + first) as usize];
                entries.values.extend(columns[..run].iter().zip(values).map(scaled));
                (columns, values) = (&columns[run..], &values[run..]);
                let Some(&column) = columns.first() else { break };
                if column == limit {
                    let column = dense_columns[next_dense];
                    dense[start + next_dense] = (values[0] - shifts[column]) * scales[column];
                    (columns, values) = (&columns[1..], &values[1..]);
                }
                next_dense += 1;
            }
            starts.push(entries.columns.len());
        }
        block.n_rows = block.starts.len() - 1;
        are_finite
    }
}
