//! The sums of a node's rows, bin by bin, for the columns of one panel.

use std::cell::RefCell;
use std::ops::Range;

use super::accumulation::{self, Addend, ByteBins, DenseBins, PartOfNode};
use super::binning::{DenseRows, Panel, PanelRows, Span};
use super::rounding::RoundedRows;
use super::sums::{CompactSums, Sums};
use crate::InstructionSet;
use crate::runtime::simd::dispatch;

/// Each cell holds the sums of its bin and of all lower bins: the left side of a split. Such
/// running sums can be added and subtracted like plain ones.
#[derive(Default)]
pub(super) struct Histogram {
    gradients: Vec<i64>,
    packed: Vec<u64>,
}

/// The bins of one thread. Between two histograms, all are zero.
#[derive(Default)]
struct Bins {
    fine: DenseBins<Sums>,
    compact: DenseBins<CompactSums>,
    sparse: Vec<Sums>,
}

thread_local! {
    static BINS: RefCell<Bins> = RefCell::default();
}

impl Histogram {
    /// Sums the rows of some parts. `total` is their sum, which gives a sparse column's zeros. Where
    /// histograms are to be added, any totals with the right sum will do.
    pub(super) fn build(
        &mut self,
        panel: &Panel,
        rounded: RoundedRows<'_>,
        parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
        total: Sums,
        set: InstructionSet,
    ) {
        if self.packed.len() < panel.n_cells() {
            self.gradients.resize(panel.n_cells(), 0);
            self.packed.resize(panel.n_cells(), 0);
        }
        BINS.with_borrow_mut(|bins| match (&panel.rows, rounded) {
            (PanelRows::Dense(dense), RoundedRows::Fine(rows)) => {
                self.build_dense(
                    &panel.spans,
                    dense,
                    (&mut bins.fine, rows, |sums| sums),
                    parts,
                    set,
                );
            }
            (PanelRows::Dense(dense), RoundedRows::Compact(rows, units)) => {
                let widen = move |sums| units.widen(sums);
                self.build_dense(&panel.spans, dense, (&mut bins.compact, rows, widen), parts, set);
            }
            (PanelRows::Sparse { starts, cells }, _) => {
                bins.sparse.resize(1 << 16, Sums::default());
                let bins = bins.sparse.first_chunk_mut().expect("it has that length");
                accumulation::add_sparse(bins, (starts, cells), rounded, parts);
                self.take_sparse(panel, bins, total);
            }
        });
    }

    fn build_dense<T: Addend>(
        &mut self,
        spans: &[Span],
        DenseRows { bytes, words, .. }: &DenseRows,
        (bins, rows, widen): (&mut DenseBins<T>, &[T], impl Fn(T) -> Sums + Copy),
        parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
        set: InstructionSet,
    ) {
        let (table, mut is_first) = ((&words.cells[words.start..], bytes.len()), true);
        bins.add(table, rows, parts, &mut |bins| {
            for (sharers, bins) in bytes.iter().zip(bins) {
                take_byte(&spans[sharers.clone()], bins, &mut |cells, sums| {
                    let own = (&mut self.gradients[cells.clone()], &mut self.packed[cells]);
                    dispatch!(set, _ => store(own.0, own.1, sums, widen, is_first));
                });
            }
            is_first = false;
        });
    }

    /// Leaves the bins zero.
    fn take_sparse(&mut self, panel: &Panel, bins: &mut [Sums], total: Sums) {
        let mut set = |cell: usize, left: Sums| {
            (self.gradients[cell], self.packed[cell]) = (left.gradient, left.packed);
        };
        for span in &panel.spans {
            let (cells, zero) = (span.cells(), span.cells().start + usize::from(span.zero_bin));
            let mut left = Sums::default();
            for (cell, &bin) in (cells.start..).zip(&bins[cells.start..zero]) {
                left += bin;
                set(cell, left);
            }
            let mut left = total;
            for cell in (zero..cells.end).rev() {
                left = left - bins[cell];
                set(cell, left);
            }
        }
        bins[..panel.n_cells()].fill(Sums::default());
    }

    /// Appends its first cells, as words of eight bytes with the lowest first.
    pub(super) fn write(&self, n_cells: usize, bytes: &mut Vec<u8>) {
        for field in [bytemuck::cast_slice(&self.gradients), &self.packed[..]] {
            let start = bytes.len();
            bytes.resize(start + 8 * n_cells, 0);
            let words = bytes[start..].as_chunks_mut().0;
            words.iter_mut().zip(field).for_each(|(word, cell)| *word = cell.to_le_bytes());
        }
    }

