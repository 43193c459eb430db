//! Adds rows' gradients to their bins. A fit spends most of its time in these loops.

use fearless_simd::{i64x2, prelude::*};

use super::binning::{MAX_BYTES, PASS_BYTES, RowLayout};
use super::rounding::RoundedRows;
use super::sums::{CompactSums, MAX_COMPACT_ROWS, Sums};
use crate::runtime::simd::{baseline, prefetch};

/// The rows that stay in the cache from one pass to the next.
const BLOCK_ROWS: usize = 1024;
/// How many rows ahead to fetch.
const LOOKAHEAD: usize = 24;
/// More than 256, so that the first bins of different bytes do not compete for one cache set.
const STRIDE: usize = 256 + 36;

/// The bins of one byte of a row.
pub(super) type ByteBins<T> = [T; STRIDE];
/// One for each 16-bit number, so that adding needs no check.
pub(super) type SparseBins = [Sums; 1 << 16];
/// The position of a part's first row, and the rising rows that a node has in it.
pub(super) type PartOfNode<'a> = (u32, &'a [u16]);

/// A row's numbers, or their sums in a bin.
pub(super) trait Addend: Copy + Default {
    /// The most rows in one sum.
    const MAX_ROWS: usize;

    fn add_to(self, bin: &mut Self);
}

impl Addend for Sums {
    const MAX_ROWS: usize = usize::MAX;

    /// In one vector instruction, which the compiler does not choose by itself.
    #[inline(always)]
    fn add_to(self, bin: &mut Self) {
        let vector = |sums: Self| i64x2::load_array(baseline(), bytemuck::cast(sums));
        *bin = bytemuck::cast((vector(*bin) + vector(self)).to_array());
    }
}

impl Addend for CompactSums {
    const MAX_ROWS: usize = MAX_COMPACT_ROWS;

    #[inline(always)]
    fn add_to(self, bin: &mut Self) {
        bin.0 = bin.0.wrapping_add(self.0);
    }
}

/// The room in which one thread sums a dense panel. Between two histograms, all bins are zero.
#[derive(Default)]
pub(super) struct DenseBins<T> {
    bins: Vec<ByteBins<T>>,
    /// What the second of two passes needs of each row of a block.
    held: Vec<([u8; PASS_BYTES], T)>,
}

/// Calls a kernel with a width as its first constant.
macro_rules! for_width {
    ($width:expr, $kernel:ident $arguments:tt, $($n:literal $(=> $bytes:literal)?)*) => {
        match $width {
            $($n => $kernel::<T, $n $(, $bytes)?> $arguments,)*
            _ => unreachable!("a pass takes one or two words"),
        }
    };
}

impl<T: Addend> DenseBins<T> {
    /// Adds a node's rows to the bins of each of a panel's `n_bytes`. `empty` takes the sums and
    /// leaves zeros: at the end, and whenever they could overflow.
    pub(super) fn add(
        &mut self,
        (words, n_bytes): (&[u64], usize),
        gradients: &[T],
        parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
        empty: &mut dyn FnMut(&mut [ByteBins<T>]),
    ) {
        self.bins.resize(MAX_BYTES, [T::default(); _]);
        self.held.resize(BLOCK_ROWS + LOOKAHEAD, Default::default());
        let (bins, held, bytes) =
            (&mut self.bins[..n_bytes], &mut self.held, bytemuck::cast_slice(words));
        let n_first = RowLayout::new(n_bytes).n_in_first_pass();
        let (mut n_added, mut n_held) = (0, 0);
        for_each_block(parts, &mut |positions, n_rows| {
            if n_added + n_rows > T::MAX_ROWS {
                empty(bins);
                n_added = n_held;
            }
            n_added += n_rows;
            let (first, second) = bins.split_at_mut(n_first);
            if second.is_empty() {
                return for_width!(n_first, only_pass(first, bytes, gradients, positions, n_rows),
                    1=>8 2=>8 3=>8 4=>8 5=>8 6=>8 7=>8 8=>8 9=>16 10=>16 11=>16 12=>16 13=>16 14=>16 15=>16 16=>16);
            }
            // The second pass over one block fetches the gradients of the next, so that both passes
            // wait for memory alike.
            for_width!(second.len(), second_pass(second, &mut held[..n_held], gradients, positions), 8 9 10 11 12 13 14 15 16);
            for (held, &position) in held[..n_rows].iter_mut().zip(positions).skip(n_held) {
                held.1 = gradients[position as usize];
            }
            for_width!(n_first, first_pass(first, &mut held[..n_rows], bytes, positions), 9 10 11 12 13 14 15 16);
            n_held = n_rows;
        });
        empty(bins);
    }
}

