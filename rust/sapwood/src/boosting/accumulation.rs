//! Adds rows' gradients to their bins. A fit spends most of its time in these loops.

use fearless_simd::{i64x2, prelude::*};

use super::binning::{RowLayout, WORD_BYTES};
use super::rounding::RoundedRows;
use super::sums::{CompactSums, MAX_COMPACT_ROWS, Sums};
use crate::runtime::simd::{baseline, prefetch};

/// The rows that stay in the cache from one pass to the next.
const BLOCK_ROWS: usize = 1024;
/// How many rows ahead to fetch.
const LOOKAHEAD: usize = 16;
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

/// Adds a node's rows to the bins of each byte of a dense panel. `empty` takes the sums and leaves
/// zeros: at the end, and whenever they could overflow.
pub(super) fn add_dense<T: Addend>(
    bins: &mut [ByteBins<T>],
    (words, gradients): (&[u64], &[T]),
    parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
    empty: &mut dyn FnMut(&mut [ByteBins<T>]),
) {
    let (layout, mut n_added) = (RowLayout::new(bins.len()), 0);
    for_each_block(parts, &mut |positions, n_rows| {
        if n_added + n_rows > T::MAX_ROWS {
            empty(bins);
            n_added = 0;
        }
        add_block(bins, layout, words, gradients, positions, n_rows);
        n_added += n_rows;
    });
    empty(bins);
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

/// Calls `add(positions, n_rows)` for blocks of a node's rows. The positions go on for
/// [`LOOKAHEAD`] more rows, which are to be fetched but not added.
fn for_each_block(
    parts: &mut dyn Iterator<Item = PartOfNode<'_>>,
    add: &mut dyn FnMut(&[u32], usize),
) {
    let mut positions = Vec::with_capacity(2 * (BLOCK_ROWS + LOOKAHEAD));
    for (first, rows) in parts {
        for rows in rows.chunks(BLOCK_ROWS) {
            positions.extend(rows.iter().map(|&row| first + u32::from(row)));
            if positions.len() >= BLOCK_ROWS + LOOKAHEAD {
                add(&positions, positions.len() - LOOKAHEAD);
                positions.drain(..positions.len() - LOOKAHEAD);
            }
        }
    }
    let n_rows = positions.len();
    positions.resize(n_rows + LOOKAHEAD, 0);
    add(&positions, n_rows);
}

fn add_block<T: Addend>(
    bins: &mut [ByteBins<T>],
    layout: RowLayout,
    words: &[u64],
    gradients: &[T],
    positions: &[u32],
    n_rows: usize,
) {
    for (first_word, bytes) in layout.passes() {
        let pass = Pass { words: &words[first_word..], n_words: layout.n_words, gradients };
        macro_rules! for_widths {
            ($($n:literal)*) => {
                match bytes.len() {
                    $($n => pass.add::<$n>(&mut bins[bytes], positions, n_rows),)*
                    _ => unreachable!("a pass takes one or two words"),
                }
            };
        }
        for_widths!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    }
}

/// The first one or two of every `n_words`, and the gradient beside them.
struct Pass<'a, T> {
    words: &'a [u64],
    n_words: usize,
    gradients: &'a [T],
}

impl<T: Addend> Pass<'_, T> {
    #[inline(never)]
    fn add<const N: usize>(self, bins: &mut [ByteBins<T>], positions: &[u32], n_rows: usize) {
        let Self { words, n_words, gradients } = self;
        let bins: &mut [_; N] = bins.first_chunk_mut().expect("there are so many");
        let (bytes, stride): (&[u8], _) = (bytemuck::cast_slice(words), n_words * WORD_BYTES);
        assert!((gradients.len() - 1) * stride + N.next_multiple_of(2) <= bytes.len());
        for (&position, &ahead) in positions[..n_rows].iter().zip(&positions[LOOKAHEAD..]) {
            prefetch(bytes.as_ptr().wrapping_add(ahead as usize * stride));
            prefetch(gradients.as_ptr().wrapping_add(ahead as usize));
            let own = gradients[position as usize];
            // SAFETY: the row has a gradient, so by the assertion it has these bytes.
            let row = unsafe {
                bytes
                    .get_unchecked(position as usize * stride..)
                    .get_unchecked(..N.next_multiple_of(2))
            };
            // To read two bytes at a time takes the fewest instructions.
            for (bins, &pair) in bins.chunks_mut(2).zip(row.as_chunks::<2>().0) {
                let pair = u16::from_le_bytes(pair);
                for (bins, bin) in bins.iter_mut().zip([pair & 0xff, pair >> 8]) {
                    own.add_to(&mut bins[usize::from(bin)]);
                }
            }
        }
    }
}