    /// Takes what [`Self::write`] wrote from the front of `words`.
    pub(super) fn read(&mut self, n_cells: usize, words: &mut &[[u8; 8]]) {
        for field in [bytemuck::cast_slice_mut(&mut self.gradients), &mut self.packed[..]] {
            let own = words.split_off(..n_cells).unwrap_or_default();
            field.iter_mut().zip(own).for_each(|(cell, &word)| *cell = u64::from_le_bytes(word));
        }
    }

    /// Adds the histogram of other rows.
    pub(super) fn add(&mut self, other: &Self, panel: &Panel, set: InstructionSet) {
        dispatch!(set, _ => self.combine(other, panel.n_cells(), u64::wrapping_add));
    }

    /// Takes away the histogram of some of its rows.
    pub(super) fn subtract(&mut self, other: &Self, panel: &Panel, set: InstructionSet) {
        dispatch!(set, _ => self.combine(other, panel.n_cells(), u64::wrapping_sub));
    }

    #[inline(always)]
    fn combine(&mut self, other: &Self, n_cells: usize, combine: impl Fn(u64, u64) -> u64) {
        for (own, &other) in self.gradients[..n_cells].iter_mut().zip(&other.gradients) {
            *own = combine(*own as u64, other as u64) as i64;
        }
        for (own, &other) in self.packed[..n_cells].iter_mut().zip(&other.packed) {
            *own = combine(*own, other);
        }
    }

    #[inline(always)]
    pub(super) fn cells(&self, cells: Range<usize>) -> Cells<'_> {
        Cells { gradients: &self.gradients[cells.clone()], packed: &self.packed[cells] }
    }
}

/// Running sums, with their fields apart so that vectors can take them.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) gradients: &'a [i64],
    pub(super) packed: &'a [u64],
}

impl Cells<'_> {
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.packed.len()
    }

    #[inline(always)]
    pub(super) fn get(self, cell: usize) -> Sums {
        Sums { gradient: self.gradients[cell], packed: self.packed[cell] }
    }

    #[inline(always)]
    pub(super) fn starting_at(self, cell: usize) -> Self {
        Self { gradients: &self.gradients[cell..], packed: &self.packed[cell..] }
    }

    #[inline(always)]
    pub(super) fn iter(self) -> impl Iterator<Item = Sums> {
        let pairs = self.gradients.iter().zip(self.packed);
        pairs.map(|(&gradient, &packed)| Sums { gradient, packed })
    }
}

/// Calls `take(cells, running sums)` for each of the columns that share a byte, and leaves the
/// bins zero.
fn take_byte<T: Addend>(
    spans: &[Span],
    bins: &mut ByteBins<T>,
    take: &mut dyn FnMut(Range<usize>, &[T]),
) {
    let mut take_column = |span: Span, bins: &mut [T]| {
        let mut left = T::default();
        for bin in &mut bins[..span.cells().len()] {
            bin.add_to(&mut left);
            *bin = left;
        }
        take(span.cells(), bins);
    };
    let n_shared: usize = spans.iter().map(|span| span.n_bins()).product();
    let mut n_higher = n_shared;
    for &span in &spans[..spans.len() - 1] {
        // The lowest digit is summed out, which leaves the bins of the higher ones.
        let mut own = vec![T::default(); span.n_bins()];
        n_higher /= span.n_bins();
        for higher in 0..n_higher {
            let mut sum = T::default();
            for (own, &bin) in own.iter_mut().zip(&bins[higher * span.n_bins()..]) {
                bin.add_to(own);
                bin.add_to(&mut sum);
            }
            bins[higher] = sum;
        }
        take_column(span, &mut own);
    }
    take_column(spans[spans.len() - 1], bins);
    bins[..n_shared].fill(T::default());
}

/// Sets the cells to some sums, or after the first time adds to them.
#[inline(always)]
fn store<T: Addend>(
    gradients: &mut [i64],
    packed: &mut [u64],
    sums: &[T],
    widen: impl Fn(T) -> Sums,
    is_first: bool,
) {
    let cells = gradients.iter_mut().zip(packed).zip(sums.iter().map(|&own| widen(own)));
    if is_first {
        for ((gradient, packed), own) in cells {
            (*gradient, *packed) = (own.gradient, own.packed);
        }
    } else {
        for ((gradient, packed), own) in cells {
            (*gradient, *packed) = (*gradient + own.gradient, *packed + own.packed);
        }
    }
}