/// Adds a node's rows to the bins of a sparse panel's cells.
pub(super) fn add_sparse(
    bins: &mut SparseBins,
    (starts, cells): (&[usize], &[u16]),
    rounded: RoundedRows<'_>,
    parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
) {
    for (first, rows) in parts {
        for position in rows.iter().map(|&row| first as usize + usize::from(row)) {
            let own = rounded.get(position);
            for &cell in &cells[starts[position]..starts[position + 1]] {
                own.add_to(&mut bins[usize::from(cell)]);
            }
        }
    }
}

/// Calls `add(positions, n_rows)` for blocks of a node's rows, and last with no rows. The positions go
/// on, with rows of the table that are to be fetched but not added.
fn for_each_block(
    parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
    add: &mut dyn FnMut(&[u32], usize),
) {
    const FULL: usize = BLOCK_ROWS + LOOKAHEAD;
    let (mut positions, mut n_rows) = ([0; FULL + LOOKAHEAD], 0);
    for (first, mut rows) in parts {
        while let Some(next @ [_, ..]) = rows.split_off(..rows.len().min(FULL - n_rows)) {
            positions[n_rows..]
                .iter_mut()
                .zip(next)
                .for_each(|(own, &row)| *own = first + u32::from(row));
            n_rows += next.len();
            if n_rows == FULL {
                add(&positions, BLOCK_ROWS);
                positions.copy_within(BLOCK_ROWS..FULL, 0);
                n_rows = LOOKAHEAD;
            }
        }
    }
    add(&positions, n_rows);
    add(&positions, 0);
}

/// For rows of `BYTES`.
#[inline(never)]
fn only_pass<T: Addend, const N: usize, const BYTES: usize>(
    bins: &mut [ByteBins<T>],
    bytes: &[u8],
    gradients: &[T],
    positions: &[u32],
    n_rows: usize,
) {
    let (bins, rows) = (&mut bins[..N], &bytes.as_chunks::<BYTES>().0[..gradients.len()]);
    for (&position, &ahead) in positions[..n_rows].iter().zip(&positions[LOOKAHEAD..]) {
        prefetch(rows.as_ptr().wrapping_add(ahead as usize));
        prefetch(gradients.as_ptr().wrapping_add(ahead as usize));
        add_row(bins, &rows[position as usize], gradients[position as usize]);
    }
}

/// Adds the gradients in `held`, and leaves the rest of each row beside them.
#[inline(never)]
fn first_pass<T: Addend, const N: usize>(
    bins: &mut [ByteBins<T>],
    held: &mut [([u8; PASS_BYTES], T)],
    bytes: &[u8],
    positions: &[u32],
) {
    let (bins, rows) = (&mut bins[..N], bytes.as_chunks::<PASS_BYTES>().0.as_chunks::<2>().0);
    for ((held, &position), &ahead) in held.iter_mut().zip(positions).zip(&positions[LOOKAHEAD..]) {
        prefetch(rows.as_ptr().wrapping_add(ahead as usize));
        let [row, rest] = &rows[position as usize];
        held.0 = *rest;
        add_row(bins, row, held.1);
    }
}

/// Adds the rows in `held`, and leaves the gradients of `positions` in their place.
#[inline(never)]
fn second_pass<T: Addend, const N: usize>(
    bins: &mut [ByteBins<T>],
    held: &mut [([u8; PASS_BYTES], T)],
    gradients: &[T],
    positions: &[u32],
) {
    let bins = &mut bins[..N];
    for ((held, &position), &ahead) in held.iter_mut().zip(positions).zip(&positions[LOOKAHEAD..]) {
        prefetch(gradients.as_ptr().wrapping_add(ahead as usize));
        let own = std::mem::replace(&mut held.1, gradients[position as usize]);
        add_row(bins, &held.0, own);
    }
}

#[inline(always)]
fn add_row<T: Addend>(bins: &mut [ByteBins<T>], row: &[u8], own: T) {
    // To read two bytes at a time takes the fewest instructions.
    for (bins, &pair) in bins.chunks_mut(2).zip(row.as_chunks::<2>().0) {
        let pair = u16::from_le_bytes(pair);
        for (bins, bin) in bins.iter_mut().zip([pair & 0xff, pair >> 8]) {
            own.add_to(&mut bins[usize::from(bin)]);
        }
    }
}
