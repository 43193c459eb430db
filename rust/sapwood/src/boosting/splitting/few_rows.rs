//! Searches a node of few rows with no histogram, most of whose bins would be empty.
//!
//! It reads only the columns that the node has drawn, and finds the split that a histogram would.

use fearless_simd::{Simd, prelude::*, u8x64};

use super::{BinSplit, ColumnSums, Search};
use crate::boosting::accumulation::Addend;
use crate::boosting::histogram::Cells;
use crate::boosting::partition::PartRows;
use crate::boosting::rounding::RoundedRows;
use crate::boosting::sums::Sums;
use crate::runtime::simd::dispatch;

/// The sums of one column. Between two columns, all are zero.
struct Bins {
    sums: [Sums; 256],
    has_rows: [u8; 256],
}

/// The running sums of the bins that have rows.
struct Occupied {
    bins: [u8; 256],
    gradients: [i64; 256],
    packed: [u64; 256],
}

impl Search<'_> {
    /// The best split of a node, in tables with no sparse column.
    pub(in crate::boosting) fn among_rows(
        &self,
        node: usize,
        parts: &[PartRows],
        rounded: RoundedRows<'_>,
    ) -> Option<BinSplit> {
        let mut addends = Vec::with_capacity(self.scorer.units.count(self.scorer.total) as usize);
        let mut by_part = Vec::new();
        for (index, part) in
            parts.iter().enumerate().filter(|(_, part)| !part.rows(node).is_empty())
        {
            let rows = part.rows(node);
            by_part.push((index, rows, addends.len()));
            addends.extend(rows.iter().map(|&row| rounded.get(part.first + usize::from(row))));
        }
        dispatch!(self.tables.set, simd => self.scan_rows(simd, &by_part, &addends))
    }

    /// Each part comes with its rows, and the place of the first among the `addends`.
    #[inline(always)]
    fn scan_rows<S: Simd>(
        &self,
        simd: S,
        by_part: &[(usize, &[u16], usize)],
        addends: &[Sums],
    ) -> Option<BinSplit> {
        let (mut best, mut least) = (None, self.scorer.min_gain().next_up());
        let mut bins = Bins { sums: [Sums::default(); 256], has_rows: [0; 256] };
        let mut occupied = Occupied { bins: [0; 256], gradients: [0; 256], packed: [0; 256] };
        for address in self.tables.columns() {
            if !self.candidates.has(self.tables.column(address).column) {
                continue;
            }
            for &(part, rows, first) in by_part {
                let by_row = self.tables.dense_bins(part, address).expect("no column is sparse");
                for (&row, own) in rows.iter().zip(&addends[first..]) {
                    let bin = usize::from(by_row[usize::from(row)]);
                    own.add_to(&mut bins.sums[bin]);
                    bins.has_rows[bin] = u8::MAX;
                }
            }
            let n_cells = bins.move_to(simd, &mut occupied).saturating_sub(1);
            if n_cells > 0 {
                let Occupied { bins, gradients, packed } = &occupied;
                let cells = Cells { gradients: &gradients[..n_cells], packed: &packed[..n_cells] };
                self.improve(
                    ColumnSums { address, cells, bins: &bins[..=n_cells] },
                    &mut best,
                    &mut least,
                );
            }
        }
        best
    }
}

impl Bins {
    /// Returns how many bins have rows.
    #[inline(always)]
    fn move_to<S: Simd>(&mut self, simd: S, occupied: &mut Occupied) -> usize {
        let (mut n_bins, mut left) = (0, Sums::default());
        for (group, flags) in self.has_rows.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let mut bits = u8x64::load_array_ref(simd, flags).simd_eq(u8::MAX).to_bitmask();
            flags.fill(0);
            while bits != 0 {
                let (bin, cell) = (64 * group + bits.trailing_zeros() as usize, n_bins % 256);
                left += std::mem::take(&mut self.sums[bin]);
                occupied.bins[cell] = bin as u8;
                (occupied.gradients[cell], occupied.packed[cell]) = (left.gradient, left.packed);
                (n_bins, bits) = (n_bins + 1, bits & (bits - 1));
            }
        }
        n_bins
    }
}
