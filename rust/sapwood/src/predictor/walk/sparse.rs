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
        let mut walk = Walk {
            cells: self,
            x,
            tree,
            members: vec![0; self.words_per_column],
            stored: vec![0; rows.len()],
        };
        let mut rows = rows.to_vec();
        let mut stack = vec![(tree.root(), &mut rows[..])];
        while let Some((mut link, mut rows)) = stack.pop() {
            // Most rows follow the zeros, so that side goes on at once.
            let mut as_bits = rows.len() > self.words_per_column;
            if as_bits {
                walk.list_to_bits(rows);
            }
            while !link.is_leaf() && !rows.is_empty() {
                let zeros_go_left = tree.goes_left(link.split_index(), 0.0);
                let n_following = if as_bits {
                    walk.split_bits(link, zeros_go_left, rows)
                } else {
                    walk.split_list(link, zeros_go_left, rows)
                };
                let node = &tree.nodes[link.split_index()];
                let others;
                (rows, others) = rows.split_at_mut(n_following);
                if !others.is_empty() {
                    stack.push((node.child(link, zeros_go_left), others));
                }
                link = node.child(link, !zeros_go_left);
                if as_bits && (link.is_leaf() || rows.len() <= self.words_per_column / 2) {
                    walk.bits_to_list(rows);
                    as_bits = false;
                }
            }
            rows.chunks(32).for_each(|rows| visit(rows, &[link; 32][..rows.len()]));
        }
    }

    fn bits_of(&self, column: usize) -> &[u64] {
        &self.bits[(column & self.column_mask) * self.words_per_column..][..self.words_per_column]
    }
}

/// One tree's pass. A node's rows are a list, or while they are many, the bits of `members`.
struct Walk<'a> {
    cells: &'a StoredCells,
    x: &'a Features<'a>,
    tree: &'a Tree,
    members: Vec<u64>,
    stored: Vec<u32>,
}

impl Walk<'_> {
    fn list_to_bits(&mut self, rows: &[u32]) {
        self.members.fill(0);
        rows.iter().for_each(|&row| self.members[row as usize / 64] |= 1 << (row % 64));
    }

    fn bits_to_list(&self, rows: &mut [u32]) {
        let members = self.members.iter().enumerate().flat_map(|(at, &word)| ones(at, word));
        rows.iter_mut().zip(members).for_each(|(row, member)| *row = member);
    }

    /// Moves the rows that part from the zeros to the end of `rows`. Returns how many stay.
    fn split_bits(&mut self, split: Link, zeros_go_left: bool, rows: &mut [u32]) -> usize {
        let bits = self.cells.bits_of(self.tree.nodes[split.split_index()].column());
        let mut end = rows.len();
        for (at, &bits) in bits.iter().enumerate() {
            for row in ones(at, bits & self.members[at]) {
                if self.goes_left(split, row) != zeros_go_left {
                    self.members[at] ^= 1 << (row % 64);
                    end -= 1;
                    rows[end] = row;
                }
            }
        }
        end
    }

    /// As [`Self::split_bits`], for a list.
    fn split_list(&mut self, split: Link, zeros_go_left: bool, rows: &mut [u32]) -> usize {
        let bits = self.cells.bits_of(self.tree.nodes[split.split_index()].column());
        let mut n_zeros = 0;
        for at in 0..rows.len() {
            let row = rows[at];
            (rows[n_zeros], self.stored[at - n_zeros]) = (row, row);
            n_zeros += (!bits[row as usize / 64] >> (row % 64) & 1) as usize;
        }
        let mut end = rows.len();
        for &row in &self.stored[..rows.len() - n_zeros] {
            if self.goes_left(split, row) == zeros_go_left {
                rows[n_zeros] = row;
                n_zeros += 1;
            } else {
                end -= 1;
                rows[end] = row;
            }
        }
        end
    }

    fn goes_left(&self, split: Link, row: u32) -> bool {
        let column = self.tree.nodes[split.split_index()].column();
        let value = self.x.get(self.cells.first_row + row as usize, column);
        self.tree.goes_left(split.split_index(), value)
    }
}

/// The rows whose bits are set in the word at `at`.
fn ones(at: usize, word: u64) -> impl Iterator<Item = u32> {
    let rest = |&word: &u64| Some(word & word.wrapping_sub(1));
    std::iter::successors(Some(word), rest)
        .take_while(|&word| word != 0)
        .map(move |word| 64 * at as u32 + word.trailing_zeros())
}
