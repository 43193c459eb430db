//! Sends the rows of a sparse table down trees, in time that does not depend on its width.

use std::ops::Range;

use crate::Features;
use crate::data::Compressed;
use crate::predictor::link::Link;
use crate::predictor::tree::Tree;

/// With this many bits for each entry, few zeros have to be looked up.
const BITS_PER_ENTRY: usize = 64;

/// Which cells of some rows may be stored. Columns whose low bits are equal share a row's bit.
#[derive(Default)]
pub(super) struct StoredCells {
    /// By the low bits of the column, and then by row.
    bits: Vec<u64>,
    words_per_column: usize,
    column_mask: usize,
    first_row: usize,
}

impl StoredCells {
    pub(super) fn new(table: &Compressed<'_>, rows: Range<usize>) -> Self {
        let per_row = table.entries(rows.clone()).0.len().div_ceil(rows.len().max(1));
        let n_columns = (BITS_PER_ENTRY * per_row).min(table.line_length()).next_power_of_two();
        let words_per_column = rows.len().div_ceil(64);
        let mut bits = vec![0; n_columns * words_per_column];
        for (offset, row) in rows.clone().enumerate() {
            for &column in table.line(row).0 {
                bits[(column as usize & (n_columns - 1)) * words_per_column + offset / 64] |=
                    1 << (offset % 64);
            }
        }
        Self { bits, words_per_column, column_mask: n_columns - 1, first_row: rows.start }
    }

    /// As [`Block::walk`](super::Block::walk).
    pub(super) fn walk(
        &self,
        x: &Features<'_>,
        tree: &Tree,
        rows: &[u32],
        visit: &mut dyn FnMut(&[u32], &[Link]),
    ) {
        let mut rows = rows.to_vec();
        let mut stored = vec![0; rows.len()];
        let mut stack = vec![(tree.root(), &mut rows[..])];
        while let Some((mut link, mut rows)) = stack.pop() {
            // Most rows follow the zeros, so that side goes on at once.
            while !link.is_leaf() && !rows.is_empty() {
                let node = &tree.nodes[link.split_index()];
                let zeros_go_left = tree.goes_left(link.split_index(), 0.0);
                let bits = &self.bits[(node.column() & self.column_mask) * self.words_per_column..];
                let mut n_zeros = 0;
                for at in 0..rows.len() {
                    let row = rows[at];
                    (rows[n_zeros], stored[at - n_zeros]) = (row, row);
                    n_zeros += (!bits[row as usize / 64] >> (row % 64) & 1) as usize;
                }
                let mut end = rows.len();
                for &row in &stored[..rows.len() - n_zeros] {
                    let value = x.get(self.first_row + row as usize, node.column());
                    if tree.goes_left(link.split_index(), value) == zeros_go_left {
                        rows[n_zeros] = row;
                        n_zeros += 1;
                    } else {
                        end -= 1;
                        rows[end] = row;
                    }
                }
                let others;
                (rows, others) = rows.split_at_mut(end);
                if !others.is_empty() {
                    stack.push((node.child(link, zeros_go_left), others));
                }
                link = node.child(link, !zeros_go_left);
            }
            rows.chunks(32).for_each(|rows| visit(rows, &[link; 32][..rows.len()]));
        }
    }
}
